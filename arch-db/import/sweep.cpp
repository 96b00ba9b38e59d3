#include "sweep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/amdgpu/bits.hpp"
#include "words.hpp"

namespace rasm::import {
namespace {

using namespace amdgpu;
using tables::Shape;

constexpr u32 attempts = 40;
/// The one lane pattern that 64-bit operations take: `row_newbcast:1` or `row_share:1`.
constexpr u32 row_broadcast = 0x151;

std::string_view suffix_of(Form form) {
  constexpr auto suffixes = std::to_array<std::string_view>(
      {"", "_e32", "_e64", "_sdwa", "_dpp", "_dpp", "_e64_dpp", "_e64_dpp", "", ""});
  return suffixes[static_cast<u32>(form)];
}

std::optional<Place> classify(const Code& code, const tables::GenerationFormats& formats,
                              bool second) {
  std::optional<Place> best;
  for (const Shape& shape : formats.shapes) {
    const Layout& layout = shape.layout;
    const u32 opcode = read_bits(code.head(), layout.opcode) - shape.opcode_base;
    if (layout.second != second || code.size < layout.dwords || opcode >= shape.opcodes ||
        !has_format(code.head(), layout))
      continue;
    if (!best || shape.specificity() > best->shape->specificity()) best = {&shape, opcode};
  }
  return best;
}

std::string without_defaulted_modifiers(const std::string& text, const Shape& shape) {
  std::string shorter = text;
  const Statement statement(text, shape);
  for (const tables::ModifierField& field : shape.modifiers) {
    const std::string_view word = statement.modifier(field.spec.id);
    if (field.spec.default_value != 0 && !word.empty())
      shorter.erase(shorter.find(word), word.size());
  }
  return shorter;
}

/// With the values that some instructions insist on: one DPP pattern, or null for a wait's
/// register.
Code with_insisted_values(Code code, const Shape& shape, const tables::GenerationFormats& formats) {
  Words words = code.head();
  for (const tables::ModifierField& field : shape.modifiers)
    if (field.spec.id == Modifier::dpp_ctrl) write_bits(words, field.spec.field, row_broadcast);
  if (shape.layout.format == Format::sopk) {
    const auto* null = std::ranges::find(formats.sources, sreg::null, &SourceCode::index);
    write_bits(words, shape.find_operand("sdst")->spec.field, null - formats.sources.begin());
  }
  std::ranges::copy(words, code.words.begin());
  return code;
}

/// The disassembler also reads what the processor lacks, so an example counts only if it assembles.
/// Some do so only with registers in different banks, or that do not overlap.
std::optional<Disassembly> valid_example(const LlvmProcessor& processor, u32 opcode, Place place,
                                         const tables::GenerationFormats& formats) {
  const Shape& shape = *place.shape;
  for (u32 attempt = 0; attempt < attempts; ++attempt) {
    std::optional<Disassembly> example = processor.example(opcode, attempt / 2);
    if (example && attempt % 2 != 0)
      example = processor.disassemble(with_insisted_values(example->code, shape, formats));
    if (!example) continue;
    const std::optional<Code> code =
        assemble_as(processor, without_defaulted_modifiers(example->text, shape), shape);
    if (!code) continue;
    if (classify(*code, formats, shape.layout.second) != place) break;
    return processor.disassemble(*code);
  }
  return std::nullopt;
}

}  // namespace

Statement::Statement(std::string_view text, const Shape& shape) {
  if (const std::size_t join = text.find(" :: "); join != std::string_view::npos)
    text = shape.layout.second ? text.substr(join + 4) : text.substr(0, join);
  name_ = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(name_.size() + 1, text.size()));
  if (name_.starts_with("v_dual_")) name_.erase(2, 5);
  for (const Form form : {Form::e64_dpp, Form::dpp, Form::sdwa, Form::e64, Form::e32}) {
    if (!name_.ends_with(suffix_of(form))) continue;
    name_.resize(name_.size() - suffix_of(form).size());
    suffixed_ = true;
  }

  int depth = 0;
  if (!text.empty()) operands_.emplace_back();
  for (const char letter : text) {
    depth += (letter == '(' || letter == '[') - (letter == ')' || letter == ']');
    if (letter == ',' && depth == 0) {
      operands_.emplace_back();
    } else if (letter != ' ' || !operands_.back().empty()) {
      operands_.back() += letter;
    }
  }
}

std::string_view Statement::modifier(Modifier id) const {
  if (operands_.empty()) return {};
  const std::string_view wanted = id == Modifier::omod ? "mul" : name_of(id);
  for (const std::string_view word : tables::split(operands_.back()))
    if (word.substr(0, word.find(':')) == wanted) return word;
  return {};
}

bool is_graphics(std::string_view name) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"image_", "exp", "v_interp_", "lds_", "ds_param_", "ds_direct_"});
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

std::optional<Code> assemble_as(const LlvmProcessor& processor, const std::string& text,
                                const Shape& shape) {
  const std::optional<Code> code = processor.assemble(text);
  if (code && has_format(code->head(), shape.layout)) return code;
  const Statement statement(text, shape);
  const std::string_view suffix = suffix_of(shape.layout.form);
  if (statement.suffixed() || suffix.empty()) return std::nullopt;
  return processor.assemble(std::string(text).insert(statement.name().size(), suffix));
}

Examples sweep(const LlvmProcessor& processor, const tables::GenerationFormats& formats) {
  Examples examples;
  for (u32 opcode = 0; opcode < processor.opcode_count(); ++opcode) {
    const std::optional<Disassembly> first = processor.example(opcode, 0);
    if (!first) continue;
    const bool graphics = is_graphics(first->text);
    for (const bool second : {false, true}) {
      const std::optional<Place> place = classify(first->code, formats, second);
      if (!place && !second && !graphics && processor.assemble(first->text) == first->code)
        throw Error(fmt::format("no layout in formats/ fits '{}'", first->text));
      if (!place || ((graphics || place->shape->is_pair()) && examples.contains(*place))) continue;
      const std::optional<Disassembly> example =
          graphics ? first : valid_example(processor, opcode, *place, formats);
      if (example) examples[*place].push_back(*example);
    }
  }
  for (auto& [place, variants] : examples) {
    std::ranges::stable_sort(variants, std::greater(), [](const Disassembly& variant) {
      return std::tuple(!variant.text.ends_with(" tfe"), std::ranges::count(variant.text, ','),
                        variant.operands.size());
    });
  }
  return examples;
}

}  // namespace rasm::import

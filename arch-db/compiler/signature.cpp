#include "signature.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/amdgpu/bits.hpp"
#include "rasm/amdgpu/constants.hpp"
#include "words.hpp"

namespace rasm::tables {
namespace {

using namespace amdgpu;

constexpr u32 first_source = 2;
constexpr u32 slots = 8;

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// "f32", "f32*4" or "b128".
OperandUse parse_one_type(std::string_view text, const Node& where) {
  OperandUse use{.typed = true, .hex = text == "hex"};
  const std::size_t star = text.find('*');
  const std::string_view name = use.hex ? "number" : text.substr(0, star);
  u32 dwords = 0;
  if (std::ranges::count(type_names, name) == 0 && name.size() > 1 && name[0] == 'b' &&
      std::isdigit(name[1]) != 0) {
    const u32 bits = number_in(name.substr(1), where);
    dwords = bits % 32 == 0 ? bits / 32 : 0;
  } else {
    use.type = static_cast<OperandType>(position_of(name, type_names, where));
    use.dwords = dwords_of(use.type);
    if (star == std::string_view::npos) return use;
    dwords = number_in(text.substr(star + 1), where);
  }
  if (dwords == 0 || dwords > 32) where.fail(fmt::format("'{}' is not 1 to 32 dwords", text));
  use.dwords.fill(dwords);
  return use;
}

/// Naming any kind refuses all that are not named.
void read_kinds(std::span<const std::string_view> words, OperandUse& use, const Node& where) {
  std::array<std::string_view, kind_names.size()> names;
  std::ranges::transform(kind_names, names.begin(), &KindName::name);
  for (std::string_view word : words) {
    u16& mask = remove_prefix(word, "no_") ? use.refused : use.granted;
    mask |= kind_names[position_of(word, names, where)].kinds;
  }
  if (use.granted != 0) use.refused |= ~use.granted;
}

OperandUse parse_operand(std::string_view text, const Node& where) {
  std::vector<std::string_view> words = split(text);
  const std::string_view head = words.front();
  const std::size_t colon = head.find(':');
  OperandUse use;
  if (colon != std::string_view::npos) use = parse_type(head.substr(colon + 1), where);
  use.field = head.substr(0, colon);
  words.erase(words.begin());
  use.whole = std::erase(words, "whole") != 0;
  use.by_format = std::erase(words, "by_format") != 0;
  use.optional = std::erase(words, "optional") != 0;
  use.f16_constants = std::erase(words, "f16_constants") != 0;
  read_kinds(words, use, where);
  return use;
}

void read_pattern(std::string_view pattern, ModifierUse& use, const Node& where) {
  use.elements = pattern.size();
  for (const char element : pattern) {
    const std::size_t bit = std::string_view("012d_").find(element);
    if (bit == std::string_view::npos)
      where.fail(fmt::format("'{}' has other elements than 0, 1, 2, d and _", pattern));
    use.mask |= 1U << bit & 15;
  }
}

ModifierUse parse_modifier(std::string_view word, const Node& where) {
  ModifierUse use{.refused = remove_prefix(word, "no_"), .required = word.ends_with('!')};
  if (use.required) word.remove_suffix(1);
  if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
    use.default_value = number_in(word.substr(equals + 1), where);
    word = word.substr(0, equals);
  }
  const std::size_t bracket = word.ends_with(']') ? word.find('[') : std::string_view::npos;
  if (bracket != std::string_view::npos)
    read_pattern(word.substr(bracket + 1, word.size() - bracket - 2), use, where);
  use.name = word.substr(0, bracket);
  return use;
}

void narrow_kinds(OperandSpec& spec, const OperandUse& use, const OperandField& field) {
  spec.accepts = (spec.accepts | (use.granted & field.allows)) & ~use.refused;
  if (spec.dwords[0] > 1) spec.accepts &= ~(accept::m0 | accept::lds_direct);
  if (spec.dwords[0] > 2) spec.accepts &= ~(accept::exec | accept::special);

  const bool per_lane = spec.takes(accept::vgpr | accept::agpr);
  if (spec.coding == Coding::vector && !per_lane) spec.coding = Coding::scalar;
  if (spec.coding == Coding::vector) spec.accepts &= accept::vgpr | accept::agpr;
  const bool mode_is_file = spec.extent != Extent::optional &&
                            (spec.coding == Coding::source || spec.coding == Coding::vector);
  if (mode_is_file && !(spec.takes(accept::vgpr) && spec.takes(accept::agpr))) spec.mode = {};

  const bool can_be_half = spec.high || spec.has(OperandSpec::low_128);
  if (can_be_half && has_16_bits(spec.type) && spec.takes(accept::vgpr) && !use.whole) {
    spec.flags |= OperandSpec::half;
  } else {
    spec.high = {};
    spec.flags &= ~OperandSpec::low_128;
  }
}

OperandSpec place_operand(const OperandUse& use, const OperandField& field) {
  OperandSpec spec = field.spec;
  if (use.typed) {
    spec.type = use.type;
    spec.dwords = use.dwords;
  }
  if (is_immediate(spec.type)) {
    spec.coding = Coding::immediate;
    spec.accepts = 0;
  }
  narrow_kinds(spec, use, field);
  if (spec.type == OperandType::label) spec.flags |= OperandSpec::is_signed;
  if (use.hex) spec.flags |= OperandSpec::hex;
  if (use.f16_constants) spec.flags |= OperandSpec::f16_constants;
  if (use.by_format) spec.extent = use.field == "src0" ? Extent::matrix_a : Extent::matrix_b;
  if (use.optional) {
    spec.extent = Extent::optional;
    spec.flags |= OperandSpec::omitted;
  }
  return spec;
}

void place_operands(std::span<const OperandUse> uses, const Shape& shape, Placed& placed) {
  const bool has_data = std::ranges::count(uses, "vdata", &OperandUse::field) != 0;
  u32 next_result = shape.layout.second ? 1 : 0;
  u32 next_source = first_source + (shape.layout.second ? 3 : 0);
  for (const OperandUse& use : uses) {
    const OperandField* field = shape.find_operand(use.field);
    if (field == nullptr || (!use.typed && !field->typed)) {
      placed.problem = field == nullptr ? fmt::format("{} ({}) has no field '{}'", shape.format,
                                                      shape.form, use.field)
                                        : fmt::format("'{}' needs a type", use.field);
      return;
    }
    OperandSpec spec = place_operand(use, *field);
    if (use.result) {
      spec.slot = next_result++;
    } else if (spec.slot == 0) {
      spec.slot = next_source++;
    }
    if (spec.extent == Extent::returned && !has_data) spec.extent = Extent::data;
    if (spec.accepts == 0 && spec.coding != Coding::immediate)
      placed.problem =
          fmt::format("'{}' can hold nothing in {} ({})", use.field, shape.format, shape.form);
    if (next_result > first_source || next_source > slots)
      placed.problem = "an instruction has at most two results and six sources";
    placed.operands.push_back(spec);
  }
}

const ModifierUse* find_use(std::span<const ModifierUse> uses, std::string_view name) {
  const auto found = std::ranges::find(uses, name, &ModifierUse::name);
  return found == uses.end() ? nullptr : &*found;
}

bool is_value_source(const OperandSpec& spec) {
  return !spec.is_result() && spec.type != OperandType::mask;
}

void keep_source_modifier(const ModifierUse* use, Bits OperandSpec::* bit, Placed& placed) {
  u32 source = 0;
  for (OperandSpec& spec : placed.operands) {
    const bool wanted = use != nullptr && is_value_source(spec) &&
                        (use->mask == 0 || bit_field(use->mask, source, 1) != 0);
    if (!wanted) spec.*bit = {};
    source += is_value_source(spec);
  }
}

ModifierSpec place_modifier(const ModifierUse& use, const ModifierField& field, u32 sources) {
  ModifierSpec spec = field.spec;
  if (field.list) {
    const bool with_result = spec.width == 4;
    spec.elements = use.elements != 0 ? use.elements : sources + with_result;
    spec.mask = low_bits(sources) | (with_result ? 8 : 0);
  }
  if (field.bitwise && use.mask != 0) spec.mask = use.mask & field.spec.mask;
  spec.highest = std::min(spec.highest, spec.mask);
  spec.default_value = use.default_value.value_or(spec.default_value) & spec.mask;
  if (use.required) {
    spec.flags |= ModifierSpec::required;
    spec.default_value = 1;
  }
  return spec;
}

}  // namespace

std::array<u8, 2> dwords_of(OperandType type) {
  if (type == OperandType::mask) return {1, 2};
  if (is_immediate(type)) return {0, 0};
  if (has_64_bits(type) || type == OperandType::b32x2 || type == OperandType::f32x2) return {2, 2};
  return {1, 1};
}

OperandUse parse_type(std::string_view text, const Node& where) {
  const std::size_t slash = text.find('/');
  OperandUse use = parse_one_type(text.substr(0, slash), where);
  if (slash != std::string_view::npos)
    use.dwords[1] = parse_one_type(text.substr(slash + 1), where).dwords[1];
  return use;
}

u16 kinds_in(const Node& text) {
  OperandUse use;
  read_kinds(split(text.string()), use, text);
  return use.granted & ~use.refused;
}

std::vector<OperandUse> parse_operands(std::string_view text, const Node& where) {
  std::vector<OperandUse> uses;
  if (const std::size_t arrow = text.find("<-"); arrow != std::string_view::npos) {
    for (const std::string_view result : split(text.substr(0, arrow), ','))
      uses.emplace_back(parse_operand(result, where)).result = true;
    text.remove_prefix(arrow + 2);
  }
  for (const std::string_view source : split(text, ','))
    uses.push_back(parse_operand(source, where));
  return uses;
}

std::vector<ModifierUse> parse_modifiers(std::string_view text, const Node& where) {
  std::vector<ModifierUse> uses;
  for (const std::string_view word : split(text)) uses.push_back(parse_modifier(word, where));
  return uses;
}

Words Placed::used_bits(const Shape& shape) const {
  Words used = shape.layout.fixed_mask;
  write_bits(used, shape.layout.opcode, ~0U);
  for (const OperandSpec& spec : operands)
    for (const Bits field : {spec.field, spec.mode, spec.high, spec.neg, spec.abs, spec.sext})
      write_bits(used, field, ~0U);
  for (const ModifierSpec& spec : modifiers) {
    write_bits(used, spec.field, read_bits(used, spec.field) | spec.mask);
    write_bits(used, spec.present, 1);
  }
  return used;
}

Placed place(std::span<const OperandUse> operands, std::span<const ModifierUse> modifiers,
             const Shape& shape) {
  Placed placed;
  place_operands(operands, shape, placed);
  keep_source_modifier(find_use(modifiers, "neg"), &OperandSpec::neg, placed);
  keep_source_modifier(find_use(modifiers, "abs"), &OperandSpec::abs, placed);
  keep_source_modifier(find_use(modifiers, "sext"), &OperandSpec::sext, placed);
  const u32 sources = std::min<u32>(std::ranges::count_if(placed.operands, is_value_source), 3);
  for (const ModifierField& field : shape.modifiers) {
    const ModifierUse* use = field.always ? nullptr : find_use(modifiers, field.name);
    if (use != nullptr ? !use->refused : field.always || field.usual)
      placed.modifiers.push_back(place_modifier(use ? *use : ModifierUse{}, field, sources));
  }
  return placed;
}

}  // namespace rasm::tables

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <set>
#include <sstream>

#include "rasm/core/codec.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/instruction_forms.hpp"
#include "rasm/core/registry.hpp"
#include "rasm/explain/explain.hpp"

namespace rasm {
namespace {

using Field = InstructionForm::Field;

/// `words` after `start`, in lines of at most 100 columns that hang below it.
std::string wrapped(const std::string& start, const std::string& words) {
  std::string text = start;
  std::size_t column = start.size();
  std::istringstream stream(words);
  for (std::string word; stream >> word; column += word.size() + 1) {
    if (column > start.size() && column + word.size() > 100) {
      text.back() = '\n';
      text.append(column = start.size(), ' ');
    }
    text += word + ' ';
  }
  return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

std::vector<InstructionForm> forms_of(const Codec& codec, Opcode opcode) {
  const auto* guide = dynamic_cast<const FormGuide*>(&codec);
  return guide != nullptr ? guide->forms(opcode) : std::vector<InstructionForm>();
}

std::optional<Opcode> find_any_form(const Codec& codec, const std::string& name) {
  if (const std::optional<Opcode> opcode = codec.find(name)) return opcode;
  for (const Opcode opcode : codec.opcodes())
    if (std::ranges::count(forms_of(codec, opcode), name, &InstructionForm::mnemonic) != 0)
      return opcode;
  return std::nullopt;
}

std::string explain_form(InstructionForm form) {
  std::string text = fmt::format("\n{}, {} bytes", form.name, form.bytes);
  if (form.literal_bytes != 0)
    text += fmt::format(" and a literal of up to {}", form.literal_bytes);
  text += '\n' + wrapped(fmt::format("  {} ", form.mnemonic),
                         fmt::to_string(fmt::join(form.operands, ", ")));
  std::ranges::stable_sort(form.fields, {}, [](const Field& field) {
    return field.pieces.empty() ? ~0U : field.pieces.front().first;
  });
  for (const Field& field : form.fields) {
    std::vector<std::string> bits;
    for (const auto [first, width] : field.pieces) {
      bits.insert(bits.begin(), width == 1 ? fmt::to_string(first)
                                           : fmt::format("{}:{}", first + width - 1, first));
    }
    const std::string place = bits.empty() ? "-" : fmt::to_string(fmt::join(bits, ","));
    text += wrapped(fmt::format("  {:>9}  {:12} ", place, field.name), field.about);
  }
  return text;
}

/// Nothing for any other instruction.
std::string explain_matrices(const Target& target, Opcode opcode) {
  const MatrixInstruction* shape = nullptr;
  std::array<std::vector<std::string_view>, 2> types;
  for (const MatrixInstruction& matrix : target.matrix_instructions()) {
    if (matrix.opcode != opcode) continue;
    shape = &matrix;
    for (u32 side = 0; side < 2; ++side) {
      const std::string_view name = name_of(side == 0 ? matrix.a.type : matrix.b.type);
      if (std::ranges::count(types[side], name) == 0) types[side].push_back(name);
    }
  }
  if (shape == nullptr) return "";
  return wrapped(
      "  ", fmt::format("{} x {} x {}{}: {}A of {}, B of {}, D of {}{}. --layout and --svg show "
                        "where the elements are.",
                        shape->m, shape->n, shape->k,
                        shape->blocks > 1 ? fmt::format(" in {} blocks", shape->blocks) : "",
                        shape->sparse() ? "sparse " : "", fmt::join(types[0], " or "),
                        fmt::join(types[1], " or "), name_of(shape->d.type),
                        shape->scaled() ? ", with scales" : ""));
}

/// A line for each spelling. Empty if no target has the instruction.
std::string spellings(std::string_view name) {
  std::vector<std::pair<std::string_view, std::string>> groups;
  for (const Processor* processor : Registry::standard().processors()) {
    const Codec& codec = find_target(processor->name).codec();
    const std::optional<Opcode> opcode = codec.find(name);
    if (!opcode) continue;
    const std::string_view spelling = codec.mnemonic(*opcode);
    auto group = std::ranges::find(groups, spelling, &decltype(groups)::value_type::first);
    if (group == groups.end()) group = groups.insert(group, {spelling, ""});
    group->second += fmt::format("{} ", processor->name);
  }
  std::string text;
  for (const auto& [spelling, targets] : groups)
    text += fmt::format("{} is on\n{}", spelling, wrapped("  ", targets));
  return text;
}

[[noreturn]] void fail_unknown(std::string_view mnemonic, std::span<const Target* const> targets) {
  std::set<std::string_view> names;
  for (const Target* target : targets)
    for (const Opcode opcode : target->codec().opcodes())
      names.insert(target->codec().mnemonic(opcode));
  std::string hint = did_you_mean(mnemonic, std::vector(names.begin(), names.end()));
  std::erase_if(names, [&](std::string_view name) { return !name.starts_with(mnemonic); });
  std::string list = wrapped("  ", fmt::to_string(fmt::join(names, " ")));
  list.pop_back();
  if (!names.empty()) hint = "; these start with it:\n" + list;
  throw Error(fmt::format("unknown instruction '{}'{}", mnemonic, hint));
}

}  // namespace

std::string explain_target(const Target& target) {
  const Processor& processor = target.processor();
  std::string text = fmt::format("{}: {}\ngeneration {}, wave{}, {} instructions\n\n", target.id(),
                                 processor.about, processor.generation, target.wave_size(),
                                 target.codec().opcodes().size());
  for (const auto& [name, about] : processor.capabilities)
    text +=
        wrapped(fmt::format("{:28} {:>7}  ", name, target.capability(name)), std::string(about));
  return text;
}

Opcode find_instruction(const Target& target, std::string_view mnemonic) {
  const std::string name = boost::to_lower_copy(std::string(mnemonic));
  if (const std::optional<Opcode> opcode = find_any_form(target.codec(), name)) return *opcode;
  if (find_any_form(find_target(target.name()).codec(), name))
    throw Error(fmt::format("{} has no {} in wave{}", target.name(), name, target.wave_size()));

  std::string others = spellings(name);
  if (others.empty()) fail_unknown(name, std::array{&target});
  others.pop_back();
  throw Error(Diagnostic{.message = fmt::format("{} has no {}", target.name(), name),
                         .notes = {{.severity = Severity::note, .message = others}}});
}

std::string explain_instruction(const Target& target, Opcode opcode) {
  const Codec& codec = target.codec();
  std::string text = fmt::format("{} on {}\n", codec.mnemonic(opcode), target.id());
  text += explain_matrices(target, opcode);
  if (!target.emulation().implements(opcode)) {
    const std::string_view why = target.emulation().refusal(opcode);
    text += fmt::format("  The emulator does not run it{}{}.\n", why.empty() ? "" : ": ", why);
  }
  for (InstructionForm& form : forms_of(codec, opcode)) text += explain_form(std::move(form));
  return text + '\n' + spellings(codec.name(opcode));
}

std::string explain_availability(std::string_view mnemonic) {
  const std::string name = boost::to_lower_copy(std::string(mnemonic));
  if (std::string text = spellings(name); !text.empty()) return text;
  std::vector<const Target*> targets;
  for (const Processor* processor : Registry::standard().processors())
    targets.push_back(&find_target(processor->name));
  fail_unknown(name, targets);
}

}  // namespace rasm

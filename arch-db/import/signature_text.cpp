#include "signature_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "rasm/amdgpu/constants.hpp"

namespace rasm::import {
namespace {

using namespace amdgpu;
using tables::ModifierUse;
using tables::Node;
using tables::OperandUse;

std::string type_text(OperandType type, u32 dwords) {
  const std::string_view name = tables::type_names[static_cast<u32>(type)];
  if (type == OperandType::mask || dwords == tables::dwords_of(type)[0]) return std::string(name);
  if (type == OperandType::b32 && dwords > 2) return fmt::format("b{}", 32 * dwords);
  if (type == OperandType::b64 && dwords == 1) return "b32";
  return fmt::format("{}*{}", name, dwords);
}

/// Either the kinds that it takes or those that it refuses, whichever is shorter.
std::string kinds_text(const SeenOperand& operand) {
  const OperandUse& use = operand.use;
  const u16 taken = operand.accepts & ~use.refused;
  const u16 refused = use.granted != 0 ? ~taken : use.refused;
  const bool takes_scalars = (taken & accept::sgpr) != 0;
  std::string positive;
  std::string negative;
  for (const auto& [name, kinds] : tables::kind_names) {
    const u16 chief = kinds & -kinds;
    const bool is_within_scalar = (kinds & ~accept::scalar) == 0;
    if (is_within_scalar && takes_scalars) {
      if ((refused & chief) == 0) continue;
      positive += fmt::format(" no_{}", name);
      negative += fmt::format(" no_{}", name);
    } else if ((taken & chief) != 0) {
      positive += fmt::format(" {}", name);
    } else if ((refused & chief) != 0 && !is_within_scalar) {
      negative += fmt::format(" no_{}", name);
    }
  }
  // Refusals alone can neither ask for more than the field takes, nor keep m0 without the SGPRs.
  const bool needs_positive = use.granted != 0 || (!takes_scalars && (taken & accept::scalar) != 0);
  return needs_positive || (!positive.empty() && positive.size() < negative.size()) ? positive
                                                                                    : negative;
}

std::string operand_text(const SeenOperand& operand) {
  const OperandUse& use = operand.use;
  std::string text(use.field);
  if (!use.typed) return text;
  text += ':' + (use.hex ? "hex" : type_text(use.type, use.dwords[0]));
  if (use.type != OperandType::mask && use.dwords[1] != use.dwords[0])
    text +=
        '/' + type_text(use.dwords[1] == 2 && !operand.takes_numbers ? OperandType::b64 : use.type,
                        use.dwords[1]);
  text += kinds_text(operand);
  if (use.whole && has_16_bits(use.type)) text += " whole";
  if (use.by_format) text += " by_format";
  if (use.optional) text += " optional";
  return text;
}

void unite(SeenOperand& all, const SeenOperand& more) {
  const bool knows_better = more.takes_numbers || more.use.type == OperandType::b16;
  if (!all.takes_numbers && knows_better && all.use.dwords == more.use.dwords) {
    all.use.type = more.use.type;
    all.takes_numbers = more.takes_numbers;
  }
  all.accepts |= more.accepts;
  all.use.granted |= more.use.granted;
  all.use.refused |= more.use.refused;
  all.use.whole |= more.use.whole;
}

std::string describe_operands(const Observations& observations, const Node& /*where*/) {
  const auto field = [](const SeenOperand& operand) { return operand.use.field; };
  std::vector<SeenOperand> all = observations.front()->operands;
  for (const Observation* seen : observations) {
    if (!std::ranges::equal(all, seen->operands, {}, field, field)) continue;
    for (std::size_t at = 0; at < all.size(); ++at) unite(all[at], seen->operands[at]);
  }
  std::vector<std::string> results;
  std::vector<std::string> sources;
  for (const SeenOperand& operand : all)
    (operand.use.result ? results : sources).push_back(operand_text(operand));
  const std::string_view arrow = sources.empty() ? " <-" : " <- ";
  return fmt::format("{}{}{}", fmt::join(results, ", "), results.empty() ? "" : arrow,
                     fmt::join(sources, ", "));
}

/// LLVM gives no type to an operand that can only be a register.
std::vector<OperandSpec> visible(tables::Placed placed) {
  for (OperandSpec& spec : placed.operands)
    if (!spec.takes(accept::constant | accept::literal) && spec.type < OperandType::mask)
      spec.type = OperandType::b32;
  return std::move(placed.operands);
}

bool explains_operands(std::string_view text, const Observation& seen, const Node& where) {
  const tables::Shape& shape = *seen.place.shape;
  const tables::Placed placed = tables::place(tables::parse_operands(text, where), {}, shape);
  return placed.problem.empty() &&
         visible(placed) == visible(tables::place(seen.operand_uses(), {}, shape));
}

std::string modifier_text(const ModifierUse& use) {
  std::string pattern;
  for (u32 at = 0; at < (use.elements != 0 ? use.elements : 3); ++at) {
    if (at + 1 == use.elements && (use.mask & 8) != 0) {
      pattern += 'd';
    } else if (bit_field(use.mask, at, 1) != 0) {
      pattern += static_cast<char>('0' + at);
    } else if (use.elements != 0) {
      pattern += '_';
    }
  }
  return fmt::format(
      "{}{}{}{}{}", use.refused ? "no_" : "", use.name, use.mask == 0 ? "" : '[' + pattern + ']',
      use.default_value ? fmt::format("={}", *use.default_value) : "", use.required ? "!" : "");
}

bool same_modifiers(std::span<const ModifierUse> a, std::span<const ModifierUse> b,
                    const Observation& seen) {
  const std::vector<OperandUse> operands = seen.operand_uses();
  const tables::Placed first = tables::place(operands, a, *seen.place.shape);
  const tables::Placed second = tables::place(operands, b, *seen.place.shape);
  return first.operands == second.operands && first.modifiers == second.modifiers;
}

std::string describe_modifiers(const Observations& observations, const Node& /*where*/) {
  std::vector<ModifierUse> all;
  for (const Observation* seen : observations) import::unite(all, seen->modifiers);
  std::vector<std::string> words;
  for (const ModifierUse& use : all) {
    ModifierUse bare = use;
    bare.mask = bare.elements = 0;
    const bool needs_pattern =
        use.mask != 0 && !std::ranges::all_of(observations, [&](const Observation* seen) {
          return same_modifiers({&use, 1}, {&bare, 1}, *seen);
        });
    words.push_back(modifier_text(needs_pattern ? use : bare));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

bool explains_modifiers(std::string_view text, const Observation& seen, const Node& where) {
  return same_modifiers(tables::parse_modifiers(text, where), seen.modifiers, seen);
}

}  // namespace

const std::array<Aspect, 2> aspects{{{"operands", describe_operands, explains_operands},
                                     {"modifiers", describe_modifiers, explains_modifiers}}};

}  // namespace rasm::import

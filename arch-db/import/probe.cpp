#include "probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/amdgpu/bits.hpp"

namespace rasm::import {
namespace {

using namespace amdgpu;
using tables::ModifierField;
using tables::ModifierUse;
using tables::OperandField;
using tables::Shape;

Code flipped(Code code, u32 bit) {
  code.words[bit / 32] ^= 1U << bit % 32;
  return code;
}

u32 bit_of(const SplitBits& field, u32 position) {
  const Bits* piece = field.data();
  for (; position >= piece->width; ++piece) position -= piece->width;
  return piece->first + position;
}

template <class T>
std::optional<u32> first_difference(const std::vector<T>& a, const std::vector<T>& b) {
  if (a == b) return std::nullopt;
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

OperandType symbolic_type(std::string_view text) {
  using enum OperandType;
  constexpr auto marks =
      std::to_array<std::pair<std::string_view, OperandType>>({{"hwreg(", hwreg},
                                                               {"sendmsg(", sendmsg},
                                                               {"vmcnt(", waitcnt},
                                                               {"depctr_", depctr},
                                                               {"instid", delay},
                                                               {"gpr_idx(", gpr_idx},
                                                               {"UC_VERSION", version}});
  for (const auto& [mark, type] : marks)
    if (text.find(mark) != std::string_view::npos) return type;
  return number;
}

SeenOperand vcc_operand(bool result) {
  return {.use = {.field = result ? "sdst" : "src2",
                  .result = result,
                  .typed = true,
                  .type = OperandType::mask,
                  .dwords = {1, 2}}};
}

class Prober {
 public:
  Prober(const LlvmProcessor& processor, const Shape& shape, const Disassembly& example)
      : processor_(processor), shape_(shape), example_(example), text_(example.text, shape) {}

  const Statement& text() const { return text_; }

  /// Adds the operands that this variant shows, by their places in the text.
  void find_operands(std::map<u32, SeenOperand>& found) const {
    for (const OperandField& field : shape_.operands) {
      const std::optional<std::pair<u32, SeenOperand>> probed = probe(field);
      if (!probed) continue;
      const auto& [position, operand] = *probed;
      const auto [known, is_new] = found.try_emplace(position, operand);
      SeenOperand& first = known->second;
      if (first.use.field == operand.use.field) {
        first.accepts |= operand.accepts;
        first.use.granted |= operand.use.granted;
        first.use.refused &= operand.use.refused;
      } else if (is_immediate(first.use.type)) {
        first = operand;  // A scalar load shows its offset where it has no offset register.
      }
    }
    for (u32 position = 0; position < text_.operands().size(); ++position) {
      if (!text_.operands()[position].starts_with("vcc")) continue;
      found.try_emplace(position, vcc_operand(position < 2));
    }
    if (shape_.is_pair() && text_.name() == "v_cndmask_b32")
      found.try_emplace(3, vcc_operand(false));
  }

  /// `mark` is how an operand with this modifier starts.
  ModifierUse find_source_modifier(std::string_view name, std::string_view mark,
                                   Bits OperandSpec::* bit,
                                   const std::map<u32, SeenOperand>& operands) const {
    ModifierUse use{.name = name};

    u32 source = 0;
    for (const auto& [position, operand] : operands) {
      if (operand.use.result || operand.use.type == OperandType::mask) continue;
      if (const Bits place = shape_.find_operand(operand.use.field)->spec.*bit) {
        const bool is_taken = takes_flip(place.first, [&](const Statement& changed) {
          return changed.operands().at(position).starts_with(mark);
        });
        use.mask |= u32{is_taken} << source;
      }
      ++source;
    }
    return use;
  }

  std::optional<ModifierUse> find_modifier(const ModifierField& field) const {
    const ModifierSpec& spec = field.spec;
    const std::string_view before = text_.modifier(spec.id);
    const u32 value = read_bits(example_.code.head(), spec.field);
    ModifierUse use{.name = field.name};
    for (u32 bit = 0; bit < spec.width && (field.bitwise || use.mask == 0); ++bit) {
      if ((value ^ 1U << bit) > spec.highest) continue;  // LLVM's printer would crash.
      const bool is_taken = takes_flip(bit_of(spec.field, bit), [&](const Statement& changed) {
        const std::string_view after = changed.modifier(spec.id);
        if (field.list && !after.empty()) use.elements = std::ranges::count(after, ',') + 1;
        return after != before;
      });
      use.mask |= u32{is_taken} << bit;
    }
    use.required = use.mask == 0 && spec.width == 1 && !before.empty();
    use.refused = use.mask == 0 && !use.required;
    if (use.refused)
      return field.usual ? std::optional(ModifierUse{.name = use.name, .refused = true})
                         : std::nullopt;
    if (field.usual && !use.required) return std::nullopt;

    if (field.list && ((value ^ spec.default_value) & use.mask) != 0)
      use.default_value = value & use.mask;
    if (!field.bitwise) use.mask = 0;
    return use;
  }

 private:
  /// Whether the same instruction with this bit flipped shows a change, and assembles again.
  template <class Shows>
  bool takes_flip(u32 bit, const Shows& shows) const {
    const std::optional<Disassembly> changed = processor_.disassemble(flipped(example_.code, bit));
    if (!changed) return false;
    const Statement text(changed->text, shape_);
    return text.name() == text_.name() && shows(text) &&
           assemble_as(processor_, changed->text, shape_) == changed->code;
  }

  /// Adds or takes four from the field's number, which keeps every register tuple aligned.
  std::optional<std::pair<u32, SeenOperand>> probe(const OperandField& field) const {
    const OperandSpec& spec = field.spec;
    const bool is_literal = spec.coding == Coding::literal;
    if (is_literal ? example_.code.size == shape_.layout.dwords : !spec.field) return std::nullopt;
    const u32 bit = (is_literal ? 32 * shape_.layout.dwords : spec.field.first) + 2 - spec.shift;
    const std::optional<Disassembly> changed = processor_.disassemble(flipped(example_.code, bit));
    if (!changed || changed->opcode != example_.opcode) return std::nullopt;
    const Statement text(changed->text, shape_);
    const std::optional<u32> position = first_difference(text_.operands(), text.operands());
    if (!position) return std::nullopt;
    if (is_literal) return std::pair(*position, literal(field));

    const u32 which = first_difference(example_.operands, changed->operands).value();
    const bool is_register = example_.operands[which].is_register;
    const bool is_number = spec.coding == Coding::immediate;
    if (is_register ? is_number : !is_number && !field.or_immediate) return std::nullopt;
    SeenOperand operand = describe(field, processor_.operand(example_.opcode, which));
    if (operand.use.type == OperandType::number) {
      operand.use.type = symbolic_type(example_.text + changed->text);
      operand.use.hex =
          operand.use.type == OperandType::number && text.operands()[*position].starts_with("0x");
      operand.use.optional = *position >= text_.operands().size();
    }
    return std::pair(*position, operand);
  }

  SeenOperand literal(const OperandField& field) const {
    OperandFacts facts{.type = OperandType::b32, .accepts = accept::literal};
    for (const OperandType type : {OperandType::f16, OperandType::f32, OperandType::f64})
      if (text_.name().ends_with(tables::type_names[static_cast<u32>(type)])) facts.type = type;
    return describe(field, facts);
  }

  SeenOperand describe(const OperandField& field, const OperandFacts& facts) const {
    SeenOperand operand{.use = {.field = field.name, .result = facts.result || field.result}};
    tables::OperandUse& use = operand.use;
    if (field.typed) return operand;
    use.typed = true;
    use.type = facts.type;
    use.dwords = tables::dwords_of(use.type);
    if (is_immediate(use.type)) return operand;
    if (facts.dwords != 0 && use.type != OperandType::mask) use.dwords.fill(facts.dwords);

    // A class has no say on registers that are narrower than its operand.
    u16 accepts = facts.accepts;
    if (facts.dwords > 1) accepts |= accept::m0;
    if (facts.dwords > 2) accepts |= accept::exec;
    operand.accepts = facts.accepts & (field.spec.accepts | field.allows);
    operand.takes_numbers = (operand.accepts & (accept::constant | accept::literal)) != 0;
    use.granted = facts.accepts & field.allows;
    use.refused = field.spec.accepts & ~accepts;
    use.whole = !facts.half && (field.spec.high || field.spec.has(OperandSpec::low_128));
    use.by_format =
        text_.name().ends_with("f8f6f4") && (use.field == "src0" || use.field == "src1");
    if (use.type == OperandType::b64 && operand.takes_numbers && has_signed_64_bit_sources())
      use.type = OperandType::i64;
    return operand;
  }

  /// LLVM does not say, but the hardware sign-extends their literals.
  bool has_signed_64_bit_sources() const {
    const std::string& name = text_.name();
    return name.ends_with("_i64") || name.ends_with("_i64_i32");
  }

  const LlvmProcessor& processor_;
  const Shape& shape_;
  const Disassembly& example_;
  Statement text_;
};

/// Leaves out what the operands or the format already say, and what LLVM says only to keep its
/// scheduler from moving an instruction.
u32 relevant_traits(u32 traits, const Observation& seen) {
  const Format format = seen.place.shape->layout.format;
  if (format != Format::smem && format < Format::ds) traits &= ~(Row::loads | Row::stores);
  if (format > Format::smem) traits &= ~Row::reads_exec;
  if (std::ranges::count(seen.operand_uses(), "src2", &tables::OperandUse::field) != 0 &&
      seen.operands.back().use.type == OperandType::mask)
    traits &= ~Row::reads_vcc;
  // M0 stopped limiting ordinary LDS addresses before CDNA.
  const bool has_offset_in_m0 = std::ranges::any_of(
      std::array{"gws", "addtid", "append", "consume", "ordered"},
      [&](const char* part) { return seen.name.find(part) != std::string::npos; });
  if (format == Format::ds)
    traits = has_offset_in_m0 ? traits | Row::reads_m0 : traits & ~Row::reads_m0;
  return traits;
}

std::vector<u32> flipped_filler(const Observation& seen, const Code& code) {
  const Shape& shape = *seen.place.shape;
  const Words used = tables::place(seen.operand_uses(), seen.modifiers, shape).used_bits(shape);
  std::vector<u32> bits;
  for (u32 bit = 0; bit < 32U * shape.layout.dwords && !shape.is_pair(); ++bit) {
    const u32 at = bit / 32;
    if (bit_field((code.words[at] ^ shape.filler[at]) & ~used[at], bit % 32, 1) != 0)
      bits.push_back(bit);
  }
  return bits;
}

}  // namespace

std::vector<tables::OperandUse> Observation::operand_uses() const {
  std::vector<tables::OperandUse> uses;
  std::ranges::transform(operands, std::back_inserter(uses), &SeenOperand::use);
  return uses;
}

Observation observe(const LlvmProcessor& processor, Place place,
                    std::span<const Disassembly> variants) {
  const Shape& shape = *place.shape;
  const Prober fullest(processor, shape, variants.front());
  Observation seen{.place = place, .name = fullest.text().name()};
  seen.suffixed = fullest.text().suffixed();
  if (is_graphics(seen.name)) {
    seen.traits = Row::graphics;
    return seen;
  }

  std::map<u32, SeenOperand> operands;
  for (const Disassembly& variant : variants) {
    const Prober prober(processor, shape, variant);
    if (prober.text().operands().size() == fullest.text().operands().size())
      prober.find_operands(operands);
  }
  for (const auto& [position, operand] : operands) {
    if (position != seen.operands.size())
      throw Error(fmt::format("no field in formats/ holds operand {} of '{}'",
                              seen.operands.size() + 1, variants.front().text));
    seen.operands.push_back(operand);
  }

  for (const ModifierUse& use :
       {fullest.find_source_modifier("neg", "-", &OperandSpec::neg, operands),
        fullest.find_source_modifier("abs", "|", &OperandSpec::abs, operands),
        fullest.find_source_modifier("sext", "sext(", &OperandSpec::sext, operands)})
    if (use.mask != 0) seen.modifiers.push_back(use);
  for (const ModifierField& field : shape.modifiers) {
    if (field.always) continue;
    std::optional<ModifierUse> use = fullest.find_modifier(field);
    // Some atomics take a cache policy only when they return nothing.
    for (std::size_t at = 1; at < variants.size() && use && use->refused; ++at)
      use = Prober(processor, shape, variants[at]).find_modifier(field);
    if (use) seen.modifiers.push_back(*use);
  }
  seen.flipped = flipped_filler(seen, variants.front().code);
  if (!shape.is_pair())
    seen.traits = relevant_traits(processor.traits(variants.front().opcode), seen);
  return seen;
}

void add_wave64(Observation& observation, const Observation& in_wave64) {
  for (std::size_t at = 0; at < observation.operands.size(); ++at)
    observation.operands[at].use.dwords[1] = in_wave64.operands.at(at).use.dwords[1];
  unite(observation.modifiers, in_wave64.modifiers);
}

void unite(std::vector<ModifierUse>& all, std::span<const ModifierUse> more) {
  for (const ModifierUse& use : more) {
    const auto known = std::ranges::find(all, use.name, &ModifierUse::name);
    if (known == all.end()) {
      all.push_back(use);
    } else {
      known->mask |= use.mask;
      known->elements = std::max(known->elements, use.elements);
    }
  }
}

}  // namespace rasm::import

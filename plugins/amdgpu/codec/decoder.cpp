// Finds the layout of some words and reads its fields. Whatever bits no field takes are compared
// with what the encoder would write there, and the difference is kept in `flipped_bits`.
#include <algorithm>

#include "rasm/amdgpu/bits.hpp"
#include "rasm/amdgpu/constants.hpp"
#include "rasm/amdgpu/instruction_set.hpp"

namespace rasm::amdgpu {

class InstructionReader {
 public:
  InstructionReader(const InstructionSet& set, std::span<const u32> stream,
                    Instruction& instruction)
      : set_(set), stream_(stream), instruction_(instruction) {
    for (u32 at = 0; at < words_.size(); ++at) words_[at] = at < stream.size() ? stream[at] : 0;
    const GenerationTables& tables = set.generation();
    const DecodeGroup& group = tables.groups[words_[0] >> 23];
    const u32 bucket = group.first_bucket + read_bits(words_, group.field);
    const u32 first = tables.first_candidate[bucket];
    candidates_ = tables.candidates.subspan(first, tables.first_candidate[bucket + 1] - first);
  }

  Decoded read() {
    for (const u16 candidate : candidates_) {
      const Variant& variant = set_.generation().variants[candidate];
      const Layout& layout = set_.layout(variant);
      if (!matches(variant, false) || !read_instruction(variant)) continue;
      const u32 size = layout.dwords + literal_dwords_ + read_bits(words_, layout.extra_dwords);
      if (size > stream_.size()) break;
      const bool is_graphics = set_.row(variant.row).has(Row::graphics);
      return {is_graphics ? Reading::graphics : Reading::instruction, size};
    }
    return {};
  }

 private:
  bool matches(const Variant& variant, bool second) const {
    const Layout& layout = set_.layout(variant);
    return has_format(words_, layout) && read_bits(words_, layout.opcode) == variant.code &&
           layout.second == second && set_.available(variant);
  }

  bool read_instruction(const Variant& variant) {
    layout_ = &set_.layout(variant);
    instruction_ = {.opcode = variant.row, .form = static_cast<u8>(layout_->form)};
    literal_dwords_ = 0;
    for (u32 at = 0; at < words_.size(); ++at)
      left_over_[at] = at < layout_->dwords ? words_[at] ^ layout_->blank[at] : 0;
    if (!read_variant(variant)) return false;
    if (layout_->format == Format::vopd && !read_second_half()) return false;
    instruction_.flipped_bits = left_over_;
    return true;
  }

  bool read_second_half() {
    for (const u16 candidate : candidates_) {
      const Variant& variant = set_.generation().variants[candidate];
      if (!matches(variant, true)) continue;
      instruction_.paired = variant.row;
      return read_variant(variant);
    }
    return false;
  }

  /// Operands go last to first, because an address's size depends on the base that follows it.
  bool read_variant(const Variant& variant) {
    const Layout& layout = set_.layout(variant);
    write_bits(left_over_, layout.opcode, 0);
    for (const ModifierSpec& spec : set_.modifiers(layout))
      if (!read_modifier(spec)) return false;
    const std::span<const OperandSpec> specs = set_.operands(layout);
    for (std::size_t at = specs.size(); at-- != 0;)
      if (!read_operand(specs[at], operand_in(instruction_, specs[at].slot))) return false;
    return true;
  }

  u32 peek(Bits field) const { return read_bits(words_, field); }

  u32 take(Bits field) {
    left_over_[field.first / 32] &= ~mask_of(field);
    return peek(field);
  }

  bool read_modifier(const ModifierSpec& spec) {
    if (spec.present && take(spec.present) == 0) return true;
    const u32 stored = read_bits(words_, spec.field) & spec.mask;
    if (stored == 0 && (spec.default_value | spec.bias | spec.flags | spec.present.width) == 0)
      return true;
    const u32 value = stored - spec.bias;
    if (value > spec.highest) return false;
    if (spec.has(ModifierSpec::required) && spec.width == 1 && value == 0) return false;
    write_bits(left_over_, spec.field, read_bits(left_over_, spec.field) & ~spec.mask);
    if (value != 0 || spec.default_value != 0 || spec.present || spec.has(ModifierSpec::required)) {
      const i64 number = spec.has(ModifierSpec::is_signed) ? sign_extend(value, spec.width) : value;
      instruction_.modifiers.set(spec.id, static_cast<i32>(number));
    }
    return true;
  }

  bool read_operand(const OperandSpec& spec, Operand& operand) {
    const u32 dwords = set_.operand_dwords(spec, instruction_);
    if (spec.extent != Extent::fixed && is_absent(spec, dwords)) return true;
    if (!read_value(spec, dwords, operand)) return false;
    if (spec.neg || spec.abs || spec.sext) {
      operand.flags |= take(spec.neg) * Operand::neg | take(spec.abs) * Operand::abs |
                       take(spec.sext) * Operand::sext;
    }
    return true;
  }

  bool is_absent(const OperandSpec& spec, u32 dwords) {
    if (spec.coding == Coding::immediate || spec.coding == Coding::smem_offset) return false;
    if (spec.extent == Extent::scratch_address && no_address_) return true;
    if (spec.extent != Extent::optional) return dwords == 0;
    if (spec.mode) return take(spec.mode) == 0;
    const u32 code = take(spec.field);
    no_address_ = spec.off_code_alone != 0 && code == spec.off_code_alone;
    return code == spec.off_code || no_address_;
  }

  bool read_value(const OperandSpec& spec, u32 dwords, Operand& operand) {
    switch (spec.coding) {
      case Coding::source: {
        const u32 code = take(spec.field);
        return code >= source_code::first_vector ? read_vector(spec, code & 255, dwords, operand)
                                                 : read_source(spec, code, dwords, operand);
      }
      case Coding::vector:
        return read_vector(spec, take(spec.field), dwords, operand);
      case Coding::scalar:
        return read_scalar(take(spec.field) << spec.shift, dwords, operand);
      case Coding::second_result:
        return read_vector(spec, take(spec.field) << 1 | (peek(spec.other) ^ 1), dwords, operand);
      case Coding::sdwa_source:
        if (take(spec.mode) != 0) return read_source(spec, take(spec.field), dwords, operand);
        operand = Operand::vector(take(spec.field), dwords);
        return true;
      case Coding::sdwa_mask:
        if (peek(spec.mode) == 0 || peek(spec.field) == sreg::vcc) break;
        take(spec.mode);
        return read_scalar(take(spec.field), dwords, operand);
      case Coding::smem_offset:
        return read_smem_offset(spec, operand);
      case Coding::literal:
        return read_literal(spec, has_64_bits(spec.type), operand);
      case Coding::immediate: {
        const u32 bits = take(spec.field);
        operand = Operand::immediate(
            spec.has(OperandSpec::is_signed) ? sign_extend(bits, spec.field.width) : bits);
        return true;
      }
      case Coding::vcc:
        break;
    }
    operand = Operand::scalar(sreg::vcc, dwords);
    return true;
  }

  bool read_vector(const OperandSpec& spec, u32 number, u32 dwords, Operand& operand) {
    const bool is_accumulator =
        spec.takes(accept::agpr) && (!spec.takes(accept::vgpr) || take(spec.mode) != 0);
    operand = Operand::registers(is_accumulator ? OperandKind::accumulator : OperandKind::vector,
                                 number, dwords);
    if (spec.has(OperandSpec::half)) {
      const bool in_number = spec.has(OperandSpec::low_128);
      operand.flags =
          (in_number ? number >> 7 : take(spec.high)) != 0 ? Operand::high : Operand::low;
      if (in_number) operand.index &= 127;
    }
    return number + dwords <= 256 || set_.register_banks_;
  }

  bool read_scalar(u32 code, u32 dwords, Operand& operand) const {
    const SourceCode source = set_.generation().sources[code];
    operand = Operand::scalar(source.index, dwords);
    return source.kind == OperandKind::scalar &&
           (source.index + dwords <= sreg::scc || source.index == sreg::null);
  }

  bool read_source(const OperandSpec& spec, u32 code, u32 dwords, Operand& operand) {
    const OperandKind kind = set_.generation().sources[code].kind;
    if (kind == OperandKind::scalar) return read_scalar(code, dwords, operand);
    if (kind == OperandKind::none)
      return code >= source_code::wide_literal &&
             read_literal(spec, code == source_code::wide_literal, operand);
    operand = Operand::registers(kind, code, dwords);
    if (kind == OperandKind::constant) {
      const OperandType type = number_type(spec);
      operand.value = constant_value(code, type);
      if (dwords > 2) operand.dwords = has_64_bits(type) ? 2 : 1;
    }
    return true;
  }

  OperandType number_type(const OperandSpec& spec) const {
    if (spec.has(OperandSpec::f16_constants)) return OperandType::f16;
    return spec.type == OperandType::mask && set_.wave_size() == 64 ? OperandType::b64 : spec.type;
  }

  /// All of an instruction's operands share one literal.
  bool read_literal(const OperandSpec& spec, bool wide, Operand& operand) {
    const u32 dwords = wide ? 2 : 1;
    const u32 first = layout_->dwords;
    if (dwords > layout_->literal_dwords || first + dwords > stream_.size()) return false;
    if (literal_dwords_ != 0 && literal_dwords_ != dwords) return false;
    if (wide && !has_64_bits(spec.type)) return false;
    literal_dwords_ = dwords;
    operand =
        Operand::literal(wide ? static_cast<i64>(u64{stream_[first + 1]} << 32 | stream_[first])
                              : literal_value(stream_[first], spec.type),
                         std::min<u32>(spec.dwords[set_.wave_size() / 64], 2));
    operand.index = wide ? source_code::wide_literal : source_code::literal;
    return true;
  }

  bool read_smem_offset(const OperandSpec& spec, Operand& operand) {
    const bool with_offset = instruction_.modifiers.has(Modifier::offset);
    if (with_offset) return take(spec.mode) == 0 || read_scalar(take(spec.field), 1, operand);
    if (peek(spec.mode) == 0) return read_scalar(take(spec.other), 1, operand);
    // The register is in its own field, where the encoder would put it in the offset's.
    write_bits(left_over_, spec.other, peek(spec.other) ^ peek(spec.field));
    return read_scalar(peek(spec.field), 1, operand);
  }

  const InstructionSet& set_;
  std::span<const u32> stream_;
  Instruction& instruction_;
  std::span<const u16> candidates_;
  const Layout* layout_ = nullptr;
  Words words_{};
  Words left_over_{};
  u32 literal_dwords_ = 0;
  bool no_address_ =
      false;  ///< The scalar base's code said that there is no vector address either.
};

[[gnu::flatten]] Decoded InstructionSet::decode(std::span<const u32> words,
                                                Instruction& instruction) const {
  return InstructionReader(*this, words, instruction).read();
}

}  // namespace rasm::amdgpu

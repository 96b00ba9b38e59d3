// Writes an instruction's fields where its layout says.
#include "rasm/amdgpu/bits.hpp"
#include "rasm/amdgpu/constants.hpp"
#include "rasm/amdgpu/instruction_set.hpp"

namespace rasm::amdgpu {

class InstructionWriter {
 public:
  InstructionWriter(const InstructionSet& set, const Instruction& instruction)
      : set_(set), instruction_(instruction) {}

  Encoding write() {
    const Variant& variant = set_.variant(instruction_.opcode, instruction_.form, false);
    const Layout& layout = set_.layout(variant);
    words_ = layout.blank;
    write_variant(variant);
    if (layout.format == Format::vopd)
      write_variant(set_.variant(instruction_.paired, instruction_.form, true));

    Encoding encoding{.size = u32{layout.dwords} + literal_dwords_, .fixup = fixup_};
    for (u32 at = 0; at < words_.size(); ++at)
      encoding.storage[at] = words_[at] ^ instruction_.flipped_bits[at];
    encoding.storage[layout.dwords] = static_cast<u32>(literal_);
    encoding.storage[layout.dwords + 1] = static_cast<u32>(literal_ >> 32);
    if (fixup_.kind == Fixup::Kind::literal32 || fixup_.kind == Fixup::Kind::literal64)
      encoding.fixup.offset = 4 * layout.dwords;
    return encoding;
  }

 private:
  void put(Bits field, u32 value) { write_bits(words_, field, value); }
  void raise(Bits bit) { words_[bit.first / 32] |= mask_of(bit); }

  void write_variant(const Variant& variant) {
    const Layout& layout = set_.layout(variant);
    write_bits(words_, layout.opcode, variant.code);
    write_modifiers(set_.modifiers(layout));
    for (const OperandSpec& spec : set_.operands(layout))
      write_operand(spec, operand_in(instruction_, spec.slot));
  }

  /// A modifier's bits are 0 in the blank layout, so only others need writing.
  void write_modifiers(std::span<const ModifierSpec> specs) {
    const Modifiers& modifiers = instruction_.modifiers;
    u64 given = 0;
    for (u32 at = 0; at < modifiers.size(); ++at) given |= u64{1} << modifiers.id_at(at) % 64;
    for (const ModifierSpec& spec : specs) {
      const bool is_given = bit_field(given, static_cast<u32>(spec.id), 1) != 0;
      if (spec.present && (is_given || !instruction_.src[memory_slot::soffset].present()))
        raise(spec.present);
      const u32 value = is_given ? modifiers.get(spec.id) & spec.mask : spec.default_value;
      if (value + spec.bias != 0)
        write_bits(words_, spec.field, read_bits(words_, spec.field) | (value + spec.bias));
    }
  }

  void write_operand(const OperandSpec& spec, const Operand& operand) {
    if (!operand.present()) {
      const bool alone =
          spec.off_code_alone != 0 && !instruction_.src[memory_slot::address].present();
      if (spec.off_code != 0) put(spec.field, alone ? spec.off_code_alone : spec.off_code);
      return;
    }
    write_value(spec, operand);
    if (operand.flags == 0) return;
    if (operand.has(Operand::neg)) raise(spec.neg);
    if (operand.has(Operand::abs)) raise(spec.abs);
    if (operand.has(Operand::sext)) raise(spec.sext);
    if (operand.has(Operand::high))
      raise(spec.has(OperandSpec::low_128) ? Bits{static_cast<u8>(spec.field.first + 7), 1}
                                           : spec.high);
  }

  void write_value(const OperandSpec& spec, const Operand& operand) {
    switch (spec.coding) {
      case Coding::source:
      case Coding::vector:
        put(spec.field, code_of(spec, operand));
        if (operand.kind == OperandKind::accumulator || spec.extent == Extent::optional)
          raise(spec.mode);
        break;
      case Coding::scalar:
        put(spec.field, code_of(spec, operand) >> spec.shift);
        break;
      case Coding::second_result:
        put(spec.field, operand.index >> 1);
        break;
      case Coding::sdwa_source:
        put(spec.field, code_of(spec, operand));
        put(spec.mode, !operand.per_lane());
        break;
      case Coding::sdwa_mask:
        if (operand.index == sreg::vcc) break;
        put(spec.field, code_of(spec, operand));
        raise(spec.mode);
        break;
      case Coding::smem_offset: {
        const bool with_offset = instruction_.modifiers.has(Modifier::offset);
        put(with_offset ? spec.field : spec.other, code_of(spec, operand));
        put(spec.mode, with_offset);
        break;
      }
      case Coding::literal:
        write_literal(spec, operand, has_64_bits(spec.type));
        break;
      case Coding::immediate:
        if (operand.kind == OperandKind::expression) {
          fixup_ = {.kind = Fixup::Kind::branch, .expression = operand.index};
        } else {
          put(spec.field, static_cast<u32>(operand.value));
        }
        break;
      case Coding::vcc:
        break;
    }
  }

  /// A field of 8 bits keeps only a vector register's number.
  u32 code_of(const OperandSpec& spec, const Operand& operand) {
    switch (operand.kind) {
      case OperandKind::vector:
      case OperandKind::accumulator:
        return source_code::first_vector | operand.index;
      case OperandKind::scalar:
        return set_.scalar_codes_.at(operand.index);
      case OperandKind::special:
        return operand.index;
      case OperandKind::constant:
        return operand.index != 0 ? operand.index : constant_code(operand.value, spec.type).value();
      default: {
        const bool wide =
            (operand.kind == OperandKind::expression ? operand.value : operand.index) ==
            source_code::wide_literal;
        write_literal(spec, operand, wide);
        return wide ? source_code::wide_literal : source_code::literal;
      }
    }
  }

  void write_literal(const OperandSpec& spec, const Operand& operand, bool wide) {
    literal_dwords_ = wide ? 2 : 1;
    if (operand.kind == OperandKind::expression) {
      fixup_ = {.kind = wide ? Fixup::Kind::literal64 : Fixup::Kind::literal32,
                .expression = operand.index};
    } else {
      literal_ = wide ? operand.value : literal_word(operand.value, spec.type);
    }
  }

  const InstructionSet& set_;
  const Instruction& instruction_;
  Words words_{};
  u64 literal_ = 0;
  u32 literal_dwords_ = 0;
  Fixup fixup_;
};

[[gnu::flatten]] Encoding InstructionSet::encode(const Instruction& instruction) const {
  return InstructionWriter(*this, instruction).write();
}

}  // namespace rasm::amdgpu

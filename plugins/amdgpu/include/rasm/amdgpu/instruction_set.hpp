// One target's view of the instruction tables, with its encoder and decoder.
#pragma once

#include <optional>

#include "rasm/amdgpu/instruction_tables.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/target.hpp"

namespace rasm::amdgpu {

/// Cheap to make and to copy. Nothing here allocates.
class InstructionSet {
 public:
  InstructionSet(const Target& target, const InstructionTables& tables);

  const InstructionTables& tables() const { return *tables_; }
  const GenerationTables& generation() const { return *generation_; }
  u32 wave_size() const { return wave_size_; }

  std::string_view text(Name name) const { return {tables_->text.data() + name.start, name.size}; }
  const Row& row(Opcode opcode) const { return tables_->rows[opcode]; }
  std::string_view name(Opcode opcode) const { return text(row(opcode).name); }
  /// In a pair, `v_dual_` stands in place of `v_`. Empty if the generation lacks the row.
  std::string_view spelling(Opcode opcode) const { return text(generation_->spellings[opcode]); }
  /// The row of this name, whether the target has it or not.
  std::optional<Opcode> find_row(std::string_view name) const;

  /// The generation's variants, shortest first. Ask `available` whether this processor has one.
  std::span<const Variant> variants(Opcode opcode) const {
    const u32 first = generation_->first_variant[opcode];
    return generation_->variants.subspan(first, generation_->first_variant[opcode + 1] - first);
  }
  bool available(const Variant& variant) const {
    return bit_field(capabilities_, variant.capability, 1) != 0 &&
           (wave_size_ == 32 || !variant.has(Variant::wave32_only));
  }
  /// Whether any variant is available.
  bool has(Opcode opcode) const;
  /// The available variant, or null. `second` asks for the Y half of a pair.
  const Variant* find_variant(Opcode opcode, Form form, bool second = false) const {
    for (const Variant& variant : variants(opcode)) {
      const Layout& candidate = layout(variant);
      if (candidate.form == form && candidate.second == second && available(variant))
        return &variant;
    }
    return nullptr;
  }
  /// Of a resolved or decoded instruction, or of its first half.
  const Layout& layout(const Instruction& instruction) const;

  const Layout& layout(const Variant& variant) const { return tables_->layouts[variant.layout]; }
  /// In text order.
  std::span<const OperandSpec> operands(const Layout& layout) const {
    return tables_->operands.subspan(layout.first_operand, layout.operand_count);
  }
  /// In print order.
  std::span<const ModifierSpec> modifiers(const Layout& layout) const {
    return tables_->modifiers.subspan(layout.first_modifier, layout.modifier_count);
  }

  /// How many registers the operand must have, given the instruction's modifiers and scalar base;
  /// 0 if it must be absent.
  u32 operand_dwords(const OperandSpec& spec, const Instruction& instruction) const {
    const u32 dwords = spec.dwords[wave_size_ / 64];
    return spec.extent == Extent::fixed ? dwords : varying_dwords(spec, dwords, instruction);
  }

  /// Checks no operand rule: it takes what `Codec::resolve` passed or `decode` made.
  Encoding encode(const Instruction& instruction) const;
  /// Takes whatever the fields can say, even against an operand rule. A `half` operand that is a
  /// vector register is flagged `high` or `low`; `op_sel`, where there is one, says so too.
  Decoded decode(std::span<const u32> words, Instruction& instruction) const;

 private:
  /// Throws `Error` if there is none.
  const Variant& variant(Opcode opcode, u8 form, bool second) const;
  static u32 varying_dwords(const OperandSpec& spec, u32 most, const Instruction& instruction);

  const InstructionTables* tables_;
  const GenerationTables* generation_;
  u32 wave_size_;
  u64 capabilities_ = 1;  ///< A bit for each of `InstructionTables::capabilities`.

  friend class InstructionReader;
  friend class InstructionWriter;
  bool register_banks_;  ///< A tuple may run past v255, into the next bank.
  std::array<u8, sreg::count> scalar_codes_{};
};

}  // namespace rasm::amdgpu

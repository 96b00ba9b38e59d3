// The operand rules: whether an instruction can be said in a given form, and why not.
#pragma once

#include "syntax/dialect.hpp"

namespace rasm::amdgpu {

constexpr u64 bit_of(Modifier id) { return u64{1} << static_cast<u8>(id); }

/// A `half` operand's bit in `op_sel`.
constexpr u32 select_bit(const OperandSpec& spec) { return spec.is_result() ? 3 : spec.slot - 2; }

/// For an operation that sees a floating-point constant in both halves.
std::optional<u32> repeated_constant_code(i64 value);

/// A way to encode an instruction. `second` is the layout of a pair's Y half.
struct Choice {
  const Layout* first = nullptr;
  const Layout* second = nullptr;
};

/// A broken rule. Most forms that are tried fail, so it becomes text only when it is reported.
struct Fault {
  /// How far the checks had got. Of several forms' faults, the user hears of the furthest.
  enum Stage : u8 { none, form, modifiers, count, operands, together = operands + 24, final };
  static constexpr u8 nowhere = 0xff;

  /// May use {operand}, {modifier}, {mnemonic}, {target}, {a}, {b} and {words}.
  const char* message = nullptr;
  u8 stage = none;
  u8 slot = nowhere;
  u8 modifier = nowhere;
  u16 accepts = 0;  ///< Gives {kinds}.
  i64 a = 0;
  i64 b = 0;
  std::string_view words;
  bool fresh = true;  ///< For whoever tries the forms to clear, and so learn whether it changed.

  /// Becomes `other`, unless this one got further. Gives false, for a check to pass on.
  bool keep(const Fault& other);

  std::string describe(const Dialect& dialect, std::string_view mnemonic,
                       std::string_view operand) const;
};

/// Checks one instruction against one choice, and settles its numbers as constants or literals.
class Fitter {
 public:
  Fitter(const Dialect& dialect, Choice choice, Instruction& instruction, Fault& fault)
      : dialect_(&dialect), choice_(choice), instruction_(&instruction), fault_(&fault) {}

  /// Whether the form has every modifier that is given, whatever the values.
  bool takes_modifiers();
  /// Whether the form has an operand for each bit of `slots`.
  bool has_slots(u32 slots);
  /// If it fails, the instruction's numbers may have changed.
  bool fit();
  /// For `Instruction::unchecked`: only the limits of the fields count.
  bool fit_unchecked();
  /// Whether decoding its words would give the same instruction again.
  bool survives_encoding();
  /// Records the form, and fills in default modifiers.
  void finish();

 private:
  bool refuse(const Fault& fault) { return fault_->keep(fault); }
  bool refuse(const OperandSpec& spec, const char* message, i64 a = 0);
  bool refuse_together(u32 slot, const char* message, i64 a = 0);
  bool refuse(Modifier id, const char* message, i64 a = 0, i64 b = 0);
  std::array<std::span<const OperandSpec>, 2> halves() const;
  const ModifierSpec* find_modifier(Modifier id) const;
  bool has(Quirk quirk) const { return dialect_->has(instruction_->opcode, quirk); }

  bool works_on_64_bits() const;
  bool dpp_control_fits(u32 code);
  bool modifiers_fit();
  bool modifier_fits(const ModifierSpec& spec, i32 value);
  bool operand_fits(const OperandSpec& spec, Operand& operand);
  bool absence_fits(const OperandSpec& spec, const Operand& operand, u32 dwords);
  bool vector_fits(const OperandSpec& spec, const Operand& operand, u32 dwords);
  bool scalar_fits(const OperandSpec& spec, Operand& operand, u32 dwords);
  bool special_fits(const OperandSpec& spec, Operand& operand, u32 dwords);
  bool immediate_fits(const OperandSpec& spec, Operand& operand);
  bool number_fits(const OperandSpec& spec, Operand& operand);
  bool flags_fit(const OperandSpec& spec, const Operand& operand);
  bool wrong_kind(const OperandSpec& spec);
  bool wrong_width(const OperandSpec& spec, u32 dwords);
  bool settle_number(const OperandSpec& spec, Operand& operand);

  bool one_literal();
  bool constant_bus_holds();
  bool one_register_file();
  bool banks_differ();
  bool quirks_hold();
  bool scalars_are_broadcast();

  const Dialect* dialect_;
  Choice choice_;
  Instruction* instruction_;
  Fault* fault_;
  u8 stage_ = Fault::operands;
  u8 literals_ = 0;
  u8 scalar_sources_ = 0;
  u8 accumulators_ = 0;
};

/// The forms that are worth trying, as a bit for each `Form`: SDWA and DPP only when asked for.
u32 likely_forms(u64 modifiers, bool extends_sign, bool paired);

constexpr u32 bit_of(Form form) { return 1U << static_cast<u8>(form); }

/// Calls `attempt` with each choice among `forms`, shortest first, until it gives true.
template <class Attempt>
bool try_choices(const Dialect& dialect, Opcode opcode, Opcode paired, u32 forms,
                 const Attempt& attempt) {
  const InstructionSet& set = dialect.set;
  for (const Variant& variant : set.variants(opcode)) {
    Choice choice{&set.layout(variant)};
    if ((forms & bit_of(choice.first->form)) == 0 || choice.first->second ||
        !set.available(variant))
      continue;
    if (paired != no_opcode) {
      const Variant* second = set.find_variant(paired, choice.first->form, true);
      if (second == nullptr) continue;
      choice.second = &set.layout(*second);
    }
    if (attempt(choice)) return true;
  }
  return false;
}

/// What `Codec::resolve` does. If it fails, the instruction is as it was.
bool resolve_form(const Dialect& dialect, Instruction& instruction, Fault& fault);

/// For a decoded instruction, whose numbers are settled already, so that it stays as it is.
bool obeys_rules(const Dialect& dialect, Instruction& instruction);

}  // namespace rasm::amdgpu

// The rules that bind operands to each other, and the choice of a form.
#include "syntax/rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "rasm/amdgpu/constants.hpp"
#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::amdgpu {
namespace {

constexpr u32 first_source_slot = 2;

std::string kinds_in(u16 accepts) {
  std::vector<std::string_view> kinds;
  if ((accepts & accept::vgpr) != 0) kinds.emplace_back("a vector register");
  if ((accepts & accept::agpr) != 0) kinds.emplace_back("an accumulator register");
  if ((accepts & accept::sgpr) != 0) {
    kinds.emplace_back("a scalar register");
  } else {
    if ((accepts & accept::m0) != 0) kinds.emplace_back("m0");
    if ((accepts & accept::null) != 0) kinds.emplace_back("null");
  }
  if ((accepts & accept::literal) != 0 || accepts == 0) {
    kinds.emplace_back("a number");
  } else if ((accepts & accept::constant) != 0) {
    kinds.emplace_back("an inline constant");
  }
  if (kinds.size() < 2) return std::string(kinds.empty() ? "another operand" : kinds[0]);
  return fmt::format("{} or {}", fmt::join(kinds.begin(), kinds.end() - 1, ", "), kinds.back());
}

std::string_view written_name(u8 modifier) {
  if (modifier == Fault::nowhere) return "";
  if (modifier == static_cast<u8>(Modifier::omod)) return "mul or div";
  return modifier == static_cast<u8>(Modifier::dpp_ctrl) ? "DPP control" : modifier_names[modifier];
}

bool placed_per_lane(const Operand& operand) {
  return operand.per_lane() && !operand.has(Operand::unplaced);
}

bool overlap(const Operand& a, const Operand& b) {
  return a.kind == b.kind && a.index < b.index + b.dwords && b.index < a.index + a.dwords;
}

/// Vector registers lie in four banks by their numbers. `mask` is 1 to ask only about parity.
bool share_a_bank(const Operand& a, const Operand& b, u32 mask) {
  const auto banks = [mask](const Operand& operand) {
    return 1U << (operand.index & mask) | 1U << ((operand.index + operand.dwords - 1) & mask);
  };
  return (banks(a) & banks(b)) != 0;
}

bool is_scalar_source(const Operand& operand) {
  if (operand.kind == OperandKind::special) return operand.index != source_code::lds_direct;
  return operand.kind == OperandKind::scalar && !operand.is_null();
}

bool is_literal(const OperandSpec& spec, const Operand& operand) {
  return operand.kind == OperandKind::literal ||
         (operand.kind == OperandKind::expression && spec.type != OperandType::label);
}

/// What the operand sends over the constant bus, such that the same values compare equal.
Operand value_on_bus(const OperandSpec& spec, Operand operand) {
  if (is_literal(spec, operand)) return Operand::literal(0, has_64_bits(spec.type) ? 2 : 1);
  if (spec.is_result() || !is_scalar_source(operand)) return {};
  operand.flags &= Operand::unplaced;
  if (operand.kind == OperandKind::special) operand.dwords = 1;
  return operand;
}

/// In `v_fmaak_f16` the same number may come with two upper halves; that of K is stored.
void share_half_literal(std::span<const OperandSpec> specs, Instruction& instruction) {
  const auto spec = std::ranges::find(specs, Coding::literal, &OperandSpec::coding);
  if (spec == specs.end() || !has_16_bits(spec->type)) return;
  Operand& first = instruction.src[0];
  const Operand& k = operand_in(instruction, spec->slot);
  if (first.kind == OperandKind::literal && k.kind == OperandKind::literal &&
      static_cast<u16>(first.value) == static_cast<u16>(k.value))
    first.value = k.value;
}

}  // namespace

[[gnu::cold]] bool Fault::keep(const Fault& other) {
  if (other.stage >= stage) *this = other;
  return false;
}

std::string Fault::describe(const Dialect& dialect, std::string_view mnemonic,
                            std::string_view operand) const {
  return fmt::format(fmt::runtime(message), fmt::arg("operand", operand),
                     fmt::arg("modifier", written_name(modifier)), fmt::arg("mnemonic", mnemonic),
                     fmt::arg("target", dialect.target->name()),
                     fmt::arg("kinds", kinds_in(accepts)), fmt::arg("a", a), fmt::arg("b", b),
                     fmt::arg("words", words));
}

[[gnu::cold]] bool Fitter::refuse_together(u32 slot, const char* message, i64 a) {
  return refuse(
      {.message = message, .stage = Fault::together, .slot = static_cast<u8>(slot), .a = a});
}

bool Fitter::one_literal() {
  share_half_literal(halves()[0], *instruction_);
  bool wide = false;
  for (const Operand& source : instruction_->src)
    wide |= source.kind == OperandKind::literal && source.index == source_code::wide_literal;

  std::optional<std::pair<OperandKind, i64>> stored;
  for (const std::span<const OperandSpec> half : halves()) {
    for (const OperandSpec& spec : half) {
      Operand& operand = operand_in(*instruction_, spec.slot);
      if (!is_literal(spec, operand)) continue;
      std::pair own{operand.kind, i64{operand.index}};
      if (operand.kind == OperandKind::literal) {
        if (wide && has_64_bits(spec.type)) operand.index = source_code::wide_literal;
        own.second = wide ? operand.value : literal_word(operand.value, spec.type);
      }
      if (stored && *stored != own) {
        return refuse_together(spec.slot,
                               "an instruction has room for only one literal; put {operand} in a "
                               "register first");
      }
      stored = own;
    }
  }
  return true;
}

// A value that is read twice crosses the bus once, but only if both reads have the same width.
bool Fitter::constant_bus_holds() {
  const u32 limit = has(Quirk::one_scalar_source) ? 1 : dialect_->constant_bus;
  const Row& row = dialect_->set.row(instruction_->opcode);
  const bool implicit = row.has(Row::reads_vcc) || row.has(Row::reads_m0);
  if (u32{implicit} + literals_ + scalar_sources_ <= limit) return true;
  const Format format = choice_.first->format;
  if (format == Format::mfma_scale || format == Format::wmma_scale) return true;

  std::array<Operand, 8> seen;
  u32 count = 0;
  if (row.has(Row::reads_vcc)) {
    seen[count++] = Operand::scalar(sreg::vcc, 2);
  } else if (implicit) {
    seen[count++] = Operand::scalar(sreg::m0);
  }
  for (const std::span<const OperandSpec> half : halves()) {
    for (const OperandSpec& spec : half) {
      const Operand value = value_on_bus(spec, operand_in(*instruction_, spec.slot));
      if (!value.present()) continue;
      if (std::count(seen.begin(), seen.begin() + count, value) != 0) continue;
      if (has(Quirk::free_m0) && spec.slot == 3 && value == Operand::scalar(sreg::m0)) continue;
      if (count == limit) {
        return refuse_together(spec.slot,
                               "{operand} is one scalar value too many: the constant bus carries "
                               "{a} for {mnemonic} on {target}; put one in a vector register",
                               limit);
      }
      seen[count++] = value;
    }
  }
  return true;
}

// Operands that share the bit that says "accumulator" must agree on it.
bool Fitter::one_register_file() {
  const std::span<const OperandSpec> specs = dialect_->set.operands(*choice_.first);
  for (const OperandSpec& spec : specs) {
    const Operand& operand = operand_in(*instruction_, spec.slot);
    if (!spec.mode || operand.kind != OperandKind::vector) continue;
    for (const OperandSpec& other : specs) {
      if (other.mode == spec.mode &&
          operand_in(*instruction_, other.slot).kind == OperandKind::accumulator) {
        return refuse_together(spec.slot,
                               "{operand} must be an accumulator register too: one bit chooses "
                               "the file for both operands");
      }
    }
  }
  return true;
}

bool Fitter::banks_differ() {
  const Instruction& pair = *instruction_;
  const bool long_form = choice_.first->form == Form::vopd3;
  if (placed_per_lane(pair.dst[0]) && placed_per_lane(pair.dst[1])) {
    if (long_form && overlap(pair.dst[0], pair.dst[1]))
      return refuse_together(1, "the two halves cannot both write {operand}");
    if (!long_form && share_a_bank(pair.dst[0], pair.dst[1], 1))
      return refuse_together(1, "one result of a pair must be an even register and the other odd");
  }
  if (has(Quirk::second_move_port) && dialect_->has(pair.paired, Quirk::second_move_port))
    return true;

  const auto source = [&](u32 half, u32 at) -> const Operand& {
    const Row& row = dialect_->set.row(half == 0 ? pair.opcode : pair.paired);
    return at == 2 && row.has(Row::reads_result) ? pair.dst[half] : pair.src[3 * half + at];
  };
  for (u32 at = 0; at < 3; ++at) {
    const Operand& x = source(0, at);
    const Operand& y = source(1, at);
    if (!placed_per_lane(x) || !placed_per_lane(y)) continue;
    if (dialect_->dual_shares_sources && x.index == y.index && x.dwords == y.dwords) continue;
    const u32 mask = at == 2 && !long_form ? 1 : 3;
    if (!share_a_bank(x, y, mask)) continue;
    return refuse({.message = "source {a} of each half must be in its own register bank: their "
                              "numbers must differ modulo {b}",
                   .stage = Fault::together,
                   .slot = static_cast<u8>(&y == &pair.dst[1] ? 1 : first_source_slot + 3 + at),
                   .a = at,
                   .b = mask + 1});
  }
  return true;
}

bool Fitter::scalars_are_broadcast() {
  const Modifiers& modifiers = instruction_->modifiers;
  const i32 high = modifiers.has(Modifier::op_sel_hi) ? modifiers.get(Modifier::op_sel_hi) : 7;
  const i32 second_registers = modifiers.get(Modifier::op_sel) | high;
  for (u32 at = 0; at < 3; ++at) {
    if (is_scalar_source(instruction_->src[at]) && (second_registers >> at & 1) != 0) {
      return refuse_together(first_source_slot + at,
                             "{target} reads only the first register of {operand}; set its "
                             "entries of op_sel and op_sel_hi to 0");
    }
  }
  return true;
}

bool Fitter::quirks_hold() {
  const Instruction& instruction = *instruction_;
  const Operand& result = instruction.dst[0];
  const Operand& addend = instruction.src[2];
  if (has(Quirk::whole_accumulator) && halves()[0][1].extent == Extent::fixed &&
      result.dwords > 4 && placed_per_lane(addend) && placed_per_lane(result) &&
      addend.index != result.index && overlap(addend, result)) {
    return refuse_together(first_source_slot + 2,
                           "{operand} must be the same as the result, or not overlap it");
  }
  if (has(Quirk::no_constant_accumulator) && addend.is_number()) {
    return refuse_together(first_source_slot + 2,
                           "{target} misreads a constant here; use accumulator registers");
  }
  for (u32 at = 0; at < 2 && has(Quirk::even_source); ++at) {
    if (placed_per_lane(instruction.src[at]) && instruction.src[at].index % 2 != 0) {
      return refuse_together(first_source_slot + at,
                             "{operand} must be an even register on {target}");
    }
  }
  if (has(Quirk::vector_source) && !instruction.src[0].per_lane())
    return refuse_together(first_source_slot, "expected a vector register, not {operand}");
  if (has(Quirk::null_source) && !instruction.src[0].is_null())
    return refuse_together(first_source_slot, "{target} takes only null here");
  return !has(Quirk::broadcast_scalar) || scalars_are_broadcast();
}

u32 likely_forms(u64 modifiers, bool extends_sign, bool paired) {
  using enum Modifier;
  if (paired) return bit_of(Form::vopd) | bit_of(Form::vopd3);
  if ((modifiers & bit_of(dpp8)) != 0) return bit_of(Form::dpp8) | bit_of(Form::e64_dpp8);
  if ((modifiers & bit_of(dpp_ctrl)) != 0) return bit_of(Form::dpp) | bit_of(Form::e64_dpp);
  // Many integer operations can be clamped only in SDWA.
  constexpr u64 selects = bit_of(dst_sel) | bit_of(dst_unused) | bit_of(src0_sel) |
                          bit_of(src1_sel) | bit_of(clamp) | bit_of(omod);
  constexpr u32 usual = bit_of(Form::plain) | bit_of(Form::e32) | bit_of(Form::e64);
  return (modifiers & selects) != 0 || extends_sign ? usual | bit_of(Form::sdwa) : usual;
}

bool resolve_form(const Dialect& dialect, Instruction& instruction, Fault& fault) {
  u32 given = 0;
  bool extends_sign = false;
  for (u32 slot = 0; slot < instruction.dst.size() + instruction.src.size(); ++slot) {
    given |= u32{operand_in(instruction, slot).present()} << slot;
    extends_sign |= operand_in(instruction, slot).has(Operand::sext);
  }
  u64 modifiers = 0;
  for (u32 at = 0; at < instruction.modifiers.size(); ++at)
    modifiers |= u64{1} << instruction.modifiers.id_at(at);
  const u32 forms = instruction.form == Instruction::any_form
                        ? likely_forms(modifiers, extends_sign, instruction.paired != no_opcode)
                        : bit_of(static_cast<Form>(instruction.form));

  fault = {.message = "{target} has no such form of {mnemonic}"};
  return try_choices(dialect, instruction.opcode, instruction.paired, forms, [&](Choice choice) {
    Instruction trial = instruction;
    Fitter fitter(dialect, choice, trial, fault);
    if (!fitter.has_slots(given) || !(trial.unchecked ? fitter.fit_unchecked() : fitter.fit()))
      return false;
    fitter.finish();
    instruction = trial;
    return true;
  });
}

bool obeys_rules(const Dialect& dialect, Instruction& instruction) {
  Fault fault;
  const auto fits = [&](Choice choice) {
    return Fitter(dialect, choice, instruction, fault).fit();
  };
  return try_choices(dialect, instruction.opcode, instruction.paired,
                     bit_of(static_cast<Form>(instruction.form)), fits);
}

bool Fitter::has_slots(u32 slots) {
  for (const std::span<const OperandSpec> half : halves())
    for (const OperandSpec& spec : half) slots &= ~(1U << spec.slot);
  return slots == 0 || refuse({.message = "{mnemonic} has no place for {operand}",
                               .stage = Fault::count,
                               .slot = static_cast<u8>(std::countr_zero(slots))});
}

}  // namespace rasm::amdgpu

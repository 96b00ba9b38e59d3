// Copies, and the copies that make an instruction's operands legal.
//
// The codec alone knows the operand rules, so it is the judge. An operand that no form takes where
// it is goes first; then, for as long as the codec objects, scalars and literals go to vector
// registers one at a time, which lifts the constant-bus and literal limits. Last, a view that
// starts at an odd place is passed through an aligned copy.

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>

#include "rasm/amdgpu/constants.hpp"
#include "rasm/amdgpu/gpu_lowering.hpp"

namespace rasm::amdgpu {
namespace {

constexpr u32 slot_count = 8;

Storage storage_of(const Operand& operand) {
  if (operand.is_number()) return Storage::literal;
  if (operand.kind == OperandKind::scalar) return Storage::scalar;
  return operand.kind == OperandKind::vector ? Storage::vector : Storage::accumulator;
}

RegisterValue value_of(const Operand& operand) {
  const bool unplaced = operand.has(Operand::unplaced);
  return {.storage = storage_of(operand),
          .placed = !unplaced,
          .count = operand.dwords,
          .index = operand.index,
          .first = unplaced ? static_cast<u32>(operand.value) : 0};
}

bool may_be_misaligned(const Operand& operand) {
  return operand.has(Operand::unplaced) && operand.dwords > 1 && operand.value % 4 != 0;
}

class Legalizer {
 public:
  Legalizer(const GpuLowering& lowering, Emitter& out, const Instruction& instruction)
      : code_(lowering, out), instruction_(instruction) {
    gather_slots(lowering.instructions());
  }

  void run() {
    for (u32 slot = 0; slot < slot_count; ++slot) fit_to_wave(slot);
    for (u32 slot = 0; slot < slot_count; ++slot)
      if (const Storage storage = required_storage(slot); storage != Storage::none)
        move(slot, storage);
    relieve();
    for (u32 slot = 0; slot < slot_count; ++slot)
      if (is_misaligned(slot)) move(slot, storage_of(operand(slot)));
    code_.out().emit(instruction_, false);
    for (const auto& [to, from] : copies_back_) code_.copy(to, from);
  }

 private:
  struct Slot {
    u16 accepts = 0;
    OperandType type = OperandType::b32;
    u32 dwords = 0;
  };

  Operand& operand(u32 slot) { return operand_in(instruction_, slot); }
  bool takes(u32 slot, u16 kinds) const { return (slots_[slot].accepts & kinds) != 0; }

  void gather_slots(const InstructionSet& set) {
    for (const Variant& variant : set.variants(instruction_.opcode)) {
      const Layout& layout = set.layout(variant);
      const bool chosen = instruction_.form == Instruction::any_form
                              ? layout.form <= Form::e64
                              : static_cast<u8>(layout.form) == instruction_.form;
      if (!chosen || !set.available(variant)) continue;
      for (const OperandSpec& spec : set.operands(layout)) {
        Slot& slot = slots_[spec.slot];
        slot = {static_cast<u16>(slot.accepts | spec.accepts), spec.type,
                set.operand_dwords(spec, instruction_)};
      }
    }
  }

  /// As masks, `vcc` and `vcc_lo` both stand for a bit for each lane, and likewise EXEC.
  void fit_to_wave(u32 slot) {
    Operand& at = operand(slot);
    if (slots_[slot].type == OperandType::mask && at.kind == OperandKind::scalar &&
        !at.has(Operand::unplaced) && (at.index == sreg::vcc || at.index == sreg::exec))
      at.dwords = code_.target().wave_size() / 32;
  }

  /// Where the operand has to go whatever the others are; `none` if it can stay or cannot be
  /// helped.
  Storage required_storage(u32 slot) {
    const Operand& at = operand(slot);
    const auto first_of = [&](std::initializer_list<std::pair<u16, Storage>> choices) {
      for (const auto& [kind, storage] : choices)
        if (takes(slot, kind)) return storage == storage_of(at) ? Storage::none : storage;
      return Storage::none;
    };
    constexpr std::pair scalar{accept::sgpr, Storage::scalar};
    constexpr std::pair vector{accept::vgpr, Storage::vector};
    constexpr std::pair accumulator{accept::agpr, Storage::accumulator};
    switch (at.kind) {
      case OperandKind::vector:
        return first_of({vector, accumulator});
      case OperandKind::accumulator:
        return first_of({accumulator, vector});
      case OperandKind::scalar:
        return slot < 2 || at.is_null() ? Storage::none : first_of({scalar, vector, accumulator});
      case OperandKind::constant:
      case OperandKind::literal:
        if (slot < 2 || takes(slot, accept::literal)) return Storage::none;
        if (takes(slot, accept::constant) && is_inline(slot)) return Storage::none;
        return first_of({vector, scalar, accumulator});
      default:
        return Storage::none;
    }
  }

  bool is_inline(u32 slot) {
    return constant_code(operand(slot).value, slots_[slot].type).has_value();
  }

  /// Where the operand could go to make room for the others.
  Storage relief(u32 slot) {
    const Operand& at = operand(slot);
    const bool number = at.kind == OperandKind::literal || at.kind == OperandKind::constant;
    const bool literal = slot >= 2 && number && !is_inline(slot);
    const bool scalar = slot >= 2 && at.kind == OperandKind::scalar && !at.is_null();
    if (takes(slot, accept::vgpr) && (literal || scalar || at.kind == OperandKind::accumulator))
      return Storage::vector;
    return literal && takes(slot, accept::sgpr) ? Storage::scalar : Storage::none;
  }

  void relieve() {
    std::string first_objection;
    for (;;) {
      Instruction trial = instruction_;
      std::optional<Violation> violation = code_.lowering().codec().resolve(trial);
      if (!violation) return;
      if (first_objection.empty()) first_objection = std::move(violation->message);
      std::optional<u32> choice;
      for (u32 slot = 0; slot < slot_count; ++slot) {
        if (relief(slot) == Storage::none) continue;
        choice = slot;
        if (violation->operand == &operand_in(trial, slot)) break;
      }
      if (!choice) throw Error(first_objection);
      move(*choice, relief(*choice));
    }
  }

  bool is_misaligned(u32 slot) {
    const Operand& at = operand(slot);
    if (!may_be_misaligned(at)) return false;
    Instruction trial = instruction_;
    operand_in(trial, slot) = Operand::registers(at.kind, at.value % 4, at.dwords);
    return code_.lowering().codec().resolve(trial).has_value();
  }

  u8 use_of(u32 slot) const {
    Effects effects;
    code_.target().scheduling().describe(instruction_, 0, effects);
    u8 flags = 0;
    for (const RegisterUse& use : effects.registers())
      if (use.slot == slot) flags |= use.flags;
    return flags;
  }

  void move(u32 slot, Storage storage) {
    Operand& at = operand(slot);
    const u32 dwords = at.is_number() ? std::max(slots_[slot].dwords, 1U) : at.dwords;
    const RegisterValue moved = code_.out().temporary(storage, Type::u32, dwords);
    if (at.is_number()) {
      const Type type = has_64_bits(slots_[slot].type) || slots_[slot].type == OperandType::mask
                            ? Type::u64
                            : Type::u32;
      code_.copy(moved, RegisterValue::literal(static_cast<u64>(at.value), type));
    } else {
      const u8 use = use_of(slot);
      if ((use & (RegisterUse::read | RegisterUse::partial)) != 0) code_.copy(moved, value_of(at));
      if ((use & RegisterUse::written) != 0) copies_back_.emplace_back(value_of(at), moved);
    }
    const u8 flags = at.flags;
    at = moved.operand();
    at.flags |= flags;
  }

  Sequence code_;
  Instruction instruction_;
  std::array<Slot, slot_count> slots_{};
  boost::container::static_vector<std::pair<RegisterValue, RegisterValue>, 3 * slot_count>
      copies_back_;
};

void copy_dword(const Sequence& code, const RegisterValue& to, const RegisterValue& from) {
  const bool from_accumulator = from.storage == Storage::accumulator;
  if (to.storage != Storage::accumulator) {
    const std::string_view vector_move = from_accumulator ? "v_accvgpr_read_b32" : "v_mov_b32";
    code.out().emit(code.make(to.per_lane() ? vector_move : "s_mov_b32", {to}, {from}), true);
    return;
  }
  if (from_accumulator && code.has("v_accvgpr_mov_b32")) {
    code.out().emit(code.make("v_accvgpr_mov_b32", {to}, {from}), true);
    return;
  }
  code.emit("v_accvgpr_write_b32", {to}, {from});
}

/// A pair's halves must lie in different banks of the register file, which values do not promise.
void split_pair(const Sequence& code, const Instruction& pair) {
  Instruction first{.opcode = pair.opcode, .dst = {pair.dst[0]}};
  Instruction second{.opcode = pair.paired, .dst = {pair.dst[1]}};
  std::copy_n(pair.src.begin(), 3, first.src.begin());
  std::copy_n(pair.src.begin() + 3, 3, second.src.begin());
  // The second half reads what the first one's result held before.
  const RegisterValue result = value_of(pair.dst[0]);
  const RegisterValue held = code.out().temporary(Storage::vector, Type::u32, result.count);
  if (code.lowering().instructions().row(pair.opcode).has(Row::reads_result))
    code.copy(held, result);
  first.dst[0] = held.operand();
  code.emit(first);
  code.emit(second);
  code.copy(result, held);
}

}  // namespace

void GpuLowering::instruction(Emitter& out, const Instruction& instruction) const {
  if (instruction.paired != no_opcode) {
    split_pair(Sequence(*this, out), instruction);
    return;
  }
  if (std::ranges::none_of(instruction.dst, may_be_misaligned) &&
      std::ranges::none_of(instruction.src, may_be_misaligned)) {
    Instruction trial = instruction;
    if (!codec_->resolve(trial)) {
      out.emit(instruction, false);
      return;
    }
  }
  Legalizer(*this, out, instruction).run();
}

void GpuLowering::copy(Emitter& out, const RegisterValue& to, const RegisterValue& from) const {
  const Sequence code(*this, out);
  const u32 dwords = to.dwords();
  if (to.type == Type::mask && dwords == 2 && from.is_register() &&
      (to.first | from.first) % 2 == 0) {
    out.emit(code.make("s_mov_b64", {to}, {from}), true);
    return;
  }
  // Views of one value may overlap.
  const bool backwards = to.first > from.first && to.index == from.index && from.is_register();
  for (u32 step = 0; step < dwords; ++step) {
    const u32 at = backwards ? dwords - 1 - step : step;
    copy_dword(code, to.part(at), from.part(at % from.dwords()));
  }
}

}  // namespace rasm::amdgpu

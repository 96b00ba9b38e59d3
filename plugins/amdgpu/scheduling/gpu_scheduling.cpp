#include "gpu_scheduling.hpp"

#include <algorithm>
#include <bit>

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/mode.hpp"
#include "row_facts.hpp"

namespace rasm::amdgpu {
namespace {

using enum BasicClass;
using Role = RegisterUse::Role;

constexpr u32 most_no_op_states = 16;
constexpr u32 mode_register = 1;

// Operand codes and field values that are the same in every generation.
constexpr u32 vccz_source = 251;
constexpr u32 execz_source = 252;
constexpr u32 scc_source = 253;
constexpr i32 sdwa_whole_dword = 6;
constexpr i32 sdwa_preserve = 2;
constexpr i32 op_sel_result = 8;
constexpr i32 op_sel_odd_byte = 4;

constexpr std::array valu_term{ClassTerm{.all = classes_of(valu)}};

u32 immediate_of(const Instruction& instruction) {
  const Operand& first = instruction.src[0];
  return static_cast<u32>(first.is_number() ? first.value : instruction.src[1].value);
}

bool overlap(const RegisterUse& a, const RegisterUse& b) {
  if (a.file != b.file || a.has(RegisterUse::unplaced) || b.has(RegisterUse::unplaced))
    return false;
  return a.index < b.index + b.dwords && b.index < a.index + a.dwords;
}

/// Fills in one instruction's `Effects`.
class Describer {
 public:
  Describer(const Instruction& instruction, Banks banks, u8 mask_dwords, Effects& effects)
      : instruction_(instruction), effects_(effects), banks_(banks), mask_dwords_(mask_dwords) {}

  void add_operand(u32 slot, RowFacts::Slot facts) {
    const Operand& operand = operand_in(instruction_, slot);
    if (!operand.is_register()) {
      if (operand.kind == OperandKind::special) add_flag(operand.index);
      return;
    }
    if (operand.is_null()) return;
    RegisterUse& use = effects_.storage[effects_.size++];
    use = {.index = operand.index,
           .offset = 0,
           .file = operand.kind,
           .dwords = operand.dwords,
           .flags = facts.flags,
           .slot = static_cast<u8>(slot),
           .bank_field = facts.bank_field,
           .role = facts.role};
    if (operand.flags != 0) add_flags(operand, use);
    if (use.has(RegisterUse::unplaced)) return;
    if (operand.kind == OperandKind::scalar) {
      classify_scalar(use);
    } else if (facts.bank_field != RowFacts::no_bank && use.index < 256) {
      use.index |= (banks_ >> 2 * facts.bank_field & 3) << 8;
    }
  }

  void add_implicit(u32 index, u8 dwords, bool reads, bool writes, Role role = Role::implicit) {
    if (!reads && !writes) return;
    RegisterUse& use = effects_.storage[effects_.size++];
    use = {.index = index,
           .offset = 0,
           .file = OperandKind::scalar,
           .dwords = dwords,
           .flags = static_cast<u8>((reads ? RegisterUse::read : 0) |
                                    (writes ? RegisterUse::written : 0)),
           .slot = RegisterUse::implicit,
           .bank_field = RowFacts::no_bank,
           .role = role};
    classify_scalar(use);
  }

  void add_implicit_registers(const Row& row, bool reads_m0) {
    add_implicit(sreg::exec, mask_dwords_, effects_.per_lane || row.has(Row::reads_exec),
                 row.has(Row::writes_exec));
    constexpr u32 others =
        Row::reads_scc | Row::writes_scc | Row::reads_vcc | Row::reads_m0 | Row::writes_m0;
    if ((row.traits & others) == 0 && !reads_m0) return;
    add_implicit(sreg::scc, 1, row.has(Row::reads_scc), row.has(Row::writes_scc));
    add_implicit(sreg::vcc, mask_dwords_, row.has(Row::reads_vcc), false, Role::mask);
    add_implicit(sreg::m0, 1, reads_m0 || row.has(Row::reads_m0), row.has(Row::writes_m0));
  }

  /// What the modifiers of a vector ALU instruction make of its result and first source.
  void shape_alu(const RowFacts& facts, RowFacts::Slot& result, RowFacts::Slot& source) {
    const Modifiers& modifiers = instruction_.modifiers;
    if (modifiers.size() == 0) return;
    if (modifiers.has(Modifier::dpp_ctrl) || modifiers.has(Modifier::dpp8) ||
        modifiers.has(Modifier::row_mask)) {
      effects_.classes |= classes_of(dpp);
      effects_.crosses_lanes = true;
      source.role = Role::lane;
      if (instruction_.dst[0].per_lane()) result.flags |= RegisterUse::partial;
    }
    const bool is_sdwa =
        instruction_.form == static_cast<u8>(Form::sdwa) || modifiers.has(Modifier::dst_sel);
    if (is_sdwa && instruction_.dst[0].per_lane() &&
        modifiers.get(Modifier::dst_sel) != sdwa_whole_dword) {
      effects_.classes |= classes_of(shifted_result);
      if (modifiers.get(Modifier::dst_unused) == sdwa_preserve) result.flags |= RegisterUse::read;
    }
    const i32 moves_result =
        op_sel_result | (facts.has(RowTrait::selects_byte) ? op_sel_odd_byte : 0);
    if ((modifiers.get(Modifier::op_sel) & moves_result) != 0) {
      effects_.classes |= classes_of(shifted_result);
      result.flags |= RegisterUse::partial;
    }
  }

  /// Likewise for a memory instruction and its data. Says whether it reads M0.
  bool shape_memory(const RowFacts& facts, RowFacts::Slot& data) {
    const Modifiers& modifiers = instruction_.modifiers;
    if (facts.returns_in_data && returns_old_value(modifiers)) data.flags |= RegisterUse::written;
    if (instruction_.dst[0].present() || (data.flags & RegisterUse::written) != 0)
      effects_.classes |= classes_of(returns);
    if (facts.is(vmem) && instruction_.src[memory_slot::data].dwords > 2)
      effects_.classes |= classes_of(wide_store);
    if (instruction_.src[memory_slot::soffset].is_register())
      effects_.classes |= classes_of(scalar_offset);
    if (facts.is(lds) && modifiers.get(Modifier::gds) != 0) {
      effects_.classes |= classes_of(gds);
      effects_.memory = Effects::stores;
      return true;
    }
    if (facts.is(lds) && facts.memory != 0) effects_.lds_reach = lds_reach(facts);
    if (!facts.is(vmem) || modifiers.get(Modifier::lds) == 0) return false;
    effects_.classes |= classes_of(transfer);
    if (!facts.is(transfer)) effects_.memory = Effects::transfer | Effects::writes_lds;
    return true;
  }

  void find_overwritten_source() {
    const RegisterUse& result = effects_.storage[0];
    if (effects_.size == 0 || result.slot != 0) return;
    for (const RegisterUse& use : effects_.registers().subspan(1))
      if (overlap(result, use)) effects_.classes |= classes_of(overwrites_source);
  }

 private:
  static void add_flags(const Operand& operand, RegisterUse& use) {
    if (operand.has(Operand::unplaced)) {
      use.flags |= RegisterUse::unplaced;
      use.offset = static_cast<u16>(operand.value);
    }
    if (!operand.has(Operand::low) && !operand.has(Operand::high)) return;
    use.flags &= ~(RegisterUse::low_half | RegisterUse::high_half);
    use.flags |= operand.has(Operand::high) ? RegisterUse::high_half : RegisterUse::low_half;
    if (use.has(RegisterUse::written)) use.flags |= RegisterUse::partial;
  }

  u32 lds_reach(const RowFacts& facts) const {
    const Modifiers& modifiers = instruction_.modifiers;
    const u32 stored = instruction_.src[memory_slot::data].dwords;
    const u32 loaded = instruction_.dst[0].dwords;
    if (!facts.has(RowTrait::two_addresses)) {
      const u32 dwords = stored != 0 ? stored : loaded;
      return modifiers.get(Modifier::offset) + (dwords > 1 ? 4 * dwords : 1);
    }
    const u32 bytes = stored != 0 ? 4 * stored : 2 * loaded;
    const u32 last = std::max(modifiers.get(Modifier::offset0), modifiers.get(Modifier::offset1));
    return last * bytes * (facts.has(RowTrait::stride_64) ? 64 : 1) + bytes;
  }

  void add_flag(u32 code) {
    if (code == vccz_source) add_implicit(sreg::vcc, mask_dwords_, true, false, Role::data);
    if (code == execz_source) add_implicit(sreg::exec, mask_dwords_, true, false, Role::data);
    if (code == scc_source) add_implicit(sreg::scc, 1, true, false);
  }

  void classify_scalar(const RegisterUse& use) {
    if (use.index == sreg::scc) return;
    if (use.has(RegisterUse::written)) {
      effects_.classes |= classes_of(writes_scalar);
      if (use.index >= sreg::exec) effects_.classes |= classes_of(writes_exec);
    }
    if (use.has(RegisterUse::read) && use.index < sreg::m0)
      effects_.classes |= classes_of(use.index / 2 == sreg::vcc / 2 ? reads_vcc : reads_sgpr);
  }

  const Instruction& instruction_;
  Effects& effects_;
  Banks banks_;
  u8 mask_dwords_;
};

class GpuScheduling final : public Scheduling {
 public:
  explicit GpuScheduling(const GpuTarget& target)
      : instructions_(target, target.tables().instructions),
        table_(
            *target.tables().scheduling[&target.processor() - target.tables().processors.data()]),
        facts_(gather_row_facts(instructions_, table_)),
        events_(applicable(table_.events, target)),
        hazards_(applicable(table_.hazards, target)),
        rules_{table_.counters, events_, hazards_, valu_term},
        no_op_(*instructions_.find_row("s_nop")),
        mask_dwords_(target.wave_size() / 32),
        mode_sets_banks_(target.has("setreg_clobbers_vgpr_msb")),
        may_replay_(may_replay(target)) {
    const Symbols symbols(target, "waitcnt");
    for (const WaitRow& row : table_.waits) {
      WaitForm& form = waits_.emplace_back(WaitForm{row, *instructions_.find_row(row.row)});
      form.has_register =
          instructions_.has(form.opcode) &&
          instructions_.operands(instructions_.layout(instructions_.variants(form.opcode).front()))
                  .size() == 2;
      for (u32 index = 0; row.kind == WaitRow::Kind::symbols && index < table_.counters.size();
           ++index)
        if (const Symbol* field = symbols.find(table_.counters[index].name))
          form.fields[index] = field->value;
    }
  }

  void describe(const Instruction& instruction, Banks banks, Effects& effects) const override {
    const RowFacts& facts = facts_.rows[instruction.opcode];
    effects.size = 0;
    effects.flow = facts.flow;
    effects.per_lane =
        (facts.classes & classes_of(valu, vmem, lds)) != 0 && !facts.has(RowTrait::ignores_exec);
    effects.crosses_lanes = facts.has(RowTrait::crosses_lanes);
    effects.waits = false;
    effects.wait_states = 1;
    effects.passes = passes_of(instruction, facts);
    effects.memory = facts.memory;
    effects.key = instruction.opcode;
    effects.lds_reach = 0;
    effects.banks.reset();
    effects.classes = facts.classes;
    effects.wait = {};

    add_registers(instruction, facts, banks, effects);
    if (facts.is(salu)) add_control(instruction, facts, effects);
    effects.events = facts.is(valu) ? 0 : events_of(effects.classes);
    effects.side_effects = effects.flow != Flow::next || facts.has(RowTrait::varies) ||
                           (effects.memory & ~Effects::reads_lds) != 0 ||
                           (effects.classes & classes_of(writes_exec)) != 0 ||
                           !(instruction.dst[0].present() || facts.row.has(Row::writes_scc));
  }

  const SchedulingRules& rules() const override { return rules_; }

  std::optional<Instruction> take_wait(Wait& wait) const override {
    const WaitForm* best = nullptr;
    u32 most_taken = 0;
    for (const WaitForm& form : waits_) {
      u32 taken = 0;
      for (u32 index = 0; index < table_.counters.size(); ++index)
        taken += form.fields[index] != 0 && wait.counts[index] < table_.counters[index].most;
      if (taken > most_taken) best = &form;
      most_taken = std::max(most_taken, taken);
    }
    if (best == nullptr) return std::nullopt;

    u32 immediate = 0;
    for (u32 index = 0; index < table_.counters.size(); ++index) {
      if (best->fields[index] == 0) continue;
      const u8 count = std::min(wait.counts[index], table_.counters[index].most);
      immediate = scatter_bits(immediate, best->fields[index], count);
      wait.counts[index] = Wait::any;
    }
    Instruction instruction = control_instruction(best->opcode, immediate);
    if (best->has_register) {
      instruction.src[1] = instruction.src[0];
      instruction.src[0] = Operand::scalar(sreg::null);
    }
    return instruction;
  }

  Instruction take_no_op(u32& wait_states) const override {
    const u32 given = std::clamp(wait_states, 1U, most_no_op_states);
    wait_states -= std::min(given, wait_states);
    return control_instruction(no_op_, given - 1);
  }

 private:
  struct WaitForm : WaitRow {
    Opcode opcode = no_opcode;
    bool has_register = false;
  };

  static bool may_replay(const Target& target) {
    return target.has("xnack") && target.options().xnack != Setting::off;
  }

  /// Code that may run with or without replay is mostly run without.
  template <class Rule>
  static std::vector<Rule> applicable(std::span<const Rule> rules, const Target& target) {
    std::vector<Rule> kept;
    for (const Rule& rule : rules) {
      if (rule.applies.wave64 && target.wave_size() != 64) continue;
      if (rule.applies.replay && !may_replay(target)) continue;
      kept.push_back(rule);
      kept.back().applies.precaution |=
          rule.applies.replay && target.options().xnack != Setting::on;
    }
    return kept;
  }

  static Instruction control_instruction(Opcode opcode, u32 immediate) {
    Instruction instruction{.opcode = opcode, .form = static_cast<u8>(Form::plain)};
    instruction.src[0] = Operand::immediate(immediate);
    return instruction;
  }

  static u8 passes_of(const Instruction& instruction, const RowFacts& facts) {
    const bool narrow =
        facts.narrow_dwords != 0 &&
        std::max(instruction.src[0].dwords, instruction.src[1].dwords) <= facts.narrow_dwords;
    return narrow ? facts.narrow_passes : facts.passes;
  }

  void add_registers(const Instruction& instruction, const RowFacts& facts, Banks banks,
                     Effects& effects) const {
    constexpr u32 first_source = RegisterUse::first_source;
    Describer describer(instruction, banks, mask_dwords_, effects);
    std::array<RowFacts::Slot, 8> slots = facts.slots;
    bool reads_m0 = false;
    if (instruction.paired != no_opcode) {
      const RowFacts& second = facts_.rows[instruction.paired];
      effects.classes |= second.classes;
      slots[1] = second.slots[0];
      std::copy_n(&second.slots[first_source], 3, &slots[first_source + 3]);
    } else if (facts.is(valu)) {
      describer.shape_alu(facts, slots[0], slots[first_source]);
    } else if (!facts.is(salu)) {
      reads_m0 = describer.shape_memory(facts, slots[first_source + memory_slot::data]);
      // A replay would find its address overwritten by the part that had arrived.
      if (may_replay_ && facts.is(smem) && instruction.dst[0].dwords > 1)
        slots[0].flags |= RegisterUse::early_clobber;
    }
    for (u32 slot = 0; slot < slots.size(); ++slot)
      if (operand_in(instruction, slot).present()) describer.add_operand(slot, slots[slot]);
    if ((effects.classes & classes_of(returns)) != 0) describer.find_overwritten_source();
    describer.add_implicit_registers(facts.row, reads_m0);
  }

  void add_control(const Instruction& instruction, const RowFacts& facts, Effects& effects) const {
    const u32 immediate = immediate_of(instruction);
    if (facts.wait != RowFacts::no_wait) add_wait(waits_[facts.wait], immediate, effects);
    if (facts.conditional) {
      for (const auto& [opcode, group] : facts_.conditionals)
        if (opcode == instruction.opcode && (immediate & group->bits) == group->value)
          effects.classes |= group->classes;
    }
    switch (facts.special) {
      case RowFacts::Special::none:
        break;
      case RowFacts::Special::no_op:
        effects.wait_states = immediate % most_no_op_states + 1;
        break;
      case RowFacts::Special::sets_banks:
        effects.banks = static_cast<Banks>(immediate);
        break;
      case RowFacts::Special::sets_register:
        // Whatever field is named, a literal's bits for the banks are written too.
        if (mode_sets_banks_ && HardwareField::decode(immediate).id == mode_register &&
            instruction.src[1].is_number())
          effects.banks = std::rotr<u8>(mode::vgpr_msb.of(instruction.src[1].value), 2);
        [[fallthrough]];
      case RowFacts::Special::gets_register:
        effects.key = HardwareField::decode(immediate).id;
    }
  }

  void add_wait(const WaitForm& form, u32 immediate, Effects& effects) const {
    effects.waits = true;
    for (u32 index = 0; index < table_.counters.size(); ++index) {
      if (form.kind != WaitRow::Kind::idle && form.fields[index] == 0) continue;
      const u32 count = gather_bits(immediate, form.fields[index]);
      if (count < table_.counters[index].most) effects.wait.counts[index] = count;
    }
  }

  u32 events_of(Classes classes) const {
    u32 events = 0;
    for (u32 index = 0; index < events_.size(); ++index)
      if (matches(events_[index].issued_by, classes)) events |= 1U << index;
    return events;
  }

  InstructionSet instructions_;
  const SchedulingTable& table_;
  RowTable facts_;
  std::vector<Event> events_;
  std::vector<Hazard> hazards_;
  SchedulingRules rules_;
  std::vector<WaitForm> waits_;
  Opcode no_op_;
  u8 mask_dwords_;
  bool mode_sets_banks_;
  bool may_replay_;
};

}  // namespace

std::unique_ptr<Scheduling> make_scheduling(const GpuTarget& target) {
  return std::make_unique<GpuScheduling>(target);
}

}  // namespace rasm::amdgpu

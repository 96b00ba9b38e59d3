// What is known of each row before its operands are seen, gathered once for a target.
#pragma once

#include <vector>

#include "rasm/amdgpu/instruction_set.hpp"
#include "rasm/amdgpu/scheduling_tables.hpp"

namespace rasm::amdgpu {

template <class... Class>
constexpr Classes classes_of(Class... members) {
  return ((Classes{1} << static_cast<u8>(members)) | ...);
}

struct RowFacts {
  static constexpr u8 no_wait = 0xff;
  static constexpr u8 no_bank = 0xff;

  struct Slot {
    u8 flags = 0;  ///< Of `RegisterUse`.
    u8 bank_field = no_bank;
    RegisterUse::Role role = RegisterUse::Role::operand;
  };

  /// What an instruction means besides its operands.
  enum class Special : u8 { none, no_op, sets_banks, sets_register, gets_register };

  Classes classes = 0;
  u32 traits = 0;  ///< A bit for each `RowTrait`.
  Row row;
  std::array<Slot, 8> slots{};
  Flow flow = Flow::next;
  Special special = Special::none;
  u8 memory = 0;
  u8 wait = no_wait;  ///< An index into `SchedulingTable::waits`.
  u8 passes = 0;
  u8 narrow_dwords = 0;
  u8 narrow_passes = 0;
  bool conditional = false;  ///< It is in a group that depends on its immediate.
  bool returns_in_data = false;

  bool is(BasicClass member) const { return (classes & classes_of(member)) != 0; }
  bool has(RowTrait trait) const { return (traits >> static_cast<u8>(trait) & 1) != 0; }
};

struct ConditionalClass {
  Opcode opcode = no_opcode;
  const RowGroup* group = nullptr;
};

struct RowTable {
  std::vector<RowFacts> rows;
  std::vector<ConditionalClass> conditionals;
};

/// The rows that a `RowGroup::rows` names.
std::vector<Opcode> rows_named(const InstructionSet& instructions, std::string_view patterns);

RowTable gather_row_facts(const InstructionSet& instructions, const SchedulingTable& table);

}  // namespace rasm::amdgpu

#include "row_facts.hpp"

#include <algorithm>

namespace rasm::amdgpu {
namespace {

using enum BasicClass;
using Role = RegisterUse::Role;

constexpr u32 source(u32 index) { return RegisterUse::first_source + index; }

bool fits(std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

Classes classes_of_format(Format format) {
  switch (format) {
    case Format::sopp:
      return classes_of(salu, sopp);
    case Format::smem:
      return classes_of(smem);
    case Format::ds:
      return classes_of(lds);
    case Format::mubuf:
    case Format::mtbuf:
      return classes_of(vmem, buffer);
    case Format::flat:
      return classes_of(vmem, flat);
    case Format::global:
    case Format::scratch:
      return classes_of(vmem);
    case Format::tensor:
      return classes_of(tensor);
    default:
      return classes_of(format < Format::sopp ? salu : valu);
  }
}

Flow flow_of(const RowFacts& facts, bool has_label) {
  if (facts.has(RowTrait::ends)) return Flow::end;
  if (facts.row.has(Row::calls)) return Flow::call;
  if (facts.row.has(Row::no_fall_through)) return has_label ? Flow::jump : Flow::indirect_jump;
  return has_label ? Flow::branch : Flow::next;
}

void add_memory(RowFacts& facts) {
  if (facts.has(RowTrait::barrier)) facts.memory |= Effects::barrier;
  if (facts.has(RowTrait::notifies)) facts.memory |= Effects::notifies;
  if (facts.has(RowTrait::cache_operation)) facts.memory |= Effects::fence;
  if (facts.has(RowTrait::fills_lds)) {
    facts.classes |= classes_of(transfer, load);
    facts.memory |= Effects::transfer | Effects::writes_lds;
  } else if (facts.has(RowTrait::empties_lds)) {
    facts.classes |= classes_of(transfer, store);
    facts.memory |= Effects::transfer | Effects::reads_lds | Effects::stores;
  } else if ((facts.classes & classes_of(smem, vmem, lds)) != 0 &&
             !facts.has(RowTrait::cache_operation) && !facts.has(RowTrait::spares_lds)) {
    const bool loads = facts.row.has(Row::loads);
    const bool stores = facts.row.has(Row::stores);
    const bool in_lds = facts.is(lds) || facts.is(flat);
    if (loads) facts.classes |= classes_of(load);
    if (stores) facts.classes |= classes_of(store);
    if (loads && in_lds) facts.memory |= Effects::reads_lds;
    if (stores && in_lds) facts.memory |= Effects::writes_lds;
    if (stores && !facts.is(lds)) facts.memory |= Effects::stores;
    if (loads && stores) facts.memory |= Effects::fence;
    facts.returns_in_data = loads && stores && (facts.is(buffer) || facts.is(smem));
  }
}

void add_memory_slots(RowFacts& facts) {
  RowFacts::Slot& result = facts.slots[0];
  RowFacts::Slot& data = facts.slots[source(memory_slot::data)];
  data.role = Role::data;
  // A buffer's data, and the LDS address of a transfer into LDS, lie in the result's field.
  if (facts.is(buffer) || facts.has(RowTrait::fills_lds)) data.bank_field = 3;
  const u8 half = (facts.has(RowTrait::low_half) ? RegisterUse::low_half : 0) |
                  (facts.has(RowTrait::high_half) ? RegisterUse::high_half : 0);
  data.flags |= half;
  if (half != 0 || facts.row.has(Row::reads_result)) result.flags |= half | RegisterUse::partial;
}

void add_alu_slots(RowFacts& facts, std::span<const OperandSpec> operands) {
  RowFacts::Slot& result = facts.slots[0];
  const bool tied = facts.row.has(Row::reads_result);
  if (facts.has(RowTrait::keeps_bits)) {
    result.flags |= RegisterUse::partial;
  } else if (tied) {
    result.flags |= RegisterUse::read;
  }
  if (facts.has(RowTrait::has_addend)) facts.slots[tied ? 0 : source(2)].role = Role::addend;
  if (facts.has(RowTrait::selects_lane)) facts.slots[source(1)].role = Role::lane;
  if (facts.has(RowTrait::indexed_source)) facts.slots[source(0)].flags |= RegisterUse::indexed;
  if (facts.has(RowTrait::indexed_result)) result.flags |= RegisterUse::indexed;
  for (const OperandSpec& operand : operands)
    if (operand.type == OperandType::mask && !operand.is_result())
      facts.slots[operand.slot].role = Role::mask;
  if (facts.has(RowTrait::has_scales))
    facts.slots[source(3)].role = facts.slots[source(4)].role = Role::data;
}

void complete(RowFacts& facts, const InstructionSet& instructions, const Layout& layout) {
  const std::span<const OperandSpec> operands = instructions.operands(layout);
  facts.classes |= classes_of(any) | classes_of_format(layout.format);
  facts.flow = flow_of(facts, std::ranges::count(operands, OperandType::label, &OperandSpec::type));
  if (facts.flow != Flow::next && facts.flow != Flow::end) facts.classes |= classes_of(branch);
  if (facts.row.has(Row::transcendental)) facts.classes |= classes_of(transcendental);
  add_memory(facts);

  for (u32 slot = 0; slot < facts.slots.size(); ++slot)
    facts.slots[slot].flags = slot < source(0) ? RegisterUse::written : RegisterUse::read;
  facts.slots[0].bank_field = facts.slots[1].bank_field = 3;
  for (u8 index = 0; index < 3; ++index) facts.slots[source(index)].bank_field = index;
  if (facts.row.has(Row::writes_source)) facts.slots[source(0)].flags |= RegisterUse::written;
  if (facts.has(RowTrait::early_clobber)) facts.slots[0].flags |= RegisterUse::early_clobber;
  if (facts.is(salu) || facts.is(valu)) {
    add_alu_slots(facts, operands);
  } else {
    add_memory_slots(facts);
  }
}

}  // namespace

std::vector<Opcode> rows_named(const InstructionSet& instructions, std::string_view patterns) {
  const std::span<const Row> rows = instructions.tables().rows;
  const auto name_of_row = [&](const Row& row) { return instructions.text(row.name); };
  std::vector<Opcode> named;
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
    if (pattern.starts_with('!')) {
      std::erase_if(named,
                    [&](Opcode row) { return fits(pattern.substr(1), instructions.name(row)); });
      continue;
    }
    const std::string_view start = pattern.substr(0, pattern.find('*'));
    for (auto row = std::ranges::lower_bound(rows, start, {}, name_of_row);
         row != rows.end() && name_of_row(*row).starts_with(start); ++row) {
      if (fits(pattern, name_of_row(*row))) named.push_back(row - rows.begin());
    }
  }
  return named;
}

RowTable gather_row_facts(const InstructionSet& instructions, const SchedulingTable& table) {
  RowTable result{.rows = std::vector<RowFacts>(instructions.tables().rows.size())};
  for (const RowGroup& group : table.groups) {
    for (const Opcode opcode : rows_named(instructions, group.rows)) {
      RowFacts& facts = result.rows[opcode];
      facts.traits |= group.traits;
      if (group.bits != 0) {
        facts.conditional = true;
        result.conditionals.push_back({opcode, &group});
      } else {
        facts.classes |= group.classes;
      }
      if (group.passes == 0) continue;
      facts.passes = group.passes;
      facts.narrow_dwords = group.narrow_dwords;
      facts.narrow_passes = group.narrow_passes;
    }
  }

  for (std::size_t index = 0; index < table.waits.size(); ++index) {
    for (const Opcode opcode : rows_named(instructions, table.waits[index].row)) {
      result.rows[opcode].wait = index;
      result.rows[opcode].classes |= classes_of(wait);
    }
  }
  using enum RowFacts::Special;
  for (const auto& [rows, special] : {std::pair{"s_nop", no_op},
                                      {"s_set_vgpr_msb", sets_banks},
                                      {"s_setreg_*", sets_register},
                                      {"s_getreg_*", gets_register}}) {
    for (const Opcode opcode : rows_named(instructions, rows))
      result.rows[opcode].special = special;
  }

  for (std::size_t opcode = 0; opcode < result.rows.size(); ++opcode) {
    const std::span<const Variant> variants = instructions.variants(opcode);
    result.rows[opcode].row = instructions.row(opcode);
    if (!variants.empty())
      complete(result.rows[opcode], instructions, instructions.layout(variants.front()));
  }
  return result;
}

}  // namespace rasm::amdgpu

#include "rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/listing.hpp"
#include "rasm/core/effects.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/matrix.hpp"

namespace rasm::report {
namespace {

Unit unit_of(const Target& target, Opcode opcode, const Effects& effects, const Reach& reach) {
  if (std::ranges::count(target.matrix_instructions(), opcode, &MatrixInstruction::opcode) != 0)
    return Unit::matrix;
  if (reach.global || reach.scratch)
    return effects.per_lane || reach.local ? Unit::memory : Unit::scalar_memory;
  if (reach.local) return Unit::lds;
  if (effects.flow != Flow::next) return Unit::branch;
  if (std::ranges::any_of(effects.registers(), &RegisterUse::per_lane)) return Unit::vector;
  return effects.registers().empty() ? Unit::wait : Unit::scalar;
}

/// What ran, and what did not in the same functions.
std::map<u64, Statistics::Entry> all_instructions(const Statistics::Profile& profile) {
  std::map<u64, Statistics::Entry> all = profile.instructions;
  for (const analysis::Function& function : analysis::functions_of(profile.code)) {
    const auto first = profile.instructions.lower_bound(function.address);
    if (first == profile.instructions.end() || first->first >= function.address + function.bytes)
      continue;
    const analysis::Listing listing(profile.code, function);
    // Padding follows the last instruction that ends a path.
    const std::optional<Opcode> filler = listing.target().codec().find("s_code_end");
    std::size_t count = listing.code().size();
    while (count > 0 && (listing.outlines()[count - 1].flow == Flow::next ||
                         listing.code()[count - 1].opcode == filler))
      --count;
    for (std::size_t at = 0; at < count; ++at) {
      if (listing.code()[at].opcode != no_opcode)
        all[listing.outlines()[at].address].instruction = listing.code()[at];
    }
  }
  return all;
}

void link(std::vector<Row>& rows, std::size_t from, u64 address) {
  const auto to = std::ranges::lower_bound(rows, address, {}, &Row::address);
  if (to == rows.end() || to->address != address) return;
  rows[from].destination = to - rows.begin();
  to->label = "L";
}

/// Branches back to one label make one loop.
void find_loops(std::vector<Row>& rows) {
  std::map<std::size_t, std::size_t> last_by_first;
  for (std::size_t at = 0; at < rows.size(); ++at)
    if (rows[at].destination.value_or(at + 1) <= at) last_by_first[*rows[at].destination] = at;
  std::vector<i32> changes(rows.size() + 1);
  for (const auto [first, last] : last_by_first) {
    ++changes[first];
    --changes[last + 1];
  }
  i32 depth = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) rows[at].loop_depth = depth += changes[at];
}

}  // namespace

std::vector<Row> rows_of(const Statistics::Profile& profile) {
  const Target& target = *profile.kernel.target;
  const Codec& codec = target.codec();
  const std::map<u64, Statistics::Entry> instructions = all_instructions(profile);
  std::vector<Row> rows;
  for (const auto& [address, entry] : instructions) {
    Effects effects;
    const Reach reach = target.emulation().describe(entry.instruction, 0, effects);
    const elf::Symbol* symbol = profile.code.symbol_at(address);
    rows.push_back({
        .address = address,
        .function = symbol != nullptr && symbol->value == address ? std::string(symbol->name) : "",
        .source = profile.code.source_location(address).value_or(Location{}),
        .unit = unit_of(target, entry.instruction.opcode, effects, reach),
        .possible_lanes = effects.per_lane ? entry.executions * target.wave_size() : 0,
        .counts = entry,
    });
  }
  for (std::size_t at = 0; const auto& [address, entry] : instructions) {
    if (const std::optional<i64> distance = codec.branch_distance(entry.instruction))
      link(rows, at, address + 4 * codec.encode(entry.instruction).size + *distance);
    ++at;
  }
  for (u32 number = 0; Row& row : rows)
    if (!row.label.empty()) row.label = fmt::format(".L{}", ++number);
  for (Row& row : rows) {
    const std::string_view label =
        row.destination ? std::string_view(rows[*row.destination].label) : "";
    codec.print(instructions.at(row.address).instruction, {.llvm_dialect = true, .label = label},
                row.text);
  }
  find_loops(rows);
  return rows;
}

}  // namespace rasm::report

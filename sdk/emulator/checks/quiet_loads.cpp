// An interval is the code that a wave can run from the kernel's entry, or from one barrier, up to
// its next. All waves have passed the same number of barriers, so two of them can be in two
// intervals at once only if paths with equally many barriers lead to those. A load is quiet if none
// of the intervals that can run beside its own writes to LDS.
#include "quiet_loads.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/listing.hpp"
#include "rasm/core/emulation.hpp"

namespace rasm::emulator {
namespace {

using analysis::FlowGraph;

/// A bit for each; the entry's is the lowest.
using Intervals = u64;
constexpr u32 most_intervals = 64;
constexpr i64 workgroup_barrier = -1;

struct Step {
  bool reads = false;
  bool writes = false;
  Intervals opens = 0;
  Intervals within = 0;
};

void for_each(Intervals set, const auto& visit) {
  for (; set != 0; set &= set - 1) visit(std::countr_zero(set));
}

/// Empty if the kernel has calls, other kinds of barrier, or work between a signal and its wait.
std::vector<Step> classify(const analysis::Listing& listing) {
  const Target& target = listing.target();
  std::vector<Step> steps;
  u32 intervals = 1;
  bool signalled = false;
  for (const Instruction& instruction : listing.code()) {
    if (instruction.opcode == no_opcode) return {};
    Effects effects;
    const Reach reach = target.emulation().describe(instruction, 0, effects);
    const bool only_reads = (effects.memory & ~Effects::reads_lds) == 0;
    Step& step = steps.emplace_back(reach.local && only_reads, reach.local && !only_reads);
    if (effects.flow == Flow::call || effects.flow == Flow::indirect_jump ||
        effects.has(Effects::notifies) ||
        (signalled && (reach.local || effects.flow != Flow::next)))
      return {};
    if (!reach.other_waves) continue;

    const std::string_view name = target.codec().name(instruction.opcode);
    if (name != "s_barrier") {
      const Operand& id = instruction.src[0];
      if (name != (signalled ? "s_barrier_wait" : "s_barrier_signal") || id.is_register() ||
          static_cast<i16>(id.value) != workgroup_barrier)
        return {};
      signalled = !signalled;
    }
    if (signalled) continue;
    if (intervals == most_intervals) return {};
    step.opens = Intervals{1} << intervals++;
  }
  return steps;
}

/// Fills in `within`. False if a wave can leave the graph without ending.
bool mark_intervals(const analysis::Listing& listing, std::span<Step> steps) {
  const FlowGraph graph = listing.graph();
  const std::span blocks = graph.blocks();
  std::vector<std::pair<u32, Intervals>> pending;
  for (const u32 entry : graph.entries()) pending.emplace_back(entry, 1);
  while (!pending.empty()) {
    auto [index, intervals] = pending.back();
    pending.pop_back();
    if (index >= blocks.size()) return false;
    for (u32 at = blocks[index].first; at < blocks[index].end; ++at) {
      intervals &= ~std::exchange(steps[at].within, steps[at].within | intervals);
      if (intervals != 0 && steps[at].opens != 0) intervals = steps[at].opens;
      const Flow flow = listing.outlines()[at].flow;
      if (intervals != 0 && (flow == Flow::branch || flow == Flow::jump))
        pending.emplace_back(blocks[index].destination, intervals);
      if (flow == Flow::jump || flow == Flow::end) intervals = 0;
    }
    if (intervals != 0) pending.emplace_back(index + 1, intervals);
  }
  return true;
}

/// For each interval, those that another wave can be in meanwhile.
std::array<Intervals, most_intervals> find_concurrent(std::span<const Step> steps) {
  std::array<Intervals, most_intervals> next{};
  for (const Step& step : steps) for_each(step.within, [&](u32 own) { next[own] |= step.opens; });
  std::array<Intervals, most_intervals> beside{1};
  for (auto before = decltype(beside){}; std::exchange(before, beside) != beside;) {
    for (u32 own = 0; own < most_intervals; ++own) {
      Intervals others_next = 0;
      for_each(beside[own], [&](u32 other) { others_next |= next[other]; });
      for_each(next[own], [&](u32 own_next) { beside[own_next] |= others_next; });
    }
  }
  return beside;
}

}  // namespace

std::vector<u64> find_quiet_loads(const CodeObject& code, const Kernel& kernel) {
  const analysis::Listing listing(code, {kernel.entry, kernel.code_bytes, &kernel});
  std::vector<Step> steps = classify(listing);
  if (steps.empty() || !mark_intervals(listing, steps)) return {};

  const auto beside = find_concurrent(steps);
  Intervals disturbed = 0;
  for (const Step& step : steps)
    if (step.writes) for_each(step.within, [&](u32 own) { disturbed |= beside[own]; });
  std::vector<u64> quiet;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (steps[at].reads && steps[at].within != 0 && (steps[at].within & disturbed) == 0)
      quiet.push_back(listing.outlines()[at].address);
  }
  return quiet;
}

}  // namespace rasm::emulator

// The passes that change a whole `Program`: pruning, and relays for far branches.
//
// Pruning is one sweep from the last group to the first. It drops pure groups whose results are
// never read, the saving of an SCC that the author does not read again, and a copy whose source
// can be computed in place.

#include <fmt/core.h>

#include <algorithm>

#include "builder/program.hpp"

namespace rasm::builder {

void Program::check_labels() const {
  for (const Step& step : steps_)
    if (step.label != nothing && !labels_[step.label].placed)
      throw LateError(fmt::format("label '{}' is not in this kernel", label_name(step.label)),
                      step.source);
}

void Program::kill(Step& step) {
  if (step.has(Step::dead)) return;
  step.flags |= Step::dead;
  for (const Mention& mention : mentions(step))
    if (mention.has(Mention::read)) --values_[mention.value].reads;
}

/// Gives whether the group stays.
bool Program::sweep_group(std::span<Step> group) {
  const auto for_mentions = [&](Mention::Flag flag, const auto& visit) {
    for (const Step& step : group) {
      if (step.has(Step::dead)) continue;
      for (const Mention& mention : mentions(step))
        if (mention.has(flag)) visit(values_[mention.value]);
    }
  };
  if (!group.front().has(Step::pure)) return true;
  bool needed = false;
  for_mentions(Mention::read, [](VirtualRegister& value) { --value.reads; });
  for_mentions(Mention::written, [&](VirtualRegister& value) { needed |= value.reads != 0; });
  for_mentions(Mention::read, [](VirtualRegister& value) { ++value.reads; });
  if (!needed) std::ranges::for_each(group, [&](Step& step) { kill(step); });
  return needed;
}

void Program::forward_copy(Step& producer, Step& copy) {
  if (!copy.has(Step::copy) || copy.mention_count != 2 || !producer.has(Step::pure) ||
      producer.has(Step::dead) || producer.mention_count == 0)
    return;
  const Operand& to = operands_[copy.first_operand];
  const Operand& from = operands_[copy.first_operand + 1];
  Operand& result = operands_[producer.first_operand];
  Mention& write = mentions_[producer.first_mention + producer.mention_count - 1];
  if (!to.has(Operand::unplaced) || !from.has(Operand::unplaced) || to.kind != from.kind ||
      to.dwords != 1 || result != from || write.value != from.index ||
      write.flags != Mention::written)
    return;
  const VirtualRegister& middle = values_[from.index];
  if (middle.kind != VirtualRegister::Kind::result || middle.reads != 1) return;
  result = to;
  write = mentions(copy).back();
  kill(copy);
}

void Program::prune() {
  join_hoisted();
  check_labels();
  bool scc_needed = false;
  for (std::size_t end = steps_.size(); end > 0;) {
    std::size_t begin = end - 1;
    while (begin > 0 && !steps_[begin].has(Step::starts_group)) --begin;
    const std::span<Step> group(steps_.data() + begin, end - begin);
    for (Step& step : group) {
      if (step.has(Step::is_label) || step.flow != Flow::next) scc_needed = scc_crosses_blocks_;
      if (step.has(Step::sets_scc)) scc_needed = false;
      if (step.has(Step::needs_scc)) scc_needed = true;
      if (step.has(Step::guards_scc) && !scc_needed) kill(step);
    }
    if (sweep_group(group) && begin > 0) forward_copy(steps_[begin - 1], steps_[begin]);
    end = begin;
  }
  std::erase_if(steps_, [](const Step& step) { return step.has(Step::dead); });
}

// The steps are cut into stretches, and between two stretches lies an island of jumps, one for each
// label that a far branch reaches across it. That needs no register, and leaves SCC alone.
void Program::relay_far_branches() {
  constexpr u32 stretch = 1500;  // Even with waits and no-ops, two are within a branch's reach.
  std::vector<Step> steps = std::exchange(steps_, {});
  std::vector<u32> position(labels_.size());
  for (u32 at = 0; at < steps.size(); ++at)
    if (steps[at].has(Step::is_label)) position[steps[at].label] = at;

  struct Hop {
    u32 label = nothing;
    u32 next = nothing;
  };
  std::vector<std::map<u32, Hop>> islands(steps.size() / stretch + 1);
  for (u32 at = 0; at < steps.size(); ++at) {
    Step& branch = steps[at];
    if (!branch.is_instruction() || branch.label == nothing) continue;
    const u32 goal = branch.label;
    const u32 there = position[goal];
    if (std::max(at, there) - std::min(at, there) <= stretch) continue;
    // Island `i` lies just before stretch `i`.
    const i32 direction = there > at ? 1 : -1;
    const u32 last_island = there / stretch + (1 - direction) / 2;
    u32* link = &branch.label;
    for (u32 island = at / stretch + (1 + direction) / 2;; island += direction) {
      const auto [entry, is_new] = islands[island].try_emplace(goal);
      if (is_new) entry->second = {new_label(), goal};
      *link = entry->second.label;
      link = &entry->second.next;
      if (!is_new || island == last_island) break;
    }
  }

  for (u32 at = 0; at < steps.size(); ++at) {
    if (at % stretch == 0 && !islands[at / stretch].empty()) {
      const u32 shore = new_label();
      lowering_->jump(*this, shore);
      for (const auto& [goal, hop] : islands[at / stretch]) {
        place(hop.label);
        lowering_->jump(*this, hop.next);
      }
      place(shore);
    }
    steps_.push_back(steps[at]);
  }
}

}  // namespace rasm::builder

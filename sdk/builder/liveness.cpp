// Each dword is followed on its own, backwards from its reads through the control-flow graph to the
// writes that end its life, so the work is in proportion to the ranges found.
//
// A write to a per-lane register leaves the inactive lanes as they were, so it ends a life only if
// no such lane can be read later. That is so if EXEC is what it was at the kernel's start, if the
// value is a result (written once), or if every read of the dword follows a write under the same
// EXEC. Any other dword is traced back as far as the outermost loop around its first mention,
// before which it cannot hold anything.

#include "builder/liveness.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace rasm::builder {
namespace {

using Kind = VirtualRegister::Kind;

struct Block {
  u32 begin = 0;  ///< In steps.
  u32 end = 0;
  u32 first_predecessor = 0;
  u32 loop_begin = nothing;  ///< The first step of the overlapping loops that it is in.
  // What the walk knows of the current unit, which each of these three names when it holds.
  u32 live_in = nothing;
  u32 live_out = nothing;
  u32 killed = nothing;
  u32 last_kill = 0;
};

struct Place {
  u32 block = 0;
  u32 segment = 0;  ///< Steps of one segment run under the same EXEC.
};

struct Event {
  u32 step = 0;
  u8 flags = 0;

  bool has(Mention::Flag flag) const { return (flags & flag) != 0; }
};

class Tracer {
 public:
  Tracer(const Program& program, std::vector<Range>& ranges)
      : steps_(program.steps()), ranges_(ranges) {
    find_blocks();
    link_blocks(program.label_count());
    const auto manual = std::ranges::find_if(steps_, [](const Step& step) {
      return step.has(Step::sets_exec) && step.has(Step::native);
    });
    if (manual != steps_.end()) manual_exec_from_ = earliest_after(manual - steps_.begin());
  }

  void trace(u32 unit, const VirtualRegister& value, std::span<const Event> events) {
    if (events.empty()) return;
    if (value.kind == Kind::pinned) {
      ranges_.push_back({0, nothing});
      return;
    }
    unit_ = unit;
    floor_ = value.kind == Kind::input ? 0 : 2 * earliest_after(events.front().step);
    const std::size_t first = ranges_.size();
    walk_events(value, events);
    while (!pending_.empty()) {
      const u32 block = pending_.back();
      pending_.pop_back();
      for (u32 at = blocks_[block].first_predecessor; at < blocks_[block + 1].first_predecessor;
           ++at)
        leave_live(predecessors_[at]);
    }
    merge_from(first);
  }

 private:
  void find_blocks() {
    places_.reserve(steps_.size());
    u32 segment = 0;
    for (u32 at = 0; at < steps_.size(); ++at) {
      if (at == 0 || steps_[at].has(Step::is_label) || steps_[at - 1].flow != Flow::next) {
        blocks_.push_back({.begin = at});
        ++segment;
      }
      blocks_.back().end = at + 1;
      places_.push_back({static_cast<u32>(blocks_.size() - 1), segment});
      if (steps_[at].has(Step::sets_exec)) ++segment;
    }
  }

  void link_blocks(u32 labels) {
    const auto count = static_cast<u32>(blocks_.size());
    std::vector<u32> block_of_label(labels);
    for (u32 at = 0; at < count; ++at)
      if (const Step& first = steps_[blocks_[at].begin]; first.has(Step::is_label))
        block_of_label[first.label] = at;

    std::vector<std::pair<u32, u32>> edges;  // To, from.
    u32 loop_head = nothing;
    for (u32 at = count; at-- > 0;) {
      const Step& last = steps_[blocks_[at].end - 1];
      if (last.flow <= Flow::branch && at + 1 < count) edges.emplace_back(at + 1, at);
      if (last.flow == Flow::branch || last.flow == Flow::jump) {
        edges.emplace_back(block_of_label[last.label], at);
        loop_head = std::min(loop_head, block_of_label[last.label]);
      }
      if (loop_head <= at) blocks_[at].loop_begin = loop_head;
    }
    // A head within another loop leads on to that one's head.
    for (u32 at = 0; at < count; ++at) {
      u32& head = blocks_[at].loop_begin;
      if (head != nothing) head = head == at ? blocks_[at].begin : blocks_[head].loop_begin;
    }

    std::ranges::sort(edges);
    blocks_.emplace_back();
    for (u32 at = 0; at <= count; ++at) {
      blocks_[at].first_predecessor = static_cast<u32>(predecessors_.size());
      while (predecessors_.size() < edges.size() && edges[predecessors_.size()].first == at)
        predecessors_.push_back(edges[predecessors_.size()].second);
    }
  }

  /// No step before the one that this gives can run after `step`.
  u32 earliest_after(u32 step) const {
    return std::min(step, blocks_[places_[step].block].loop_begin);
  }

  bool under_full_exec(u32 step) const {
    return step < manual_exec_from_ && !steps_[step].has(Step::divergent);
  }

  bool reads_only_fresh_lanes(std::span<const Event> events) const {
    u32 written_in = nothing;
    for (const Event& event : events) {
      const u32 segment = places_[event.step].segment;
      if (event.has(Mention::read) &&
          (segment != written_in || steps_[event.step].has(Step::crosses_lanes)))
        return false;
      if (event.has(Mention::written) && !event.has(Mention::partial)) written_in = segment;
    }
    return true;
  }

  void walk_events(const VirtualRegister& value, std::span<const Event> events) {
    const bool is_result = value.kind == Kind::result;
    const bool exec_matters =
        value.storage != Storage::scalar && (is_result || !reads_only_fresh_lanes(events));
    u32 block = places_[events.back().step].block;
    u32 live_until = 0;
    for (const Event& event : std::views::reverse(events)) {
      if (places_[event.step].block != block) {
        if (live_until != 0) enter_live(block, std::exchange(live_until, 0));
        block = places_[event.step].block;
      }
      const u32 write = 2 * event.step + (event.has(Mention::early) ? 0 : 1);
      const bool starts = event.has(Mention::birth) || (is_result && &event == events.data());
      const bool kills = starts || (event.has(Mention::written) && !event.has(Mention::partial) &&
                                    (!exec_matters || under_full_exec(event.step)));
      if (kills && live_until != 0) {
        add(write, std::exchange(live_until, 0));
      } else if (event.has(Mention::written) || starts != event.has(Mention::birth)) {
        add(write, 2 * event.step + 2);
      }
      if (kills && std::exchange(blocks_[block].killed, unit_) != unit_)
        blocks_[block].last_kill = write;
      if (event.has(Mention::read) && !starts && live_until == 0) live_until = 2 * event.step + 1;
    }
    if (live_until != 0) enter_live(block, live_until);
  }

  void enter_live(u32 block, u32 until) {
    add(2 * blocks_[block].begin, until);
    if (std::exchange(blocks_[block].live_in, unit_) != unit_) pending_.push_back(block);
  }

  void leave_live(u32 index) {
    Block& block = blocks_[index];
    if (2 * block.end <= floor_ || std::exchange(block.live_out, unit_) == unit_) return;
    if (block.killed == unit_) {
      add(block.last_kill, 2 * block.end);
      return;
    }
    enter_live(index, 2 * block.end);
  }

  void add(u32 start, u32 end) { ranges_.push_back({std::max(start, floor_), end}); }

  void merge_from(std::size_t first) {
    const std::span<Range> found = std::span(ranges_).subspan(first);
    if (found.size() < 2) return;
    std::ranges::reverse(found);
    if (!std::ranges::is_sorted(found, {}, &Range::start))
      std::ranges::sort(found, {}, &Range::start);
    std::size_t last = 0;
    for (const Range range : found) {
      if (range.start > found[last].end) found[++last] = range;
      found[last].end = std::max(found[last].end, range.end);
    }
    ranges_.resize(first + last + 1);
  }

  std::span<const Step> steps_;
  std::vector<Range>& ranges_;
  std::vector<Block> blocks_;  ///< And one more, which ends the last one's predecessors.
  std::vector<u32> predecessors_;
  std::vector<Place> places_;
  std::vector<u32> pending_;
  u32 manual_exec_from_ = nothing;
  u32 unit_ = 0;
  u32 floor_ = 0;
};

}  // namespace

Liveness::Liveness(const Program& program) {
  const std::span<const VirtualRegister> values = program.values();
  const std::span<const Step> steps = program.steps();
  u32 units = 0;
  first_unit_.reserve(values.size());
  for (const VirtualRegister& value : values)
    first_unit_.push_back(std::exchange(units, units + value.dwords));

  const auto for_each_event = [&](const auto& visit) {
    for (u32 step = 0; step < steps.size(); ++step)
      for (const Mention& mention : program.mentions(steps[step]))
        for (u32 at = 0; at < mention.dwords; ++at)
          visit(first_unit_[mention.value] + mention.offset + at, Event{step, mention.flags});
  };
  // A counting sort by unit, which leaves each unit's bound at the end of its events.
  std::vector<u32> bounds(units + 1);
  for_each_event([&](u32 unit, Event) { ++bounds[unit + 1]; });
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  std::vector<Event> events(bounds.back());
  for_each_event([&](u32 unit, Event event) { events[bounds[unit]++] = event; });

  Tracer tracer(program, ranges_);
  first_range_.reserve(units + 1);
  ranges_.reserve(units);
  u32 unit = 0;
  for (const VirtualRegister& value : values) {
    for (u32 at = 0; at < value.dwords; ++at, ++unit) {
      first_range_.push_back(static_cast<u32>(ranges_.size()));
      tracer.trace(
          unit, value,
          {events.data() + (unit == 0 ? 0 : bounds[unit - 1]), events.data() + bounds[unit]});
    }
  }
  first_range_.push_back(static_cast<u32>(ranges_.size()));
}

}  // namespace rasm::builder

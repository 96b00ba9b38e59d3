#include "counters.hpp"

#include <utility>

namespace rasm::analysis {
namespace {

constexpr u32 bit(u32 index) { return 1U << index; }

/// A range's registers as bits of two neighbouring words.
struct Window {
  u32 word;
  u64 low;
  u64 high;

  explicit Window(Range range) : word(range.first / 128) {
    const u32 first = range.first / 2;
    const u64 bits = low_bits<u64>((range.end + 1) / 2 - first);
    low = bits << (first % 64);
    high = bits >> 1 >> (63 - first % 64);
  }
};

}  // namespace

bool Counters::State::join(const State& other, bool round_a_loop) {
  const std::pair before(lds_unused, lds_unshared);
  lds_unused &= other.lds_unused || round_a_loop;
  lds_unshared &= other.lds_unshared || round_a_loop;
  return keep_youngest<Operation>(operations, other.operations) ||
         before != std::pair(lds_unused, lds_unshared);
}

Counters::Counters(const SchedulingRules& rules, u32 events, MemoryOrder order,
                   std::vector<Reliance>* reliances)
    : rules_(&rules), events_(events), order_(order), reliances_(reliances) {
  for_each_bit(events, [&](u32 event) {
    if (rules.events[event].holds_sources) source_events_ |= bit(event);
    if (!rules.events[event].drained_by.empty()) drained_events_ |= bit(event);
  });
}

bool Counters::may_hold(Range range) const {
  const Window window(range);
  return ((held_[window.word] & window.low) | (held_[window.word + 1] & window.high)) != 0;
}

void Counters::mark(Range range) {
  const Window window(range);
  held_[window.word] |= window.low;
  held_[window.word + 1] |= window.high;
}

template <class Predicate>
void Counters::remove_if(const Predicate& predicate) {
  if (std::erase_if(state_.operations, predicate) == 0) return;
  held_.fill(0);
  for (const Operation& operation : state_.operations) mark(operation.range);
}

void Counters::resume(const State& state) {
  state_ = state;
  held_.fill(0);
  for (const Operation& operation : state_.operations) mark(operation.range);
}

void Counters::clear() {
  rely_on_all();
  resume({.lds_unused = false, .lds_unshared = false});
}

u32 Counters::places_of(const Effects& effects) {
  const bool transfer = effects.has(Effects::transfer);
  u32 places = effects.has(Effects::stores) ? bit(store) : 0;
  if (effects.has(Effects::reads_lds)) places |= bit(transfer ? transfer_out : lds_load);
  if (effects.has(Effects::writes_lds)) places |= bit(transfer ? transfer_in : lds_store);
  return places;
}

u32 Counters::places_awaited(const Effects& effects) const {
  if (effects.memory == 0 || order_ == MemoryOrder::ignored) return 0;
  const u32 own = places_of(effects);
  const auto when = [&](Place place, u32 awaited) { return (own & bit(place)) != 0 ? awaited : 0; };
  if (order_ != MemoryOrder::assured) {
    // Later on, a store may be for the next round of a pipeline, and rightly be in flight.
    const bool shares =
        effects.has(Effects::barrier) && (state_.lds_unshared || order_ == MemoryOrder::possible);
    return when(lds_load, bit(first_fill)) | (shares ? bit(lds_store) : 0);
  }
  if (effects.has(Effects::barrier)) return ~u32{0};
  return when(lds_load, bit(transfer_in)) | when(lds_store, bit(transfer_in) | bit(transfer_out)) |
         when(transfer_in, bit(lds_load) | bit(lds_store) | bit(transfer_out) | bit(store)) |
         when(transfer_out, bit(lds_store) | bit(transfer_in));
}

u32 Counters::places_held(const Effects& effects) {
  const u32 own = places_of(effects);
  if (reliances_ != nullptr) return own & ~bit(lds_load);
  if (order_ == MemoryOrder::ignored) return 0;
  if (order_ == MemoryOrder::assured) return own;

  if (effects.has(Effects::barrier) && !state_.lds_unused) state_.lds_unshared = false;
  const bool first = (own & ~bit(store)) != 0 && std::exchange(state_.lds_unused, false);
  // A read of LDS must be meant for the first transfer into it, if nothing else has filled it.
  if ((own & bit(transfer_in)) != 0) return first ? bit(first_fill) : 0;
  if ((own & bit(lds_store)) == 0 && !effects.has(Effects::notifies)) return 0;
  const Range fill = Range::of(first_place + first_fill, 1);
  if (may_hold(fill)) remove_if([&](const Operation& held) { return held.range == fill; });
  // A flat store need not be one to LDS.
  return effects.has(Effects::stores) ? 0 : own & bit(lds_store);
}

bool Counters::conflicts(const Operation& operation, const Footprint::Use& use, u32 events) const {
  if (!operation.range.overlaps(use.range)) return false;
  const Event& event = rules_->events[operation.event];
  const bool queues_behind = event.ordered && (events & bit(operation.event)) != 0;
  if (event.holds_sources) return use.writes() && !queues_behind;
  const u32 own = events & ~source_events_;
  if (use.reads() || !event.ordered_results || !std::has_single_bit(own)) return true;
  const Event& later = rules_->events[std::countr_zero(own)];
  return !later.ordered_results || later.counter != event.counter;
}

void Counters::find_conflicts(const Footprint& instruction, u32 awaited) {
  conflicts_.clear();
  const u32 events = instruction.effects.events & events_;
  for (const Footprint::Use& use : instruction.uses()) {
    if (!may_hold(use.range)) continue;
    for (const Operation& operation : state_.operations)
      if (conflicts(operation, use, events)) conflicts_.emplace_back(operation, &use);
  }
  if (awaited == 0) return;
  for (const Operation& operation : state_.operations) {
    const u32 place = operation.range.first / 2 - first_place;
    if (place <= first_fill && (awaited & bit(place)) != 0)
      conflicts_.emplace_back(operation, nullptr);
  }
}

bool Counters::find_needs(const Footprint& instruction, std::vector<Need>& needs) {
  if (state_.operations.empty()) return false;
  const Effects& effects = instruction.effects;
  for_each_bit(drained_events_, [&](u32 event) {
    if (matches(rules_->events[event].drained_by, effects.classes))
      remove_if([&](const Operation& operation) { return operation.event == event; });
  });
  constexpr u8 ordering = Effects::barrier | Effects::fence | Effects::transfer;
  if ((effects.memory & ordering) != 0 || effects.flow == Flow::indirect_jump) rely_on_all();

  find_conflicts(instruction, places_awaited(effects));
  const std::size_t first = needs.size();
  for (const auto& [operation, use] : conflicts_) {
    if (operation.complete) {
      rely_on(operation);
      continue;
    }
    const Need need{
        .kind = Need::Kind::wait,
        .rule = operation.event,
        .distance = operation.age,
        .required = operation.age_at_wait,
        .writes = use != nullptr && !use->reads(),
        .position = instruction.position,
        .producer = operation.producer,
        .weak_wait = operation.wait,
        .subject = use != nullptr ? instruction.first_in(*use, operation.range) : Operand{}};
    const auto rival = std::find_if(needs.begin() + first, needs.end(), [&](const Need& other) {
      return rules_->events[other.rule].counter == rules_->events[need.rule].counter;
    });
    if (rival == needs.end()) {
      needs.push_back(need);
    } else if (need.distance < rival->distance) {
      *rival = need;
    }
  }
  return needs.size() != first;
}

void Counters::rely_on(Operation operation) {
  const u8 counter = rules_->events[operation.event].counter;
  reliances_->push_back({operation.wait, counter, operation.age_at_wait});
  remove_if([&](const Operation& other) {
    return other.complete && other.wait == operation.wait &&
           rules_->events[other.event].counter == counter &&
           other.age_at_wait >= operation.age_at_wait;
  });
}

void Counters::rely_on_all() {
  if (reliances_ == nullptr) return;
  for (const Operation& operation : state_.operations) {
    if (!operation.complete) continue;
    reliances_->push_back(
        {operation.wait, rules_->events[operation.event].counter, operation.age_at_wait});
  }
  remove_if([](const Operation& operation) { return operation.complete; });
}

void Counters::release(u32 event, u32 age) {
  for (Operation& operation : state_.operations) {
    if (operation.event != event || operation.age < age) continue;
    operation.complete = true;
    operation.wait = nowhere;
  }
}

void Counters::release_sources(u32 producer) {
  const auto own = std::ranges::find_if(state_.operations, [&](const Operation& operation) {
    return operation.producer == producer && (source_events_ & bit(operation.event)) != 0;
  });
  if (own != state_.operations.end()) release(own->event, own->age);
}

/// An operation writes its result only once the earlier ones of its event are done with theirs.
void Counters::release_overwritten(const Footprint& instruction, u32 events) {
  for (const Footprint::Use& use : instruction.uses()) {
    if (!use.writes() || !may_hold(use.range)) continue;
    for (const Operation& held : state_.operations)
      if ((events & bit(held.event)) != 0 && held.range.overlaps(use.range))
        release(held.event, held.age);
    remove_released();
  }
}

void Counters::remove_released() {
  remove_if([&](const Operation& operation) {
    return operation.complete && (reliances_ == nullptr || operation.wait == nowhere);
  });
}

void Counters::wait(const Wait& wait, u32 position) {
  for (Operation& operation : state_.operations) {
    const Event& event = rules_->events[operation.event];
    const u8 count = wait.counts[event.counter];
    if (count == Wait::any || (operation.complete && operation.wait == nowhere)) continue;
    const bool reached = count <= operation.age;
    if (operation.complete && !reached) continue;
    operation.complete = reached;
    // Only memory's addresses could tell how much of a wait its accesses need.
    const bool is_memory = operation.range.first / 2 - first_place <= first_fill;
    if (is_memory && reliances_ != nullptr && position != nowhere)
      reliances_->push_back({position, event.counter, count});
    if (reached || position != nowhere) {
      operation.wait = reached && is_memory ? nowhere : position;
      operation.age_at_wait = operation.age;
    }
    if (reached && source_events_ != 0 && !event.holds_sources) release_sources(operation.producer);
  }
  remove_released();
}

void Counters::add(Range range, u32 event, u32 producer) {
  if (may_hold(range)) {
    std::erase_if(state_.operations, [&](const Operation& older) {
      return older.event == event && range.contains(older.range);
    });
  }
  state_.operations.push_back(
      {.range = range, .event = static_cast<u8>(event), .producer = producer});
  mark(range);
}

void Counters::issue(const Footprint& instruction) {
  const Effects& effects = instruction.effects;
  if (effects.waits) wait(effects.wait, instruction.position);
  const u32 places = effects.memory == 0 ? 0 : places_held(effects);
  const u32 events = effects.events & events_;
  if (events == 0) return;

  if ((events & source_events_) != 0) release_overwritten(instruction, events & source_events_);
  bool saturated = false;
  const auto is_saturated = [&](const Operation& operation) {
    return operation.age >= rules_->counters[rules_->events[operation.event].counter].most;
  };
  for (Operation& operation : state_.operations) {
    if ((events & bit(operation.event)) == 0 || !rules_->events[operation.event].ordered) continue;
    ++operation.age;
    saturated |= is_saturated(operation);
  }
  if (saturated) remove_if(is_saturated);

  for_each_bit(events, [&](u32 event) {
    const bool sources = (source_events_ & bit(event)) != 0;
    for (const Footprint::Use& use : instruction.uses())
      if (sources ? use.reads() : use.writes()) add(use.range, event, instruction.position);
    if (sources) return;
    for_each_bit(places, [&](u32 place) {
      add(Range::of(first_place + place, 1), event, instruction.position);
    });
  });
}

}  // namespace rasm::analysis

// Follows the operations that are in flight on a wave's wait counters.
//
// Each has an age: how many later operations of its event are sure to complete after it. While it
// is in flight so are they, and so a wait for a count no greater than its age completes it,
// whatever else is on the counter. An operation of an unordered event never ages.
#pragma once

#include <tuple>

#include "footprint.hpp"

namespace rasm::analysis {

/// What to make of accesses to memory, whose addresses are not known here.
enum class MemoryOrder : u8 {
  ignored,
  evident,   ///< Report what is wrong whatever the addresses are.
  possible,  ///< Also every LDS store that is in flight at a barrier.
  assured,   ///< Wait wherever two accesses could conflict.
};

class Counters {
 public:
  struct Operation {
    Range range;  ///< The registers that it holds, or a `Place`.
    u8 event = 0;
    u8 age = 0;
    u8 age_at_wait = 0;
    bool complete = false;  ///< Kept only to learn whether anything relies on `wait`.
    u32 producer = 0;
    u32 wait = nowhere;  ///< The last on its counter; if it is complete, the last that would do.

    auto key() const { return std::tuple(range, event, complete ? wait : nowhere); }
    auto operator<=>(const Operation&) const = default;
  };

  struct State {
    std::vector<Operation> operations;
    // These hold on every path that has not yet gone round a loop.
    bool lds_unused = true;    ///< The wave has not touched LDS, nor begun a transfer into it.
    bool lds_unshared = true;  ///< It has passed no barrier since it first did.

    bool join(const State& other, bool round_a_loop);
    auto operator<=>(const State&) const = default;
  };

  /// With `reliances`, it also notes which waits are relied on, and how far.
  Counters(const SchedulingRules& rules, u32 events, MemoryOrder order,
           std::vector<Reliance>* reliances);

  const State& state() const { return state_; }
  void resume(const State& state);
  void clear();

  /// Appends what the instruction lacks, at most one for each counter, and says whether it did.
  bool find_needs(const Footprint& instruction, std::vector<Need>& needs);
  void wait(const Wait& wait, u32 position);
  void issue(const Footprint& instruction);

 private:
  /// Stand-ins for memory, in registers that the scalar file does not have.
  enum Place : u32 { lds_load, lds_store, transfer_in, transfer_out, store, first_fill };
  static constexpr u32 first_place = 160;

  static u32 places_of(const Effects& effects);
  u32 places_awaited(const Effects& effects) const;
  u32 places_held(const Effects& effects);

  bool conflicts(const Operation& operation, const Footprint::Use& use, u32 events) const;
  void find_conflicts(const Footprint& instruction, u32 awaited);
  void rely_on(Operation operation);
  void rely_on_all();
  void add(Range range, u32 event, u32 producer);
  void release(u32 event, u32 age);
  void release_sources(u32 producer);
  void release_overwritten(const Footprint& instruction, u32 events);
  void remove_released();

  bool may_hold(Range range) const;
  void mark(Range range);
  template <class Predicate>
  void remove_if(const Predicate& predicate);

  const SchedulingRules* rules_;
  u32 events_;
  u32 source_events_ = 0;
  u32 drained_events_ = 0;
  MemoryOrder order_;
  std::vector<Reliance>* reliances_;
  State state_;
  std::array<u64, Range::registers / 64 + 1> held_{};  ///< A bit for each register, for speed.
  std::vector<std::pair<Operation, const Footprint::Use*>> conflicts_;
};

}  // namespace rasm::analysis

// Follows the hazards that a wave's recent instructions have opened.
//
// An instruction that is the first of some hazards leaves a record for each register at stake. The
// record ages with the hazards' clock, loses those that an instruction ends, and goes once it is
// older than any of them asks.
#pragma once

#include <tuple>

#include "footprint.hpp"

namespace rasm::analysis {

class Hazards {
 public:
  /// A set of `SchedulingRules::hazards`.
  using Rules = u64;

  struct Record {
    Rules open = 0;
    Rules passed = 0;  ///< Whose `between` or `ended_by_two` has come by.
    Range range;
    u32 producer = 0;
    u16 instruction_key = 0;
    u8 passes = 0;  ///< An index into `Hazard::distances`.
    Hazard::Clock clock = Hazard::Clock::none;
    u8 age = 0;
    u8 lifetime = 0;
    u8 padding = 0;  ///< How much of its age is no-ops; counted only for `Hazard::staggered`.

    auto key() const { return std::tuple(range, open, passed, instruction_key, passes, padding); }
    auto operator<=>(const Record&) const = default;
  };

  struct State {
    std::vector<Record> records;
    std::array<u64, 2> at_risk{};  ///< A bit for each scalar register; see `Hazard::after`.
    u8 matrix_busy = 0;  ///< Wait states until the matrix core can take another instruction.

    bool join(const State& other);
    auto operator<=>(const State&) const = default;
  };

  /// Without `precautions`, the time that a matrix instruction waits for the one before it counts
  /// as wait states. Hand-tuned kernels rely on that; compilers and the manuals' tables do not.
  Hazards(const SchedulingRules& rules, Rules enabled, bool precautions);

  const State& state() const { return state_; }
  void resume(const State& state) { state_ = state; }
  void clear() { state_.records.clear(); }

  /// The open hazard to cure first, if the instruction is the second of any. One with a cure of its
  /// own goes before one that any no-op cures, since that cure is a wait state too.
  std::optional<Need> find_need(const Footprint& instruction);
  void issue(const Footprint& instruction);

 private:
  /// The rules in which instructions of some classes play each part.
  struct Parts {
    Classes classes = 0;
    Rules first = 0;
    Rules second = 0;
    Rules after = 0;
    Rules between = 0;
    Rules ends = 0;
    Rules half_ends = 0;
    bool vector_operation = false;
  };

  /// For each access, kind and role of a register, the rules whose party takes it.
  struct Selector {
    std::array<Rules, 4> by_access{};
    std::array<Rules, 8> by_kind{};
    std::array<Rules, 8> by_role{};

    void add(const Party& party, Rules rule);
    Rules select(const Footprint::Use& use) const {
      return by_access[use.access] & by_kind[std::countr_zero(use.kind)] &
             by_role[std::countr_zero(use.role)];
    }
  };

  const Parts& parts_of(Classes classes);
  bool related(u32 rule, const Record& record, const Footprint& instruction, Range range) const;
  void consider(Rules rules, const Record& record, const Footprint& instruction,
                const Footprint::Use* use, std::optional<Need>& worst) const;
  u32 wait_states_of(const Effects& effects);
  void advance(const Parts& parts, const Effects& effects);
  void open(Rules rules, Range range, const Footprint& instruction);
  void put_at_risk(Rules rules, const Footprint& instruction);
  bool is_at_risk(Range range) const;
  void set_at_risk(Range range, bool value);

  const SchedulingRules* rules_;
  Rules enabled_;
  bool precautions_;
  Rules without_registers_ = 0;
  Rules with_between_ = 0;
  Rules with_after_ = 0;
  Rules with_brief_risk_ = 0;
  Rules with_key_ = 0;
  Rules staggered_ = 0;
  std::array<Rules, 3> by_clock_{};
  Selector first_, second_, after_;
  std::array<Parts, 128> known_parts_{};
  State state_;
};

}  // namespace rasm::analysis

// A target's wait counters and hazards, as data that one analysis can apply to any target.
#pragma once

#include <string_view>

#include "rasm/core/effects.hpp"

namespace rasm {

/// Holds for an instruction that is in `all` of some classes and in `none` of others.
struct ClassTerm {
  Classes all = 0;
  Classes none = 0;
};

/// Holds if any term does.
using Match = std::span<const ClassTerm>;

constexpr bool matches(Match match, Classes classes) {
  for (const ClassTerm& term : match)
    if ((classes & (term.all | term.none)) == term.all) return true;
  return false;
}

struct Counter {
  std::string_view name;
  u8 most = 0;  ///< The hardware holds back an operation that would count past this.
};

/// When a rule holds. The facet lists only those that hold for its target's options.
struct Applicability {
  bool wave64 = false;
  bool replay = false;      ///< Only where a page fault may replay memory instructions.
  bool precaution = false;  ///< Compilers obey it, but code that does not is known to work.
};

/// A kind of operation that counts on a counter until it completes.
struct Event {
  std::string_view noun;
  Match issued_by;
  Match drained_by;  ///< These wait for all of them without being asked.
  u8 counter = 0;
  bool ordered = false;          ///< They complete in the order of issue.
  bool ordered_results = false;  ///< So one may overwrite the result of another with no wait.
  bool holds_sources = false;    ///< Until then its sources must keep their values.
  Applicability applies;
};

namespace register_kind {
inline constexpr u8 sgpr = 1;  ///< With the trap temporaries and the like.
inline constexpr u8 vcc = 2;
inline constexpr u8 m0 = 4;
inline constexpr u8 exec = 8;
inline constexpr u8 scc = 16;
inline constexpr u8 vgpr = 32;
inline constexpr u8 agpr = 64;
}  // namespace register_kind

/// One of a hazard's instructions, and those of its registers that matter, if any do.
struct Party {
  Match is;
  u8 access = 0;  ///< `RegisterUse::read`, `written` or both.
  u8 kinds = 0;   ///< A set of `register_kind`.
  u8 roles = 0;   ///< A bit for each `RegisterUse::Role`.
};

/// Two instructions that the hardware does not keep apart, though it needs them apart.
struct Hazard {
  /// What the distance is counted in. With `none`, only `ended_by` ends the hazard.
  enum class Clock : u8 { wait_states, vector_operations, none };

  /// What the two must have in common, besides a register.
  enum class Relation : u8 {
    overlap,
    same_registers,
    other_registers,
    same_key,
    other_key,
    with_later_result,  ///< The second also reads a result made just after the one `between`.
  };

  static constexpr u32 pass_counts = 5;  ///< 2, 4, 8, 16 and 32.

  std::string_view name;
  std::string_view about;
  Party first;
  Party second;
  Party after;    ///< If given, only scalar pairs that such an instruction has used are at risk.
  Match between;  ///< If given, there is no hazard without such an instruction in between.
  Match ended_by;
  Match ended_by_two;
  Match excused_by;  ///< After one of these, it is only a precaution.
  Relation relation = Relation::overlap;
  Clock clock = Clock::none;
  std::array<u8, pass_counts> distances{};  ///< By the passes of the first instruction.
  bool after_lasts = false;                 ///< A write does not take a register out of risk.
  bool staggered = false;  ///< The first writes its registers in order, evenly over its passes.
  std::string_view cure;   ///< Assembly; empty for the plain no-op.
  Applicability applies;
};

struct SchedulingRules {
  static constexpr u32 max_events = 32;
  static constexpr u32 max_hazards = 64;

  std::span<const Counter> counters;
  std::span<const Event> events;
  std::span<const Hazard> hazards;
  Match vector_operation;  ///< What `Hazard::Clock::vector_operations` counts.
};

}  // namespace rasm

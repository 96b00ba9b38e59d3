// Steps through instructions, finds what each lacks, and goes on as if that had been put in.
#pragma once

#include "counters.hpp"
#include "hazards.hpp"
#include "rasm/analysis/schedule.hpp"

namespace rasm::analysis {

struct Policy {
  bool waits = true;
  bool hazards = true;
  bool precautions = false;
  bool reliances = false;
  MemoryOrder memory = MemoryOrder::ignored;
  u32 accum_offset = 0;  ///< Where `a0` is among the vector registers; 0 if that is not known.
};

struct Log {
  std::vector<Need> needs;
  std::vector<Insertion> cures;
  std::vector<Reliance> reliances;

  void clear();
};

class Tracker {
 public:
  struct State {
    Counters::State counters;
    Hazards::State hazards;
    Banks banks = 0;

    auto operator<=>(const State&) const = default;
  };

  Tracker(const Target& target, const Policy& policy);
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;

  /// An instruction with no opcode is one that cannot be read, and may have waited for anything.
  const Effects& run(const Instruction& instruction, u32 position);
  /// Goes on after code that is not seen, and that by convention leaves nothing open.
  void forget();

  void resume(const State& state);
  /// Equal states give equal results.
  State save() const;
  /// Joins the present state into one that was saved, and says whether that changed.
  bool join_into(State& state, bool round_a_loop) const;

  Log log;

 private:
  void describe(const Instruction& instruction, u32 position, Footprint& footprint) const;
  void insert(const Instruction& cure);
  void cure_waits(std::span<const Need> needs);
  void cure_hazards();
  const Instruction& cure_of(u32 hazard);

  const Target* target_;
  const Scheduling* scheduling_;
  const SchedulingRules* rules_;
  Policy policy_;
  Counters counters_;
  Hazards hazards_;
  Banks banks_ = 0;
  Footprint instruction_;
  std::vector<std::pair<u32, Instruction>> parsed_cures_;
};

}  // namespace rasm::analysis

// Follows a twin of each wave, whose registers, LDS and scratch start as junk instead of zero.
//
// Wherever an instruction reads something that differs, it is also run on the twin's values. So a
// finding is a witness that two starting states give two outcomes, and no opcode needs a rule of
// its own: saving and restoring junk, masking it off or packing beside it raises nothing.
#pragma once

#include <optional>
#include <set>

#include "rasm/core/effects.hpp"
#include "rasm/core/target.hpp"
#include "twin_registers.hpp"
#include "understudy.hpp"

namespace rasm::emulator {

/// A site, as the twin needs to know it.
struct TwinStep {
  struct Use {
    RegisterId id;
    bool read;  ///< Also where a write keeps some of the old bits.
    bool written;
  };

  TwinStep(const Site& bound, const Target& target, const DispatchState& dispatch);

  const Site* site;
  Effects effects;
  Reach reach;
  bool active_lanes_only = false;
  std::vector<Use> uses;
  std::array<std::optional<Understudy::Code>, 2> code;  ///< Plain and traced, once needed.
};

class Twin {
 public:
  struct WaveState {
    TwinRegisters registers;
    std::vector<u32> scratch;
  };

  struct GroupState {
    std::vector<WaveState> waves;
    std::vector<u32> lds;
    bool lds_differs = false;  ///< Otherwise `lds` is not kept up.
  };

  explicit Twin(RunContext& context);

  void start(const Workgroup& workgroup);
  /// Stops following the workgroup's LDS if all of it has been written.
  void compare_lds(const Workgroup& workgroup);
  GroupState& state(const Wave& wave) { return groups_[wave.workgroup->slot]; }

  /// Around each instruction of a wave. `after` is due only if `before` says so.
  bool before(const Wave& wave, TwinStep& step);
  void after(const Wave& wave, const TwinStep& step);

 private:
  RegisterSet find_unwritten(const Wave& model);
  TwinRegisters& registers(const Wave& wave) { return state(wave).waves[wave.index].registers; }
  std::optional<RegisterId> differing_source(const Wave& wave, const TwinStep& step);
  void agree(const Wave& wave, const TwinStep& step);
  const Understudy::Trace& try_out(const Wave& wave, TwinStep& step, bool as_twin, bool traced);
  void check_access(const Wave& wave, TwinStep& step);
  void check_branch(const Wave& wave, const TwinStep& step, RegisterId source);
  void report(const Wave& wave, const TwinStep& step, std::string_view decided, u32 lane);
  std::string name_of(RegisterId id) const;

  RunContext* context_;
  Understudy understudy_;
  std::optional<RegisterSet> unwritten_;
  std::vector<GroupState> groups_;  ///< By slot.
  std::set<u64> reported_;

  // About the instruction under way.
  Wave* spare_ = nullptr;
  Origin origin_;
  bool read_global_ = false;
  bool strayed_ = false;
};

}  // namespace rasm::emulator

// The one interface through which checks, statistics and tracing watch a run.
#pragma once

#include "rasm/core/instruction.hpp"
#include "rasm/core/memory.hpp"

namespace rasm {

struct Barrier;
struct Wave;
struct Workgroup;

/// An instruction of the running program. It keeps its address for the whole launch.
struct Site {
  u64 address = 0;
  u64 next_address = 0;
  u32 mode = 0;               ///< The MODE register whenever this site runs.
  bool starts_block = false;  ///< Any other site runs only straight after the one bound before it.
  Instruction instruction;
};

class Binder;

/// One instance for each thread of a launch, so that none needs a lock.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Called once for each site as it is bound, before and after its own micro-ops. An observer
  /// emits what it wants to run there, so it pays only at the sites that concern it.
  virtual void bind_before(const Site& /*site*/, Binder& /*binder*/) {}
  virtual void bind_after(const Site& /*site*/, Binder& /*binder*/) {}

  /// Whether `access` is to be called. Memory operations take a slower path if so.
  virtual bool watches(Space /*space*/) const { return false; }
  virtual void access(const Wave& /*wave*/, const MemoryAccess& /*access*/) {}

  virtual void workgroup_started(const Workgroup& /*workgroup*/) {}
  virtual void workgroup_ended(const Workgroup& /*workgroup*/) {}
  virtual void barrier_signalled(const Wave& /*wave*/, const Barrier& /*barrier*/) {}
  virtual void barrier_passed(const Wave& /*wave*/, const Barrier& /*barrier*/) {}

  /// The thread has run its last workgroup. Calls for one launch come one after another.
  virtual void finish() {}
};

}  // namespace rasm

// The paths that waves take through their micro-ops, for the few rounds in which that is watched.
#pragma once

#include <map>

#include "rasm/core/micro_op.hpp"

namespace rasm::emulator {

struct Profile {
  /// Micro-ops that ran one after another.
  struct Path {
    const MicroOp* first;
    const MicroOp* last;
    const MicroOp* next;  ///< Null if the wave stopped.
    bool resumes;         ///< It began a time slice.

    auto operator<=>(const Path&) const = default;
  };

  struct Tally {
    u64 count = 0;
    bool partly_active = false;
  };

  /// Does what `run_slice` does.
  void run_slice(Wave& wave);

  std::map<Path, Tally> paths;
};

}  // namespace rasm::emulator

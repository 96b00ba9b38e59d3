// What the emulator asks of the loop compiler's module, and gets back.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "rasm/core/micro_op.hpp"

namespace rasm::jit {

/// Consecutive micro-ops, to become one handler that takes the first one's place. It finds the
/// others beside that one, so it serves every thread and launch that binds the same code.
struct Region {
  struct Op {
    MicroOp copy;
    bool loops = false;  ///< It has been seen to go back to the first.
    /// Set by the compiler, with a bit for each byte of `copy`: those that the code takes as
    /// constants, and those that it takes as hints.
    u64 assumed = 0;
    u64 hinted = 0;
  };

  std::vector<Op> ops;
  RegisterLayout layout;
  bool all_active = false;          ///< Leave waves with inactive lanes to the interpreter.
  MicroOp::Handler code = nullptr;  ///< Set by the compiler, unless it could inline nothing.
};

/// The module's one symbol, `rasm_compile`. One call at a time. Throws `Error`.
using Compile = void(std::span<Region> regions);

}  // namespace rasm::jit

// When the emulator compiles a kernel's code for the host. Results are the same either way.
#pragma once

#include <string_view>

#include "rasm/core/types.hpp"

namespace rasm {

enum class Jit : u8 {
  off,
  automatic,  ///< What is hot, once that is expected to pay.
  always,     ///< Everything, before it first runs. For testing the compiler.
};

/// `off`, `auto` or `always`. Throws `Error`.
Jit parse_jit(std::string_view text);
/// What `RASM_JIT` says, or else `automatic`. Throws `Error`.
Jit default_jit();

/// How many stretches of code this process has compiled.
u64 compiled_regions();

}  // namespace rasm

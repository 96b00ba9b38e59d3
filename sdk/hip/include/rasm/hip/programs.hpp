// Compiling HIP programs, and running them unchanged on the emulator.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "rasm/emulator/watch.hpp"

namespace rasm::hip {

/// The clang command for hipcc's arguments. Throws `Error`.
std::vector<std::string> compiler_command(std::span<const std::string> arguments);

struct ExecOptions {
  std::string arch;
  u32 devices = 2;
  Watch::Values settings;
};

/// Runs a program, and those that it starts, with the emulator as their HIP runtime. Gives 1 after
/// a finding or a fault, else its exit status, or 128 plus the signal that ended it. Until then it
/// ignores SIGINT and SIGQUIT as `system` does, and passes SIGTERM and SIGHUP on. Throws `Error`.
int exec(std::span<const std::string> command, const ExecOptions& options);

}  // namespace rasm::hip

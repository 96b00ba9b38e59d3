// Running a launch on a real GPU, through the HIP runtime. That is loaded at the first call.
#pragma once

#include "rasm/emulator/arrays.hpp"
#include "rasm/emulator/launch.hpp"

namespace rasm {

enum class RunOn : u8 { cpu, hip, both };

/// `run`, on the emulator or on the first GPU that HIP finds.
///
/// A GPU gets copies of the allocations that the arguments point into, and with `hip` its results
/// are copied back. With `both` the emulator's results are kept, and each allocation in which the
/// GPU's differ is a finding; `arrays` says what types to show them in. Throws `Error`.
[[nodiscard]] std::vector<Diagnostic> run(RunOn where, const Module& module, const Kernel& kernel,
                                          const Launch& launch, const RunOptions& options = {},
                                          std::span<const Array> arrays = {});

/// That GPU's target id. Throws `Error` if there is none.
std::string gpu_target_id();

}  // namespace rasm

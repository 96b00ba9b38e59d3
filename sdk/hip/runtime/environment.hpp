// This process's side of `rasm exec`: the options that it was given, its findings and its reports.
#pragma once

#include "rasm/core/diagnostic.hpp"

namespace rasm {
class Target;
struct RunOptions;
}  // namespace rasm

namespace rasm::hip {

/// Null, with a message, outside `rasm exec`.
const Target* emulated_target();
u32 device_count();

/// The first call makes this a process that has reports to write. Throws `Error`.
const RunOptions& run_options();
/// Shows each finding once for each kernel, and makes `rasm exec` fail.
void report_findings(std::span<const Diagnostic> findings, std::string_view kernel = "");
void write_reports();

}  // namespace rasm::hip

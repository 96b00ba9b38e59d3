// Running a kernel on the emulator.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "rasm/analysis/findings.hpp"
#include "rasm/core/diagnostic.hpp"
#include "rasm/core/files.hpp"
#include "rasm/emulator/checks.hpp"
#include "rasm/emulator/jit.hpp"
#include "rasm/emulator/module.hpp"

namespace rasm {

struct Launch {
  Dim3 grid{1, 1, 1};   ///< In workgroups.
  Dim3 block{1, 1, 1};  ///< In work-items.
  /// The size of the last workgroup in each dimension where that is a partial one; else 0.
  Dim3 remainder{};
  std::optional<Dim3> cluster;  ///< In workgroups. The default is the metadata's, else 1.
  u32 dynamic_lds = 0;
  u32 stack_bytes = 8192;  ///< For each work-item, where the kernel's stack has no fixed size.
  /// The explicit arguments at their offsets. Hidden ones are filled in, and the rest is zero.
  Bytes arguments;
  /// Values for hidden arguments that only a runtime can supply, by their metadata value kind.
  std::vector<std::pair<std::string, u64>> hidden;
};

struct RunOptions {
  u32 threads = 0;  ///< 0 uses every core that the process may.
  Jit jit = default_jit();
  Checks checks = Checks::all();
  Waivers waivers;
  std::vector<std::shared_ptr<Instrument>> instruments;
  double timeout_seconds = 0;                 ///< 0 sets no limit.
  const std::atomic<bool>* cancel = nullptr;  ///< Stops the run once it is true.
  /// The host or another launch may write memory meanwhile, so endless polling is no deadlock.
  bool shares_memory = false;
  /// Called a few times a second during a long run, with the workgroups started and their total.
  std::function<void(u64, u64)> progress;
  /// Serves a wave's call for the host, on the wave's thread.
  std::function<void()> interrupt;
};

/// A wave could not go on, as opposed to a launch that was wrong from the start.
class KernelFault : public Error {
 public:
  enum class Cause : u8 { memory, instruction, deadlock, timeout, cancelled };

  KernelFault(Cause cause, std::vector<Diagnostic> diagnostics)
      : Error(std::move(diagnostics)), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// Throws `Error` if the target or the kernel cannot take a launch of this shape.
void validate(const Kernel& kernel, const Launch& launch);

/// Runs the launch to its end and gives the checks' findings. Throws `Error` or `KernelFault`.
[[nodiscard]] std::vector<Diagnostic> run(const Module& module, const Kernel& kernel,
                                          const Launch& launch, const RunOptions& options = {});

}  // namespace rasm

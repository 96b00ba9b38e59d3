// The kernels in tests/workloads, as commands for `rasm run` and for their native twins.
#pragma once

#include "support/support.hpp"

namespace rasm::testing {

inline constexpr std::array<std::string_view, 6> workload_names{"saxpy", "hash",      "mandelbrot",
                                                                "sgemm", "histogram", "hgemm"};
/// More kinds of kernel, which the goals for speed do not name.
inline constexpr std::array<std::string_view, 7> further_workload_names{
    "stencil", "sort", "softmax", "nbody", "gather", "scratch", "attention"};

/// Whether the target has the instructions that the workload needs.
bool can_run_workload(std::string_view name, std::string_view target);

/// Compiles the kernel and writes its inputs.
class Workload {
 public:
  Workload(std::string_view name, std::string_view target, bool large);

  /// Puts another build of the kernel in the place of the compiler's.
  void use_code_object(std::string_view bytes) const { folder_.write("kernel.co", bytes); }

  /// Each throws `Error` if the program fails.
  Outcome run_native() const;
  Outcome run_emulated(const std::vector<std::string>& options) const;
  /// Whether the two wrote the same bits.
  bool results_agree() const;

 private:
  TemporaryFolder folder_;
  std::vector<std::string> native_;
  std::vector<std::string> emulated_;
};

}  // namespace rasm::testing

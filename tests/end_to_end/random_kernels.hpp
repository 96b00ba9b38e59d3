// Random C programs that mean the same on the host and on a GPU, with no undefined behaviour.
#pragma once

#include <string>

#include "rasm/core/types.hpp"

namespace rasm::testing {

struct RandomKernels {
  static constexpr u32 block = 96;  ///< Leaves a wave64 half empty.
  static constexpr u32 groups = 2;
  static constexpr u32 inputs = 64;   ///< u64 values.
  static constexpr u32 counters = 8;  ///< u64 values that atomics update, first in the output.
  static constexpr u32 results = 32;  ///< u64 values for each work-item.
  static constexpr u32 outputs = counters + groups * block * results;

  /// Defines `kernel_S(u64* out, const u64* in)` for each seed S in `[first_seed, first_seed +
  /// count)`. On the host that function runs the whole grid.
  static std::string source(u32 first_seed, u32 count);
};

}  // namespace rasm::testing

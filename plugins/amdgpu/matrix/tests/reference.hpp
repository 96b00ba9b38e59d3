// The independent answer: LLVM's APFloat, for every float format that matrix instructions have.
#pragma once

#include "rasm/core/matrix.hpp"

namespace rasm::testing {

/// Integers are taken too, and `scale` is E8M0.
f64 value_of_code(MatrixType type, u64 code);

/// Rounds to the nearest even. What overflows is an infinity, or NaN, or the largest number,
/// whichever of those the format has first.
u64 code_of_value(MatrixType type, f64 value);

f64 largest_value(MatrixType type);

}  // namespace rasm::testing

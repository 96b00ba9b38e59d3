// Operations on numbers that are known while the kernel is built, with the hardware's results.
#pragma once

#include "rasm/core/lowering.hpp"

namespace rasm::builder {

/// Of an integer, or of `bf16`, `f16`, `f32` or `f64`.
RegisterValue converted_number(const RegisterValue& number, Type type);

/// The operands have one type, of 32 or 64 bits if it is an integer; a shift's distance has any.
/// A comparison gives a `boolean`.
RegisterValue folded(Operation operation, std::span<const RegisterValue> operands);

}  // namespace rasm::builder

// The step that multiplies matrices. Modifiers have been dealt with by the steps around it.
#pragma once

#include "plan.hpp"
#include "rasm/core/micro_op.hpp"

namespace rasm::amdgpu::matrix {

struct Product {
  const Plan* plan = nullptr;
  RegisterOffset a = 0;
  RegisterOffset b = 0;
  RegisterOffset c = 0;  ///< Either the same as `d`, or apart from it.
  RegisterOffset d = 0;
  RegisterOffset selectors = 0;
  RegisterOffset a_scales = 0;  ///< Strips of f32.
  RegisterOffset b_scales = 0;
  u8 first_selector_bit = 0;
  bool saturates = false;
};
static_assert(MicroOp::holds<Product>);

/// `sum` is f64, i32, or any other type for sums that are kept as f32.
void emit_product(Binder& binder, MatrixType sum, const Product& product);

}  // namespace rasm::amdgpu::matrix

// The meanings of matrix instructions, dot products and conversions of the narrow formats.
#pragma once

#include "rasm/amdgpu/operations.hpp"

namespace rasm::amdgpu {

/// Adds all of them.
void add_matrix_operations(OperationSet& operations, const GpuTarget& target);

void add_dot_products(OperationSet& operations, const GpuTarget& target);
void add_widening_conversions(OperationSet& operations, const GpuTarget& target);
void add_narrowing_conversions(OperationSet& operations, const GpuTarget& target);

}  // namespace rasm::amdgpu

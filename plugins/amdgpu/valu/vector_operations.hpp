// The meanings of the vector ALU's instructions, but for matrices, dot products and tiny floats.
#pragma once

#include "rasm/amdgpu/operations.hpp"

namespace rasm::amdgpu {

void add_vector_operations(OperationSet& operations, const GpuTarget& target);

/// Binds a dual-issue instruction. Both halves read their sources before either writes.
void bind_pair(Binding& binding);

}  // namespace rasm::amdgpu

// The tensor data mover, which copies tiles of up to five dimensions between memory and LDS.
#pragma once

#include "rasm/amdgpu/operations.hpp"

namespace rasm::gfx1250 {

void add_tensor_operations(amdgpu::OperationSet& operations);

}  // namespace rasm::gfx1250

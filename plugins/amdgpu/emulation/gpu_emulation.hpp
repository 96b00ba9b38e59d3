// Core's `Emulation` for a table-driven target.
#pragma once

#include <memory>

#include "rasm/amdgpu/gpu_target.hpp"

namespace rasm::amdgpu {

std::unique_ptr<Emulation> make_emulation(const GpuTarget& target);

}  // namespace rasm::amdgpu

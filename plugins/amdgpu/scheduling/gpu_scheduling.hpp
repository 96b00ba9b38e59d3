// The scheduling facet of every table-driven target.
#pragma once

#include <memory>

#include "rasm/core/effects.hpp"

namespace rasm::amdgpu {

class GpuTarget;

std::unique_ptr<Scheduling> make_scheduling(const GpuTarget& target);

}  // namespace rasm::amdgpu

// A shipped processor's instruction set, through its loaded plugin.
#pragma once

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/instruction_set.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::amdgpu {

inline InstructionSet instruction_set(std::string_view processor, u32 wave_size = 0) {
  const auto& target =
      static_cast<const GpuTarget&>(find_target(processor, {.wave_size = wave_size}));
  return {target, target.tables().instructions};
}

}  // namespace rasm::amdgpu

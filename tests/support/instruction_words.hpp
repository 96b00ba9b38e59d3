// The shipped processors' instruction sets, and seeded random words for them.
#pragma once

#include <vector>

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/random_words.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::testing {

inline amdgpu::InstructionSet instruction_set(std::string_view processor, u32 wave_size = 0) {
  const auto& target =
      static_cast<const amdgpu::GpuTarget&>(find_target(processor, {.wave_size = wave_size}));
  return {target, target.tables().instructions};
}

/// One for each wave size that the processor has.
inline std::vector<amdgpu::InstructionSet> instruction_sets(std::string_view processor) {
  std::vector<amdgpu::InstructionSet> sets;
  if (find_target(processor).has("wave32")) sets.push_back(instruction_set(processor, 32));
  if (find_target(processor).has("wave64")) sets.push_back(instruction_set(processor, 64));
  return sets;
}

using amdgpu::InstructionWords;
using amdgpu::RandomWords;

}  // namespace rasm::testing

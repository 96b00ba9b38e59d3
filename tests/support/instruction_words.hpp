// The shipped processors' instruction sets, and seeded random words for them.
#pragma once

#include <random>
#include <vector>

#include "rasm/amdgpu/bits.hpp"
#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/instruction_set.hpp"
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

/// Long enough for any instruction with its literal.
using InstructionWords = std::array<u32, 6>;

class RandomWords {
 public:
  InstructionWords any() { return {noise(1), noise(1), noise(1), noise(1), noise(1), noise(1)}; }

  /// Random fields under a variant's format and opcode, often with the codes that mean most.
  InstructionWords of(const amdgpu::InstructionSet& set, const amdgpu::Variant& variant) {
    constexpr std::array<u32, 9> telling_codes{106, 124, 125, 126, 127, 193, 242, 254, 255};
    const amdgpu::Layout& layout = set.layout(variant);
    const u32 sparseness = 1 + random_() % 4;
    amdgpu::Words words = layout.blank;
    for (u32 at = 0; at < words.size(); ++at)
      words[at] ^= noise(sparseness) & ~layout.fixed_mask[at];
    for (const amdgpu::OperandSpec& spec : set.operands(layout))
      if (random_() % 4 == 0) write_bits(words, spec.field, telling_codes[random_() % 9]);
    write_bits(words, layout.opcode, variant.code);
    return {words[0], words[1], words[2], words[3], noise(1), noise(1)};
  }

 private:
  /// Each bit is set once in `2^sparseness` times.
  u32 noise(u32 sparseness) {
    u32 bits = ~0U;
    for (u32 step = 0; step < sparseness; ++step) bits &= random_();
    return bits;
  }

  std::mt19937 random_{7};
};

}  // namespace rasm::testing

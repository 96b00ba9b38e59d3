// Seeded random words for an instruction set, to test its codec with.
#pragma once

#include <random>

#include "rasm/amdgpu/bits.hpp"
#include "rasm/amdgpu/instruction_set.hpp"

namespace rasm::amdgpu {

/// Long enough for any instruction with its literal.
using InstructionWords = std::array<u32, 6>;

class RandomWords {
 public:
  InstructionWords any() { return {noise(1), noise(1), noise(1), noise(1), noise(1), noise(1)}; }

  /// Random fields under a variant's format and opcode, often with the codes that mean most.
  InstructionWords of(const InstructionSet& set, const Variant& variant) {
    constexpr std::array<u32, 9> telling_codes{106, 124, 125, 126, 127, 193, 242, 254, 255};
    const Layout& layout = set.layout(variant);
    const u32 sparseness = 1 + random_() % 4;
    Words words = layout.blank;
    for (u32 at = 0; at < words.size(); ++at)
      words[at] ^= noise(sparseness) & ~layout.fixed_mask[at];
    for (const OperandSpec& spec : set.operands(layout))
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

}  // namespace rasm::amdgpu

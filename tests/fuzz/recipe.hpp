// Bytes that nearly always stand for an instruction, so that few mutations are wasted.
#pragma once

#include <vector>

#include "subjects.hpp"

namespace rasm::fuzz {

struct Recipe {
  u32 variant = 0;  ///< Its format and opcode are laid over the words.
  std::array<u32, 5> words{};

  /// Of an instruction that the target has.
  static Recipe random(const Target& target, Random& random);

  /// As many words as the decoder takes: one, if they are no instruction after all.
  std::vector<u32> encode(const Target& target) const;
};

}  // namespace rasm::fuzz

// Learns an instruction's operands and modifiers by changing its bits and watching LLVM's text.
#pragma once

#include "signature.hpp"
#include "sweep.hpp"

namespace rasm::import {

struct SeenOperand {
  tables::OperandUse use;
  u16 accepts = 0;
  bool takes_numbers = false;  ///< Otherwise its type says only its size.
};

/// What one form of an instruction turned out to be.
struct Observation {
  Place place;
  std::string name;
  bool suffixed = false;
  bool wave32_only = false;
  u32 traits = 0;
  std::vector<SeenOperand> operands;
  std::vector<tables::ModifierUse> modifiers;
  std::vector<u32> flipped;  ///< Unused bits where LLVM does not write the shape's filler.
  std::string_view capability;

  std::vector<tables::OperandUse> operand_uses() const;
};

Observation observe(const LlvmProcessor& processor, Place place,
                    std::span<const Disassembly> variants);

/// Adds what the same form is in wave64 to what it is in wave32.
void add_wave64(Observation& observation, const Observation& in_wave64);

/// Makes `all` cover `more` too.
void unite(std::vector<tables::ModifierUse>& all, std::span<const tables::ModifierUse> more);

}  // namespace rasm::import

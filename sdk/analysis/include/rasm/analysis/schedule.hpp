// Finds the waits and no-ops that a list of instructions lacks.
#pragma once

#include <span>
#include <vector>

#include "rasm/core/instruction.hpp"

namespace rasm {

class Target;

/// A direct branch and its destination, as positions in a list of instructions.
struct Jump {
  u32 from = 0;
  u32 to = 0;  ///< May be the list's size.
};

struct Insertion {
  u32 before = 0;  ///< It goes after any label there, so that a jump to `before` runs it.
  Instruction instruction;
};

/// The weakest waits and the fewest no-ops that make a kernel correct, resolved and in order.
///
/// The kernel starts at `code[0]`. Its registers are placed, any `s_set_vgpr_msb` is there, and
/// `jumps` is sorted by `from`; a branch's own operand is not read. Waits that are already in the
/// code count. A barrier waits for the wave's earlier LDS accesses, stores and transfers into LDS,
/// and an LDS access waits for earlier transfers into LDS.
std::vector<Insertion> schedule(const Target& target, std::span<const Instruction> code,
                                std::span<const Jump> jumps);

}  // namespace rasm

// What arch-db's matrix layouts become at run time.
#pragma once

#include <span>
#include <vector>

#include "rasm/core/matrix.hpp"
#include "rasm/core/target.hpp"

namespace rasm::amdgpu {

struct MatrixTable {
  std::string_view generation;
  u32 wave_size = 0;
  std::span<const MatrixInstruction> instructions;  ///< Without their opcodes.
};

/// Those that the target has, with their opcodes and with its own kind of fp8.
std::vector<MatrixInstruction> select_matrix_instructions(const Target& target,
                                                          std::span<const MatrixTable> tables);

/// Sets the modifiers that give `instruction` the types of `matrix`.
void choose_matrix_types(const Target& target, const MatrixInstruction& matrix,
                         Instruction& instruction);

/// The description of a matrix instruction with these modifiers, or null.
const MatrixInstruction* find_matrix_instruction(const Target& target,
                                                 const Instruction& instruction);

}  // namespace rasm::amdgpu

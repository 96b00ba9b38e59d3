// What a target and its instructions are, as text and pictures for people.
#pragma once

#include <span>
#include <string>

#include "rasm/core/matrix.hpp"
#include "rasm/core/target.hpp"

namespace rasm {

/// Its capabilities, with their values and meanings.
std::string explain_target(const Target& target);

/// Takes any generation's spelling, in any case and with any suffix. Throws an `Error` with the
/// targets that have it, or with the nearest names.
Opcode find_instruction(const Target& target, std::string_view mnemonic);

/// Its forms and their fields, its matrix shapes, and the targets that have it.
std::string explain_instruction(const Target& target, Opcode opcode);

/// The targets that have it, by their spellings. Throws an `Error` if none has.
std::string explain_availability(std::string_view mnemonic);

/// `types` chooses those of A and B, such as `fp8,fp4`; empty takes the first. Throws `Error`.
const MatrixInstruction& find_matrix(const Target& target, Opcode opcode, std::string_view types);

// `operands` are among a, b, c, d, selectors, a_scales and b_scales; none stands for all that the
// instruction has. Both throw `Error`.

/// For each lane, the element in each part of its registers.
std::string matrix_tables(const Target& target, const MatrixInstruction& matrix,
                          std::span<const std::string> operands = {});
/// An SVG picture: for each element, its lane and register.
std::string matrix_picture(const Target& target, const MatrixInstruction& matrix,
                           std::span<const std::string> operands = {});

}  // namespace rasm

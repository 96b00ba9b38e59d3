// From an instruction to its text.
#pragma once

#include "syntax/dialect.hpp"

namespace rasm::amdgpu {

/// What `Codec::print` does.
void print_instruction(const Dialect& dialect, const Instruction& instruction,
                       const PrintOptions& options, std::string& text);

/// For a message; without its flags.
std::string describe_operand(const Dialect& dialect, const Operand& operand);

}  // namespace rasm::amdgpu

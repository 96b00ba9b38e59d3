// From a statement's text to an instruction.
#pragma once

#include "syntax/dialect.hpp"

namespace rasm::amdgpu {

/// What `Codec::parse` does.
Reading parse_instruction(const Dialect& dialect, std::string_view& text, Scope& scope,
                          Instruction& instruction);

}  // namespace rasm::amdgpu

// A row's layouts in words, for `rasm explain`.
#pragma once

#include "rasm/core/instruction_forms.hpp"
#include "syntax/dialect.hpp"

namespace rasm::amdgpu {

std::vector<InstructionForm> describe_forms(const Dialect& dialect, Opcode opcode);

}  // namespace rasm::amdgpu

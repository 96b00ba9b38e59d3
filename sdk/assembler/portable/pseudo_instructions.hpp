// The statements of portable assembly that are no target's own instructions.
#pragma once

#include "assembler/portable/kernel_scope.hpp"

namespace rasm::assembler {

/// False, with nothing read, if `text` does not start with one.
bool emit_pseudo_instruction(KernelScope& scope, std::string_view& text);

}  // namespace rasm::assembler

// From a mnemonic, with its suffix, to a row and the forms that it asks for.
#pragma once

#include "syntax/dialect.hpp"

namespace rasm::amdgpu {

struct Mnemonic {
  Opcode opcode = no_opcode;  ///< `no_opcode` for a graphics instruction.
  u32 forms = 0;              ///< A bit for each `Form` that its suffix allows; 0 without a suffix.
  bool dual = false;
};

/// Throws `SyntaxError`, with advice, if the target has no such instruction.
Mnemonic find_mnemonic(const Dialect& dialect, std::string_view word, Scope& scope);

}  // namespace rasm::amdgpu

// The symbolic immediates, in both directions: `hwreg(...)`, `vmcnt(0)`, `swizzle(...)` and so on.
//
// Where the symbolic form would lose bits, a number is written instead.
#pragma once

#include "syntax/dialect.hpp"
#include "syntax/scanner.hpp"
#include "syntax/text_writer.hpp"

namespace rasm::amdgpu {

/// Takes one of the names in `symbols`. `what` is for the message if there is none.
const Symbol& read_symbol(Scanner& scanner, const Dialect& dialect, const Symbols& symbols,
                          std::string_view what);
/// The same, or else a number up to `highest`.
u32 read_symbol_or_number(Scanner& scanner, const Dialect& dialect, const Symbols& symbols,
                          std::string_view what, u32 highest);

/// Takes the symbolic form of an immediate of this type, if that comes next.
std::optional<u32> read_control(Scanner& scanner, const Dialect& dialect, OperandType type);
void write_control(TextWriter& write, const Dialect& dialect, OperandType type, u32 value);

/// Takes what follows `swizzle(`.
u32 read_swizzle(Scanner& scanner);
void write_swizzle(TextWriter& write, u32 pattern);

}  // namespace rasm::amdgpu

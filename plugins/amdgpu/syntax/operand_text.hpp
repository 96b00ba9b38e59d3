// The text of registers and numbers, in both directions.
#pragma once

#include "syntax/dialect.hpp"
#include "syntax/scanner.hpp"
#include "syntax/text_writer.hpp"

namespace rasm::amdgpu {

/// An operand as it was written. A number's bits depend on the type of the place where it goes.
struct WrittenOperand {
  enum class Literal : u8 { if_needed, lit, lit32, lit64 };

  Operand operand;
  std::string_view text;
  Literal literal = Literal::if_needed;
  bool real = false;        ///< `operand.value` holds an f64.
  bool past_sgprs = false;  ///< Such as `s106`, which must not pass for `vcc_lo`.
};

/// Takes the likes of `v1` and `s[2:3]`, the most common operands by far, if one comes next.
bool read_numbered_register(Scanner& scanner, const Dialect& dialect, WrittenOperand& written);
/// Takes any register, number or `off`, with its `-`, `|...|`, `sext(...)` and the like.
void read_operand(Scanner& scanner, const Dialect& dialect, WrittenOperand& written);

struct Conversion {
  const char* error = nullptr;    ///< A `Fault::message`.
  const char* warning = nullptr;  ///< Likewise.
};

/// Gives a written number the bits of an operand's type. Without a layout nothing is cut to fit.
Conversion convert_number(const WrittenOperand& written, const OperandSpec& spec,
                          const Layout* layout, Operand& number);

/// Without its flags.
void write_register(TextWriter& write, const Dialect& dialect, const Operand& operand);
/// A constant or a literal, without its flags, such that reading it gives the same words again.
void write_number(TextWriter& write, const Operand& number, const OperandSpec& spec,
                  const Layout& layout, bool llvm_dialect);

}  // namespace rasm::amdgpu

#include "rasm/core/codec.hpp"

namespace rasm {

std::optional<i64> Scope::constant(std::string_view /*name*/) { return std::nullopt; }

bool Scope::defines(std::string_view /*name*/) { return false; }

Evaluated Scope::expression(std::string_view& text, bool /*stop_at_bar*/) {
  throw SyntaxError("expected a register or a number", text.substr(0, 1));
}

Operand Scope::named_value(std::string_view& text) {
  throw SyntaxError("named values exist only between .kernel and .end_kernel", text.substr(0, 1));
}

void Scope::warn(const std::string& message, std::string_view where) {
  throw SyntaxError(message, where);
}

std::string to_string(const Codec& codec, const Instruction& instruction) {
  std::string text;
  codec.print(instruction, {}, text);
  return text;
}

}  // namespace rasm

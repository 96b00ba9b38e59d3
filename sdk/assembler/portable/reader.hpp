// Reads the operands of a portable directive or pseudo-instruction. Mistakes throw `SyntaxError`.
#pragma once

#include <span>

#include "rasm/core/codec.hpp"
#include "rasm/core/register_value.hpp"

namespace rasm::assembler {

/// The letters, digits, `_`, `.` and `$` that `text` starts with.
std::string_view leading_word(std::string_view text);

/// The place of `word` among `choices`. `what` names them in the error.
u32 choice_of(std::string_view word, std::span<const std::string_view> choices,
              std::string_view what);
Type type_named(std::string_view word);

class Reader {
 public:
  /// Advances `text` as it reads.
  Reader(std::string_view& text, Scope& scope) : text_(&text), scope_(&scope) {}

  /// From the next thing that is not a blank.
  std::string_view& rest();
  bool at_end();
  bool take(char punctuation);
  void expect(char punctuation);
  void expect_end();

  std::string_view name(std::string_view what);
  i64 number(std::string_view what, i64 lowest, i64 highest);
  u32 count(std::string_view what, u32 lowest = 0) {
    return static_cast<u32>(number(what, lowest, ~u32{0}));
  }
  /// A number with a decimal point, if that comes next.
  std::optional<f64> real();
  /// Reads `name=`, if that comes next.
  std::optional<std::string_view> option();

 private:
  std::string_view* text_;
  Scope* scope_;
};

}  // namespace rasm::assembler

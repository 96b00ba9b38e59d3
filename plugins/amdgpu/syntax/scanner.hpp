// Reads the values in one statement's raw text, and says what is wrong with them.
#pragma once

#include <fmt/core.h>

#include "rasm/core/text_cursor.hpp"

namespace rasm::amdgpu {

/// `buffer` must be long enough.
constexpr std::string_view to_lower(std::string_view word, std::span<char> buffer) {
  for (std::size_t at = 0; at < word.size(); ++at)
    buffer[at] = word[at] >= 'A' && word[at] <= 'Z' ? static_cast<char>(word[at] | 32) : word[at];
  return {buffer.data(), word.size()};
}

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view where,
                                                 fmt::format_string<Arguments...> message,
                                                 Arguments&&... arguments) {
  throw SyntaxError(fmt::vformat(message, fmt::make_format_args(arguments...)), where);
}

class Scanner : public TextCursor {
 public:
  using TextCursor::TextCursor;

  /// The next word or character, to point at.
  std::string_view next_token() const;
  void expect(char c) {
    if (!take(c)) fail_expected(c);
  }
  /// Takes `name(`.
  bool take_call(std::string_view name);

  /// Takes a floating-point number, with its sign, if one comes next.
  std::optional<f64> take_real();
  Evaluated expression(bool stop_at_bar = false);
  /// An expression whose value must be known now.
  i64 integer();
  i64 integer(std::string_view what, i64 lowest, i64 highest);
  Operand named_value();

 private:
  [[noreturn]] void fail_expected(char c) const;
  void resume(std::string_view rest);
};

}  // namespace rasm::amdgpu

#include "syntax/scanner.hpp"

#include <charconv>

namespace rasm::amdgpu {

std::string_view Scanner::next_token() const {
  std::size_t size = 0;
  while (in_word(peek(size))) ++size;
  return {position(), at_end() ? 0 : std::max<std::size_t>(size, 1)};
}

void Scanner::fail_expected(char c) const { fail(next_token(), "expected '{}'", c); }

void Scanner::resume(std::string_view rest) {
  const char* last = rest.data();
  while (last > position() && (last[-1] == ' ' || last[-1] == '\t')) --last;
  skip(last - position());
}

bool Scanner::take_call(std::string_view name) {
  if (peek() != name[0] || !rest().starts_with(name) || after(name) != '(') return false;
  skip(name.size());
  skip(1);
  return true;
}

std::optional<f64> Scanner::take_real() {
  const bool negative = peek() == '-';
  std::size_t first = negative ? 1 : 0;
  while (peek(first) == ' ') ++first;
  const bool hex = peek(first) == '0' && (peek(first + 1) | 32) == 'x';
  if (hex) first += 2;
  std::size_t last = first;
  while (hex_digit(peek(last)) < (hex ? 16 : 10)) ++last;
  const char mark = peek(last);
  const bool has_exponent = (mark | 32) == (hex ? 'p' : 'e');
  if (last == first ? mark != '.' || !is_digit(peek(last + 1)) : mark != '.' && !has_exponent)
    return std::nullopt;

  f64 value = 0;
  const auto [end, error] =
      std::from_chars(position() + first, rest().end(), value,
                      hex ? std::chars_format::hex : std::chars_format::general);
  if (error != std::errc()) fail({position(), end}, "this number is out of the range of f64");
  if ((peek(end - position()) | 32) == 'f' && !in_word(peek(end - position() + 1)))
    fail({end, 1}, "a floating-point number takes no suffix");
  if (in_word(peek(end - position()))) return std::nullopt;
  skip(end - position());
  return negative ? -value : value;
}

Evaluated Scanner::expression(bool stop_at_bar) {
  if (const std::optional<i64> value = take_constant(stop_at_bar)) return {.value = *value};
  if (at_end()) fail(next_token(), "expected a value before the end of the line");
  std::string_view text = rest();
  const Evaluated result = scope().expression(text, stop_at_bar);
  resume(text);
  return result;
}

i64 Scanner::integer() {
  const char* const start = position();
  const Evaluated result = expression();
  if (!result.known) {
    fail(since(start), "the value of {} must be known here; define its symbols before this line",
         since(start));
  }
  return result.value;
}

i64 Scanner::integer(std::string_view what, i64 lowest, i64 highest) {
  const char* const start = position();
  const i64 value = integer();
  if (value < lowest || value > highest)
    fail(since(start), "{} must be from {} to {}, not {}", what, lowest, highest, value);
  return value;
}

Operand Scanner::named_value() {
  std::string_view text = rest();
  const Operand value = scope().named_value(text);
  resume(text);
  return value;
}

}  // namespace rasm::amdgpu

#include "syntax/scanner.hpp"

#include <charconv>

namespace rasm::amdgpu {
namespace {

/// Deeper nesting is left to the scope, which has a limit and a message of its own.
constexpr u32 deepest = 24;

constexpr u32 hex_digit(char c) {
  if (is_digit(c)) return c - '0';
  const int letter = (c | 32) - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : 16;
}

// As in GNU as: bitwise operators bind tighter than + and -, and shifts as tightly as *.
enum Precedence : u8 { no_operator, unhandled, additive, bitwise, multiplicative };

constexpr std::array<Precedence, 256> precedences = [] {
  std::array<Precedence, 256> table{};
  for (const char c : {'=', '!'}) table[c] = unhandled;
  for (const char c : {'+', '-'}) table[c] = additive;
  for (const char c : {'|', '^', '&'}) table[c] = bitwise;
  for (const char c : {'*', '/', '%', '<', '>'}) table[c] = multiplicative;
  return table;
}();

/// False where the answer depends on how the scope treats signs and faults.
bool apply(char operation, u64& left, u64 right) {
  const auto dividend = static_cast<i64>(left);
  const auto divisor = static_cast<i64>(right);
  if ((operation == '/' || operation == '%') && divisor <= 0) return false;
  if ((operation == '<' || operation == '>') && (right > 63 || dividend < 0)) return false;
  // clang-format off
  switch (operation) {
    case '-': left -= right; break;
    case '|': left |= right; break;
    case '^': left ^= right; break;
    case '&': left &= right; break;
    case '*': left *= right; break;
    case '/': left = dividend / divisor; break;
    case '%': left = dividend % divisor; break;
    case '<': left <<= right; break;
    default: left >>= right; break;
  }
  // clang-format on
  return true;
}

}  // namespace

std::string_view Scanner::next_token() const {
  std::size_t size = 0;
  while (in_word(peek(size))) ++size;
  return {at_, at_end() ? 0 : std::max<std::size_t>(size, 1)};
}

void Scanner::fail_expected(char c) const { fail(next_token(), "expected '{}'", c); }

void Scanner::skip_comments() {
  while (rest().starts_with("/*")) {
    const std::size_t close = rest().find("*/", 2);
    if (close == std::string_view::npos) fail({at_, 2}, "this comment is never closed");
    at_ += close + 2;
    while (peek() == ' ' || peek() == '\t') ++at_;
  }
}

void Scanner::resume(std::string_view rest) {
  const char* last = rest.data();
  while (last > at_ && (last[-1] == ' ' || last[-1] == '\t')) --last;
  skip(last - at_);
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
  const auto [end, error] = std::from_chars(
      at_ + first, end_, value, hex ? std::chars_format::hex : std::chars_format::general);
  if (error != std::errc()) fail({at_, end}, "this number is out of the range of f64");
  if (in_word(peek(end - at_))) return std::nullopt;
  skip(end - at_);
  return negative ? -value : value;
}

// Octal and binary numbers, suffixes and local labels such as `1b` are left to the scope.
[[gnu::always_inline]] inline bool Scanner::quick_integer(u64& value) {
  std::size_t size = 0;
  value = 0;
  if (peek() != '0') {
    for (; is_digit(peek(size)) && size < 18; ++size) value = value * 10 + (peek(size) - '0');
  } else if ((peek(1) | 32) == 'x' && hex_digit(peek(2)) < 16) {
    for (size = 2; hex_digit(peek(size)) < 16 && size < 18; ++size)
      value = value << 4 | hex_digit(peek(size));
  } else {
    size = 1;
  }
  if (in_word(peek(size))) return false;
  skip(size);
  return true;
}

[[gnu::always_inline]] inline bool Scanner::quick_term(u64& value, u32 depth) {
  if (is_digit(peek())) return quick_integer(value);
  if (!in_word(peek())) return quick_nested_term(value, depth);
  const std::string_view name = take_word();
  if (peek() == '(' || peek() == '@') return false;
  const std::optional<i64> constant = scope_->constant(name);
  value = constant.value_or(0);
  return constant.has_value();
}

bool Scanner::quick_nested_term(u64& value, u32 depth) {
  const char first = peek();
  if (depth == deepest) return false;
  if (take('(')) {
    return quick_term(value, depth + 1) && quick_operators(value, additive, depth + 1, false) &&
           take(')');
  }
  if (first != '-' && first != '~' && first != '+') return false;
  skip(1);
  if (!quick_term(value, depth + 1)) return false;
  if (first != '+') value = first == '-' ? -value : ~value;
  return true;
}

bool Scanner::quick_operators(u64& value, u32 lowest_precedence, u32 depth, bool stop_at_bar) {
  for (;;) {
    const char operation = peek();
    const Precedence precedence = precedences[static_cast<u8>(operation)];
    if (precedence == no_operator || at_end() || (stop_at_bar && operation == '|')) return true;
    const bool shifts = operation == '<' || operation == '>';
    const bool doubled = peek(1) == operation && precedence != additive;
    if (precedence == unhandled || doubled != shifts) return false;
    if (precedence < lowest_precedence) return true;
    skip(shifts ? 2 : 1);
    u64 right = 0;
    if (!quick_term(right, depth)) return false;
    if (precedences[static_cast<u8>(peek())] > precedence &&
        !quick_operators(right, precedence + 1, depth, stop_at_bar))
      return false;
    if (operation == '+') {
      value += right;
    } else if (!apply(operation, value, right)) {
      return false;
    }
  }
}

Evaluated Scanner::expression(bool stop_at_bar) {
  const char* const start = at_;
  u64 value = 0;
  if (quick_term(value, 0) && (precedences[static_cast<u8>(peek())] == no_operator ||
                               quick_operators(value, additive, 0, stop_at_bar)))
    return {.value = static_cast<i64>(value)};

  at_ = start;
  if (at_end()) fail(next_token(), "expected a value before the end of the line");
  std::string_view text = rest();
  const Evaluated result = scope_->expression(text, stop_at_bar);
  resume(text);
  return result;
}

i64 Scanner::integer() {
  const char* const start = at_;
  const Evaluated result = expression();
  if (!result.known) {
    fail(since(start), "the value of {} must be known here; define its symbols before this line",
         since(start));
  }
  return result.value;
}

i64 Scanner::integer(std::string_view what, i64 lowest, i64 highest) {
  const char* const start = at_;
  const i64 value = integer();
  if (value < lowest || value > highest)
    fail(since(start), "{} must be from {} to {}, not {}", what, lowest, highest, value);
  return value;
}

Operand Scanner::named_value() {
  std::string_view text = rest();
  const Operand value = scope_->named_value(text);
  resume(text);
  return value;
}

}  // namespace rasm::amdgpu

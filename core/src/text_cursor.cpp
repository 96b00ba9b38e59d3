#include "rasm/core/text_cursor.hpp"

namespace rasm {
namespace {

/// Deeper nesting is left to the scope, which has a limit and a message of its own.
constexpr u32 deepest = 24;

// As in GNU as: bitwise operators bind tighter than + and -, and shifts as tightly as *.
enum Precedence : u8 { none, unhandled, either, both, comparing, additive, bitwise, product };

constexpr u32 pair(char first, char second) { return first << 8 | static_cast<u8>(second); }

struct Operator {
  u32 characters = 0;
  Precedence precedence = none;

  u32 size() const { return characters > 0xff ? 2 : 1; }
};

constexpr std::array<Precedence, 256> single_operators = [] {
  std::array<Precedence, 256> table{};
  for (const char c : {'=', '!'}) table[c] = unhandled;
  for (const char c : {'<', '>'}) table[c] = comparing;
  for (const char c : {'+', '-'}) table[c] = additive;
  for (const char c : {'|', '^', '&'}) table[c] = bitwise;
  for (const char c : {'*', '/', '%'}) table[c] = product;
  return table;
}();

// clang-format off
[[gnu::always_inline]] inline Operator next_operator(const TextCursor& cursor) {
  const u8 first = cursor.peek();
  const Precedence single = single_operators[first];
  if (single == none || single == additive) return {first, single};
  switch (const u32 two = pair(cursor.peek(), cursor.peek(1))) {
    case pair('/', '/'): return {};
    case pair('|', '|'): return {two, either};
    case pair('&', '&'): return {two, both};
    case pair('<', '<'): case pair('>', '>'): return {two, product};
    case pair('=', '='): case pair('!', '='): case pair('<', '>'):
    case pair('<', '='): case pair('>', '='): return {two, comparing};
    default: return {first, single};
  }
}

/// False for what may be a fault, which is the scope's to report. A true comparison gives -1.
bool apply(u32 operation, u64& left, u64 right) {
  const auto a = static_cast<i64>(left);
  const auto b = static_cast<i64>(right);
  if ((operation == '/' || operation == '%') && b <= 0) return false;
  if ((operation == pair('<', '<') || operation == pair('>', '>')) && right > 63) return false;
  switch (operation) {
    case '-': left -= right; break;
    case '|': left |= right; break;
    case '^': left ^= right; break;
    case '&': left &= right; break;
    case '*': left *= right; break;
    case '/': left = a / b; break;
    case '%': left = a % b; break;
    case '<': left = -u64{a < b}; break;
    case '>': left = -u64{a > b}; break;
    case pair('<', '<'): left <<= right; break;
    case pair('>', '>'): left >>= right; break;
    case pair('<', '='): left = -u64{a <= b}; break;
    case pair('>', '='): left = -u64{a >= b}; break;
    case pair('=', '='): left = -u64{a == b}; break;
    case pair('&', '&'): left = u64{a != 0 && b != 0}; break;
    case pair('|', '|'): left = u64{a != 0 || b != 0}; break;
    default: left = -u64{a != b}; break;
  }
  return true;
}
// clang-format on

}  // namespace

void TextCursor::skip_comments() {
  while (rest().starts_with("/*")) {
    const std::size_t close = rest().find("*/", 2);
    if (close == std::string_view::npos)
      throw SyntaxError("this comment is never closed", {at_, 2});
    at_ += close + 2;
    while (peek() == ' ' || peek() == '\t') ++at_;
  }
}

// Octal and binary numbers, suffixes and local labels such as `1b` are left to the scope.
[[gnu::always_inline]] inline bool TextCursor::take_integer(u64& value) {
  static constexpr auto digits = [] {
    std::array<u8, 256> table{};
    for (u32 c = 0; c < table.size(); ++c) table[c] = hex_digit(static_cast<char>(c));
    return table;
  }();
  const auto digit = [&](std::size_t ahead) { return digits[static_cast<u8>(peek(ahead))]; };
  std::size_t size = 0;
  u64 number = 0;
  if (peek() != '0') {
    for (; digit(size) < 10 && size < 18; ++size) number = number * 10 + digit(size);
  } else if ((peek(1) | 32) == 'x' && digit(2) < 16) {
    for (size = 2; digit(size) < 16 && size < 18; ++size) number = number << 4 | digit(size);
  } else {
    size = 1;
  }
  if (in_word(peek(size))) return false;
  skip(size);
  value = number;
  return true;
}

[[gnu::always_inline]] inline bool TextCursor::take_term(u64& value, u32 depth) {
  if (is_digit(peek())) return take_integer(value);
  if (!in_word(peek())) return take_nested_term(value, depth);
  const std::string_view name = take_word();
  if (peek() == '(' || peek() == '@') return false;
  const std::optional<i64> constant = scope_->constant(name);
  value = constant.value_or(0);
  return constant.has_value();
}

bool TextCursor::take_nested_term(u64& value, u32 depth) {
  const char first = peek();
  if (depth == deepest) return false;
  if (take('('))
    return take_term(value, depth + 1) && take_operators(value, either, depth + 1, false) &&
           take(')');
  if (first != '-' && first != '~' && first != '+' && first != '!') return false;
  skip(1);
  if (!take_term(value, depth + 1)) return false;
  if (first == '-') value = -value;
  if (first == '~') value = ~value;
  if (first == '!') value = u64{value == 0};
  return true;
}

bool TextCursor::take_operators(u64& value, u32 lowest_precedence, u32 depth, bool stop_at_bar) {
  for (;;) {
    const Operator next = next_operator(*this);
    if (next.precedence == unhandled) return false;
    if (next.precedence < lowest_precedence || (stop_at_bar && peek() == '|')) return true;
    skip(next.size());
    u64 right = 0;
    if (!take_term(right, depth)) return false;
    if (next_operator(*this).precedence > next.precedence &&
        !take_operators(right, next.precedence + 1, depth, stop_at_bar))
      return false;
    if (next.characters == '+') {
      value += right;
    } else if (!apply(next.characters, value, right)) {
      return false;
    }
  }
}

std::optional<i64> TextCursor::take_constant(bool stop_at_bar) {
  const char* const start = at_;
  u64 value = 0;
  if (take_term(value, 0) && (single_operators[static_cast<u8>(peek())] == none ||
                              take_operators(value, either, 0, stop_at_bar)))
    return static_cast<i64>(value);
  at_ = start;
  return std::nullopt;
}

}  // namespace rasm

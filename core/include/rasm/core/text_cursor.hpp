// A cursor over raw assembly text: words, punctuation and constant arithmetic, by LLVM's rules.
#pragma once

#include <bit>
#include <cstring>

#include "rasm/core/codec.hpp"

namespace rasm {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// 16 for any other character.
constexpr u32 hex_digit(char c) {
  if (is_digit(c)) return c - '0';
  const int letter = (c | 32) - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : 16;
}

inline constexpr std::array<bool, 256> word_characters = [] {
  std::array<bool, 256> table{};
  for (u32 c = 0; c < 128; ++c)
    table[c] = ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(static_cast<char>(c));
  for (const char c : {'_', '.', '$', '?'}) table[c] = true;
  return table;
}();

constexpr bool in_word(char c) { return word_characters[static_cast<u8>(c)]; }

/// How many of the next 16 characters go on a word. A loop would be mispredicted at every end.
inline u32 word_length_within_16(const char* text) {
  using Characters = u8 __attribute__((vector_size(16)));
  Characters c;
  std::memcpy(&c, text, sizeof c);
  const auto inside =
      ((c | 32) - 'a' < 26) | (c - '0' < 10) | (c == '_') | (c == '.') | (c == '$') | (c == '?');
  const auto [low, high] = std::bit_cast<std::array<u64, 2>>(inside);
  return (std::countr_one(low) + (low == ~u64{0} ? std::countr_one(high) : 0)) / 8;
}

/// Between calls the cursor rests on the next thing to read, past spaces and `/* */` comments.
/// One that is never closed is a `SyntaxError`.
class TextCursor {
 public:
  TextCursor(std::string_view text, Scope& scope)
      : at_(text.data()), end_(text.data() + text.size()), scope_(&scope) {
    skip(0);
  }

  Scope& scope() const { return *scope_; }
  const char* position() const { return at_; }
  std::string_view rest() const { return {at_, end_}; }
  /// What was read from `start` on, without the spaces after it.
  std::string_view since(const char* start) const { return {start, std::max(start, read_to_)}; }

  /// The end of the text reads as a newline.
  char peek(std::size_t ahead = 0) const {
    return ahead < static_cast<std::size_t>(end_ - at_) ? at_[ahead] : '\n';
  }
  bool at_end() const {
    const char c = peek();
    return c == '\n' || c == ';' || c == '\r' || (c == '/' && peek(1) == '/');
  }

  void skip(std::size_t count) {
    const char* at = at_ + count;
    read_to_ = at;
    while (at != end_ && (*at == ' ' || *at == '\t')) ++at;
    at_ = at;
    if (peek() == '/' && peek(1) == '*') [[unlikely]]
      skip_comments();
  }
  bool take(char c) {
    if (peek() != c) return false;
    skip(1);
    return true;
  }

  /// Empty unless a name comes next.
  [[gnu::always_inline]] std::string_view peek_word() const {
    if (is_digit(peek())) return {at_, at_};
    const char* last = at_;
    for (; end_ - last >= 16; last += 16)
      if (const u32 length = word_length_within_16(last); length < 16) return {at_, last + length};
    while (last != end_ && in_word(*last)) ++last;
    return {at_, last};
  }
  [[gnu::always_inline]] std::string_view take_word() {
    const std::string_view word = peek_word();
    skip(word.size());
    return word;
  }
  /// The character that comes after `word`, which is next, and any spaces. `::` reads as the end.
  char after(std::string_view word) const {
    std::size_t ahead = word.size();
    while (peek(ahead) == ' ' || peek(ahead) == '\t') ++ahead;
    return peek(ahead) == ':' && peek(ahead + 1) == ':' ? '\n' : peek(ahead);
  }

  /// Takes a whole expression of plain numbers and `Scope::constant` symbols. If anything else is
  /// in it, the cursor stays. `stop_at_bar` is set inside `|...|`.
  std::optional<i64> take_constant(bool stop_at_bar = false);

 private:
  void skip_comments();
  bool take_integer(u64& value);
  bool take_term(u64& value, u32 depth);
  bool take_nested_term(u64& value, u32 depth);
  bool take_operators(u64& value, u32 lowest_precedence, u32 depth, bool stop_at_bar);

  const char* at_;
  const char* end_;
  const char* read_to_ = nullptr;
  Scope* scope_;
};

}  // namespace rasm

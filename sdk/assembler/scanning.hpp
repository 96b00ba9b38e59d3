// Reading raw source text by LLVM's lexical rules. Every buffer ends in a newline and a zero.
#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include "rasm/core/types.hpp"

namespace rasm::assembler {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline constexpr auto name_characters = [] {
  std::array<bool, 256> table{};
  for (const char c : std::string_view("0123456789_.$?")) table.at(c) = true;
  for (char c = 'a'; c <= 'z'; ++c) table.at(c) = table.at(c - 'a' + 'A') = true;
  return table;
}();

/// The name or number that starts here, which may be empty.
inline std::string_view word_at(const char* at) {
  const char* end = at;
  while (name_characters[static_cast<u8>(*end)]) ++end;
  return {at, end};
}

/// Whether LLVM takes the word as a whole for a name.
inline bool is_name(std::string_view word) {
  if (word.empty() || is_digit(word[0]) || word[0] == '$' || word[0] == '?') return false;
  return word[0] != '.' || (word.size() > 1 && !is_digit(word[1]));
}

/// Also skips block comments.
inline const char* skip_blanks(const char* at) {
  for (;;) {
    while (*at == ' ' || *at == '\t') ++at;
    const char* end = at[0] == '/' && at[1] == '*' ? std::strstr(at + 2, "*/") : nullptr;
    if (end == nullptr) return at;
    at = end + 2;
  }
}

inline bool ends_statement(const char* at) {
  return *at == '\n' || *at == ';' || (at[0] == '/' && at[1] == '/');
}

}  // namespace rasm::assembler

// Reading raw source text by LLVM's lexical rules. Every buffer ends in a newline and a zero.
#pragma once

#include <cstring>
#include <string_view>

#include "rasm/core/text_cursor.hpp"

namespace rasm::assembler {

/// The name or number that starts here, which may be empty.
inline std::string_view word_at(const char* at) {
  const char* end = at;
  while (in_word(*end)) ++end;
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

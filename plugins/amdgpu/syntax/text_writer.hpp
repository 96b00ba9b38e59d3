// Writes one statement's text through a buffer on the stack.
#pragma once

#include <bit>
#include <charconv>
#include <cstring>
#include <string>

#include "rasm/core/types.hpp"

namespace rasm::amdgpu {

struct Hex {
  u64 value;
};

/// The buffer holds any instruction whose names come from the tables; call `flush` at the end.
class TextWriter {
 public:
  explicit TextWriter(std::string& text) : text_(&text) {}
  TextWriter(const TextWriter&) = delete;
  TextWriter& operator=(const TextWriter&) = delete;

  void flush() {
    text_->append(buffer_.data(), at_ - buffer_.data());
    at_ = buffer_.data();
  }
  /// For a user's text, which may be of any length.
  void append_long(std::string_view words) {
    flush();
    text_->append(words);
  }

  template <class... Parts>
  [[gnu::always_inline]] void operator()(const Parts&... parts) {
    char* at = at_;
    ((at = put(at, parts)), ...);
    at_ = at;
  }

 private:
  static char* put(char* at, char c) {
    *at = c;
    return at + 1;
  }
  static char* put(char* at, std::string_view words) { return at + words.copy(at, words.size()); }
  static char* put(char* at, u32 number) {
    if (number >= small_numbers.size()) return std::to_chars(at, at + 10, number).ptr;
    std::memcpy(at, small_numbers[number].data(), 4);
    return at + small_numbers[number][3];
  }
  static char* put(char* at, i64 number) { return std::to_chars(at, at + 20, number).ptr; }
  static char* put(char* at, i32 number) {
    return number >= 0 ? put(at, static_cast<u32>(number)) : put(at, i64{number});
  }
  static char* put(char* at, Hex hex) {
    at = put(at, "0x");
    for (int shift = (63 - std::countl_zero(hex.value | 1)) & ~3; shift >= 0; shift -= 4)
      *at++ = "0123456789abcdef"[hex.value >> shift & 15];
    return at;
  }

  /// Up to three digits, then their count.
  static constexpr std::array<std::array<char, 4>, 300> small_numbers = [] {
    std::array<std::array<char, 4>, 300> table{};
    for (u32 number = 0; number < table.size(); ++number) {
      const int digits = 1 + int{number >= 10} + int{number >= 100};
      table[number][3] = static_cast<char>(digits);
      for (u32 at = digits, rest = number; at-- > 0; rest /= 10)
        table[number][at] = static_cast<char>('0' + rest % 10);
    }
    return table;
  }();

  std::string* text_;
  std::array<char, 3072> buffer_;
  char* at_ = buffer_.data();
};

}  // namespace rasm::amdgpu

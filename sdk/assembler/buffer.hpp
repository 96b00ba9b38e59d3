// A text that LLVM reads, and the way from a place in it to where that was written.
#pragma once

#include <bit>
#include <vector>

#include "extension.hpp"

namespace rasm::assembler {

/// Where the body of a macro or a repetition is written. An expansion has the same lines.
struct Body {
  Origin start = nullptr;
  u32 lines = ~0U;  ///< After these, a repetition starts again.
};

class Buffer {
 public:
  enum Kind : u8 { file, expansion, inserted };

  explicit Buffer(std::string_view text) : text_(text) {}
  /// `first` is the line that stands for the body's first.
  Buffer(std::string_view text, const char* first, const Body& body)
      : text_(text), kind_(expansion), first_(first), body_(body) {}
  Buffer(std::string_view text, std::span<const Origin> line_origins)
      : text_(text), kind_(inserted), line_origins_(line_origins) {}

  std::string_view text() const { return text_; }
  Kind kind() const { return kind_; }
  bool contains(const char* at) const {
    return std::bit_cast<u64>(at) - std::bit_cast<u64>(text_.data()) <= text_.size();
  }

  /// Gives `at` itself if nothing better is known. Quick when places come in order.
  Origin origin(const char* at) { return kind_ == file ? at : trace(at); }

 private:
  Origin trace(const char* at);

  std::string_view text_;
  Kind kind_ = file;
  const char* first_ = text_.data();
  Body body_;
  std::span<const Origin> line_origins_;

  // The line last asked for.
  u32 number_ = 0;
  const char* line_ = nullptr;
  Origin written_ = nullptr;
};

}  // namespace rasm::assembler

// The text of a listing as it grows, handed on in pieces so that little of it is in memory.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <iterator>
#include <string>

namespace rasm::listing {

class Page {
 public:
  explicit Page(const std::function<void(std::string_view)>& write) : write_(write) {}

  std::string& text() { return text_; }

  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
    end_line();
  }

  void end_line() {
    constexpr std::size_t piece_size = 1 << 16;
    text_ += '\n';
    if (text_.size() >= piece_size) flush();
  }

  void flush() {
    write_(text_);
    text_.clear();
  }

 private:
  const std::function<void(std::string_view)>& write_;
  std::string text_;
};

}  // namespace rasm::listing

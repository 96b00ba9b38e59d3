#include "buffer.hpp"

#include <algorithm>

#include "scanning.hpp"

namespace rasm::assembler {

Origin Buffer::trace(const char* at) {
  if (at < first_ || (kind_ == expansion && body_.start == nullptr)) return at;
  if (line_ == nullptr || at < line_) {
    number_ = 0;
    line_ = first_;
    written_ = body_.start;
  }
  while (const void* newline = std::memchr(line_, '\n', at - line_)) {
    line_ = static_cast<const char*>(newline) + 1;
    ++number_;
    if (kind_ == inserted) continue;
    const char* end = std::strchr(written_, '\n');
    written_ = number_ % body_.lines == 0 || end == nullptr ? body_.start : end + 1;
  }
  if (kind_ == inserted) {
    const bool known = number_ < line_origins_.size() && line_origins_[number_] != nullptr;
    return known ? line_origins_[number_] : at;
  }
  // The first line of a body has lost its indent. Columns hold up to the first argument.
  const char* expanded = line_ + std::strspn(line_, " \t");
  const char* written = written_ + std::strspn(written_, " \t");
  return at <= expanded ? written : std::mismatch(expanded, at, written).second;
}

}  // namespace rasm::assembler

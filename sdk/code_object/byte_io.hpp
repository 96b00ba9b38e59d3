// Checked reads and plain writes of little-endian records.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <utility>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/files.hpp"

namespace rasm {

static_assert(std::endian::native == std::endian::little);

using ByteView = std::span<const std::byte>;

/// `what` names the part in the message if it is not all there.
inline ByteView slice(ByteView bytes, u64 offset, u64 size, std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Error(fmt::format(
        "the file is truncated or damaged: {} needs {} bytes at offset {}, but there are only {}",
        what, size, offset, bytes.size()));
  }
  return bytes.subspan(offset, size);
}

template <class T>
T read_record(ByteView bytes, u64 offset, std::string_view what) {
  T record;
  std::memcpy(&record, slice(bytes, offset, sizeof(T), what).data(), sizeof(T));
  return record;
}

/// Reads one thing after another.
class Cursor {
 public:
  Cursor(ByteView bytes, std::string_view what, u64 at = 0) : bytes_(bytes), what_(what), at_(at) {}

  ByteView take(u64 size) { return slice(bytes_, std::exchange(at_, at_ + size), size, what_); }
  template <class T>
  T next() {
    return read_record<T>(take(sizeof(T)), 0, what_);
  }
  /// Up to a zero byte, which is dropped.
  std::string_view next_string() {
    const std::string_view text = as_text(take(as_text(bytes_).find('\0', at_) - at_));
    take(1);
    return text;
  }
  u64 position() const { return at_; }
  bool done() const { return at_ >= bytes_.size(); }

 private:
  ByteView bytes_;
  std::string_view what_;
  u64 at_;
};

template <class T>
void write_record(Bytes& bytes, u64 offset, const T& record) {
  std::memcpy(&bytes[offset], &record, sizeof(T));
}

inline void append(Bytes& bytes, ByteView more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

template <class T>
void append_record(Bytes& bytes, const T& record) {
  append(bytes, std::as_bytes(std::span(&record, 1)));
}

inline void pad(Bytes& bytes, u64 alignment) { bytes.resize(align_up(bytes.size(), alignment)); }

}  // namespace rasm

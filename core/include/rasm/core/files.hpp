// Whole-file input, and output that never leaves a partial file in place of a good one.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rasm/core/types.hpp"

namespace rasm {

using Bytes = std::vector<std::byte>;

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}
inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// `-` is standard input. Throws `Error`.
std::string read_file(const std::string& path);

/// Gathers output beside `path`, and puts it there only on `commit`. Standard output (`-`),
/// devices and pipes are written directly. Throws `Error`.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string destination_;  ///< The file that `commit` replaces; empty when writing directly.
  std::string draft_;        ///< Empty while the draft has no name.
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::span<const std::byte> bytes);

}  // namespace rasm

// The string and hash tables that go with an ELF file's symbols.
#pragma once

#include <string>
#include <vector>

#include "rasm/core/files.hpp"

namespace rasm {

class StringTable {
 public:
  /// Gives the new string's offset.
  u32 add(std::string_view text) {
    const std::size_t offset = text_.size();
    (text_ += text) += '\0';
    return offset;
  }
  std::span<const std::byte> bytes() const { return as_bytes(text_); }

 private:
  std::string text_{'\0'};
};

/// `.gnu.hash` wants its symbols sorted by this.
u32 gnu_hash_bucket(std::string_view name, u64 hashed_count);

/// `names` are the dynamic symbols', from the null one on. `first_hashed` is the first defined one.
Bytes gnu_hash_table(std::span<const std::string_view> names, u32 first_hashed);
Bytes sysv_hash_table(std::span<const std::string_view> names);

}  // namespace rasm

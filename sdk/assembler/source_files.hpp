// The text of source files, and the way back from a code address to its place in them.
#pragma once

#include <deque>

#include "extension.hpp"
#include "rasm/code_object/code_object.hpp"

namespace rasm::assembler {

struct SourceFile {
  std::string name;
  std::string text;
};

/// The main file comes first.
using SourceFiles = std::deque<SourceFile>;

/// Drops a byte-order mark, and ends every line with one `\n`. Throws `Error` if it is not text.
SourceFile clean_source(std::string name, std::string text);

/// Where an instruction is in the output, and what it was made from.
struct CodeOrigin {
  u32 section = 0;  ///< In the relocatable object.
  u32 size = 0;
  u64 offset = 0;
  Origin origin = nullptr;
};

std::shared_ptr<const SourceMap> make_source_map(std::shared_ptr<const SourceFiles> files,
                                                 std::vector<CodeOrigin> code,
                                                 std::span<const u64> section_addresses);

}  // namespace rasm::assembler

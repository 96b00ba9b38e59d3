// Machine code to text that can be edited, and that assembles to the same bytes if it is not.
#pragma once

#include <functional>

#include "rasm/assembler/load.hpp"

namespace rasm {

struct ListingOptions {
  /// Chooses the code. `assembler.features` also says how raw code is read, and
  /// `assembler.file_name` is the name in diagnostics.
  LoadOptions source;
  bool addresses = false;     ///< Adds each instruction's address and words.
  bool llvm_dialect = false;  ///< What llvm-mc cannot assemble to the same bytes is given as data.
  bool raw = false;           ///< The file is machine code, whatever it looks like.
};

/// `file` is anything that `load` takes, or raw code. The text is handed to `write` in pieces.
/// Throws `Error`.
void disassemble(std::span<const std::byte> file, const ListingOptions& options,
                 const std::function<void(std::string_view)>& write);

std::string disassemble(std::span<const std::byte> file, const ListingOptions& options = {});

}  // namespace rasm

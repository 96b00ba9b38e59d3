// Adds to arch-db/opcodes what LLVM knows and the tables do not.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rasm/core/types.hpp"

namespace rasm::import {

struct ImportOptions {
  std::string folder;                    ///< arch-db.
  std::vector<std::string> generations;  ///< All, if empty.
  /// Row names for spellings that no row has yet, where the row is not to be named as it is spelt.
  std::map<std::string, std::string, std::less<>> rows;
};

/// Only ever adds lines: an entry that is there, or is `false`, stays as it is. Gives the number of
/// rows that gained any. Throws `Error`.
u32 import_opcodes(const ImportOptions& options);

}  // namespace rasm::import

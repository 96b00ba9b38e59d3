// Gets a code object from whatever a user names: assembly, an object, a bundle or a HIP program.
#pragma once

#include "rasm/assembler/assembler.hpp"

namespace rasm {

struct LoadOptions {
  std::string arch;            ///< Needed unless the file is for one target and says which.
  std::string kernel;          ///< Chooses among the code objects of a HIP program or library.
  AssemblerOptions assembler;  ///< For assembly. Its `arch`, `file_name` and `output` are not used.
  std::vector<Diagnostic>* warnings = nullptr;
};

/// `-` is standard input. Code from assembly knows its source locations. Code for a generic target
/// suits each of that target's processors. Throws `Error`.
CodeObject load(const std::string& path, const LoadOptions& options = {});

/// Every code object that suits `options`: a HIP program has one for each of its source files.
std::vector<CodeObject> load_all(const std::string& path, const LoadOptions& options = {});

}  // namespace rasm

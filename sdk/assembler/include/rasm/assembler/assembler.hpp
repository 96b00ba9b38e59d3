// Assembly text to a code object, in memory. Any number of threads may assemble at once.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "rasm/code_object/code_object.hpp"

namespace rasm {

struct AssemblerOptions {
  enum class Output : u8 {
    code_object,
    relocatable,
    text,  ///< With macros expanded and portable kernels lowered.
  };

  std::string arch;  ///< A target id. If empty, that of the text's `.amdgcn_target`.
  TargetOptions features;
  Output output = Output::code_object;
  std::string file_name = "<input>";  ///< For diagnostics; its folder is searched by `.include`.
  std::vector<std::string> include_folders;
  std::vector<std::pair<std::string, i64>> symbols;  ///< Defined before the first line.

  bool source_map = false;      ///< Gives `Assembly::source_map`.
  bool show_encoding = false;   ///< In text, a comment with each instruction's bytes.
  u32 dwarf_version = 0;        ///< If not 0, debug information for the assembly is added.
  bool check_registers = true;  ///< Refuses a kernel that names more than its descriptor allows.
  u32 code_object_version = 6;
  std::string triple = "amdgcn-amd-amdhsa";
  std::string llvm_features;           ///< Those that only directives depend on, such as `+cumode`.
  const Registry* registry = nullptr;  ///< If null, the standard one.
};

struct Assembly {
  Bytes bytes;  ///< Empty after an error.
  std::vector<Diagnostic> diagnostics;
  std::shared_ptr<const SourceMap> source_map;
  const Registry* registry = nullptr;

  bool ok() const;
  /// Throws the diagnostics as an `Error` unless `ok()`.
  CodeObject code_object() &&;
};

/// Bad input gives diagnostics, not an exception.
Assembly assemble(std::string text, const AssemblerOptions& options = {});

}  // namespace rasm

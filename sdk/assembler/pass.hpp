// One run of LLVM's assembler over a source.
#pragma once

#include "rasm/assembler/assembler.hpp"
#include "source_files.hpp"

namespace rasm::assembler {

struct PassResult {
  Bytes bytes;  ///< A relocatable object, or text. Meaningless after an error.
  std::vector<Diagnostic> diagnostics;
  std::vector<CodeOrigin> code;  ///< If the options ask for a source map.
};

/// `files` has the main file, and gains those that it includes.
PassResult run_pass(const std::shared_ptr<SourceFiles>& files, const Target& target,
                    const AssemblerOptions& options, bool as_text);

}  // namespace rasm::assembler

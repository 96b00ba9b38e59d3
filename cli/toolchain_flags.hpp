// Lets build scripts call `rasm as` with the flags that they give llvm-mc or `clang -x assembler`.
#pragma once

#include "command.hpp"

namespace rasm::cli {

/// Gives the same request in the options of `rasm as`. Throws `UsageError`.
Arguments translate_toolchain_flags(const Arguments& arguments);

/// Each `@FILE` gives way to the words in that file.
Arguments with_response_files(const Arguments& arguments);

}  // namespace rasm::cli

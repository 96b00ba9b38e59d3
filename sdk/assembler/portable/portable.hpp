// Portable assembly: the kernel builder behind directives and pseudo-instructions.
#pragma once

#include "assembler/extension.hpp"

namespace rasm::assembler {

/// Defines a symbol `cap.NAME` for each capability of the host's target.
std::unique_ptr<Extension> make_portable_assembly(Host& host);

}  // namespace rasm::assembler

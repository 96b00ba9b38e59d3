// From a place as a user names it to instructions.
#pragma once

#include "rasm/code_object/code_object.hpp"

namespace rasm::emulator {

/// The addresses in the image at which `place` begins: `LABEL`, `SYMBOL+OFFSET`, `LINE` or
/// `FILE:LINE`. A line with no code stands for the next that has some, and one that is expanded
/// several times has several addresses. Empty if the kernel has no such place.
std::vector<u64> find_place(const CodeObject& code, const Kernel& kernel, const std::string& place);

}  // namespace rasm::emulator

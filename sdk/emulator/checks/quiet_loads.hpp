// The LDS loads that no other wave's write can meet, whatever the data and the timing.
#pragma once

#include <vector>

#include "rasm/code_object/code_object.hpp"

namespace rasm::emulator {

/// Their addresses in the image, ascending. None where the code is too free to tell.
std::vector<u64> find_quiet_loads(const CodeObject& code, const Kernel& kernel);

}  // namespace rasm::emulator

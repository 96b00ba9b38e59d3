// The `uninit` check: values that were never written, where they decide something.
#pragma once

#include "rasm/emulator/checks.hpp"

namespace rasm::emulator {

std::shared_ptr<Instrument> make_uninit_check();

}  // namespace rasm::emulator

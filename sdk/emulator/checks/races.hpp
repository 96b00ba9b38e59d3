// The `races` check: LDS accesses of different waves with nothing to order them.
#pragma once

#include "rasm/emulator/checks.hpp"

namespace rasm::emulator {

std::shared_ptr<Instrument> make_race_check();

}  // namespace rasm::emulator

// The checks `waits` and `hazards`. A kernel is watched only for what analysis cannot rule out.
#pragma once

#include <memory>

namespace rasm {
class Instrument;
}

namespace rasm::emulator {

std::shared_ptr<Instrument> make_wait_check();
std::shared_ptr<Instrument> make_hazard_check();

}  // namespace rasm::emulator

// One thread of a launch.
#pragma once

namespace rasm::emulator {

class Run;

/// Runs clusters until none is left or the run stops.
void run_worker(Run& run);

}  // namespace rasm::emulator

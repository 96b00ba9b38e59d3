#include "profile.hpp"

namespace rasm::emulator {

void Profile::run_slice(Wave& wave) {
  const u64 all_lanes = low_bits<u64>(wave.lanes);
  auto latest = paths.end();
  for (const MicroOp* op = wave.next; op != nullptr;) {
    Path path{.first = op, .resumes = latest == paths.end()};
    bool partly_active = false;
    do {
      partly_active |= wave.exec() != 0 && wave.exec() != all_lanes;
      wave.current = path.last = op;
      op = op->run(wave, op);
    } while (op == path.last + 1);
    path.next = op;
    // The end of a time slice says nothing about the code.
    if (wave.fuel <= 1) continue;
    if (latest == paths.end() || latest->first != path) latest = paths.try_emplace(path).first;
    ++latest->second.count;
    latest->second.partly_active |= partly_active;
  }
}

}  // namespace rasm::emulator

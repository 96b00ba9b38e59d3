#include "twin_registers.hpp"

#include <algorithm>

namespace rasm::emulator {

TwinRegisters::TwinRegisters(const RegisterLayout& layout)
    : layout_(layout),
      all_lanes_(low_bits<u64>(layout.lanes)),
      lanes_(first_row_id + layout.rows),
      origins_(lanes_.size()),
      values_(position(lanes_.size())) {}

u32 TwinRegisters::junk_in(RegisterId id, u32 lane) {
  if (id == sreg::scc) return 1;
  return junk(id < first_row_id ? 0 : id + lane);
}

void TwinRegisters::agree(RegisterId id, u64 written) {
  const u64 left = lanes(id) & ~written;
  if (left != 0 && untouched_[id]) {
    for (u32 lane = 0; lane < width(id); ++lane) values_[position(id) + lane] = junk_in(id, lane);
    origins_[id] = {};
  }
  lanes_[id] = left;
  differing_[id] = left != 0;
  untouched_[id] = false;
}

void TwinRegisters::copy(RegisterId id, const Wave& from, Wave& to, bool as_twin) const {
  u32* into = to.at(offset(id));
  const u32 count = width(id);
  std::copy_n(from.at(offset(id)), count, into);
  if (!as_twin || !differing_[id]) return;
  const u32* own = &values_[position(id)];
  const u64 differs = lanes(id);
  if (untouched_[id]) {
    for (u32 lane = 0; lane < count; ++lane) into[lane] = junk_in(id, lane);
  } else {
    for (u32 lane = 0; lane < count; ++lane)
      into[lane] = (differs >> lane & 1) != 0 ? own[lane] : into[lane];
  }
}

void TwinRegisters::take(RegisterId id, const Wave& real, const Wave& twin, const Origin& origin) {
  const u32* ours = real.at(offset(id));
  const u32* theirs = twin.at(offset(id));
  const u32 count = width(id);
  u64 differs = 0;
  if (!std::equal(ours, ours + count, theirs)) {
    for (u32 lane = 0; lane < count; ++lane) differs |= u64{ours[lane] != theirs[lane]} << lane;
    std::copy_n(theirs, count, &values_[position(id)]);
  }
  lanes_[id] = count == 1 && differs != 0 ? all_lanes_ : differs;
  origins_[id] = origin;
  differing_[id] = differs != 0;
  untouched_[id] = false;
}

}  // namespace rasm::emulator

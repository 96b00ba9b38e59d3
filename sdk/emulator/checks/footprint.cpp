#include "footprint.hpp"

#include <algorithm>
#include <bit>

#include "rasm/core/wave.hpp"

namespace rasm::emulator {
namespace {

constexpr u64 mixed(u64 value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

constexpr auto lane_keys = [] {
  std::array<u64, max_lanes> keys{};
  for (u32 lane = 0; lane < max_lanes; ++lane) keys[lane] = mixed(lane + 1) | 1;
  return keys;
}();

u64 hash_of(const MemoryAccess& access) {
  u64 sum = mixed(mixed(access.lanes) + access.bytes);
  for (std::size_t lane = 0; lane < access.addresses.size(); ++lane)
    sum += access.addresses[lane] * lane_keys[lane];
  return mixed(sum);
}

}  // namespace

std::span<const LineMask> Footprints::of(const MemoryAccess& access) {
  const u64 hash = hash_of(access);
  Remembered& remembered = remembered_[hash & (remembered_.size() - 1)];
  if (remembered.hash != hash) {
    remembered.hash = hash;
    measure(access, remembered.lines);
  }
  return remembered.lines;
}

void Footprints::measure(const MemoryAccess& access, std::vector<LineMask>& lines) {
  lines.clear();
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    u64 at = access.addresses[std::countr_zero(lanes)];
    const u64 end = std::min<u64>(at + access.bytes, masks_.size() * lds_line_bytes);
    for (; at < end; at = align_up(at + 1, lds_line_bytes)) {
      const u32 line = at / lds_line_bytes;
      if (masks_[line] == 0) lines.push_back({line, 0});
      masks_[line] |= low_bits<u64>(end - at) << at % lds_line_bytes;
    }
  }
  for (LineMask& touched : lines) std::swap(touched.bytes, masks_[touched.line]);
}

u32 lane_touching(const MemoryAccess& access, u64 address) {
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const u32 lane = std::countr_zero(lanes);
    if (address - access.addresses[lane] < access.bytes) return lane;
  }
  return MemoryFault::no_lane;
}

}  // namespace rasm::emulator

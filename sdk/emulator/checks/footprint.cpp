#include "footprint.hpp"

#include <algorithm>
#include <bit>
#include <utility>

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

constexpr std::size_t pool_size = 8192;

/// Inactive lanes count too, which costs no more than a miss.
u64 hash_of(const MemoryAccess& access) {
  const u64* addresses = access.addresses.data();
  const std::size_t count = access.addresses.size();
  u64 sum = 0;
#pragma clang loop vectorize(enable) interleave_count(2)
  for (std::size_t lane = 0; lane < count; ++lane) sum += addresses[lane] * lane_keys[lane];
  return sum + mixed(mixed(access.lanes) + access.bytes);
}

}  // namespace

Footprints::Footprints(u32 lds_bytes) : masks_(lds_bytes / lds_line_bytes + 2) {}

std::span<const LineMask> Footprints::of(const MemoryAccess& access) {
  // Addresses that depend on data never come again. Look only now and then whether that has ended.
  constexpr u32 hopeless = 4096;
  ++misses_;
  if (misses_ > hopeless && misses_ % hopeless > hopeless / 8) return measure(access);
  const u64 hash = hash_of(access);
  if (const auto found = remembered_.find(hash); found != remembered_.end()) {
    misses_ = 0;
    return found->second;
  }
  const std::span lines = measure(access);
  used_ += lines.size();
  return remembered_[hash] = lines;
}

/// Into the free end of the pool.
std::span<const LineMask> Footprints::measure(const MemoryAccess& access) {
  if (used_ + masks_.size() >= pool_.size()) {
    remembered_.clear();
    pool_.resize(pool_size + masks_.size());
    used_ = 0;
  }
  LineMask* const lines = &pool_[used_];
  u64* const masks = masks_.data();
  std::size_t count = 0;
  const auto touch = [&](u64 line, u64 bytes) {
    lines[count].line = line;
    count += masks[line] == 0 ? 1 : 0;
    masks[line] |= bytes;
  };
  const u64 size = access.bytes;
  const u64 pattern = low_bits<u64>(size);
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const u64 first = access.addresses[std::countr_zero(lanes)];
    touch(first / lds_line_bytes, pattern << first % lds_line_bytes);
    for (u64 at = (first | (lds_line_bytes - 1)) + 1; at < first + size; at += lds_line_bytes)
      touch(at / lds_line_bytes, low_bits<u64>(first + size - at));
  }
  for (LineMask& touched : std::span(lines, count))
    touched.bytes = std::exchange(masks[touched.line], 0);
  return {lines, count};
}

u32 lane_touching(const MemoryAccess& access, u64 address) {
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const u32 lane = std::countr_zero(lanes);
    if (address - access.addresses[lane] < access.bytes) return lane;
  }
  return MemoryFault::no_lane;
}

}  // namespace rasm::emulator

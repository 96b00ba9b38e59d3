#include "access_cost.hpp"

#include <algorithm>
#include <bit>

namespace rasm::emulator {
namespace {

constexpr u32 most_lanes_in_phase = 32;
constexpr u32 widest_lds_access = 16;

/// The order in which groups of four lanes fill the phases of a shuffled load.
constexpr std::array<u32, 8> shuffled_quads{0, 5, 3, 6, 1, 4, 2, 7};

AccessCost count_lines(std::span<u64> starts, u32 bytes, u32 line_bytes) {
  if (!std::ranges::is_sorted(starts)) std::ranges::sort(starts);
  const u32 shift = std::countr_zero(line_bytes);
  u64 lines = 0;
  u64 distinct_bytes = 0;
  u64 end = 0;
  u64 end_line = 0;
  for (const u64 start : starts) {
    distinct_bytes += start + bytes - std::max(start, end);
    end = start + bytes;
    const u64 first_line = std::max(start >> shift, end_line);
    end_line = ((end - 1) >> shift) + 1;
    lines += end_line - first_line;
  }
  return {static_cast<u32>(lines), divide_up<u32>(distinct_bytes, line_bytes)};
}

}  // namespace

AccessCost count_lines(const MemoryAccess& access, u32 line_bytes) {
  // Scratch keeps each dword of the lanes in a row of its own.
  const bool scratch = access.space == Space::scratch;
  const u32 bytes = scratch ? std::min(access.bytes, 4U) : access.bytes;
  std::array<u64, max_lanes> starts;
  u32 count = 0;
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const u32 lane = std::countr_zero(lanes);
    const u64 at = access.addresses[lane];
    starts[count++] = scratch ? (at / 4 * access.addresses.size() + lane) * 4 + at % 4 : at;
  }
  const AccessCost row = count_lines(std::span(starts).first(count), bytes, line_bytes);
  const u32 rows = divide_up(access.bytes, bytes);
  return {rows * row.actual, rows * row.least};
}

LdsBanks::LdsBanks(const Target& target)
    : banks_(std::max<u32>(1, target.capability("lds_banks"))),
      shuffles_wide_loads_(target.has("lds_shuffles_wide_loads")) {}

AccessCost LdsBanks::count_cycles(const MemoryAccess& access, Memory& last) const {
  const u32 origin = access.addresses[std::countr_zero(access.lanes)] & ~3U;
  u32 differences = 0;
  for (u32 lane = 0; lane < access.addresses.size(); ++lane) {
    const u32 offset = access.addresses[lane] - origin;
    differences |= offset ^ last.offsets[lane];
    last.offsets[lane] = offset;
  }
  if (differences != 0 || last.lanes != access.lanes || last.bytes != access.bytes) {
    last.lanes = access.lanes;
    last.bytes = access.bytes;
    last.cost = count_cycles(access);
  }
  return last.cost;
}

AccessCost LdsBanks::count_cycles(const MemoryAccess& access) const {
  const u32 dwords = std::bit_ceil(divide_up(access.bytes, 4));
  const u32 phase_lanes = std::clamp(std::bit_floor(banks_ / dwords), 4U, most_lanes_in_phase);
  const bool shuffled =
      shuffles_wide_loads_ && access.kind == AccessKind::load && access.bytes == widest_lds_access;
  AccessCost cost;
  for (u32 first = 0; first < max_lanes; first += phase_lanes) {
    u64 phase = 0;
    for (u32 quad = first / 4; quad < (first + phase_lanes) / 4; ++quad)
      phase |= u64{0xf} << 4 * (shuffled ? quad / 8 * 8 + shuffled_quads[quad % 8] : quad);
    if ((phase & access.lanes) == 0) continue;
    ++cost.least;
    cost.actual += count_phase(access, phase & access.lanes);
  }
  return cost;
}

/// Lanes share a dword that they load or store, but take turns at an atomic.
u32 LdsBanks::count_phase(const MemoryAccess& access, u64 lanes) const {
  constexpr u32 most_banks = 64;
  std::array<std::array<u32, most_lanes_in_phase>, most_banks> asked;
  std::array<u32, most_banks> depths{};
  for (; lanes != 0; lanes &= lanes - 1) {
    const u32 start = access.addresses[std::countr_zero(lanes)];
    for (u32 dword = start / 4; dword <= (start + access.bytes - 1) / 4; ++dword) {
      const u32 bank = dword % std::min(banks_, most_banks);
      const std::span queue = std::span(asked[bank]).first(depths[bank]);
      const bool shared =
          access.kind != AccessKind::atomic && std::ranges::count(queue, dword) != 0;
      if (!shared && depths[bank] < most_lanes_in_phase) asked[bank][depths[bank]++] = dword;
    }
  }
  return std::ranges::max(depths);
}

}  // namespace rasm::emulator

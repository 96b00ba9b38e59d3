// Sixteen lanes as one value, which the compiler maps onto the host's vectors of whatever width.
//
// Tiled kernels give their addresses a pattern within each sixteen lanes far more often than over
// the whole wave, so this is also the unit in which patterns are looked for.
#pragma once

#include <bit>
#include <cstring>
#include <utility>

#include "rasm/core/wave.hpp"

// No such value crosses a library's boundary.
#pragma clang diagnostic ignored "-Wpsabi"

namespace rasm::amdgpu::memory {

inline constexpr u32 group_lanes = 16;
inline constexpr u32 whole_group = low_bits(group_lanes);

template <class T, u32 Count>
using Vector [[clang::ext_vector_type(Count)]] = T;
using Group = Vector<u32, group_lanes>;
using WideGroup = Vector<u64, group_lanes>;

inline constexpr Group lane_in_group{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/// A value for each lane of a wave. Left uninitialised unless asked.
template <class T>
struct alignas(64) PerLane : std::array<T, max_lanes> {};

template <class T = Group>
T read(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void write(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

template <class To, class From>
Vector<To, group_lanes> convert(const From& group) {
  return __builtin_convertvector(group, Vector<To, group_lanes>);
}

/// A comparison's results, as a bit for each lane.
template <class Comparison>
u64 lane_bits(const Comparison& results) {
  return __builtin_bit_cast(u16, convert<bool>(results));
}

inline bool same(const Group& a, const Group& b) { return lane_bits(a != b) == 0; }

/// A group's part of consecutive registers.
template <u32 Dwords>
using Rows = std::array<Group, Dwords>;

/// Takes `Count` elements from two vectors; `Index` says where each one comes from.
template <u32 Count, auto Index, class V>
auto shuffle(const V& a, const V& b) {
  return [&]<u32... At>(std::integer_sequence<u32, At...>) {
    return __builtin_shufflevector(a, b, Index(At)...);
  }(std::make_integer_sequence<u32, Count>());
}

/// From `Count` values for each lane, side by side, to a register for each.
template <u32 Count, class V>
[[gnu::always_inline]] inline Rows<Count> deinterleave(const V& packed) {
  return [&]<u32... Row>(std::integer_sequence<u32, Row...>) {
    return Rows<Count>{convert<u32>(
        shuffle<group_lanes, [](u32 lane) { return lane * Count + Row; }>(packed, packed))...};
  }(std::make_integer_sequence<u32, Count>());
}

template <class Visit>
[[gnu::always_inline]] inline void for_each_lane(u64 lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<u32>(std::countr_zero(lanes)));
}

/// Calls `visit` with the first lane of each group of a wave.
template <class Visit>
[[gnu::always_inline]] inline void for_each_group(u32 wave_lanes, const Visit& visit) {
  [[clang::always_inline]] {
    visit(0);
    visit(group_lanes);
    if (wave_lanes != max_lanes) return;
    visit(2 * group_lanes);
    visit(3 * group_lanes);
  }
}

/// Writes the lanes of a group whose part of `mask` is set.
inline void blend(u32* to, const Group& value, const u32* mask) {
  write(to, (value & read(mask)) | (read(to) & ~read(mask)));
}

}  // namespace rasm::amdgpu::memory

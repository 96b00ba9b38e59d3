// Fixed-width numbers and bit arithmetic.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace rasm {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

/// A size or a position in x, y and z.
using Dim3 = std::array<u32, 3>;

constexpr u64 volume(const Dim3& size) { return u64{size[0]} * size[1] * size[2]; }

template <class T = u32>
constexpr T low_bits(u32 count) {
  return count >= 8 * sizeof(T) ? static_cast<T>(~T{0}) : static_cast<T>((T{1} << count) - 1);
}

template <class T>
constexpr T bit_field(T value, u32 first, u32 width) {
  return static_cast<T>(value >> first) & low_bits<T>(width);
}

template <class T>
constexpr T with_bit_field(T value, u32 first, u32 width, u64 field) {
  const auto mask = static_cast<T>(low_bits<T>(width) << first);
  return static_cast<T>((value & ~mask) | ((field << first) & mask));
}

constexpr i64 sign_extend(u64 value, u32 width) {
  return static_cast<i64>(value << (64 - width)) >> (64 - width);
}

template <class T>
constexpr T divide_up(T value, u64 divisor) {
  return static_cast<T>((value + divisor - 1) / divisor);
}

template <class T>
constexpr T align_up(T value, u64 alignment) {
  return static_cast<T>(divide_up(value, alignment) * alignment);
}

}  // namespace rasm

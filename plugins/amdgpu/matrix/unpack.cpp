// Reads A, B and selectors from the register file into strips.
#include <numeric>

#include "plan.hpp"
#include "rasm/amdgpu/lane_loop.hpp"
#include "rasm/amdgpu/narrow_floats.hpp"

namespace rasm::amdgpu::matrix {
namespace {

RASM_LANE f32 from_f32(u32 bits) { return from_bits<f32>(bits); }

/// xf32 keeps ten bits of the fraction.
RASM_LANE f32 from_xf32(u32 bits) {
  const auto value = from_bits<f32>(bits);
  return is_nan(value) ? value : from_bits<f32>(bits & ~low_bits(13));
}

template <Float16 T>
RASM_LANE f32 from_half(u32 bits) {
  return low_half<T>(bits);
}

/// Integers are multiplied as floats: no sum of 128 products of bytes needs over 24 bits.
template <u32 Width, class Integer>
RASM_LANE f32 from_integer(u32 bits) {
  return static_cast<f32>(
      static_cast<i32>(static_cast<Integer>(bits << (32 - Width)) >> (32 - Width)));
}

template <u32 Width, auto Decode>
RASM_LANE void unpack_run(const u32* __restrict source, u32 lanes, f32* __restrict strips) {
  RASM_ALL_AT_ONCE(strip_lanes)
  for (std::size_t lane = 0; lane < strip_lanes; ++lane) {
    const auto dword = [&](std::size_t index) { return source[index * lanes + lane]; };
    for_each_index<std::lcm(Width, 32) / Width>([&]<u32 Item>() __attribute__((always_inline)) {
      strips[Item * strip_lanes + lane] = Decode(packed_element<Width, Item>(dword));
    });
  }
}

/// A run is the fewest dwords that hold whole items.
template <u32 Width, auto Decode>
void unpack(const u32* registers, const Extent& shared, void* strips) {
  constexpr u32 run_bits = std::lcm(Width, 32);
  const Extent extent = shared;
  auto* next = static_cast<f32*>(strips);
  RASM_ONE_AT_A_TIME
  for (u32 group = 0; group < extent.groups; ++group) {
    const u32* source = registers + group * strip_lanes;
    RASM_ONE_AT_A_TIME
    for (u32 item = 0; item < extent.items; item += run_bits / Width) {
      unpack_run<Width, Decode>(source, extent.lanes, next);
      source += run_bits / 32 * extent.lanes;
      next += run_bits / Width * strip_lanes;
    }
  }
}

RASM_LANE void join_halves(const u32* __restrict low, const u32* __restrict high,
                           u32* __restrict strip) {
  RASM_ALL_AT_ONCE(strip_lanes)
  for (std::size_t lane = 0; lane < strip_lanes; ++lane) {
    strip[2 * lane] = low[lane];
    strip[2 * lane + 1] = high[lane];
  }
}

void unpack_f64(const u32* registers, const Extent& shared, void* strips) {
  const Extent extent = shared;
  auto* next = static_cast<u32*>(strips);
  for (u32 group = 0; group < extent.groups; ++group) {
    RASM_ONE_AT_A_TIME
    for (u32 item = 0; item < extent.items; ++item, next += 2 * strip_lanes) {
      const u32* low = registers + 2 * item * extent.lanes + group * strip_lanes;
      join_halves(low, low + extent.lanes, next);
    }
  }
}

template <const NarrowFormat& Format>
constexpr Unpack unpack_narrow = &unpack<Format.width(), widened<Format>>;

}  // namespace

Unpack unpacker(MatrixType type) {
  // clang-format off
  switch (type) {
    case MatrixType::f64: return &unpack_f64;
    case MatrixType::f32: return &unpack<32, from_f32>;
    case MatrixType::xf32: return &unpack<32, from_xf32>;
    case MatrixType::f16: return &unpack<16, from_half<f16>>;
    case MatrixType::bf16: return &unpack<16, from_half<bf16>>;
    case MatrixType::fp8: return unpack_narrow<narrow::fp8>;
    case MatrixType::bf8: return unpack_narrow<narrow::bf8>;
    case MatrixType::fp8_fnuz: return unpack_narrow<narrow::fp8_fnuz>;
    case MatrixType::bf8_fnuz: return unpack_narrow<narrow::bf8_fnuz>;
    case MatrixType::fp6: return unpack_narrow<narrow::fp6>;
    case MatrixType::bf6: return unpack_narrow<narrow::bf6>;
    case MatrixType::fp4: return unpack_narrow<narrow::fp4>;
    case MatrixType::i8: return &unpack<8, from_integer<8, i32>>;
    case MatrixType::u8: return &unpack<8, from_integer<8, u32>>;
    case MatrixType::i4: return &unpack<4, from_integer<4, i32>>;
    case MatrixType::u4: return &unpack<4, from_integer<4, u32>>;
    default: return nullptr;
  }
  // clang-format on
}

void unpack_selectors(const u32* __restrict registers, const Extent& extent, u32 first_bit,
                      u32* __restrict strips) {
  for (u32 group = 0; group < extent.groups; ++group) {
    for (u32 item = 0; item < extent.items; ++item, strips += strip_lanes) {
      const u32 bit = first_bit + 2 * item;
      const u32* source = registers + bit / 32 * extent.lanes + group * strip_lanes;
      RASM_ALL_AT_ONCE(strip_lanes)
      for (std::size_t lane = 0; lane < strip_lanes; ++lane)
        strips[lane] = (source[lane] >> bit % 32 & 3) * u32{sizeof(f32) * strip_lanes};
    }
  }
}

}  // namespace rasm::amdgpu::matrix

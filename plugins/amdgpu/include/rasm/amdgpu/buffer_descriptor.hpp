// The buffer descriptor (the manuals' V#) as a plain value, and where a target keeps its fields.
#pragma once

#include <array>

#include "rasm/core/types.hpp"

namespace rasm::amdgpu {

/// The widths of an element's components. The names list the most significant one first.
// clang-format off
enum class DataFormat : u8 {
  invalid, b8, b16, b8_8, b32, b16_16, b10_11_11, b11_11_10, b10_10_10_2, b2_10_10_10, b8_8_8_8,
  b32_32, b16_16_16_16, b32_32_32, b32_32_32_32,
};
// clang-format on
inline constexpr u32 data_format_count = 15;

enum class NumberFormat : u8 { unorm, snorm, uscaled, sscaled, uint, sint, reserved, floating };

struct BufferFormat {
  DataFormat data = DataFormat::b32;
  NumberFormat number = NumberFormat::floating;

  bool operator==(const BufferFormat&) const = default;
};

/// What a `buffer_load_format` instruction puts in one of its registers.
enum class Channel : u8 { zero = 0, one = 1, x = 4, y = 5, z = 6, w = 7 };

/// What an access is held against. CDNA has no such field: `idxen` chooses `index` over `raw`.
enum class RangeCheck : u8 {
  structured,  ///< The size, and the offset against the stride.
  index,       ///< The index against the size, which counts records.
  none,        ///< Only that the size is not zero.
  raw,         ///< The offset against the size, which counts bytes.
};

/// The defaults make a raw buffer: give it a `base` and a `size` in bytes.
struct BufferDescriptor {
  u64 base = 0;
  u64 size = 0;
  u32 stride = 0;
  u32 swizzle = 0;       ///< Bytes of a record that stay together; 0 for a linear buffer.
  u32 index_stride = 8;  ///< How many records a swizzled buffer interleaves.
  bool add_lane_id = false;
  RangeCheck range = RangeCheck::raw;
  BufferFormat format{};  ///< An invalid one leaves the buffer unbound: it reads as zeros.
  std::array<Channel, 4> channels{Channel::x, Channel::y, Channel::z, Channel::w};

  bool operator==(const BufferDescriptor&) const = default;
};

using BufferWords = std::array<u32, 4>;

/// One generation's descriptor. `GpuTarget::buffer_layout` gives it.
struct BufferLayout {
  /// Bits of the four words, which may cross from one to the next. No width is no field.
  struct Field {
    u8 first = 0;
    u8 width = 0;

    explicit operator bool() const { return width != 0; }
  };

  Field base{0, 48};
  Field size{64, 32};
  Field stride{48, 14};
  Field stride_scale{};  ///< Multiplies the stride by 1, 4, 8 or 32.
  Field swizzle{63, 1};
  Field index_stride{117, 2};  ///< Without this field it is 32.
  Field add_lane_id{119, 1};
  Field channels{96, 12};
  Field format{108, 7};
  Field range{};  ///< Two bits hold a `RangeCheck`; one chooses `structured` over `raw`.
  Field always_set{};

  std::array<u8, 4> swizzle_bytes{0, 4};  ///< For each value of `swizzle`.
  /// Formats are numbered from 1, by data format and then by number format; this has a bit for each
  /// number format that is counted. If it is empty, the two have a field each, and with
  /// `add_lane_id` the data format's holds the stride's upper bits instead.
  std::array<u8, data_format_count> numbered_formats{};
  bool size_in_bytes = false;           ///< Whatever the range check.
  bool swizzles_scalar_offset = false;  ///< Otherwise that is added to the base.
  u8 offset_bits = 32;                  ///< Where the sum of an access's offsets wraps.

  /// Throws `Error` for a value that has no encoding. Ignores what the layout has no field for.
  BufferWords encode(const BufferDescriptor& descriptor) const;
  BufferDescriptor decode(const BufferWords& words) const;
  /// The meaning of a `tbuffer` instruction's format field.
  BufferFormat typed_format(u32 field) const;
};

/// A wave's scratch at `base`: unchecked, with dwords interleaved over its lanes.
constexpr BufferDescriptor scratch_descriptor(u64 base, u32 lanes) {
  return {.base = base,
          .size = ~u32{0},
          .swizzle = 4,
          .index_stride = lanes,
          .add_lane_id = true,
          .range = RangeCheck::none};
}

}  // namespace rasm::amdgpu

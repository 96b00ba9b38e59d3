#include "rasm/amdgpu/buffer_descriptor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu {
namespace {

using Bits = unsigned __int128;
using Field = BufferLayout::Field;

constexpr std::array<u32, 4> stride_scales{1, 4, 8, 32};
constexpr u32 fixed_index_stride = 32;
constexpr u32 channel_bits = 3;
constexpr u32 number_format_bits = 3;
constexpr u32 data_format_bits = 4;

u64 get(Bits bits, Field field) {
  return static_cast<u64>(bits >> field.first) & low_bits<u64>(field.width);
}

[[noreturn]] void reject(std::string_view name, u64 value) {
  throw Error(fmt::format("this target's buffer descriptor cannot hold {} as its {}", value, name));
}

void put(Bits& bits, Field field, u64 value, std::string_view name) {
  if (value > low_bits<u64>(field.width)) reject(name, value);
  bits |= Bits{value} << field.first;
}

bool has_split_format(const BufferLayout& layout) {
  return layout.format && layout.numbered_formats[1] == 0;
}

BufferFormat format_of(u64 data, u64 number) {
  return {data < data_format_count ? static_cast<DataFormat>(data) : DataFormat::invalid,
          static_cast<NumberFormat>(number)};
}

BufferFormat numbered_format(const BufferLayout& layout, u64 code) {
  u32 first = 1;
  for (u32 data = 1; data < data_format_count && code >= first; ++data) {
    u32 numbers = layout.numbered_formats[data];
    for (; numbers != 0; numbers &= numbers - 1) {
      if (first++ == code) return format_of(data, std::countr_zero(numbers));
    }
  }
  return {.data = DataFormat::invalid};
}

u64 format_code(const BufferLayout& layout, const BufferDescriptor& descriptor) {
  const BufferFormat format = descriptor.format;
  if (has_split_format(layout)) {
    const u64 upper = descriptor.add_lane_id ? descriptor.stride >> layout.stride.width
                                             : static_cast<u64>(format.data);
    return upper << number_format_bits | static_cast<u64>(format.number);
  }
  if (format.data == DataFormat::invalid) return 0;
  for (u64 code = 1; code <= low_bits(layout.format.width); ++code) {
    if (numbered_format(layout, code) == format) return code;
  }
  reject("number format with that data format", static_cast<u64>(format.number));
}

void put_stride(Bits& bits, const BufferLayout& layout, const BufferDescriptor& descriptor) {
  const u32 largest = low_bits(layout.stride.width);
  const bool extended = descriptor.add_lane_id && has_split_format(layout);
  const u32 stride = extended ? descriptor.stride & largest : descriptor.stride;
  for (u32 code = 0; code <= low_bits(layout.stride_scale.width); ++code) {
    if (stride % stride_scales[code] != 0 || stride / stride_scales[code] > largest) continue;
    put(bits, layout.stride, stride / stride_scales[code], "stride");
    put(bits, layout.stride_scale, code, "stride");
    return;
  }
  reject("stride", stride);
}

void put_swizzle(Bits& bits, const BufferLayout& layout, const BufferDescriptor& descriptor) {
  const auto* code = std::ranges::find(layout.swizzle_bytes, descriptor.swizzle);
  if (code == layout.swizzle_bytes.end()) reject("swizzle element size", descriptor.swizzle);
  put(bits, layout.swizzle, code - layout.swizzle_bytes.begin(), "swizzle element size");

  const u32 records = descriptor.index_stride;
  if (layout.index_stride && std::has_single_bit(records) && records >= 8 && records <= 64) {
    put(bits, layout.index_stride, std::countr_zero(records / 8), "index stride");
  } else if (layout.index_stride || (descriptor.swizzle != 0 && records != fixed_index_stride)) {
    reject("index stride", records);
  }
}

}  // namespace

BufferWords BufferLayout::encode(const BufferDescriptor& descriptor) const {
  Bits bits = 0;
  put(bits, base, descriptor.base, "base address");
  put(bits, size, descriptor.size, "size");
  put_stride(bits, *this, descriptor);
  put_swizzle(bits, *this, descriptor);
  put(bits, add_lane_id, descriptor.add_lane_id, "add_lane_id");
  put(bits, always_set, low_bits(always_set.width), "fixed bits");
  if (format) put(bits, format, format_code(*this, descriptor), "format");
  for (u32 at = 0; at < channels.width / channel_bits; ++at)
    bits |= Bits{static_cast<u8>(descriptor.channels[at])} << (channels.first + channel_bits * at);
  if (range.width == 1) put(bits, range, descriptor.range == RangeCheck::structured, "range check");
  if (range.width == 2) put(bits, range, static_cast<u8>(descriptor.range), "range check");
  return std::bit_cast<BufferWords>(bits);
}

BufferDescriptor BufferLayout::decode(const BufferWords& words) const {
  const auto bits = std::bit_cast<Bits>(words);
  BufferDescriptor descriptor{
      .base = get(bits, base),
      .size = get(bits, size),
      .stride = static_cast<u32>(get(bits, stride)) * stride_scales[get(bits, stride_scale)],
      .swizzle = swizzle_bytes[get(bits, swizzle)],
      .index_stride = index_stride ? 8U << get(bits, index_stride) : fixed_index_stride,
      .add_lane_id = get(bits, add_lane_id) != 0,
  };
  const u64 code = get(bits, format);
  if (has_split_format(*this)) {
    descriptor.format = format_of(code >> number_format_bits, code & low_bits(number_format_bits));
    if (descriptor.add_lane_id) {
      descriptor.stride |= code >> number_format_bits << stride.width;
      descriptor.format.data = DataFormat::b32;
    }
  } else if (format) {
    descriptor.format = numbered_format(*this, code);
  }
  for (u32 at = 0; at < channels.width / channel_bits; ++at) {
    descriptor.channels[at] =
        static_cast<Channel>(bit_field(get(bits, channels), channel_bits * at, channel_bits));
  }
  if (range.width == 1 && get(bits, range) != 0) descriptor.range = RangeCheck::structured;
  if (range.width == 2) descriptor.range = static_cast<RangeCheck>(get(bits, range));
  return descriptor;
}

BufferFormat BufferLayout::typed_format(u32 field) const {
  if (!has_split_format(*this)) return numbered_format(*this, field);
  return format_of(field & low_bits(data_format_bits), field >> data_format_bits);
}

}  // namespace rasm::amdgpu

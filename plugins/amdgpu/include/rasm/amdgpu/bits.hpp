// Reads and writes the fields of an instruction's words.
#pragma once

#include "rasm/amdgpu/instruction_tables.hpp"

namespace rasm::amdgpu {

/// The field's bits within its dword.
constexpr u32 mask_of(Bits field) {
  return static_cast<u32>(((u64{1} << field.width) - 1) << field.first % 32);
}

constexpr u32 width_of(const SplitBits& field) {
  return field[0].width + field[1].width + field[2].width;
}

constexpr u32 read_bits(const Words& words, Bits field) {
  return (words[field.first / 32] & mask_of(field)) >> field.first % 32;
}

constexpr void write_bits(Words& words, Bits field, u32 value) {
  u32& word = words[field.first / 32];
  word ^= (word ^ value << field.first % 32) & mask_of(field);
}

constexpr u32 read_bits(const Words& words, const SplitBits& field) {
  const u32 low = read_bits(words, field[0]);
  if (!field[1]) return low;
  return low | (read_bits(words, field[1]) | read_bits(words, field[2]) << field[1].width)
                   << field[0].width;
}

constexpr void write_bits(Words& words, const SplitBits& field, u32 value) {
  write_bits(words, field[0], value);
  if (!field[1]) return;
  value >>= field[0].width;
  write_bits(words, field[1], value);
  write_bits(words, field[2], value >> field[1].width);
}

/// Whether the words have the bits that tell the layout's format.
constexpr bool has_format(const Words& words, const Layout& layout) {
  u32 differing = 0;
  for (u32 at = 0; at < words.size(); ++at)
    differing |= (words[at] ^ layout.blank[at]) & layout.fixed_mask[at];
  return differing == 0;
}

}  // namespace rasm::amdgpu

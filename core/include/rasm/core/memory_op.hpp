// A load or store of any size at any offset, before a target splits it into instructions.
#pragma once

#include "rasm/core/register_value.hpp"

namespace rasm {

enum class MemoryKind : u8 {
  scalar,           ///< `base` is a scalar pointer.
  global,           ///< `base` is a pointer.
  local,            ///< `base` is an LDS address.
  buffer,           ///< `base` is a buffer descriptor.
  buffer_to_local,  ///< Likewise, and `data` is the wave's LDS address.
  transposed,       ///< From LDS; the type of `data` gives the size of an element.
  tensor,           ///< `base` is two or four descriptor groups, which say all the rest.
};

enum class Direction : u8 { load, store };

/// The address is `base + index + offset`. A load of part of a dword clears the rest of it.
struct MemoryOp {
  MemoryKind kind = MemoryKind::global;
  Direction direction = Direction::load;
  RegisterValue data{};
  RegisterValue base{};
  RegisterValue index{};  ///< Unsigned, of 32 bits; may be absent.
  i64 offset = 0;
  u32 bytes = 0;
  u32 max_dwords = 16;  ///< The most that one instruction may move.
  bool high = false;    ///< One or two bytes at bit 16 of `data`; a load keeps the lower half.
  u32 lanes = 0;        ///< For `buffer_to_local`: how many slots lie between a lane's pieces.
};

/// What one transposing load gives each lane, and the LDS that this takes with its padding.
struct TransposeWidth {
  u32 bytes = 0;
  u32 padded_bytes = 0;
};

/// Where a descriptor keeps a number. It may cross from one dword to the next.
struct DescriptorBits {
  u16 first = 0;
  u8 width = 0;
};

/// For a buffer of plain bytes.
struct BufferFields {
  std::array<u32, 4> defaults{};
  DescriptorBits base, size, options;
};

/// For a tile of up to five dimensions, the innermost first. Sizes count elements.
struct TensorFields {
  std::array<u32, 20> defaults{};
  u32 short_dwords = 0;  ///< What is enough for two dimensions.
  DescriptorBits local_address, global_address, log2_element_bytes;
  std::array<DescriptorBits, 5> extents, tile;
  std::array<DescriptorBits, 4> strides;
};

}  // namespace rasm

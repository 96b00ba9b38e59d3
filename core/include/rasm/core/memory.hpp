// The memory that a kernel can reach, and the description of one instruction's access to it.
#pragma once

#include <span>
#include <string>

#include "rasm/core/types.hpp"

namespace rasm {

/// Fixed parts of the device's address space, clear of any host address.
namespace aperture {
inline constexpr u64 shared = u64{1} << 48;   ///< Flat addresses of LDS.
inline constexpr u64 scratch = u64{2} << 48;  ///< Flat addresses of a lane's private memory.
inline constexpr u64 size = u64{1} << 32;
/// Where each wave finds its own scratch as plain memory, dwords interleaved over the lanes.
inline constexpr u64 wave_scratch = u64{0xf} << 40;
}  // namespace aperture

/// Device addresses `[address, address + size)`, and the host bytes behind them.
struct Allocation {
  u64 address = 0;
  u64 size = 0;
  std::byte* host = nullptr;
  bool writable = true;
  std::string name;  ///< For messages, such as "argument 2 (out)".

  bool contains(u64 first, u64 bytes) const {
    return first - address <= size && bytes <= size - (first - address);
  }
  std::byte* at(u64 device_address) const { return host + (device_address - address); }
};

enum class Space : u8 { global, local, scratch };
enum class AccessKind : u8 { load, store, atomic };

/// How far away the other parties to an access may be.
enum class MemoryScope : u8 { wave, workgroup, device, system };

struct CachePolicy {
  MemoryScope scope = MemoryScope::wave;
  bool non_temporal = false;
};

/// `bytes` at one address for each lane in `lanes`. A scalar access has lane 0 alone.
struct MemoryAccess {
  Space space = Space::global;
  AccessKind kind = AccessKind::load;
  bool scalar = false;
  CachePolicy policy;
  u32 bytes = 0;
  u64 lanes = 0;
  std::span<const u64> addresses;  ///< By lane. For LDS and scratch, offsets.
};

/// An access outside what the kernel may touch.
struct MemoryFault {
  static constexpr u32 no_lane = ~u32{0};

  Space space = Space::global;
  AccessKind kind = AccessKind::load;
  u64 address = 0;  ///< For LDS, an offset; for scratch, an offset in the lane's own memory.
  u64 bytes = 0;
  u32 lane = no_lane;
};

}  // namespace rasm

// The bytes of LDS that one access touches, as a mask for each 64-byte line.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <vector>

#include "rasm/core/memory.hpp"

namespace rasm::emulator {

inline constexpr u32 lds_line_bytes = 64;

struct LineMask {
  u32 line;
  u64 bytes;
};

/// Tiled kernels use the same few address patterns again and again, so answers are remembered.
class Footprints {
 public:
  explicit Footprints(u32 lds_bytes);

  /// Valid until the next call.
  std::span<const LineMask> of(const MemoryAccess& access);

 private:
  std::span<const LineMask> measure(const MemoryAccess& access);

  boost::unordered_flat_map<u64, std::span<const LineMask>> remembered_;
  std::vector<LineMask> pool_;
  std::size_t used_ = 0;
  u32 misses_ = 0;          ///< In a row.
  std::vector<u64> masks_;  ///< All zero between calls.
};

/// The first lane of the access that touches the byte at `address`.
u32 lane_touching(const MemoryAccess& access, u64 address);

}  // namespace rasm::emulator

// The bytes of LDS that one access touches, as a mask for each 64-byte line.
#pragma once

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
  explicit Footprints(u32 lds_bytes) : masks_(divide_up(lds_bytes, lds_line_bytes)) {}

  /// Valid until the next call.
  std::span<const LineMask> of(const MemoryAccess& access);

 private:
  struct Remembered {
    u64 hash = 0;
    std::vector<LineMask> lines;
  };

  void measure(const MemoryAccess& access, std::vector<LineMask>& lines);

  std::vector<Remembered> remembered_{1024};
  std::vector<u64> masks_;  ///< All zero between calls.
};

/// The first lane of the access that touches the byte at `address`.
u32 lane_touching(const MemoryAccess& access, u64 address);

}  // namespace rasm::emulator

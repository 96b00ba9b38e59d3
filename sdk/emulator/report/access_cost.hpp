// What the addresses of one access cost: lines of memory, and cycles of the LDS banks.
#pragma once

#include "rasm/core/target.hpp"
#include "rasm/core/wave.hpp"

namespace rasm::emulator {

struct AccessCost {
  u32 actual = 0;
  u32 least = 0;  ///< With the best layout of the same data.
};

/// The lines that a global or scratch access touches.
AccessCost count_lines(const MemoryAccess& access, u32 line_bytes);

/// LDS serves a wave in phases of at most 32 lanes, and no more bytes than its banks are wide.
/// A phase takes a cycle for each different dword that is asked of its busiest bank.
class LdsBanks {
 public:
  /// A site's last access. Most sites move one pattern about, which changes no conflict.
  struct Memory {
    u64 lanes = 0;
    u32 bytes = 0;
    std::array<u32, max_lanes> offsets{};
    AccessCost cost;
  };

  explicit LdsBanks(const Target& target);

  AccessCost count_cycles(const MemoryAccess& access, Memory& last) const;

 private:
  AccessCost count_cycles(const MemoryAccess& access) const;
  u32 count_phase(const MemoryAccess& access, u64 lanes) const;

  u32 banks_;
  bool shuffles_wide_loads_;
};

}  // namespace rasm::emulator

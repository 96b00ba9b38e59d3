// What a wave's registers would hold, had they started as junk instead of zero.
#pragma once

#include <bitset>
#include <vector>

#include "rasm/core/wave.hpp"

namespace rasm::emulator {

/// Scalar registers have their own numbers, and the rows of vector registers follow.
using RegisterId = u32;
inline constexpr RegisterId first_row_id = sreg::count;
using RegisterSet = std::bitset<first_row_id + 1024>;

/// Never zero; by turns a NaN or -1, and a large positive number in every type.
constexpr u32 junk(u64 position) { return position % 2 == 0 ? 0x7b3d7b3d : 0xffffffff; }

/// The first read of the unwritten value that a register's contents come from.
struct Origin {
  static constexpr RegisterId memory = ~0U;  ///< LDS or scratch.

  u64 address = 0;  ///< Of the instruction; 0 if the register itself is the unwritten one.
  RegisterId read = 0;
};

/// Only the lanes that differ from the wave's own are kept.
class TwinRegisters {
 public:
  explicit TwinRegisters(const RegisterLayout& layout);

  void reset(const RegisterSet& unwritten) { differing_ = untouched_ = unwritten; }

  const RegisterSet& differing() const { return differing_; }
  /// The lanes that differ; all or none, for a scalar.
  u64 lanes(RegisterId id) const {
    if (!differing_[id]) return 0;
    return untouched_[id] ? all_lanes_ : lanes_[id];
  }
  Origin origin(RegisterId id) const { return untouched_[id] ? Origin{} : origins_[id]; }

  /// These lanes of the register have been written with what the twin would write too.
  void agree(RegisterId id, u64 written);
  /// Sets a register of `to` as in `from`, or with `as_twin` as in its twin.
  void copy(RegisterId id, const Wave& from, Wave& to, bool as_twin) const;
  /// Takes the twin's register from `twin`.
  void take(RegisterId id, const Wave& real, const Wave& twin, const Origin& origin);

 private:
  RegisterOffset offset(RegisterId id) const {
    return id < first_row_id ? Wave::scalar_offset(id) : layout_.row(id - first_row_id);
  }
  u32 width(RegisterId id) const { return id < first_row_id ? 1 : layout_.lanes; }
  std::size_t position(RegisterId id) const { return (offset(id) - Wave::scalar_offset(0)) / 4; }
  static u32 junk_in(RegisterId id, u32 lane);

  RegisterLayout layout_;
  u64 all_lanes_;
  RegisterSet differing_;
  RegisterSet untouched_;  ///< All junk, with nothing in the arrays below.
  std::vector<u64> lanes_;
  std::vector<Origin> origins_;
  std::vector<u32> values_;
};

}  // namespace rasm::emulator

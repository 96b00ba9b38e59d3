// Recognises the loads and atomics with which a wave waits for another.
//
// An atomic load from LDS compiles to a plain one, so only the code around it tells the two apart.
#pragma once

#include "rasm/core/target.hpp"
#include "rasm/emulator/device_memory.hpp"

namespace rasm::emulator {

struct AccessSite {
  bool returns = false;  ///< It gives the wave a value.
  /// It is in a short loop that reads one address until the value ends it, or is its first trip.
  bool polls = false;
};

AccessSite inspect_access(const Target& target, const AddressMap& memory, u64 address);

}  // namespace rasm::emulator

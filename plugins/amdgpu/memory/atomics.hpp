// The atomic operations, by the names that the instruction families give them.
#pragma once

#include <span>
#include <string_view>

#include "memory/movers.hpp"

namespace rasm::amdgpu::memory {

struct Atomic {
  std::string_view name;  ///< Such as `add` in `ds_add_rtn_u32`.
  std::string_view type;  ///< Such as `u32`.
  u8 bytes = 0;
  u8 values = 1;           ///< How many it takes from each lane. The one compared with is second.
  Mover local = nullptr;   ///< For memory that one thread has to itself.
  Mover shared = nullptr;  ///< Atomic on the host too.
};

std::span<const Atomic> atomics();
const Atomic& find_atomic(std::string_view name, std::string_view type);

/// On a barrier that is kept in LDS: as many arrivals as the data says, or one.
extern const Atomic barrier_arrive;
extern const Atomic barrier_arrive_once;

}  // namespace rasm::amdgpu::memory

// What the shared operations keep in `Wave::hardware`.
#pragma once

#include "rasm/core/types.hpp"

namespace rasm::amdgpu::hardware {

enum Slot : u8 {
  // How many phases of each barrier the wave has waited for.
  workgroup_barrier_waits,
  cluster_barrier_waits,
  named_barrier_waits,
  named_barrier,  ///< The one that it has joined, or 0.
  // Hardware registers that keep what is written to them, and decide nothing here.
  flat_scratch_low,
  flat_scratch_high,
  scheduling_mode,
  exception_flags,
  first_free,  ///< A plugin may use the slots from here on.
};

}  // namespace rasm::amdgpu::hardware

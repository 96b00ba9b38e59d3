// How many of a kernel's workgroups the hardware holds at once, and what keeps it from more.
#pragma once

#include <string_view>
#include <vector>

#include "rasm/code_object/code_object.hpp"

namespace rasm {

/// Of one compute unit, or of a pair of them in workgroup-processor mode: HIP's multiprocessor.
struct Occupancy {
  struct Limit {
    std::string_view resource;
    u32 workgroups = 0;  ///< That this resource alone has room for.
    u64 used = 0;        ///< By a wave for registers, and otherwise by a workgroup.
    u64 enough = 0;      ///< The most that could be used for one more workgroup to fit.
  };

  u32 workgroups = 0;  ///< 0 if not even one fits.
  u32 waves_per_workgroup = 0;
  u32 waves_per_simd = 0;  ///< On the fullest one.
  u32 most_waves_per_simd = 0;
  u32 compute_units = 1;      ///< 2 for a pair.
  std::vector<Limit> limits;  ///< The tightest first.
};

Occupancy occupancy(const Kernel& kernel, u32 workgroup_size, u64 dynamic_lds = 0);

}  // namespace rasm

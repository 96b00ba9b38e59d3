// From a launch as it is asked for to the numbers and the memory that its waves start from.
#pragma once

#include "rasm/core/emulation.hpp"
#include "rasm/core/files.hpp"
#include "rasm/core/wave_sync.hpp"

namespace rasm {
struct Kernel;
struct Launch;
}  // namespace rasm

namespace rasm::emulator {

struct Plan {
  const Emulation* emulation = nullptr;
  DispatchState dispatch;
  Dim3 grid{1, 1, 1};  ///< In workgroups.
  Dim3 block{1, 1, 1};
  Dim3 remainder{};
  u32 lds_bytes = 0;
  u32 compute_units = 1;
  u64 capacity = 1;  ///< How many clusters the device can hold at once.

  u64 cluster_count() const { return volume(grid) / volume(dispatch.cluster_size); }
  u32 waves_per_workgroup() const { return divide_up(volume(block), dispatch.layout.lanes); }
  u64 scratch_bytes() const { return u64{dispatch.private_segment_bytes} * dispatch.layout.lanes; }
};

/// Throws `Error` for a launch that the target or the kernel cannot take.
Plan make_plan(const Kernel& kernel, const Launch& launch);

/// What the runtime hands to a dispatch: its arguments, its packet, its queue and barriers.
class LaunchMemory {
 public:
  /// Points `plan.dispatch` at itself.
  LaunchMemory(const Kernel& kernel, u64 module_base, const Launch& launch, Plan& plan);
  LaunchMemory(const LaunchMemory&) = delete;
  LaunchMemory& operator=(const LaunchMemory&) = delete;

  std::span<const Allocation> allocations() const { return allocations_; }

 private:
  Bytes arguments_;
  alignas(8) std::array<std::byte, 64> packet_{};
  alignas(8) std::array<std::byte, 256> queue_{};
  wave_sync::Resources wave_sync_{};
  std::array<Allocation, 4> allocations_;
};

}  // namespace rasm::emulator

// The registers that the hardware loads before a wave's first instruction.
#pragma once

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/core/emulation.hpp"

namespace rasm::amdgpu {

class WaveStarter {
 public:
  explicit WaveStarter(const GpuTarget& target);

  void start(const DispatchState& dispatch, Workgroup& workgroup) const;

 private:
  /// Gives the number of the register after the last one loaded.
  u32 load_shared_scalars(const DispatchState& dispatch, Wave& wave) const;
  void load_trap_temporaries(const DispatchState& dispatch, Wave& wave) const;
  void load_workitem_ids(const DispatchState& dispatch, Wave& wave) const;

  std::array<u32, 4> scratch_descriptor_{};
  bool packed_ids_;
  bool architected_scratch_;
  bool architected_sgprs_;
  bool dispatch_ttmps_;
  bool flat_scratch_in_scalars_;
};

}  // namespace rasm::amdgpu

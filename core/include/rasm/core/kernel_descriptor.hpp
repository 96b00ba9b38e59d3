// What a kernel descriptor says, apart from where a generation keeps each field.
#pragma once

#include <array>

#include "rasm/core/types.hpp"

namespace rasm {

struct KernelDescriptor {
  u32 group_segment_bytes = 0;
  u32 private_segment_bytes = 0;  ///< For each work-item.
  u32 kernarg_bytes = 0;
  i64 entry_offset = 0;  ///< From the descriptor to the first instruction.

  u32 wave_size = 0;
  u32 vgprs = 0;         ///< As allocated: whole granules, and all of a unified file.
  u32 sgprs = 0;         ///< As allocated; 0 where every wave has them all.
  u32 accum_offset = 0;  ///< Where `a0` is in a unified file; 0 elsewhere.
  u32 named_barriers = 0;
  bool dynamic_stack = false;
  bool workgroup_processor_mode = true;  ///< A workgroup may span two compute units, on RDNA.

  // User SGPRs, in the order in which they are loaded.
  bool private_segment_buffer = false;
  bool dispatch_ptr = false;
  bool queue_ptr = false;
  bool kernarg_segment_ptr = false;
  bool dispatch_id = false;
  bool flat_scratch_init = false;
  bool private_segment_size = false;
  u32 kernarg_preload_length = 0;  ///< In dwords.
  u32 kernarg_preload_offset = 0;  ///< In dwords.
  u32 user_sgpr_count = 0;

  // System registers.
  std::array<bool, 3> workgroup_id{};
  bool workgroup_info = false;
  bool private_segment = false;
  u32 workitem_id = 0;  ///< The last dimension whose id is loaded: 0, 1 or 2.

  // The first value of the MODE register.
  u32 round_mode_32 = 0;
  u32 round_mode_16_64 = 0;
  u32 denorm_mode_32 = 0;
  u32 denorm_mode_16_64 = 3;
  bool dx10_clamp = true;
  bool ieee_mode = true;
  bool fp16_overflow = false;

  bool operator==(const KernelDescriptor&) const = default;
};

}  // namespace rasm

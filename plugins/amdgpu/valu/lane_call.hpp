// One run of a lane kernel on given operands, and the steps that instructions are assembled from.
#pragma once

#include "rasm/amdgpu/lane_operation.hpp"

namespace rasm::amdgpu {

/// Sources may be flagged `neg`, `abs` and `high`, and the result `high`.
struct LaneCall {
  const LaneKernel* kernel = nullptr;
  Operand result;
  std::array<Operand, max_lane_sources> sources{};
  Operand flags;
  FloatMode mode;
  bool keeps_other_half = true;
};

void emit_call(Binder& binder, const LaneCall& call);

/// Copies the active lanes of one register.
void emit_move(Binder& binder, const Operand& to, const Operand& from);

/// The operand as it is now, in temporaries, with its flags.
Operand emit_snapshot(Binder& binder, const Operand& operand);

/// The operand without `neg` and `abs`, which are applied to the sign bit of `bytes` bytes.
Operand emit_sign_change(Binder& binder, const Operand& operand, u32 bytes);

constexpr Operand with_flags(Operand operand, u32 flags) {
  operand.flags = static_cast<u8>(flags);
  return operand;
}

/// Orders two instructions so that both read their sources before either writes, or else saves a
/// source of the second. Gives whether the second must run first.
bool untangle(Binder& binder, const Instruction& first, Instruction& second);

}  // namespace rasm::amdgpu

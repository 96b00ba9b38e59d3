// What happens to any instruction's operands, whatever its operation.
#pragma once

#include "rasm/amdgpu/operations.hpp"
#include "rasm/core/effects.hpp"

namespace rasm::amdgpu {

/// Turns `special` sources into constants, or into scalar temporaries that a step fills.
void resolve_special_sources(Binding& binding);

Banks banks_in(u32 mode);

/// Adds the banks of `s_set_vgpr_msb` to the vector registers.
void apply_register_banks(Binding& binding);

/// Binds a vector ALU instruction under `s_set_gpr_idx_on`: it runs on temporaries, and steps
/// around it copy from and to the registers that M0 picks.
void bind_indexed(Binding& binding);

}  // namespace rasm::amdgpu

// DPP: a step that fetches the first source from other lanes, and one that ends its write mask.
#pragma once

#include "rasm/amdgpu/operations.hpp"

namespace rasm::amdgpu {

/// If the instruction has DPP, emits the fetch and points `src[0]` at what it fetched. Gives
/// whether that may switch lanes off in `Wave::lane_mask`, in which case `end_dpp` must follow the
/// operation.
bool begin_dpp(Binding& binding);

/// Clears the bits of switched-off lanes in `flags`, if there are any flags, and restores the mask.
void end_dpp(Binder& binder, const Operand& flags);

}  // namespace rasm::amdgpu

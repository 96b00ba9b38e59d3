// SDWA: steps that pick a byte or word of each source, and place the result in one.
#pragma once

#include "valu/lane_call.hpp"

namespace rasm::amdgpu {

/// Points the call's sources at the parts that the instruction selects, and its result at a
/// temporary if that has to be placed.
void begin_sdwa(Binding& binding, LaneCall& call);

/// Places the call's result in the instruction's destination.
void end_sdwa(Binding& binding, const LaneCall& call);

}  // namespace rasm::amdgpu

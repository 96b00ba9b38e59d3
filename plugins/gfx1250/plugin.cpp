#include "rasm/amdgpu/family_plugin.hpp"
#include "rasm/gfx1250/target.hpp"

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::gfx1250::FamilyTarget>);

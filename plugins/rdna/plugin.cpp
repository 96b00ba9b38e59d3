#include "rasm/amdgpu/family_plugin.hpp"
#include "rasm/rdna/target.hpp"

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::rdna::FamilyTarget>);

#include "rasm/amdgpu/family_plugin.hpp"
#include "rasm/cdna/target.hpp"

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::cdna::FamilyTarget>);

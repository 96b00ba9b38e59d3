#include <rasm/amdgpu/family_plugin.hpp>

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::amdgpu::GpuTarget>);

// The MI50 needs no code of its own: all that sets it apart from the MI100 is in the tables.
#include <rasm/amdgpu/family_plugin.hpp>
#include <rasm/cdna/target.hpp>

RASM_PLUGIN(rasm::amdgpu::FamilyPlugin<rasm::cdna::FamilyTarget>);

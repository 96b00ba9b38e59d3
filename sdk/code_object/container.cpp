#include "container.hpp"

#include <fmt/core.h>
#include <llvm/BinaryFormat/ELF.h>

namespace rasm {
namespace {

using namespace llvm::ELF;

/// A feature takes two bits of the flags: 0 where there is no such thing, else its `Setting` + 1.
struct FeatureBits {
  std::string_view name;
  Setting TargetOptions::* setting;
  u32 first;
};
constexpr std::array features{FeatureBits{"sramecc", &TargetOptions::sramecc, 10},
                              FeatureBits{"xnack", &TargetOptions::xnack, 8}};

std::string_view processor_of(const elf::File& file, const Registry& registry) {
  if (const elf::Note* note = file.find_note(processor_note_owner, processor_note_type))
    return as_text(note->bytes);
  const u32 machine = file.flags & EF_AMDGPU_MACH;
  for (const Processor* processor : registry.processors())
    if (processor->elf_machine == machine) return processor->container;
  throw Error(
      fmt::format("the code object is for a processor that no plugin serves (ELF machine {:#x}); "
                  "'rasm archs' lists those that are",
                  machine));
}

}  // namespace

Bytes processor_note(const Processor& processor) {
  if (processor.container == processor.name) return {};
  return elf::encode({processor_note_owner, processor_note_type, as_bytes(processor.name)});
}

std::string container_id(const Target& target) {
  return target.id().replace(0, target.name().size(), target.processor().container);
}

elf::File empty_object(const Target& target) {
  u32 flags = target.processor().elf_machine;
  for (const FeatureBits& feature : features)
    if (target.has(feature.name))
      flags |= (static_cast<u32>(target.options().*feature.setting) + 1) << feature.first;
  if (target.processor().container.ends_with("-generic"))
    flags |= EF_AMDGPU_GENERIC_VERSION_MIN << EF_AMDGPU_GENERIC_VERSION_OFFSET;
  return {.relocatable = true,
          .machine = EM_AMDGPU,
          .os_abi = ELFOSABI_AMDGPU_HSA,
          .abi_version = ELFABIVERSION_AMDGPU_HSA_V6,
          .flags = flags,
          .sections = {{}},
          .symbols = {{}}};
}

std::string target_id_of(const elf::File& file, const Registry& registry) {
  std::string id(processor_of(file, registry));
  for (const FeatureBits& feature : features) {
    const u32 bits = bit_field(file.flags, feature.first, 2);
    if (bits >= 2) id += fmt::format(":{}{}", feature.name, bits == 3 ? '+' : '-');
  }
  return id;
}

u32 version_of(const elf::File& file) {
  if (file.machine != EM_AMDGPU)
    throw Error("the ELF file is not for an AMD GPU, and holds no HIP kernels");
  if (file.os_abi != ELFOSABI_AMDGPU_HSA)
    throw Error(fmt::format("the code object is not for HSA; build it for {}", hsa_triple));
  const u32 version = file.abi_version + 2;
  if (version < 4 || version > 6) {
    throw Error(fmt::format(
        "code object version {} is not supported; build it with -mcode-object-version=4, 5 or 6",
        version));
  }
  return version;
}

}  // namespace rasm

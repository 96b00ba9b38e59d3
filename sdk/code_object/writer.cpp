#include "rasm/code_object/writer.hpp"

#include <llvm/BinaryFormat/ELF.h>

#include "byte_io.hpp"
#include "container.hpp"
#include "rasm/code_object/descriptor.hpp"

namespace rasm {
namespace {

using namespace llvm::ELF;

constexpr u32 entry_alignment = 256;
constexpr u32 entry_offset_field = 16;

enum SectionIndex : u32 { text_index = 1, rodata_index };

elf::Section section_of(std::string_view name, u32 type, u64 flags, u64 alignment, ByteView bytes) {
  return {.name = name,
          .type = type,
          .flags = SHF_ALLOC | flags,
          .size = bytes.size(),
          .alignment = alignment,
          .bytes = bytes};
}

}  // namespace

KernelMetadata completed_metadata(const Target& target, const KernelImage& kernel) {
  KernelMetadata metadata = kernel.metadata;
  const KernelDescriptor& descriptor = kernel.descriptor;
  const auto fill = [](u32& field, u32 value) { field = field == 0 ? value : field; };
  metadata.symbol = metadata.name + ".kd";
  fill(metadata.kernarg_bytes, descriptor.kernarg_bytes);
  fill(metadata.kernarg_alignment, 8);
  fill(metadata.group_segment_bytes, descriptor.group_segment_bytes);
  fill(metadata.private_segment_bytes, descriptor.private_segment_bytes);
  fill(metadata.max_workgroup_size, metadata.required_workgroup_size
                                        ? volume(*metadata.required_workgroup_size)
                                        : target.capability("max_workgroup_size"));
  fill(metadata.wave_size, descriptor.wave_size);
  fill(metadata.wave_size, target.wave_size());
  fill(metadata.sgprs, descriptor.sgprs);
  fill(metadata.vgprs, descriptor.vgprs);
  return metadata;
}

CodeObject make_code_object(const Target& target, std::span<const KernelImage> kernels,
                            const Registry& registry) {
  elf::File object = empty_object(target);
  Bytes text;
  Bytes descriptors;
  std::vector<elf::Relocation> entry_offsets;
  std::vector<KernelMetadata> metadata;
  metadata.reserve(kernels.size());  // Symbols view its names.
  for (const KernelImage& kernel : kernels) {
    const KernelMetadata& about = metadata.emplace_back(completed_metadata(target, kernel));
    pad(text, entry_alignment);
    entry_offsets.push_back({descriptors.size() + entry_offset_field, R_AMDGPU_REL64,
                             static_cast<u32>(object.symbols.size()), entry_offset_field});
    object.symbols.push_back({about.name, text.size(), kernel.code.size_bytes(), STT_FUNC,
                              STB_GLOBAL, STV_PROTECTED, text_index});
    object.symbols.push_back({about.symbol, descriptors.size(), PackedDescriptor::size, STT_OBJECT,
                              STB_GLOBAL, STV_PROTECTED, rodata_index});
    append(text, std::as_bytes(kernel.code));
    append(descriptors, PackedDescriptor(target, kernel.descriptor).bytes());
  }
  Bytes notes = elf::encode(
      {metadata_note_owner, metadata_note_type, write_metadata(metadata, container_id(target))});
  append(notes, processor_note(target.processor()));

  object.sections.push_back(
      section_of(".text", SHT_PROGBITS, SHF_EXECINSTR, entry_alignment, text));
  object.sections.push_back(
      section_of(".rodata", SHT_PROGBITS, 0, PackedDescriptor::size, descriptors));
  object.sections.back().relocations = std::move(entry_offsets);
  object.sections.push_back(section_of(".note", SHT_NOTE, 0, 4, notes));
  return CodeObject(link(object), registry);
}

}  // namespace rasm

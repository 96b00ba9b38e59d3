// How an ELF file says which target it is for.
#pragma once

#include "rasm/code_object/elf.hpp"
#include "rasm/core/registry.hpp"

namespace rasm {

inline constexpr std::string_view hsa_triple = "amdgcn-amd-amdhsa";
/// What comes before a target id in `.amdgcn_target`, in metadata and in a bundle entry's id.
inline constexpr std::string_view target_prefix = "amdgcn-amd-amdhsa--";

inline constexpr std::string_view metadata_note_owner = "AMDGPU";
inline constexpr u32 metadata_note_type = 32;

/// The note that names a processor which only borrows another one's container.
inline constexpr std::string_view processor_note_owner = "rasm";
inline constexpr u32 processor_note_type = 1;

/// The note as it is stored, or nothing if the processor is its own container.
Bytes processor_note(const Processor& processor);

/// The target's id with its container's name in place of its own.
std::string container_id(const Target& target);

/// An empty relocatable object of the latest version.
elf::File empty_object(const Target& target);

/// Such as `gfx942:xnack-`, whether or not a plugin serves it. Throws `Error`.
std::string target_id_of(const elf::File& file, const Registry& registry);

/// 4, 5 or 6. Throws `Error` for any other.
u32 version_of(const elf::File& file);

}  // namespace rasm

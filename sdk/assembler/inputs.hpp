// Finds the GPU objects in a binary file.
#pragma once

#include "rasm/assembler/load.hpp"
#include "rasm/code_object/bundle.hpp"

namespace rasm::assembler {

/// Whether it is an ELF file or an offload bundle.
bool is_container(std::span<const std::byte> file);

struct GpuObjects {
  std::vector<std::span<const std::byte>> bytes;
  std::vector<elf::File> files;  ///< One for each of `bytes`.
  std::vector<std::shared_ptr<const std::byte[]>> decompressed;
};

/// The file itself if it is for a GPU; else the entry of each bundle in it that suits the options.
/// Throws `Error`, as it does if there is none.
GpuObjects gpu_objects(std::span<const std::byte> file, const LoadOptions& options,
                       const Registry& registry);

/// Gives the error's diagnostics this file name where they have none.
Error in_file(const Error& error, const std::string& name);

}  // namespace rasm::assembler

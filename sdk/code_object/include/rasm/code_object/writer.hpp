// Makes loadable code objects in memory.
#pragma once

#include "rasm/code_object/code_object.hpp"

namespace rasm {

/// Links one relocatable object, laid out as `ld.lld -shared` would. `section_addresses` gets
/// where each of its sections went. Throws `Error`.
Bytes link(const elf::File& object, std::vector<u64>* section_addresses = nullptr);

struct KernelImage {
  std::span<const u32> code;
  KernelDescriptor descriptor;  ///< But for `entry_offset`.
  /// Needs the name. Its symbol, and each size or count that is 0, come from the descriptor.
  KernelMetadata metadata;
};

/// The metadata as `make_code_object` writes it.
KernelMetadata completed_metadata(const Target& target, const KernelImage& kernel);

/// Throws `Error` for a descriptor that the target cannot hold.
CodeObject make_code_object(const Target& target, std::span<const KernelImage> kernels,
                            const Registry& registry = Registry::standard());

}  // namespace rasm

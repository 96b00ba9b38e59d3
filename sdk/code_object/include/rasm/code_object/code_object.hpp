// An HSA code object: its target, its kernels, and its image in memory.
#pragma once

#include <memory>
#include <optional>

#include "rasm/code_object/elf.hpp"
#include "rasm/code_object/metadata.hpp"
#include "rasm/core/kernel_descriptor.hpp"
#include "rasm/core/registry.hpp"

namespace rasm {

/// Addresses count from the start of the image.
struct Kernel {
  std::string name;
  const Target* target = nullptr;  ///< With this kernel's wave size.
  u64 descriptor_address = 0;
  u64 entry = 0;
  u64 code_bytes = 0;  ///< By its symbol's size; else up to the next function or the section's end.
  KernelDescriptor descriptor;
  std::optional<KernelMetadata> metadata;
};

/// Says which source a code address came from.
class SourceMap {
 public:
  virtual ~SourceMap() = default;
  virtual std::optional<Location> find(u64 address) const = 0;
};

/// Immutable, cheap to copy and safe to share between threads. What it hands out lives as long as
/// any copy does.
class CodeObject {
 public:
  /// The most memory that an image may take.
  static constexpr u64 largest_image = u64{1} << 36;

  /// Reads versions 4 to 6. `source` stands in for the file's DWARF. Throws `Error`.
  explicit CodeObject(Bytes bytes, const Registry& registry = Registry::standard(),
                      std::shared_ptr<const SourceMap> source = nullptr);

  std::span<const std::byte> bytes() const;
  /// Sections, symbols, loadable segments and dynamic relocations.
  const elf::File& elf() const;
  u32 version() const;
  /// With the first kernel's wave size.
  const Target& target() const;

  /// In the order of their code.
  std::span<const Kernel> kernels() const;
  /// With no name, the only kernel. Throws an `Error` that lists the choices.
  const Kernel& kernel(std::string_view name = "") const;

  /// A defined symbol, or null.
  const elf::Symbol* find_symbol(std::string_view name) const;
  /// The function or object that the address is in, or null.
  const elf::Symbol* symbol_at(u64 address) const;
  /// The file's bytes from this address to the end of its segment; empty if there are none.
  std::span<const std::byte> bytes_at(u64 address) const;
  /// Line tables are read at the first call.
  std::optional<Location> source_location(u64 address) const;

  u64 image_bytes() const;
  /// Copies the segments into zeroed `memory` of `image_bytes()`, and relocates them for a GPU that
  /// sees it at `base`. Throws `Error` for a symbol that is not defined.
  void load_image(std::span<std::byte> memory, u64 base) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace rasm

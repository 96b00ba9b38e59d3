// Offload bundles: code objects for several targets in one file, as HIP keeps them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rasm/core/files.hpp"
#include "rasm/core/registry.hpp"

namespace rasm {

struct BundleEntry {
  std::string target_id;  ///< Such as `gfx942:xnack-`.
  std::span<const std::byte> bytes;
};

/// The entries for AMD GPUs. They view the bytes that were read, or else `decompressed`.
struct Bundle {
  /// The most that a compressed bundle may hold.
  static constexpr u64 largest = u64{1} << 32;

  std::vector<BundleEntry> entries;
  std::shared_ptr<const std::byte[]> decompressed;

  /// The entry that suits `device` best, or null if none runs on it.
  const BundleEntry* best_for(const Target& device) const;
};

/// Compressed or not.
bool is_bundle(std::span<const std::byte> bytes);

/// The bundles in a file of them, or in a HIP program, library or object, which has one for each
/// source file. Throws `Error`.
std::vector<std::span<const std::byte>> find_bundles(std::span<const std::byte> file);

/// Throws `Error`.
Bundle read_bundle(std::span<const std::byte> bytes);

/// Views a code object or a relocatable one, under the target id that it states. Throws `Error`.
BundleEntry bundle_entry(std::span<const std::byte> object,
                         const Registry& registry = Registry::standard());

/// Throws `Error` if two entries have one id.
Bytes write_bundle(std::span<const BundleEntry> entries, bool compress = false);

/// Whether code for `target_id` runs on `device`. A feature that either leaves open suits both.
bool runs_on(std::string_view target_id, const Target& device);

}  // namespace rasm

// Reads and writes kernel descriptors, by the field positions that a target gives.
#pragma once

#include <optional>

#include "rasm/core/kernel_descriptor.hpp"
#include "rasm/core/target.hpp"

namespace rasm {

/// A descriptor as it is stored.
class PackedDescriptor {
 public:
  static constexpr u32 size = 64;

  /// With each field at its initial value.
  explicit PackedDescriptor(const Target& target);
  PackedDescriptor(const Target& target, std::span<const std::byte, size> bytes);
  /// Rounds register counts up to granules, and raises `user_sgpr_count` to what is enabled. A wave
  /// size of 0 is the target's. Throws `Error` for a value that the target cannot hold.
  PackedDescriptor(const Target& target, const KernelDescriptor& descriptor);

  KernelDescriptor unpack() const;

  /// Empty if the target has no such field.
  std::optional<u64> get(std::string_view field) const;
  /// Throws `Error` if the value does not fit, or is not 0 and has no field.
  void set(std::string_view field, u64 value);
  /// Whether any bit is set that belongs to no field.
  bool has_stray_bits() const;

  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(words_)); }

 private:
  const DescriptorField* find(std::string_view name) const;
  u32 vgpr_granule() const;

  const Target* target_;
  std::array<u64, size / 8> words_{};
};

/// The user SGPRs that the enabled inputs and preloaded arguments take.
u32 implied_user_sgprs(const KernelDescriptor& descriptor);

}  // namespace rasm

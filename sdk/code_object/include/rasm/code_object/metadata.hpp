// What a code object's metadata note says of its kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rasm/core/files.hpp"

namespace rasm {

/// Strings are in the metadata's own words, and empty where it has none.
struct KernelArgument {
  std::string name;
  u32 offset = 0;
  u32 size = 0;
  std::string value_kind;     ///< `by_value`, `global_buffer`, `hidden_block_count_x` ...
  std::string type_name;      ///< In the source language, such as `float*`.
  std::string address_space;  ///< `global`, `local`, `constant` ...
  std::string access;         ///< `read_only`, `write_only` or `read_write`.
  u32 pointee_alignment = 0;  ///< For a `dynamic_shared_pointer`.

  bool hidden() const { return value_kind.starts_with("hidden_"); }
  bool operator==(const KernelArgument&) const = default;
};

/// A number that the note lacks is 0. In hand-written kernels any of it may disagree with the code.
struct KernelMetadata {
  std::string name;
  std::string symbol;  ///< The descriptor's.
  std::vector<KernelArgument> arguments;
  u32 kernarg_bytes = 0;
  u32 kernarg_alignment = 0;
  u32 group_segment_bytes = 0;
  u32 private_segment_bytes = 0;
  u32 max_workgroup_size = 0;
  std::optional<Dim3> required_workgroup_size;
  std::optional<Dim3> cluster_dims;
  u32 wave_size = 0;
  u32 sgprs = 0;
  u32 vgprs = 0;
  u32 agprs = 0;

  bool operator==(const KernelMetadata&) const = default;
};

/// Takes the note's MessagePack. Throws `Error`.
std::vector<KernelMetadata> read_metadata(std::span<const std::byte> note);

Bytes write_metadata(std::span<const KernelMetadata> kernels, std::string_view target_id);

/// The text for `.amdgpu_metadata`, if there is one that assembles to these very bytes.
std::optional<std::string> metadata_as_yaml(std::span<const std::byte> note);

}  // namespace rasm

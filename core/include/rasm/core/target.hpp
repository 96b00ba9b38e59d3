// A processor with its options chosen, and the door to everything that a plugin does for it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "rasm/core/types.hpp"

namespace rasm {

class Codec;
class Emulation;
class Lowering;
class Scheduling;
struct MatrixInstruction;

/// A fact about a processor: a count or size, or 0 or 1 for a feature.
struct Capability {
  std::string_view name;
  std::string_view about;
};

struct Processor {
  std::string_view name;
  std::string_view generation;
  std::string_view container;  ///< The LLVM processor whose ELF container and directives it uses.
  std::string_view generic;    ///< The generic processor whose code it also runs, if any.
  std::string_view about;
  u32 elf_machine = 0;                       ///< The container's `EF_AMDGPU_MACH` number.
  std::span<const Capability> capabilities;  ///< Sorted by name.
  std::span<const i64> values;               ///< One for each capability.

  std::optional<i64> find_capability(std::string_view capability) const;
};

/// Where a generation keeps one field of the kernel descriptor.
struct DescriptorField {
  std::string_view name;  ///< As in its `.amdhsa_` directive, unless it is derived.
  u16 first_bit = 0;
  u8 width = 0;
  u8 initial = 0;
  bool derived = false;  ///< Worked out by the assembler, with no directive of its own.
};

/// A target-id feature, such as `xnack`. Code for `any` runs whichever way the device is set.
enum class Setting : u8 { any, off, on };

struct TargetOptions {
  u32 wave_size = 0;  ///< 0 asks for the processor's default.
  Setting xnack = Setting::any;
  Setting sramecc = Setting::any;
  Setting true16 = Setting::any;  ///< Whether 16-bit registers are spelt `v0.l` and `v0.h`.

  bool operator==(const TargetOptions&) const = default;
};

/// Immutable, and safe to share between threads. The registry owns it.
class Target {
 public:
  Target(const Processor& processor, const TargetOptions& options);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  const Processor& processor() const { return *processor_; }
  const TargetOptions& options() const { return options_; }
  std::string_view name() const { return processor_->name; }
  /// The name with its features, such as `gfx942:sramecc+:xnack-`.
  std::string id() const;
  u32 wave_size() const { return options_.wave_size; }

  /// A binary search: keep the answer where it is needed often. An undeclared name throws.
  i64 capability(std::string_view name) const;
  bool has(std::string_view name) const { return capability(name) != 0; }

  virtual const Codec& codec() const = 0;
  virtual std::span<const DescriptorField> descriptor_fields() const = 0;
  virtual const Emulation& emulation() const = 0;
  virtual const Scheduling& scheduling() const = 0;
  virtual const Lowering& lowering() const = 0;
  /// Sorted by opcode, and laid out for its wave size. Empty if it has no matrix cores.
  virtual std::span<const MatrixInstruction> matrix_instructions() const = 0;

 private:
  const Processor* processor_;
  TargetOptions options_;
};

}  // namespace rasm

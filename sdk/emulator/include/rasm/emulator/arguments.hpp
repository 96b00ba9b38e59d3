// A kernel's arguments: from values and buffers to the bytes of its argument block.
#pragma once

#include <optional>

#include "rasm/emulator/arrays.hpp"
#include "rasm/emulator/launch.hpp"

namespace rasm {

/// With neither a name nor an offset, it is the kernel's next argument.
struct Argument {
  enum class Kind : u8 { number, pointer, bytes, local };

  Kind kind = Kind::bytes;
  Bytes value;                        ///< For `local`, its size as a u32.
  const ElementType* type = nullptr;  ///< Of a number.
  std::string name;
  std::optional<u32> offset;

  static Argument number(const ElementType& type, u64 bits);
  static Argument pointer(u64 address);
  static Argument pointer(const Allocation& allocation) { return pointer(allocation.address); }
  /// A pointer to this much dynamic LDS, for an OpenCL `__local` parameter.
  static Argument local(u32 bytes);
  /// Any value by its bytes; only its size is checked.
  template <class T>
  static Argument of(const T& value) {
    const std::span bytes = std::as_bytes(std::span(&value, 1));
    return {.value = Bytes(bytes.begin(), bytes.end())};
  }
};

/// Such as `saxpy(float* out, float a)`, from the metadata.
std::string signature(const Kernel& kernel);

/// Fills `launch.arguments`, adds to `launch.dynamic_lds`, and gives each argument's offset.
/// Throws an `Error` that shows the signature if the number or the types are wrong.
std::vector<u32> set_arguments(Launch& launch, const Kernel& kernel,
                               std::span<const Argument> arguments);

/// Arguments as `--arg` spells them, with the buffers that they name.
class ArgumentSpecs {
 public:
  struct Output {
    std::string path;
    Array array;
    std::unique_ptr<OutputFile> file;
  };

  /// Checks the specs against the kernel before it reads any file. Throws `Error`.
  ArgumentSpecs(std::span<const std::string> specs, const Kernel& kernel, DeviceMemory& memory,
                Launch& launch);

  /// The files that were read.
  const std::vector<std::string>& inputs() const { return inputs_; }
  std::span<const Output> outputs() const { return outputs_; }
  /// Writes every output before it replaces any file.
  void save() const;

 private:
  std::vector<std::string> inputs_;
  std::vector<Output> outputs_;
};

}  // namespace rasm

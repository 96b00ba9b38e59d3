// Compiles or assembles a kernel and launches it, with buffers that a test sets and reads.
#pragma once

#include "rasm/emulator/arguments.hpp"

namespace rasm::testing {

/// A code object's bytes from OpenCL C, which finds `id(d)`, `group(d)` and `sync()` defined.
std::string compile_opencl(std::string_view target, std::string_view source,
                           const std::vector<std::string>& flags = {});

/// `body` as the kernel `k`, with a descriptor that has the `.amdhsa_` lines in `descriptor`.
std::string kernel_source(const Target& target, std::string_view body,
                          std::string_view descriptor = "");

class KernelRig {
 public:
  explicit KernelRig(CodeObject code);
  static KernelRig from_opencl(std::string_view target, std::string_view source,
                               const std::vector<std::string>& flags = {});
  /// See `kernel_source`. The file is named `k.s`, and the body starts on its first line.
  static KernelRig from_assembly(std::string_view target, std::string_view body,
                                 std::string_view descriptor = "");

  const Module& module() const { return module_; }

  /// Zero-filled memory, which becomes the next argument.
  template <class T = u32>
  std::span<T> buffer(u64 count) {
    const Allocation& allocation = memory_.allocate(count * sizeof(T), "the buffer");
    arguments.push_back(Argument::pointer(allocation));
    return {reinterpret_cast<T*>(allocation.host), count};
  }

  /// Runs the named or the only kernel, and gives its findings as text.
  [[nodiscard]] std::string run(Launch launch, std::string_view name = "");

  std::vector<Argument> arguments;
  RunOptions options{.timeout_seconds = 120};

 private:
  DeviceMemory memory_;
  Module module_;
};

}  // namespace rasm::testing

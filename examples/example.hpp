// What the examples share: their command line, and a launch on the emulator with its check.
//
//   PROGRAM [ARCH]          builds the kernel in C++, runs it and checks the result
//   PROGRAM ARCH FILE.s     does the same with the kernel in portable assembly
#pragma once

#include "rasm/builder/kernel_builder.hpp"
#include "rasm/emulator/arguments.hpp"

namespace example {

using rasm::u32;

class Run {
 public:
  explicit Run(const rasm::CodeObject& code) : module_(memory_, code) {}

  // Each of these two adds the kernel's next argument.
  template <class T>
  std::span<T> buffer(const std::string& name, std::size_t count) {
    const rasm::Allocation& allocation = memory_.allocate(count * sizeof(T), name);
    arguments_.push_back(rasm::Argument::pointer(allocation));
    return {reinterpret_cast<T*>(allocation.host), count};
  }
  void number(u32 value) { arguments_.push_back(rasm::Argument::of(value)); }

  /// With every check on. Throws `rasm::Error` for a finding.
  void launch(const rasm::Dim3& grid, const rasm::Dim3& block);
  /// Throws `rasm::Error` unless the two are equal.
  void check(std::size_t index, double found, double expected);

  const rasm::Target& target() const { return module_.code().target(); }
  std::size_t checked() const { return checked_; }

 private:
  rasm::DeviceMemory memory_;
  rasm::Module module_;
  std::vector<rasm::Argument> arguments_;
  std::size_t checked_ = 0;
};

/// Gives the program's exit status.
int run(int argc, char** argv, rasm::CodeObject (*build)(const rasm::Target&), void (*test)(Run&));

}  // namespace example

// A code object loaded into a device's memory.
#pragma once

#include "rasm/code_object/code_object.hpp"
#include "rasm/emulator/device_memory.hpp"

namespace rasm {

class Module {
 public:
  /// `name` stands for the file in messages. `memory` must outlive the module. Throws `Error`.
  Module(DeviceMemory& memory, CodeObject code, std::string name = "");
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  DeviceMemory& memory() const { return *memory_; }
  const CodeObject& code() const { return code_; }
  const std::string& name() const { return name_; }
  /// The device address of the image's first byte.
  u64 base() const { return image_->address; }

  /// A global variable's device address and bytes, if the module has it.
  std::optional<Allocation> variable(std::string_view symbol) const;

  /// A message at a device address in the code: by source line if known, else by symbol and offset.
  Diagnostic at(u64 address, std::string message, Severity severity = Severity::error) const;

 private:
  DeviceMemory* memory_;
  CodeObject code_;
  std::string name_;
  const Allocation* image_;
};

}  // namespace rasm

// The code on a device: modules that a program loads, and the fat binaries that it registers.
#pragma once

#include "device.hpp"
#include "rasm/emulator/module.hpp"

namespace rasm::hip {

struct Function {
  const Module* module = nullptr;
  const Kernel* kernel = nullptr;
  Device* device = nullptr;
  bool calls_host = false;
};

/// Each keeps its module loaded.
using FunctionPointer = std::shared_ptr<const Function>;

FunctionPointer function_at(hipFunction_t handle);
/// By the address that host code has for the kernel. Loads its fat binary at first use.
FunctionPointer function_of(const void* stub, Device& device = current_device());
/// By the address that host code has for the variable.
Allocation variable_of(const void* symbol, Device& device);

/// Unloads all that is on the device, so that its variables start afresh.
void unload_modules(Device& device);

}  // namespace rasm::hip

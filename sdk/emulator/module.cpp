#include "rasm/emulator/module.hpp"

#include "rasm/analysis/findings.hpp"

namespace rasm {

Module::Module(DeviceMemory& memory, CodeObject code, std::string name)
    : memory_(&memory),
      code_(std::move(code)),
      name_(std::move(name)),
      image_(&memory.allocate(code_.image_bytes(), "the code object")) {
  try {
    code_.load_image({image_->host, image_->size}, base());
  } catch (...) {
    memory.release(base());
    throw;
  }
}

Module::~Module() { memory_->release(base()); }

std::optional<Allocation> Module::variable(std::string_view symbol) const {
  const elf::Symbol* found = code_.find_symbol(symbol);
  if (found == nullptr || !image_->contains(base() + found->value, found->size))
    return std::nullopt;
  return Allocation{.address = base() + found->value,
                    .size = found->size,
                    .host = image_->host + found->value,
                    .name = std::string(symbol)};
}

Diagnostic Module::at(u64 address, std::string message, Severity severity) const {
  return {.severity = severity,
          .message = std::move(message),
          .location = locate(code_, name_, address - base())};
}

}  // namespace rasm

#include "rasm/emulator/module.hpp"

#include <fmt/core.h>

#include "program.hpp"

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
  const u64 offset = address - base();
  Location location = code_.source_location(offset).value_or(Location{});
  if (location.line == 0) {
    const elf::Symbol* symbol = code_.symbol_at(offset);
    location.file = name_.empty() ? "" : name_ + ':';
    location.file += symbol != nullptr
                         ? fmt::format("{}+{:#x}", symbol->name, offset - symbol->value)
                         : fmt::format("{:#x}", offset);
  }
  if (location.text.empty()) {
    location.column = 0;
    const std::string text =
        emulator::instruction_text(code_.target(), *memory_->snapshot(), address);
    if (!text.empty()) location.text = "  " + text;
  }
  return {.severity = severity, .message = std::move(message), .location = std::move(location)};
}

}  // namespace rasm

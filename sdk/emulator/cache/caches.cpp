#include "rasm/emulator/caches.hpp"

#include <fmt/core.h>

#include <cctype>

#include "port.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/emulator/arguments.hpp"

namespace rasm {
namespace {

const Allocation* buffer_at(const RunContext& context, u64 offset) {
  const std::span<const std::byte> block = context.dispatch().kernarg_bytes;
  u64 pointer = 0;
  if (offset + sizeof pointer > block.size()) return nullptr;
  std::memcpy(&pointer, &block[offset], sizeof pointer);
  return context.find(pointer);
}

}  // namespace

std::optional<u32> Caches::TypedArgument::offset_in(const Kernel& kernel) const {
  if (offset || !kernel.metadata) return offset;
  for (u32 at = 0; const KernelArgument& argument : kernel.metadata->arguments) {
    if (argument.hidden()) continue;
    const bool meant = position ? ++at == *position : argument.name == text;
    if (meant && argument.size == sizeof(u64)) return argument.offset;
  }
  return std::nullopt;
}

Caches::Caches(Mode mode, GeometryChanges geometry) : mode_(mode), geometry_(std::move(geometry)) {}

void Caches::set_memory_type(u64 address, u64 bytes, MemoryType type) {
  const std::scoped_lock lock(mutex_);
  typed_bytes_.push_back({address, bytes, type});
}

void Caches::set_memory_type(std::string_view argument, MemoryType type) {
  if (argument.empty()) throw Error("the argument's name, position or @OFFSET is missing");
  const ElementType& number = ElementType::named("u32");
  TypedArgument typed{.text = std::string(argument), .type = type};
  if (argument.front() == '@') typed.offset = number.parse(argument.substr(1));
  if (std::isdigit(static_cast<u8>(argument.front())) != 0) typed.position = number.parse(argument);
  const std::scoped_lock lock(mutex_);
  typed_arguments_.push_back(std::move(typed));
}

void Caches::validate(const Kernel& kernel) const {
  geometry_.applied_to(*kernel.target);
  const std::scoped_lock lock(mutex_);
  for (const TypedArgument& argument : typed_arguments_) {
    if (argument.offset_in(kernel)) continue;
    throw Error(Diagnostic{
        .message = fmt::format("{} has no pointer argument '{}' to give a memory type; use a name, "
                               "a position from 1, or @OFFSET",
                               kernel.name, argument.text),
        .notes = {{.severity = Severity::note, .message = "the kernel is " + signature(kernel)}}});
  }
}

void Caches::require_arguments_found() const {
  const std::scoped_lock lock(mutex_);
  for (const TypedArgument& argument : typed_arguments_) {
    if (launched_ && !argument.found) {
      throw Error(fmt::format("argument '{}' has a memory type, but was a buffer in no launch",
                              argument.text));
    }
  }
}

cache::Counts Caches::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

/// A launch's caches last as long as any of its threads' ports.
std::unique_ptr<Observer> Caches::observe(RunContext& context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(running_, [](const auto& launch) { return launch.second.expired(); });
  std::shared_ptr<cache::Hierarchy> hierarchy = running_[&context].lock();
  if (!hierarchy) running_[&context] = hierarchy = make_hierarchy(context);
  return std::make_unique<cache::Port>(context, hierarchy, [this](const cache::Counts& counts) {
    const std::scoped_lock adding(mutex_);
    counts_ += counts;
  });
}

std::shared_ptr<cache::Hierarchy> Caches::make_hierarchy(const RunContext& context) {
  const Kernel& kernel = context.kernel();
  auto hierarchy =
      std::make_shared<cache::Hierarchy>(context, mode_, geometry_.applied_to(*kernel.target));
  for (const auto& [address, bytes, type] : typed_bytes_)
    hierarchy->memory().set_type(address, bytes, type);
  for (TypedArgument& argument : typed_arguments_) {
    const std::optional<u32> offset = argument.offset_in(kernel);
    const Allocation* buffer = offset ? buffer_at(context, *offset) : nullptr;
    if (buffer == nullptr) continue;
    hierarchy->memory().set_type(buffer->address, buffer->size, argument.type);
    argument.found = true;
  }
  launched_ = true;
  return hierarchy;
}

}  // namespace rasm

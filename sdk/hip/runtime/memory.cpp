#include "memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

namespace rasm::hip {
namespace {

using Kind = Block::Kind;

void give_device_memory(Block& block) try {
  DeviceMemory& memory = block.device->memory;
  block.bytes = memory.allocate(block.bytes.size, block.bytes.name);
  block.storage = {block.bytes.host,
                   [&memory, address = block.bytes.address](auto*) { memory.release(address); }};
} catch (const Error&) {
  throw Failure{hipErrorOutOfMemory};
}

void give_host_memory(Block& block) {
  // A kernel that overruns one allocation a little must not land in the next.
  constexpr u64 gap = 4096;
  const u64 size = block.bytes.size + gap;
  void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(pages != MAP_FAILED, hipErrorOutOfMemory);
  block.storage = {pages, [size](void* start) { ::munmap(start, size); }};
  ::madvise(pages, size, MADV_HUGEPAGE);
  block.bytes.address = address_of(pages);
  block.bytes.host = static_cast<std::byte*>(pages);
}

}  // namespace

bool is_mapped(u64 address, u64 size) {
  static const u64 page = ::sysconf(_SC_PAGESIZE);
  return ::msync(pointer_to(address / page * page), address % page + size, MS_ASYNC) == 0;
}

void* Memory::allocate(Device& device, Kind kind, u64 size, unsigned flags) {
  if (size == 0) return nullptr;
  const std::scoped_lock lock(mutex_);
  require(size <= Device::total_bytes() - used_bytes_[&device], hipErrorOutOfMemory);
  Block block{.bytes = {.size = size}, .kind = kind, .device = &device, .flags = flags};
  const char* host_kind = kind == Kind::pinned ? "pinned" : "managed";
  block.bytes.name =
      fmt::format("allocation {} ({})", ++allocations_,
                  block.on_host() ? host_kind : fmt::format("on device {}", device.index));
  (block.on_host() ? give_host_memory : give_device_memory)(block);
  void* pointer = pointer_to(block.bytes.address);
  insert(std::move(block));
  return pointer;
}

void Memory::add(Block block) {
  const std::scoped_lock lock(mutex_);
  const auto after = blocks_.lower_bound(block.bytes.address + block.bytes.size);
  if (after != blocks_.begin()) {
    const Allocation& below = std::prev(after)->second->bytes;
    require(below.address + below.size <= block.bytes.address, hipErrorHostMemoryAlreadyRegistered);
  }
  insert(std::move(block));
}

void Memory::insert(Block block) {
  const Allocation& bytes = block.bytes;
  if (block.on_host()) {
    memory_is_shared = true;
    for (Device& device : all_devices()) device.memory.adopt({bytes.host, bytes.size}, bytes.name);
  } else {
    for (const auto& [device, peer] : peers_)
      if (peer == block.device) device->memory.share(peer->memory, bytes.address);
  }
  if (block.kind == Kind::device) used_bytes_[block.device] += bytes.size;
  const u64 address = bytes.address;
  blocks_.emplace(address, std::make_shared<Block>(std::move(block)));
}

/// A device's own memory is released with the block's storage.
void Memory::erase(const Block& block) {
  for (Device& device : all_devices())
    if (block.on_host() || peers_.contains({&device, block.device}))
      device.memory.release(block.bytes.address);
  if (block.kind == Kind::device) used_bytes_[block.device] -= block.bytes.size;
}

void Memory::release(u64 address) {
  const std::scoped_lock lock(mutex_);
  if (const auto node = blocks_.extract(address)) erase(*node.mapped());
}

void Memory::reset(Device& device) {
  for (Device& peer : all_devices()) set_peer_access(device, peer, false);
  const std::scoped_lock lock(mutex_);
  std::erase_if(blocks_, [&](const auto& entry) {
    const Block& block = *entry.second;
    const bool goes = block.device == &device && block.kind == Kind::device;
    if (goes) erase(block);
    return goes;
  });
}

Memory::Found Memory::find(const void* pointer) const {
  const std::scoped_lock lock(mutex_);
  const auto after = blocks_.upper_bound(address_of(pointer));
  if (after == blocks_.begin()) return nullptr;
  const Found& below = std::prev(after)->second;
  return below->bytes.contains(address_of(pointer), 1) ? below : nullptr;
}

Memory::Found Memory::at(const void* pointer) const {
  Found block = find(pointer);
  require(block != nullptr);
  return block;
}

u64 Memory::used_bytes(const Device& device) const {
  const std::scoped_lock lock(mutex_);
  const auto found = used_bytes_.find(&device);
  return found != used_bytes_.end() ? found->second : 0;
}

bool Memory::set_peer_access(Device& device, Device& peer, bool enabled) {
  const std::scoped_lock lock(mutex_);
  if (enabled ? !peers_.emplace(&device, &peer).second : peers_.erase({&device, &peer}) == 0)
    return false;
  memory_is_shared = true;
  for (const auto& [address, block] : blocks_) {
    if (block->device != &peer || block->on_host()) continue;
    if (enabled) {
      device.memory.share(peer.memory, address);
    } else {
      device.memory.release(address);
    }
  }
  return true;
}

}  // namespace rasm::hip

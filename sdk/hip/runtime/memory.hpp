// Every allocation that HIP knows of, and which devices can reach it.
#pragma once

#include <bit>
#include <map>
#include <set>

#include "device.hpp"

namespace rasm::hip {

struct Block {
  enum class Kind : u8 { device, module, pinned, managed, registered };

  Allocation bytes;
  Kind kind = Kind::device;
  Device* device = nullptr;
  unsigned flags = 0;
  std::shared_ptr<const void> storage;  ///< Keeps the bytes for a copy that outlasts the block.

  /// Whether the host can use its address.
  bool on_host() const { return kind != Kind::device && kind != Kind::module; }
};

inline u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }
inline void* pointer_to(u64 address) { return std::bit_cast<void*>(address); }
/// Whether the host has memory there, so that a stray pointer is an error and not a crash.
bool is_mapped(u64 address, u64 size);

/// Device memory has addresses of its own, so the host faults on them as it would with a GPU, and
/// another device's kernels do unless they have peer access.
class Memory {
 public:
  using Found = std::shared_ptr<const Block>;

  /// Null for no bytes.
  void* allocate(Device& device, Block::Kind kind, u64 size, unsigned flags = 0);
  /// Registered host memory, or a module's image.
  void add(Block block);
  void release(u64 address);
  /// Releases a device's allocations and its peer access.
  void reset(Device& device);

  /// The block that holds this byte, or null.
  Found find(const void* pointer) const;
  /// Fails the call if there is none.
  Found at(const void* pointer) const;
  u64 used_bytes(const Device& device) const;

  /// False if that was already so.
  bool set_peer_access(Device& device, Device& peer, bool enabled);

 private:
  void insert(Block block);
  void erase(const Block& block);

  mutable std::mutex mutex_;
  std::map<u64, Found> blocks_;
  std::map<const Device*, u64> used_bytes_;
  std::set<std::pair<Device*, const Device*>> peers_;  ///< The first reaches the second's memory.
  u64 allocations_ = 0;
};

}  // namespace rasm::hip

// A device's allocations, which are all of the host that a kernel can reach.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "rasm/core/memory.hpp"

namespace rasm {

/// The allocations at one moment. It keeps their bytes alive, so a launch needs no lock.
class AddressMap {
 public:
  explicit AddressMap(std::vector<std::shared_ptr<const Allocation>> sorted);

  const Allocation* find(u64 address) const;
  /// The allocation that a stray address was most likely meant for, if any is near.
  const Allocation* nearest(u64 address) const;
  /// Of every byte that a kernel can write.
  u64 hash_contents() const;

 private:
  std::vector<std::shared_ptr<const Allocation>> allocations_;
  std::vector<u64> starts_;
};

/// Safe to share between threads.
class DeviceMemory {
 public:
  DeviceMemory() : DeviceMemory(0, 1) {}
  /// For one of several devices, whose allocations never have the same addresses.
  DeviceMemory(u32 device, u32 devices);

  /// Zero-filled. Addresses are repeatable, and the first 1,024 so far apart that no 32-bit offset
  /// leads from one allocation into another. Throws `Error` when the host has no room.
  const Allocation& allocate(u64 size, std::string name, bool writable = true);

  /// Lets kernels use host memory at its own address. The caller keeps it alive.
  const Allocation& adopt(std::span<std::byte> host, std::string name, bool writable = true);

  /// Lets kernels use another device's allocation, until it is released here too.
  void share(const DeviceMemory& owner, u64 address);

  /// Takes an allocation's first address. Launches that are under way keep what they can see.
  void release(u64 address);

  std::shared_ptr<const AddressMap> snapshot() const;

 private:
  u64 reserve(u64 size);
  const Allocation& insert(std::shared_ptr<const Allocation> allocation);

  mutable std::mutex mutex_;
  std::map<u64, std::shared_ptr<const Allocation>> allocations_;
  mutable std::shared_ptr<const AddressMap> snapshot_;
  u64 range_;  ///< Its own addresses are this many from `first_`.
  u64 first_;
  u64 cursor_ = 0;
};

}  // namespace rasm

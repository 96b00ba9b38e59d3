#include "rasm/emulator/device_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <boost/container_hash/hash.hpp>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/files.hpp"

namespace rasm {
namespace {

// Linux places programs, libraries and heaps above or below this range.
constexpr u64 first_address = u64{0x10} << 40;
constexpr u64 last_address = u64{0x50} << 40;
constexpr u64 guard = u64{8} << 30;
constexpr u64 largest_allocation = u64{1} << 40;
constexpr u64 huge_page = u64{2} << 20;
constexpr std::align_val_t small_alignment{256};

/// An allocation that owns its bytes.
struct Backed : Allocation {
  explicit Backed(Allocation allocation) : Allocation(std::move(allocation)) {
    if (size < huge_page) {
      host = new (small_alignment) std::byte[size]();
      return;
    }
    void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
      throw Error(fmt::format("the host has no room for the {} bytes of {}", size, name));
    // Small pages would cost a streaming kernel more in faults than in work.
    ::madvise(pages, size, MADV_HUGEPAGE);
    host = static_cast<std::byte*>(pages);
  }

  Backed(const Backed&) = delete;
  Backed& operator=(const Backed&) = delete;

  ~Backed() {
    if (size < huge_page) {
      ::operator delete[](host, small_alignment);
    } else {
      ::munmap(host, size);
    }
  }
};

}  // namespace

AddressMap::AddressMap(std::vector<std::shared_ptr<const Allocation>> sorted)
    : allocations_(std::move(sorted)) {
  starts_.reserve(allocations_.size());
  for (const auto& allocation : allocations_) starts_.push_back(allocation->address);
}

const Allocation* AddressMap::find(u64 address) const {
  const auto after = std::ranges::upper_bound(starts_, address) - starts_.begin();
  if (after == 0) return nullptr;
  const Allocation* below = allocations_[after - 1].get();
  return below->contains(address, 1) ? below : nullptr;
}

u64 AddressMap::hash_contents() const {
  std::size_t hash = 0;
  for (const auto& allocation : allocations_) {
    const std::string_view bytes = as_text({allocation->host, allocation->size});
    if (allocation->writable) boost::hash_combine(hash, std::hash<std::string_view>()(bytes));
  }
  return hash;
}

const Allocation* AddressMap::nearest(u64 address) const {
  const Allocation* best = nullptr;
  u64 shortest = guard / 2 + 1;
  for (const auto& allocation : allocations_) {
    const u64 end = allocation->address + allocation->size;
    const u64 distance = address < allocation->address ? allocation->address - address
                                                       : std::max(address, end) - end;
    if (distance < shortest) {
      best = allocation.get();
      shortest = distance;
    }
  }
  return best;
}

DeviceMemory::DeviceMemory(u32 device, u32 devices)
    : range_((last_address - first_address) / std::bit_ceil(devices)),
      first_(first_address + device * range_) {}

const Allocation& DeviceMemory::allocate(u64 size, std::string name, bool writable) {
  if (size > largest_allocation)
    throw Error(fmt::format("{} has {} bytes, past the limit of 1 TiB for a buffer", name, size));
  auto allocation = std::make_shared<Backed>(
      Allocation{.size = size, .writable = writable, .name = std::move(name)});
  const std::scoped_lock lock(mutex_);
  allocation->address = reserve(size);
  return insert(std::move(allocation));
}

const Allocation& DeviceMemory::adopt(std::span<std::byte> host, std::string name, bool writable) {
  const auto address = reinterpret_cast<u64>(host.data());
  const std::scoped_lock lock(mutex_);
  const auto after = allocations_.lower_bound(address + std::max<u64>(host.size(), 1));
  if (after != allocations_.begin()) {
    const Allocation& below = *std::prev(after)->second;
    if (below.address + std::max<u64>(below.size, 1) > address)
      throw Error(fmt::format("{} overlaps {}", name, below.name));
  }
  return insert(std::make_shared<Allocation>(
      Allocation{address, host.size(), host.data(), writable, std::move(name)}));
}

void DeviceMemory::share(const DeviceMemory& owner, u64 address) {
  const std::scoped_lock lock(mutex_, owner.mutex_);
  insert(owner.allocations_.at(address));
}

void DeviceMemory::release(u64 address) {
  const std::scoped_lock lock(mutex_);
  allocations_.erase(address);
  snapshot_.reset();
}

std::shared_ptr<const AddressMap> DeviceMemory::snapshot() const {
  const std::scoped_lock lock(mutex_);
  if (!snapshot_) {
    std::vector<std::shared_ptr<const Allocation>> sorted;
    sorted.reserve(allocations_.size());
    for (const auto& [address, allocation] : allocations_) sorted.push_back(allocation);
    snapshot_ = std::make_shared<AddressMap>(std::move(sorted));
  }
  return snapshot_;
}

/// Goes round the range, so that a released address is the last to be used again. The guard
/// shrinks as allocations grow many, so that they never fill the range.
u64 DeviceMemory::reserve(u64 size) {
  const u64 gap = std::min(guard, range_ / 8 / std::bit_ceil(allocations_.size()));
  for (const u64 start : {std::max(cursor_, first_), first_}) {
    u64 address = align_up(start + gap, gap);
    auto next = allocations_.lower_bound(start);
    for (; next != allocations_.end() && next->first < address + size + gap; ++next)
      address = std::max(address, align_up(next->first + next->second->size + gap, gap));
    if (address + size <= first_ + range_) {
      cursor_ = address + std::max<u64>(size, 1);
      return address;
    }
  }
  throw Error("the device's address space is full");
}

const Allocation& DeviceMemory::insert(std::shared_ptr<const Allocation> allocation) {
  snapshot_.reset();
  const u64 address = allocation->address;
  return *(allocations_[address] = std::move(allocation));
}

}  // namespace rasm

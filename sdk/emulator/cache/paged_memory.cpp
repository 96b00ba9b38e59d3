#include "rasm/emulator/cache/paged_memory.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "rasm/core/diagnostic.hpp"

rasm::MemoryType rasm::memory_type_named(std::string_view name) {
  constexpr std::array names{"rw", "uc", "cc", "wb", "nt"};
  for (std::size_t at = 0; at < names.size(); ++at)
    if (::strcasecmp(std::string(name).c_str(), names[at]) == 0) return static_cast<MemoryType>(at);
  throw Error(fmt::format("unknown memory type '{}'; use rw, uc, cc, wb or nt", name));
}

namespace rasm::cache {
namespace {

template <class Byte>
void for_each_page(u64 address, std::span<Byte> bytes, const auto& visit) {
  while (!bytes.empty()) {
    const u64 count = std::min<u64>(bytes.size(), Page::size - address % Page::size);
    visit(address, bytes.first(count));
    address += count;
    bytes = bytes.subspan(count);
  }
}

}  // namespace

Page::Page(u64 start, u32 line_bytes)
    : start_(start), line_shift_(std::countr_zero(line_bytes)), states_(size / line_bytes) {}

std::byte* Page::host(u64 address) const {
  if (whole_ != nullptr) return whole_ + address % size;
  for (const Extent& extent : extents_)
    if (extent.first <= address && address < extent.end)
      return extent.host + (address - extent.first);
  return nullptr;
}

void Page::read(u64 address, std::span<std::byte> bytes) const {
  if (whole_ != nullptr) {
    std::memcpy(bytes.data(), host(address), bytes.size());
    return;
  }
  for (std::byte& byte : bytes) {
    const std::byte* source = host(address++);
    byte = source != nullptr ? *source : std::byte{0};
  }
}

void Page::write(u64 address, std::span<const std::byte> bytes) {
  if (whole_ != nullptr) {
    std::memcpy(host(address), bytes.data(), bytes.size());
    return;
  }
  for (const std::byte byte : bytes)
    if (std::byte* destination = host(address++)) *destination = byte;
}

Page::Stores& Page::stores(u64 address) {
  std::call_once(stored_, [&] { stores_.resize(states_.size()); });
  return stores_[address % size >> line_shift_];
}

void Page::note_store(u64 address, u32 bytes, const Origin& origin) {
  const Store store{origin, static_cast<u16>(address % size),
                    static_cast<u16>(address % size + bytes)};
  const auto hidden = [&](const Store& old) {
    return old.end == 0 || (store.first <= old.first && old.end <= store.end);
  };
  auto& [last, earlier] = stores(address);
  std::erase_if(earlier, hidden);
  if (!hidden(last)) earlier.push_back(last);
  last = store;
}

const Origin* Page::last_store(u64 address) {
  const auto covers = [at = address % size](const Store& store) {
    return store.first <= at && at < store.end;
  };
  const auto& [last, earlier] = stores(address);
  if (covers(last)) return &last.origin;
  const Origin* latest = nullptr;
  for (const Store& store : earlier)
    if (covers(store)) latest = &store.origin;
  return latest;
}

PagedMemory::PagedMemory(u32 line_bytes, Finder find)
    : line_bytes_(line_bytes), find_(std::move(find)), recent_(recent_pages) {}

void PagedMemory::map(u64 address, std::span<std::byte, Page::size> host, MemoryType type) {
  Page& mapped = page(address);
  mapped.whole_ = host.data();
  mapped.type_ = type;
  for (LineState& state : mapped.states_) ++state.version;
}

void PagedMemory::set_type(u64 address, u64 bytes, MemoryType type) {
  if (bytes == 0) return;
  const TypedRange& range = types_.emplace_back(TypedRange{address, address + bytes, type});
  for (auto& [number, page] : pages_)
    if (range.touches(page)) page.type_ = type;
}

void PagedMemory::read(u64 address, std::span<std::byte> bytes) {
  for_each_page(address, bytes, [&](u64 at, auto part) { page(at).read(at, part); });
}

void PagedMemory::write(u64 address, std::span<const std::byte> bytes) {
  for_each_page(address, bytes, [&](u64 at, auto part) { page(at).write(at, part); });
}

Page& PagedMemory::look_up(u64 address) {
  const u64 number = address / Page::size;
  const std::scoped_lock lock(mutex_);
  const auto [found, is_new] = pages_.try_emplace(number, number * Page::size, line_bytes_);
  Page& page = found->second;
  if (is_new) {
    if (find_) find_extents(page);
    if (page.whole_ == nullptr && page.extents_.empty()) {
      page.sparse_bytes_.resize(Page::size);
      page.whole_ = page.sparse_bytes_.data();
    }
    for (const TypedRange& range : types_)
      if (range.touches(page)) page.type_ = range.type;
  }
  recent(address).store(&page, std::memory_order_release);
  return page;
}

void PagedMemory::find_extents(Page& page) const {
  const u64 end = page.start_ + Page::size;
  for (u64 address = page.start_; address < end;) {
    const Allocation* allocation = find_(address);
    if (allocation == nullptr) {
      ++address;
      continue;
    }
    if (allocation->contains(page.start_, Page::size)) {
      page.whole_ = allocation->at(address);
      return;
    }
    page.extents_.push_back(
        {address, allocation->address + allocation->size, allocation->at(address)});
    // Only host memory that is adopted at its own address can share a page with another allocation.
    if (reinterpret_cast<u64>(allocation->host) != allocation->address) return;
    address = page.extents_.back().end;
  }
}

}  // namespace rasm::cache

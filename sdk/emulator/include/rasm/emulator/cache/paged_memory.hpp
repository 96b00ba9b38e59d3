// The memory behind the caches: pages with a memory type, in numbered address spaces.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rasm/core/memory.hpp"

namespace rasm {

enum class MemoryType : u8 {
  rw,  ///< Cached at both levels.
  uc,  ///< Not cached.
  cc,  ///< Cached in the L2 alone, and kept coherent there.
  wb,  ///< As `rw`.
  nt,  ///< As `rw`, but every access is non-temporal.
};

/// Takes a name such as `uc`, in either case. Throws `Error`.
MemoryType memory_type_named(std::string_view name);

namespace cache {

/// An address of another process. A launch runs in space 0, whose addresses stand for themselves.
constexpr u64 in_space(u8 space, u64 address) { return u64{space} << 56 | address; }

/// Who made an access, and when.
struct Origin {
  u64 instruction = 0;
  u64 time = 0;  ///< By the fabric's clock.
  Dim3 workgroup{};
  u16 wave = 0;
  u16 l1 = 0;
};

/// What all caches know of one L2 line's worth of memory.
struct LineState {
  std::atomic<u32> version = 0;  ///< Counts changes. A copy of this version has the newest bytes.
  u32 dirty_dies = 0;            ///< A bit for each L2 with bytes that memory has not.
};

class Page {
 public:
  static constexpr u32 size = 4096;

  Page(u64 start, u32 line_bytes);

  MemoryType type() const { return type_; }
  LineState& state(u64 address) { return states_[address % size >> line_shift_]; }

  /// Where a byte is, if the page has it.
  std::byte* host(u64 address) const;
  /// A page may have gaps, which read as zero and drop what is written.
  void read(u64 address, std::span<std::byte> bytes) const;
  void write(u64 address, std::span<const std::byte> bytes);

  /// Remembers who stored these bytes of one line. Calls for one line must take turns.
  void note_store(u64 address, u32 bytes, const Origin& origin);
  /// Null if the byte has not been stored.
  const Origin* last_store(u64 address);

 private:
  friend class PagedMemory;

  struct Extent {
    u64 first = 0;
    u64 end = 0;
    std::byte* host = nullptr;
  };
  struct Store {
    Origin origin;
    u16 first = 0;
    u16 end = 0;
  };
  /// Most lines are stored whole, and so never have an earlier store.
  struct Stores {
    Store last;
    std::vector<Store> earlier;  ///< The latest last.
  };

  Stores& stores(u64 address);

  u64 start_;
  MemoryType type_ = MemoryType::rw;
  u8 line_shift_;
  std::byte* whole_ = nullptr;  ///< Null if it has gaps.
  std::vector<LineState> states_;
  std::vector<Extent> extents_;
  std::vector<std::byte> sparse_bytes_;
  std::once_flag stored_;
  std::vector<Stores> stores_;  ///< By line.
};

/// A page that is neither mapped nor part of an allocation is sparse: it appears, zeroed, when it
/// is first touched. Threads may share `page`; the rest is for times when no cache is in use.
class PagedMemory {
 public:
  /// Gives the allocation that holds a byte, if any.
  using Finder = std::function<const Allocation*(u64 address)>;

  explicit PagedMemory(u32 line_bytes, Finder find = {});

  /// Puts the caller's bytes behind the page that holds `address`.
  void map(u64 address, std::span<std::byte, Page::size> host, MemoryType type = MemoryType::rw);
  /// For every page that has any of these bytes.
  void set_type(u64 address, u64 bytes, MemoryType type);

  /// As the host does, unseen by the caches.
  void read(u64 address, std::span<std::byte> bytes);
  void write(u64 address, std::span<const std::byte> bytes);

  Page& page(u64 address) {
    Page* guess = recent(address).load(std::memory_order_acquire);
    return guess != nullptr && address - guess->start_ < Page::size ? *guess : look_up(address);
  }
  void prefetch(u64 address) {
    __builtin_prefetch(recent(address).load(std::memory_order_relaxed));
  }

 private:
  static constexpr u32 recent_pages = 8192;

  struct TypedRange {
    u64 first = 0;
    u64 end = 0;
    MemoryType type = MemoryType::rw;

    bool touches(const Page& page) const {
      return first < page.start_ + Page::size && page.start_ < end;
    }
  };

  /// Buffers start at round addresses, so the high bits must count too.
  std::atomic<Page*>& recent(u64 address) {
    return recent_[(address / Page::size + (address >> 32) * 1237) % recent_pages];
  }
  Page& look_up(u64 address);
  void find_extents(Page& page) const;

  u32 line_bytes_;
  Finder find_;
  std::vector<TypedRange> types_;
  std::vector<std::atomic<Page*>> recent_;
  std::mutex mutex_;
  std::unordered_map<u64, Page> pages_;
};

}  // namespace cache
}  // namespace rasm

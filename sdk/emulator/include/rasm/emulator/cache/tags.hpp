// What both levels of cache are made of: zeroed storage, flags, a lock, and sets of tags.
#pragma once

#include <atomic>
#include <memory>

#include "rasm/emulator/cache/geometry.hpp"

namespace rasm::cache {

struct FreeZeroes {
  std::size_t bytes = 0;
  void operator()(void* memory) const;
};

template <class T>
using Zeroed = std::unique_ptr<T[], FreeZeroes>;

/// Large blocks cost nothing until they are touched. Huge pages pay only if most of one will be.
void* allocate_zeroes(std::size_t bytes, bool huge_pages);

template <class T>
Zeroed<T> make_zeroed(std::size_t count, bool huge_pages = false) {
  return {static_cast<T*>(allocate_zeroes(count * sizeof(T), huge_pages)), {count * sizeof(T)}};
}

/// A bit for each byte of a cache. No word is shared by two lines.
class ByteFlags {
 public:
  ByteFlags(std::size_t bytes, bool huge_pages)
      : words_(make_zeroed<u16>(bytes / word_bits, huge_pages)) {}

  bool operator[](std::size_t at) const {
    return (words_[at / word_bits] >> at % word_bits & 1) != 0;
  }
  void assign(std::size_t first, u32 count, bool value);
  /// How many flags from `first` on have this value, up to `most`.
  u32 run(std::size_t first, u32 most, bool value) const;

 private:
  static constexpr u32 word_bits = CacheShape::shortest_line;

  Zeroed<u16> words_;
};

/// For sections of some nanoseconds.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) wait();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  void wait() const;

  std::atomic<bool> held_ = false;
};

/// A line's set is its number modulo the count of sets. Sets share nothing.
class Tags {
 public:
  static constexpr u32 no_way = ~u32{0};

  explicit Tags(const CacheShape& shape, bool huge_pages = false);

  u32 set_of(u64 address) const {
    const u64 line = address >> line_shift_;
    return (sets_ & (sets_ - 1)) == 0 ? line & (sets_ - 1) : line % sets_;
  }
  /// Lines are stored way by way, so that neighbours in memory tend to be neighbours here.
  u32 slot(u32 set, u32 way) const { return way * sets_ + set; }

  u32 find(u32 set, u64 address) const;
  /// An empty way, or else the least recently used.
  u32 victim(u32 set) const;
  /// Makes the way the most recently used, and that of the line at `address`.
  void use(u32 set, u32 way, u64 address);
  void touch(u32 set, u32 way) { row(set)[ways_ + way] = ++row(set)[2 * ways_]; }
  void clear(u32 set, u32 way);
  void prefetch(u32 set) const;

 private:
  u64 tag_of(u64 address) const { return (address >> line_shift_) + 1; }
  /// Its tags, then the times of their last use, then its clock.
  u64* row(u32 set) const { return &rows_[std::size_t{set} * (2 * ways_ + 1)]; }

  u32 sets_;
  u32 ways_;
  u32 line_shift_;
  Zeroed<u64> rows_;
};

inline u32 Tags::find(u32 set, u64 address) const {
  const u64* tags = row(set);
  const u64 tag = tag_of(address);
  u64 found = 0;
  for (u64 way = 0; way < ways_; ++way) found |= tags[way] == tag ? way + 1 : 0;
  return found - 1;
}

inline void Tags::prefetch(u32 set) const {
  constexpr u32 per_host_line = 8;
  for (u32 at = 0; at <= 2 * ways_; at += per_host_line) __builtin_prefetch(row(set) + at);
}

inline void Tags::use(u32 set, u32 way, u64 address) {
  row(set)[way] = tag_of(address);
  touch(set, way);
}

}  // namespace rasm::cache

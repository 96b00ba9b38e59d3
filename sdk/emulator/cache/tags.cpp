#include "rasm/emulator/cache/tags.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <thread>

namespace rasm::cache {
namespace {

constexpr std::size_t large_block = std::size_t{64} << 10;
constexpr u16 all_set = 0xffff;
constexpr std::align_val_t host_line{64};

}  // namespace

void* allocate_zeroes(std::size_t bytes, bool huge_pages) {
  if (bytes < large_block) return new (host_line) std::byte[bytes]();
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw Error("the host has no room for the caches");
  if (huge_pages) ::madvise(pages, bytes, MADV_HUGEPAGE);
  return pages;
}

void FreeZeroes::operator()(void* memory) const {
  if (bytes < large_block) {
    ::operator delete[](memory, host_line);
  } else {
    ::munmap(memory, bytes);
  }
}

void ByteFlags::assign(std::size_t first, u32 count, bool value) {
  if ((first | count) % word_bits == 0) {
    std::fill_n(&words_[first / word_bits], count / word_bits, value ? all_set : 0);
    return;
  }
  for (const std::size_t end = first + count; first < end;) {
    const u32 width = std::min(end - first, word_bits - first % word_bits);
    u16& word = words_[first / word_bits];
    word = with_bit_field(word, first % word_bits, width, value ? ~u64{0} : 0);
    first += width;
  }
}

u32 ByteFlags::run(std::size_t first, u32 most, bool value) const {
  if ((first | most) % word_bits == 0) {
    const std::span words(&words_[first / word_bits], most / word_bits);
    u16 differences = 0;
    for (const u16 word : words) differences |= word ^ (value ? all_set : 0);
    if (differences == 0) return most;
  }
  for (u32 length = 0; length < most;) {
    const std::size_t at = first + length;
    const u16 matching = value ? words_[at / word_bits] : ~words_[at / word_bits];
    const u32 more = std::countr_one(u32{matching} >> at % word_bits);
    length += more;
    if (at % word_bits + more < word_bits) return std::min(length, most);
  }
  return most;
}

void SpinLock::wait() const {
  constexpr u32 spins_before_yielding = 1000;
  for (u32 spins = 0; held_.load(std::memory_order_relaxed); ++spins)
    if (spins >= spins_before_yielding) std::this_thread::yield();
}

Tags::Tags(const CacheShape& shape, bool huge_pages)
    : sets_(shape.sets()),
      ways_(shape.ways),
      line_shift_(std::countr_zero(shape.line_bytes)),
      rows_(make_zeroed<u64>(std::size_t{sets_} * (2 * ways_ + 1), huge_pages)) {}

u32 Tags::victim(u32 set) const {
  const u64* times = row(set) + ways_;
  u64 oldest = ~u64{0};
  for (u64 way = 0; way < ways_; ++way)
    oldest = std::min(oldest, times[way] * CacheShape::most_ways + way);
  return oldest % CacheShape::most_ways;
}

void Tags::clear(u32 set, u32 way) {
  u64* tags = row(set);
  tags[way] = 0;
  tags[ways_ + way] = 0;
}

}  // namespace rasm::cache

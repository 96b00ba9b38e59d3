#include "symbol_tables.hpp"

#include <llvm/Support/DJB.h>

#include "byte_io.hpp"

namespace rasm {
namespace {

u32 bucket_count(u64 hashed_count) { return std::max<u64>(hashed_count / 4, 1); }

u32 sysv_hash(std::string_view name) {
  u32 hash = 0;
  for (const char c : name) {
    hash = (hash << 4) + static_cast<u8>(c);
    hash ^= hash >> 24 & 0xf0;
  }
  return hash & low_bits(28);
}

}  // namespace

u32 gnu_hash_bucket(std::string_view name, u64 hashed_count) {
  return llvm::djbHash(name) % bucket_count(hashed_count);
}

Bytes gnu_hash_table(std::span<const std::string_view> names, u32 first_hashed) {
  constexpr u32 filter_bits_per_symbol = 12;
  constexpr u32 second_bit_shift = 26;
  const std::span<const std::string_view> hashed = names.subspan(first_hashed);
  std::vector<u64> filter(std::bit_ceil(hashed.size() * filter_bits_per_symbol / 64 + 1));
  std::vector<u32> buckets(bucket_count(hashed.size()));
  std::vector<u32> chains(hashed.size());
  for (u32 i = hashed.size(); i-- != 0;) {
    const u32 hash = llvm::djbHash(hashed[i]);
    filter[hash / 64 % filter.size()] |= u64{1} << hash % 64 | u64{1} << (hash >> second_bit_shift);
    const bool ends_chain = std::exchange(buckets[hash % buckets.size()], first_hashed + i) == 0;
    chains[i] = with_bit_field(hash, 0, 1, ends_chain);
  }
  Bytes bytes;
  append_record(bytes, std::array{static_cast<u32>(buckets.size()), first_hashed,
                                  static_cast<u32>(filter.size()), second_bit_shift});
  append(bytes, std::as_bytes(std::span(filter)));
  append(bytes, std::as_bytes(std::span(buckets)));
  append(bytes, std::as_bytes(std::span(chains)));
  return bytes;
}

Bytes sysv_hash_table(std::span<const std::string_view> names) {
  const u32 count = names.size();
  std::vector<u32> words(2 + 2 * count);
  words[0] = words[1] = count;
  const std::span<u32> buckets = std::span(words).subspan(2, count);
  const std::span<u32> chains = std::span(words).last(count);
  for (u32 i = 1; i < count; ++i)
    chains[i] = std::exchange(buckets[sysv_hash(names[i]) % count], i);
  Bytes bytes;
  append(bytes, std::as_bytes(std::span(words)));
  return bytes;
}

}  // namespace rasm

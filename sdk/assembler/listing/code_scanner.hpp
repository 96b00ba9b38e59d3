// Walks over machine code: in full for its text, and quickly for the places that it refers to.
#pragma once

#include <cstring>
#include <vector>

#include "rasm/core/codec.hpp"
#include "rasm/core/target.hpp"

namespace rasm::listing {

/// Calls `visit(offset, words, reading, instruction)` for each instruction or stray word, and gives
/// the offset of what is left: less than a word.
template <class Visit>
u64 sweep(std::span<const std::byte> bytes, u64 at, u64 end, const Codec& codec,
          const Visit& visit) {
  decltype(Encoding::storage) words{};
  Instruction instruction;
  while (end - at >= 4) {
    const u64 count = std::min((end - at) / 4, words.size());
    if (count == words.size()) {
      std::memcpy(words.data(), &bytes[at], sizeof(words));
    } else {
      std::memcpy(words.data(), &bytes[at], 4 * count);
    }
    Decoded decoded = codec.decode(std::span(words).first(count), instruction);
    if (decoded.reading == Reading::invalid || decoded.size > count) decoded = {};
    visit(at, std::span<const u32>(words).first(decoded.size), decoded.reading, instruction);
    at += 4 * decoded.size;
  }
  return at;
}

/// A literal that code adds to the result of `s_getpc_b64` to make an address. Offsets count from
/// the start of the section.
struct Displacement {
  u64 field = 0;
  u32 type = 0;  ///< The relocation that gives it.
  u64 counter = 0;
  u64 destination = 0;
};

struct Destinations {
  std::vector<u64> branches;
  std::vector<Displacement> displacements;
};

/// Decoding everything twice would halve a listing's speed, so this looks only at words that could
/// be a branch or `s_getpc_b64`. One that is really part of another instruction costs a spare
/// label.
class CodeScanner {
 public:
  explicit CodeScanner(const Target& target);

  void scan(std::span<const std::byte> section, u64 begin, u64 end, Destinations& found);

 private:
  enum class Verdict : u8 { unknown, dull, worth_decoding };

  void follow_counter(std::span<const std::byte> section, u64 begin, u64 end, u32 first_register,
                      Destinations& found) const;

  const Codec& codec_;
  std::optional<Opcode> get_counter_ = codec_.find("s_get_pc_i64");
  std::optional<Opcode> add_ = codec_.find("s_add_co_u32");
  std::optional<Opcode> add_carry_ = codec_.find("s_add_co_ci_u32");
  std::optional<Opcode> add_signed_ = codec_.find("s_add_co_i32");
  std::optional<Opcode> add_wide_ = codec_.find("s_add_nc_u64");
  /// By a word's upper half, which holds all of a branch but its offset.
  std::vector<Verdict> verdicts_ = std::vector<Verdict>(1 << 16);
};

}  // namespace rasm::listing

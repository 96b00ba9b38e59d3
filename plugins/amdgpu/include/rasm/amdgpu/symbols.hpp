// The names that assembly text has for registers, counters and field values: arch-db/symbols.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "rasm/core/types.hpp"

namespace rasm::amdgpu {

class GpuTarget;

struct Symbol {
  std::string_view name;
  std::string_view text;  ///< Of a symbol that stands for words and not for a number.
  u32 value = 0;
  u8 lowest = 0;  ///< The range of its argument, if it takes one; `value` goes with `lowest`.
  u8 highest = 0;
  u64 processors = 0;  ///< A bit for each of the plugin's processors that has it.
};

struct SymbolGroup {
  std::string_view name;
  std::span<const Symbol> symbols;
};

/// What one target has of a group. Where names share a value, the first is the one to print.
class Symbols {
 public:
  Symbols() = default;
  /// Empty if there is no such group. Searches are linear: keep the answers that are needed often.
  Symbols(const GpuTarget& target, std::string_view group);

  std::span<const Symbol* const> all() const { return own_; }
  /// With those of all other processors, of any family.
  std::span<const Symbol> anywhere() const { return group_; }
  const Symbol* find(std::string_view name) const;
  /// Empty if the value has no name.
  std::string_view name_of(u32 value) const;
  /// Whether any processor of any family has the name.
  bool known(std::string_view name) const;

 private:
  std::span<const Symbol> group_;
  std::vector<const Symbol*> own_;
};

/// The number in the bits that `mask` picks. In the groups "waitcnt", "depctr" and "delay", a
/// symbol's value is such a mask, and `vmcnt` may lie in two pieces.
constexpr u32 gather_bits(u32 word, u32 mask) {
  u32 number = 0;
  for (u32 bit = 1; mask != 0; mask &= mask - 1, bit <<= 1)
    if ((word & mask & -mask) != 0) number |= bit;
  return number;
}

/// `word`, with `number` in the bits that `mask` picks.
constexpr u32 scatter_bits(u32 word, u32 mask, u32 number) {
  for (word &= ~mask; mask != 0; mask &= mask - 1, number >>= 1)
    if ((number & 1) != 0) word |= mask & -mask;
  return word;
}

/// The operand of `s_getreg_b32` and `s_setreg_b32`. The group "hwreg" names the ids.
struct HardwareField {
  u32 id = 0;
  u32 offset = 0;
  u32 size = 32;

  static constexpr HardwareField decode(u32 code) {
    return {bit_field(code, 0, 6), bit_field(code, 6, 5), bit_field(code, 11, 5) + 1};
  }
  constexpr u32 encode() const { return id | offset << 6 | (size - 1) << 11; }
};

}  // namespace rasm::amdgpu

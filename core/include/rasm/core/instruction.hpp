// The one instruction type that the parser, builder, decoder, encoder and emulator exchange.
#pragma once

#include <array>

#include "rasm/core/types.hpp"

namespace rasm {

/// Numbers in the scalar file. They are the same on every target; a codec maps them to its own.
namespace sreg {
inline constexpr u32 flat_scratch = 102;  ///< On targets with only 102 general registers.
inline constexpr u32 xnack_mask = 104;    ///< Likewise.
inline constexpr u32 vcc = 106;
inline constexpr u32 ttmp = 108;
inline constexpr u32 m0 = 124;
inline constexpr u32 null = 125;
inline constexpr u32 exec = 126;
inline constexpr u32 scc = 128;
inline constexpr u32 count = 129;
}  // namespace sreg

enum class OperandKind : u8 {
  none,         ///< An unused slot, or `off`.
  scalar,       ///< `index` is a number in the scalar file (see `sreg`).
  vector,       ///< `index` is the first register.
  accumulator,  ///< `index` is the first register.
  special,      ///< A read-only source such as `src_shared_base`; `index` is its operand code.
  constant,     ///< Inline. `value` has the bits that the operation sees, at the operand's width.
  literal,      ///< Stored after the instruction. `value` is as for `constant`.
  immediate,    ///< A number in a field of its own. For a branch, dwords past the next instruction.
  expression,   ///< Not known yet; `index` is the caller's handle, which a `Fixup` gives back.
};

struct Operand {
  enum Flag : u8 {
    neg = 1,
    abs = 2,
    sext = 4,
    high = 8,       ///< The upper half of a register, as in `v1.h`.
    low = 16,       ///< The lower half, as in `v1.l`.
    unplaced = 32,  ///< A virtual register: `index` names it and `value` is the first dword used.
  };

  OperandKind kind = OperandKind::none;
  u8 dwords = 0;
  u8 flags = 0;
  u32 index = 0;
  i64 value = 0;

  static constexpr Operand registers(OperandKind file, u32 first, u32 dwords = 1) {
    return {.kind = file, .dwords = static_cast<u8>(dwords), .index = first};
  }
  static constexpr Operand scalar(u32 first, u32 dwords = 1) {
    return registers(OperandKind::scalar, first, dwords);
  }
  static constexpr Operand vector(u32 first, u32 dwords = 1) {
    return registers(OperandKind::vector, first, dwords);
  }
  static constexpr Operand literal(i64 bits, u32 dwords = 1) {
    return {.kind = OperandKind::literal, .dwords = static_cast<u8>(dwords), .value = bits};
  }
  static constexpr Operand immediate(i64 value) {
    return {.kind = OperandKind::immediate, .value = value};
  }

  constexpr bool present() const { return kind != OperandKind::none; }
  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool per_lane() const {
    return kind == OperandKind::vector || kind == OperandKind::accumulator;
  }
  constexpr bool is_register() const { return kind == OperandKind::scalar || per_lane(); }
  constexpr bool is_number() const {
    return kind == OperandKind::constant || kind == OperandKind::literal ||
           kind == OperandKind::immediate;
  }
  constexpr bool is_null() const {
    return kind == OperandKind::scalar && index == sreg::null && !has(unplaced);
  }

  /// `count` dwords of a register operand, from its dword `first` on.
  constexpr Operand part(u32 first, u32 count = 1) const {
    Operand view = *this;
    view.dwords = static_cast<u8>(count);
    if (has(unplaced)) {
      view.value += first;
    } else if (!is_null()) {
      view.index += first;
    }
    return view;
  }

  constexpr bool operator==(const Operand&) const = default;
};

/// Named fields such as `offset` or `row_mask`. Ids are the plugin's; an absent one reads as 0.
class Modifiers {
 public:
  static constexpr u32 capacity = 15;

  template <class Id>
  constexpr bool has(Id id) const {
    return position(static_cast<u8>(id)) < size_;
  }

  template <class Id>
  constexpr i32 get(Id id) const {
    const u32 at = position(static_cast<u8>(id));
    return at < size_ ? values_[at] : 0;
  }

  template <class Id>
  constexpr void set(Id id, i32 value) {
    const u32 at = position(static_cast<u8>(id));
    ids_.at(at) = static_cast<u8>(id);
    values_[at] = value;
    if (at == size_) ++size_;
  }

  constexpr u32 size() const { return size_; }
  constexpr u8 id_at(u32 at) const { return ids_[at]; }
  constexpr i32 value_at(u32 at) const { return values_[at]; }

 private:
  constexpr u32 position(u8 id) const {
    u32 at = 0;
    while (at < size_ && ids_[at] != id) ++at;
    return at;
  }

  std::array<i32, capacity> values_{};
  std::array<u8, capacity> ids_{};
  u8 size_ = 0;
};

/// A row of its plugin's table; never a global number.
using Opcode = u16;
inline constexpr Opcode no_opcode = 0xffff;

/// Operands sit in slots by role, the same in every form and generation, not in text order.
/// In a dual-issue pair, `paired` has `dst[1]` and `src[3]` onwards.
struct Instruction {
  static constexpr u8 any_form = 0xff;  ///< `Codec::resolve` chooses the shortest legal one.

  Opcode opcode = no_opcode;
  Opcode paired = no_opcode;
  u8 form = any_form;      ///< The plugin's number for the encoding.
  bool unchecked = false;  ///< Breaks an operand rule on purpose, as some shipped code does.
  std::array<Operand, 2> dst{};
  std::array<Operand, 6> src{};
  Modifiers modifiers;
  std::array<u32, 4> flipped_bits{};  ///< Bits the hardware ignores that differ from our choice.
};

}  // namespace rasm

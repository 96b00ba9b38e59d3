// The ids in an instruction's `Modifiers`, and the slots of a memory instruction's operands.
#pragma once

#include <array>
#include <string_view>

#include "rasm/core/instruction.hpp"

namespace rasm::amdgpu {

// In the order in which they are printed. Each value is the number in the hardware's field, so
// `op_sel` has a bit for each source and bit 3 for the result. `offset` is sign-extended.
// clang-format off
#define RASM_MODIFIERS(X)                                                                         \
  X(format) X(idxen) X(offen) X(offset) X(offset0) X(offset1) X(gds) X(r128)                      \
  X(glc) X(slc) X(dlc) X(scc) X(sc0) X(nt) X(sc1) X(scale_offset) X(th) X(scope) X(nv)            \
  X(lds) X(tfe)                                                                                   \
  X(bitop3) X(op_sel) X(op_sel_hi) X(byte_sel) X(scale_sel) X(cbsz) X(abid) X(blgp) X(neg)        \
  X(index_key) X(matrix_a_fmt) X(matrix_b_fmt) X(matrix_a_scale) X(matrix_b_scale)                \
  X(matrix_a_scale_fmt) X(matrix_b_scale_fmt) X(matrix_a_reuse) X(matrix_b_reuse)                 \
  X(neg_lo) X(neg_hi) X(clamp) X(omod)                                                            \
  X(dst_sel) X(dst_unused) X(src0_sel) X(src1_sel)                                                \
  X(dpp_ctrl) X(dpp8) X(row_mask) X(bank_mask) X(bound_ctrl) X(fi)
// clang-format on

#define RASM_ENUMERATOR(name) name,
#define RASM_NAME(name) #name,
enum class Modifier : u8 { RASM_MODIFIERS(RASM_ENUMERATOR) };
inline constexpr auto modifier_names = std::to_array<std::string_view>({RASM_MODIFIERS(RASM_NAME)});
#undef RASM_NAME
#undef RASM_ENUMERATOR
#undef RASM_MODIFIERS

constexpr std::string_view name_of(Modifier id) { return modifier_names[static_cast<u8>(id)]; }

/// Whether an atomic gives the old value back: in `dst[0]`, or for a buffer or scalar atomic in its
/// data operand.
constexpr bool returns_old_value(const Modifiers& modifiers) {
  return ((modifiers.get(Modifier::glc) | modifiers.get(Modifier::sc0) |
           modifiers.get(Modifier::th)) &
          1) != 0;
}

/// Indices into `Instruction::src` for memory instructions, whose result is `dst[0]`. An operand
/// that is `off` is absent. All other instructions fill `dst` and `src` in text order.
namespace memory_slot {
inline constexpr u32 address = 0;  ///< vaddr, or an LDS instruction's addr.
inline constexpr u32 data = 1;     ///< What is stored; the LDS address of an async copy to LDS.
inline constexpr u32 data2 = 2;    ///< An LDS instruction's second value; a prefetch's offset.
inline constexpr u32 base = 3;     ///< saddr, sbase or the buffer descriptor.
inline constexpr u32 soffset = 4;
}  // namespace memory_slot

}  // namespace rasm::amdgpu

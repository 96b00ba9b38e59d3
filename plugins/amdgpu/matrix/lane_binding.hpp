// What the conversions and dot products share on top of the lane loop.
#pragma once

#include "rasm/amdgpu/instruction_tables.hpp"
#include "rasm/amdgpu/lane_operation.hpp"
#include "rasm/amdgpu/narrow_floats.hpp"
#include "valu/dpp.hpp"
#include "valu/lane_call.hpp"

namespace rasm::amdgpu {

/// The lane type of an operand of so many bits.
template <u32 Bits>
using Packed = std::conditional_t<(Bits <= 32), u32, Dwords<Bits / 32>>;

template <u32 Width, u32 Index>
RASM_LANE u32 element_of(u32 packed) {
  return packed >> Index * Width;
}
template <u32 Width, u32 Index, std::size_t Count>
RASM_LANE u32 element_of(const Dwords<Count>& packed) {
  return packed_element<Width, Index>([&](u32 dword) { return packed[dword]; });
}

/// Packs `element.operator()<0>()` and so on, which must fit in `Width` bits each.
template <u32 Width, u32 Count>
RASM_LANE Packed<Width * Count> pack_elements(const auto& element) {
  Dwords<divide_up(Width * Count, 32)> packed{};
  for_each_index<Count>([&]<u32 Index>() __attribute__((always_inline)) {
    constexpr u32 shift = Index * Width % 32;
    const u32 bits = element.template operator()<Index>();
    packed[Index * Width / 32] |= bits << shift;
    if constexpr (shift + Width > 32) packed[Index * Width / 32 + 1] |= bits >> (32 - shift);
  });
  if constexpr (Width * Count <= 32) {
    return packed[0];
  } else {
    return packed;
  }
}

/// The f32 scale that changes nothing.
inline constexpr Operand unit_scale = Operand::literal(FloatFormat<f32>::one);

template <class T>
inline constexpr std::string_view type_name = "f32";
template <>
inline constexpr std::string_view type_name<f16> = "f16";
template <>
inline constexpr std::string_view type_name<bf16> = "bf16";

/// As mnemonics have it.
constexpr std::string_view format_name(const NarrowFormat& format) {
  if (format.width() == 4) return "fp4";
  if (format.width() == 6) return format.fraction_bits == 3 ? "fp6" : "bf6";
  return format.fraction_bits == 3 ? "fp8" : "bf8";
}

/// Calls `add.operator()<Format, Wide>()` for each pair of types that the target may convert
/// between without a scale.
void for_each_unscaled_pair(const Target& target, const auto& add) {
  const auto both_formats = [&]<class Wide, const NarrowFormat & Fp8, const NarrowFormat & Bf8>() {
    add.template operator()<Fp8, Wide>();
    add.template operator()<Bf8, Wide>();
  };
  if (target.has("fp8_fnuz")) {
    both_formats.template operator()<f32, narrow::fp8_fnuz, narrow::bf8_fnuz>();
  } else {
    both_formats.template operator()<f32, narrow::fp8, narrow::bf8>();
    both_formats.template operator()<f16, narrow::fp8, narrow::bf8>();
  }
}

/// Runs `bind` with DPP already applied, for an operation that takes several steps or that reads
/// its first source twice.
void after_dpp(Binding& binding, const auto& bind) {
  const bool masked = begin_dpp(binding);
  binding.instruction.form = static_cast<u8>(Form::e64);
  bind();
  if (masked) end_dpp(binding.binder, {});
}

/// One half of a source, with the source's `neg` and `abs`.
constexpr Operand half_of(const Operand& source, bool high) {
  const u32 signs = source.flags & (Operand::neg | Operand::abs);
  return with_flags(source, signs | (high ? Operand::high : Operand::low));
}

/// Passes `op_sel`'s choice of half on to a 16-bit operand.
inline void select_half(Operand& operand, const Modifiers& modifiers, u32 op_sel_bit) {
  if (bit_field(modifiers.get(Modifier::op_sel), op_sel_bit, 1) != 0)
    operand.flags |= Operand::high;
}

/// `ordinary`, or `e5m3` where the instruction asks for that format.
inline OperationSet::Bind or_e5m3(OperationSet::Bind ordinary, OperationSet::Bind e5m3) {
  return [ordinary = std::move(ordinary), e5m3 = std::move(e5m3)](Binding& binding) {
    (binding.instruction.modifiers.get(Modifier::clamp) != 0 ? e5m3 : ordinary)(binding);
  };
}

}  // namespace rasm::amdgpu

// Conversions among integers and the floats of 16 bits and more, and the FMA on mixed types.
#include "rasm/amdgpu/constants.hpp"
#include "valu/dpp.hpp"
#include "valu/families.hpp"
#include "valu/lane_call.hpp"

namespace rasm::amdgpu::lane {
namespace {

template <class To, class From>
RASM_LANE To convert(From value) {
  return static_cast<To>(value);
}

// Hosts without an unsigned conversion make one from a subtraction, which turns 0 into -0 when
// rounding down. These two use signed conversions and sums.

/// `value` has the bits of an unsigned number, which `To` holds exactly.
template <class To, std::signed_integral From>
RASM_LANE To from_unsigned(From value) {
  return static_cast<To>(value) + (value < 0 ? power_of_two<To>(8 * sizeof(From)) : 0);
}

RASM_LANE f32 f32_from_u32(u32 value) {
  return fma(from_unsigned<f32>(high_half<i16>(value)), 0x1p16F,
             from_unsigned<f32>(low_half<i16>(value)));
}

template <u32 Index>
RASM_LANE f32 from_byte(u32 value) {
  return static_cast<f32>(static_cast<i32>(value >> 8 * Index & 0xff));
}

RASM_LANE f32 from_sixteenths(u32 value) {
  return static_cast<f32>(static_cast<i32>(value << 28) >> 28) / 16;
}

RASM_LANE i32 floor_to_i32(f32 value) { return to_integer<i32>(floor(value)); }
RASM_LANE i32 nearest_to_i32(f32 value) { return floor_to_i32(value + 0.5F); }

/// From [0, 1] or [-1, 1] to the whole range. The FMA rounds the product to an integer, once.
template <class T>
RASM_LANE T normalized(f32 value) {
  constexpr f32 integer_maker = 0x1.8p23;
  const f32 unit = is_nan(value) ? 0 : clamp<f32>(value, std::is_signed_v<T> ? -1 : 0, 1);
  return static_cast<T>(bits_of(fma<f32>(unit, std::numeric_limits<T>::max(), integer_maker)));
}

template <auto Function, class From>
RASM_LANE u32 both(From low, From high) {
  return pack_halves(Function(low), Function(high));
}

template <Float16 T>
RASM_LANE u32 both_narrowed(FloatMode mode, f32 low, f32 high) {
  const bool flush = mode.flushes_results<T>();
  return pack_halves(flushed(narrowed<T>(low, mode.saturates()), flush),
                     flushed(narrowed<T>(high, mode.saturates()), flush));
}

RASM_LANE u32 cvt_pk_u8(f32 value, u32 byte, u32 old) {
  const u32 first = 8 * (byte & 3);
  return (old & ~(0xffU << first)) | u32{to_integer<u8>(rndne(value))} << first;
}

template <Float16 T>
constexpr LaneOperation widening = tuned_lanewise<copy<f32>, f32(T)>();
template <Float16 T>
constexpr LaneOperation narrowing = tuned_lanewise<copy<f32>, T(f32)>();

/// A source's bit in `op_sel_hi` says that it has 16 bits, and its bit in `op_sel` which half.
template <Float16 T>
Operand emit_mixed_source(Binding& binding, u32 slot) {
  Operand source = binding.instruction.src[slot];
  const auto bit = [&](Modifier id) {
    return bit_field(binding.instruction.modifiers.get(id), slot, 1) != 0;
  };
  const bool half = bit(Modifier::op_sel_hi);
  constexpr OperandType half_type = std::same_as<T, f16> ? OperandType::f16 : OperandType::bf16;
  if (source.kind == OperandKind::constant && source.index != 0)
    source.value = constant_value(source.index, half ? half_type : OperandType::f32);
  source.flags &= Operand::neg | Operand::abs;
  if (!half) return source;

  if (bit(Modifier::op_sel)) source.flags |= Operand::high;
  const Operand wide = binding.binder.temporary(OperandKind::vector);
  emit_call(binding.binder, {.kernel = widening<T>.kernel,
                             .result = wide,
                             .sources = {source},
                             .mode = float_mode(binding)});
  return wide;
}

/// An f32 FMA. A 16-bit result, which goes to `Half` of the register, is rounded from that.
template <Float16 T, u32 Half>
void bind_fma_mix(Binding& binding) {
  const bool narrowed_mask = begin_dpp(binding);
  Modifiers clamping;
  clamping.set(Modifier::clamp, binding.instruction.modifiers.get(Modifier::clamp));
  Binding step = binding;
  for (u32 slot = 0; slot < 3; ++slot)
    step.instruction.src[slot] = emit_mixed_source<T>(binding, slot);
  step.instruction.modifiers = Half == 0 ? clamping : Modifiers{};
  if (Half != 0) step.instruction.dst[0] = binding.binder.temporary(OperandKind::vector);
  fused_multiply_add()(step);
  if (Half != 0) {
    step.instruction.src[0] = step.instruction.dst[0];
    step.instruction.dst[0] = with_flags(binding.instruction.dst[0], Half);
    step.instruction.modifiers = clamping;
    narrowing<T>(step);
  }
  if (narrowed_mask) end_dpp(binding.binder, {});
}

void add_mixed_precision(Table& table) {
  table.add_steps("fma_mix_f32", bind_fma_mix<f16, 0>);
  table.add_steps("fma_mixlo_f16", bind_fma_mix<f16, Operand::low>);
  table.add_steps("fma_mixhi_f16", bind_fma_mix<f16, Operand::high>);
  table.add_steps("fma_mix_f32_bf16", bind_fma_mix<bf16, 0>);
  table.add_steps("fma_mixlo_bf16", bind_fma_mix<bf16, Operand::low>);
  table.add_steps("fma_mixhi_bf16", bind_fma_mix<bf16, Operand::high>);
}

void add_to_float(Table& table) {
  table.add("cvt_f32_f16", widening<f16>);
  table.add("cvt_f32_bf16", widening<bf16>);
  table.add_legacy("cvt_f16_f32", narrowing<f16>);
  table.add("cvt_f32_f64", lanewise<convert<f32, f64>>());
  table.add("cvt_f64_f32", lanewise<convert<f64, f32>>());
  table.add("cvt_f32_i32", tuned_lanewise<convert<f32, i32>>());
  table.add("cvt_f32_u32", tuned_lanewise<f32_from_u32>());
  table.add("cvt_f64_i32", lanewise<convert<f64, i32>>());
  table.add("cvt_f64_u32", lanewise<from_unsigned<f64, i32>>());
  table.add_legacy("cvt_f16_i16", lanewise<convert<f32, i32>, f16(i16)>());
  table.add_legacy("cvt_f16_u16", lanewise<from_unsigned<f32, i16>, f16(i16)>());
  table.add("cvt_f32_ubyte0", lanewise<from_byte<0>>());
  table.add("cvt_f32_ubyte1", lanewise<from_byte<1>>());
  table.add("cvt_f32_ubyte2", lanewise<from_byte<2>>());
  table.add("cvt_f32_ubyte3", lanewise<from_byte<3>>());
  table.add("cvt_off_f32_i4", lanewise<from_sixteenths>());
}

void add_to_integer(Table& table) {
  table.add("cvt_i32_f32", tuned_lanewise<to_integer<i32, f32>>());
  table.add("cvt_u32_f32", tuned_lanewise<to_integer<u32, f32>>());
  table.add("cvt_i32_f64", lanewise<to_integer<i32, f64>>());
  table.add("cvt_u32_f64", lanewise<to_integer<u32, f64>>());
  table.add("cvt_floor_i32_f32", lanewise<floor_to_i32>());
  table.add("cvt_nearest_i32_f32", lanewise<nearest_to_i32>());
  table.add_legacy("cvt_i16_f16", lanewise<to_integer<i16, f32>, i16(f16)>());
  table.add_legacy("cvt_u16_f16", lanewise<to_integer<u16, f32>, u16(f16)>());
  table.add_legacy("cvt_norm_i16_f16", lanewise<normalized<i16>, i16(f16)>());
  table.add_legacy("cvt_norm_u16_f16", lanewise<normalized<u16>, u16(f16)>());
  table.add("cvt_i32_i16", lanewise<convert<i32, i16>>());
  table.add("cvt_u32_u16", lanewise<convert<u32, u16>>());
}

void add_packing(Table& table) {
  table.add("pack_b32_f16", tuned_lanewise<pack_halves<f16>>());
  table.add("cvt_pk_rtz_f16_f32", tuned_lanewise<cvt_pk_rtz_f16>());
  table.add("cvt_pk_f16_f32", tuned_lanewise<both_narrowed<f16>>());
  table.add("cvt_pk_bf16_f32", tuned_lanewise<both_narrowed<bf16>>());
  table.add("cvt_pk_i16_f32", lanewise<both<to_integer<i16, f32>, f32>>());
  table.add("cvt_pk_u16_f32", lanewise<both<to_integer<u16, f32>, f32>>());
  table.add("cvt_pk_i16_i32", lanewise<both<saturated<i16, i32>, i32>>());
  table.add("cvt_pk_u16_u32", lanewise<both<saturated<u16, u32>, u32>>());
  table.add("cvt_pk_norm_i16_f32", lanewise<both<normalized<i16>, f32>>());
  table.add("cvt_pk_norm_u16_f32", lanewise<both<normalized<u16>, f32>>());
  table.add("cvt_pk_norm_i16_f16", lanewise<both<normalized<i16>, f16>>());
  table.add("cvt_pk_norm_u16_f16", lanewise<both<normalized<u16>, f16>>());
  table.add("cvt_pk_u8_f32", lanewise<cvt_pk_u8>());
  table.add("cvt_pkaccum_u8_f32", lanewise<cvt_pk_u8>(accumulates));
}

}  // namespace

void add_conversions(Table& table) {
  add_to_float(table);
  add_to_integer(table);
  add_packing(table);
  add_mixed_precision(table);
}

}  // namespace rasm::amdgpu::lane

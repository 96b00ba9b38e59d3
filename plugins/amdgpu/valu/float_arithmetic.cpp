// Float sums and products. f32 has more than twice the bits of a 16-bit type, so a sum or product
// that is rounded to f32 first still comes out correctly rounded.
#include "rasm/amdgpu/constants.hpp"
#include "valu/families.hpp"

namespace rasm::amdgpu::lane {
namespace {

/// By DirectX 9's rule, zero times anything is zero.
RASM_LANE f32 mul_dx9(f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; }
RASM_LANE f32 fma_dx9(f32 a, f32 b, f32 c) { return a == 0 || b == 0 ? 0 + c : fma(a, b, c); }

/// Not fused: the product is rounded and flushed.
RASM_LANE f32 mad(f32 a, f32 b, f32 c) { return flushed(a * b) + c; }
RASM_LANE f32 mad_dx9(f32 a, f32 b, f32 c) { return flushed(mul_dx9(a, b)) + c; }
RASM_LANE f32 mad_for_f16(FloatMode mode, f32 a, f32 b, f32 c) {
  return flushed(narrowed<f16>(a * b, mode.saturates())) + c;
}

RASM_LANE f32 mullit(f32 a, f32 b, f32 c) {
  constexpr f32 lowest = std::numeric_limits<f32>::lowest();
  return b > lowest && c > 0 ? mul_dx9(a, b) : lowest;
}

/// bf16 overflows where f32 does, so an overflow is kept finite for the narrowing to see.
template <auto Function>
RASM_LANE f32 for_bf16(f32 a, f32 b) {
  const f32 result = Function(a, b);
  return from_bits<f32>(bits_of(result) - (is_infinite(result) && is_finite(a) && is_finite(b)));
}

RASM_LANE f32 fma_for_bf16(f32 a, f32 b, f32 c) {
  return rounded_to_odd(sum_rounded_to_odd(f64{a} * b, f64{c}));
}

/// Which of x, y and z is the longest; z wins a tie, and then y.
RASM_LANE f32 by_major_axis(f32 x, f32 y, f32 z, f32 if_x, f32 if_y, f32 if_z) {
  const f32 if_not_z = abs(y) >= abs(x) ? if_y : if_x;
  return abs(z) >= abs(x) && abs(z) >= abs(y) ? if_z : if_not_z;
}

RASM_LANE Chosen<f32> cubeid(f32 x, f32 y, f32 z) {
  return {by_major_axis(x, y, z, x < 0 ? 1 : 0, y < 0 ? 3 : 2, z < 0 ? 5 : 4)};
}
RASM_LANE Chosen<f32> cubesc(f32 x, f32 y, f32 z) {
  return {by_major_axis(x, y, z, x < 0 ? z : -z, x, z < 0 ? -x : x)};
}
RASM_LANE Chosen<f32> cubetc(f32 x, f32 y, f32 z) {
  return {by_major_axis(x, y, z, -y, y < 0 ? -z : z, -y)};
}
RASM_LANE Chosen<f32> cubema(f32 x, f32 y, f32 z) { return {2 * by_major_axis(x, y, z, x, y, z)}; }

template <class T>
constexpr LaneOperation sum_of = tuned_lanewise<add<T>>().negated_by(tuned_lanewise<subtract<T>>());

constexpr LaneOperation fma_f16 = tuned_lanewise<fma_for_f16, f16(f16, f16, f16)>();

void bind_pk_fmac_f16(Binding& binding) {
  Operand& source = binding.instruction.src[0];
  if (source.kind == OperandKind::constant && source.index >= source_code::first_float &&
      binding.target.has("packed_fmac_constant_splat"))
    source.value |= source.value << 16;
  fma_f16.with(packed | accumulates)(binding);
}

void add_f32(Table& table) {
  const auto fused = fused_multiply_add();
  table.add("add_f32", sum_of<f32>);
  table.add("sub_f32", tuned_lanewise<subtract<f32>>());
  table.add("subrev_f32", tuned_lanewise<subtract<f32>>(reversed));
  table.add("mul_f32", tuned_lanewise<multiply<f32>>());
  for (const auto* name : {"fma_f32", "fmamk_f32", "fmaak_f32"}) table.add(name, fused);
  table.add("fmac_f32", fused.with(accumulates));
  table.add("pk_add_f32", sum_of<f32>.with(packed));
  table.add("pk_mul_f32", tuned_lanewise<multiply<f32>>(packed));
  table.add("pk_fma_f32", fused.with(packed));

  const auto unfused = tuned_lanewise<mad>(flushes_denormals);
  for (const auto* name : {"mad_f32", "madmk_f32", "madak_f32"}) table.add(name, unfused);
  table.add("mac_f32", unfused.with(accumulates));
  table.add("mul_dx9_zero_f32", lanewise<mul_dx9>());
  table.add("fma_dx9_zero_f32", lanewise<fma_dx9>());
  table.add("fmac_dx9_zero_f32", lanewise<fma_dx9>(accumulates));
  table.add("mad_legacy_f32", lanewise<mad_dx9>(flushes_denormals));
  table.add("mac_legacy_f32", lanewise<mad_dx9>(flushes_denormals | accumulates));
  table.add("mullit_f32", lanewise<mullit>());
  table.add("cubeid_f32", lanewise<cubeid>());
  table.add("cubesc_f32", lanewise<cubesc>());
  table.add("cubetc_f32", lanewise<cubetc>());
  table.add("cubema_f32", lanewise<cubema>());
}

void add_f64(Table& table) {
  const auto fused = tuned_lanewise<fma<f64>>();
  table.add("add_f64", sum_of<f64>);
  table.add("mul_f64", tuned_lanewise<multiply<f64>>());
  for (const auto* name : {"fma_f64", "fmamk_f64", "fmaak_f64"}) table.add(name, fused);
  table.add("fmac_f64", fused.with(accumulates));
}

void add_f16(Table& table) {
  const auto sum = tuned_lanewise<add<f32>, f16(f16, f16)>();
  const auto difference = lanewise<subtract<f32>, f16(f16, f16)>();
  const auto product = tuned_lanewise<multiply<f32>, f16(f16, f16)>();
  table.add_legacy("add_f16", sum);
  table.add_legacy("sub_f16", difference);
  table.add_legacy("subrev_f16", difference.with(reversed));
  table.add_legacy("mul_f16", product);
  for (const auto* name : {"fma_f16", "fmamk_f16", "fmaak_f16"}) table.add(name, fma_f16);
  table.add("fmac_f16", fma_f16.with(accumulates));
  table.add_legacy("fma_legacy_f16", fma_f16);
  table.add("pk_add_f16", sum.with(packed));
  table.add("pk_mul_f16", product.with(packed));
  table.add("pk_fma_f16", fma_f16.with(packed));
  table.add_steps("pk_fmac_f16", bind_pk_fmac_f16);

  const auto unfused = lanewise<mad_for_f16, f16(f16, f16, f16)>(flushes_denormals);
  for (const auto* name : {"mad_f16", "madmk_f16", "madak_f16"}) table.add(name, unfused);
  table.add("mac_f16", unfused.with(accumulates));
  table.add_legacy("mad_legacy_f16", unfused);
}

}  // namespace

LaneOperation fused_multiply_add() { return tuned_lanewise<fma<f32>>(); }

void add_float_arithmetic(Table& table) {
  add_f16(table);
  add_f32(table);
  add_f64(table);
  table.add("pk_add_bf16", lanewise<for_bf16<add<f32>>, bf16(bf16, bf16)>(packed));
  table.add("pk_mul_bf16", lanewise<for_bf16<multiply<f32>>, bf16(bf16, bf16)>(packed));
  table.add("pk_fma_bf16", lanewise<fma_for_bf16, bf16(bf16, bf16, bf16)>(packed));
}

}  // namespace rasm::amdgpu::lane

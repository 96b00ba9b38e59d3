#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "reference.hpp"

namespace rasm::testing {
namespace {

using enum Reference::Option;
using amdgpu::Rounding;
using Table = std::vector<Reference>;
using Long = long double;

/// The host computes f16 in f64, which holds a sum, a product or an FMA well enough to round once.
template <class T>
using Host = std::conditional_t<sizeof(T) == 4, f32, f64>;

template <class T>
void add_arithmetic(Table& table, const std::string& type) {
  using H = Host<T>;
  const auto sum = [](T a, T b) { return static_cast<T>(H{a} + H{b}); };
  const auto product = [](T a, T b) { return static_cast<T>(H{a} * H{b}); };
  const auto fused = [](T a, T b, T c) { return static_cast<T>(std::fma(H{a}, H{b}, H{c})); };
  table.emplace_back("add_" + type, sum);
  table.emplace_back("mul_" + type, product);
  for (const char* name : {"fma_", "fmac_", "fmamk_", "fmaak_"})
    table.emplace_back(name + type, fused);
  if (sizeof(T) == 8) return;
  table.emplace_back("sub_" + type, [](T a, T b) { return static_cast<T>(H{a} - H{b}); });
  table.emplace_back("subrev_" + type, [](T a, T b) { return static_cast<T>(H{b} - H{a}); });
  table.emplace_back("pk_add_" + type, sum, packed);
  table.emplace_back("pk_mul_" + type, product, packed);
  table.emplace_back("pk_fma_" + type, fused, packed);
  if (sizeof(T) == 4) return;
  table.emplace_back("pk_fmac_f16", fused, packed);
  table.emplace_back("fma_legacy_f16", fused);
}

/// Everything whose result depends on the rounding mode.
Table rounding_operations() {
  Table table{
      {"ldexp_f16",
       [](Binary16 a, i16 n) {
         return static_cast<Binary16>(std::ldexp(f64{a}, std::clamp<i32>(n, -99, 99)));
       }},
      {"ldexp_f32", [](f32 a, i32 n) { return std::ldexp(a, n); }},
      {"ldexp_f64", [](f64 a, i32 n) { return std::ldexp(a, n); }},
      {"mul_dx9_zero_f32", [](f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; }},
      {"cvt_f16_f32", [](f32 a) { return static_cast<Binary16>(a); }},
      {"cvt_f32_f16", [](Binary16 a) -> f32 { return a; }},
      {"cvt_f32_f64", [](f64 a) { return static_cast<f32>(a); }},
      {"cvt_f64_f32", [](f32 a) -> f64 { return a; }},
      {"cvt_f32_i32", [](i32 a) { return static_cast<f32>(a); }},
      {"cvt_f32_u32", [](u32 a) { return static_cast<f32>(a); }},
      {"cvt_f64_i32", [](i32 a) -> f64 { return a; }},
      {"cvt_f64_u32", [](u32 a) -> f64 { return a; }},
      {"cvt_f16_i16", [](i16 a) { return static_cast<Binary16>(a); }},
      {"cvt_f16_u16", [](u16 a) { return static_cast<Binary16>(a); }},
  };
  for (const char* row : {"fma_dx9_zero_f32", "fmac_dx9_zero_f32"})
    table.emplace_back(row, [](f32 a, f32 b, f32 c) {
      return a == 0 || b == 0 ? std::fma(0.0F, 0.0F, c) : std::fma(a, b, c);
    });
  add_arithmetic<Binary16>(table, "f16");
  add_arithmetic<f32>(table, "f32");
  add_arithmetic<f64>(table, "f64");
  return table;
}

TEST(VectorFloats, RoundCorrectlyInEveryMode) {
  for (const Rounding rounding :
       {Rounding::nearest_even, Rounding::up, Rounding::down, Rounding::toward_zero})
    expect_agreement(rounding_operations(), {.rounding = rounding});
}

TEST(VectorFloats, FlushSourcesAndResultsSeparately) {
  for (u32 mode = 0; mode < 3; ++mode)
    expect_agreement(rounding_operations(), {.denorm_32 = mode, .denorm_16_64 = (mode + 1) % 4});
  expect_agreement(rounding_operations(), {.denorm_32 = 0});
  expect_agreement(rounding_operations(), {.denorm_16_64 = 0});
}

template <class T>
T normal_or_zero(T value) {
  constexpr f64 least = sizeof(T) == 2 ? 0x1p-14 : 0x1p-126;
  return std::abs(f64{value}) < least ? static_cast<T>(std::copysign(0.0, f64{value})) : value;
}

template <class T, bool Dx9 = false>
T unfused(T a, T b, T c) {
  const f32 x = normal_or_zero(a);
  const f32 y = normal_or_zero(b);
  const f32 product = Dx9 && (x == 0 || y == 0) ? 0 : normal_or_zero(static_cast<T>(x * y));
  return normal_or_zero(static_cast<T>(product + f32{normal_or_zero(c)}));
}

TEST(VectorFloats, MadRoundsTwiceAndAlwaysFlushes) {
  Table table{{"mad_legacy_f32", unfused<f32, true>},
              {"mac_legacy_f32", unfused<f32, true>},
              {"mad_legacy_f16", unfused<Binary16>}};
  for (const std::string name : {"mad", "mac", "madmk", "madak"}) {
    table.emplace_back(name + "_f32", unfused<f32>);
    table.emplace_back(name + "_f16", unfused<Binary16>);
  }
  expect_agreement(table);
}

/// An inexact sum is moved off any tie, in the direction of what was lost.
Brain brain_sum(Long a, Long b) {
  const Long sum = a + b;
  const Long lost = std::abs(a) > std::abs(b) ? b - (sum - a) : a - (sum - b);
  return Brain::nearest(std::isfinite(sum) && lost != 0 ? std::nextafter(sum, lost * INFINITY)
                                                        : sum);
}

TEST(VectorFloats, BrainFloatsRoundToNearestOnce) {
  expect_agreement({
      {"pk_add_bf16", [](Brain a, Brain b) { return brain_sum(a.value(), b.value()); }, packed},
      {"pk_mul_bf16", [](Brain a, Brain b) { return Brain::nearest(a.value() * b.value()); },
       packed},
      {"pk_fma_bf16",
       [](Brain a, Brain b, Brain c) { return brain_sum(a.value() * b.value(), c.value()); },
       packed},
      {"cvt_f32_bf16", [](Brain a) { return static_cast<f32>(a.value()); }},
  });
}

template <class T>
T fraction_of(T value) {
  using H = Host<T>;
  const H below_one = sizeof(T) == 2 ? 1 - 0x1p-11 : std::nextafter(H{1}, H{0});
  return static_cast<T>(std::min(H{value} - std::floor(H{value}), below_one));
}

template <class T>
std::pair<T, i32> split(T value) {
  int exponent = 0;
  if (!std::isfinite(f64{value})) return {value, 0};
  const f64 mantissa = std::frexp(f64{value}, &exponent);
  return {static_cast<T>(mantissa), exponent};
}

template <class T>
void add_parts(Table& table, const std::string& type) {
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  table.emplace_back("floor_" + type, [](T a) { return static_cast<T>(std::floor(f64{a})); });
  table.emplace_back("ceil_" + type, [](T a) { return static_cast<T>(std::ceil(f64{a})); });
  table.emplace_back("trunc_" + type, [](T a) { return static_cast<T>(std::trunc(f64{a})); });
  table.emplace_back("rndne_" + type, [](T a) { return static_cast<T>(std::nearbyint(f64{a})); });
  table.emplace_back("fract_" + type, fraction_of<T>);
  table.emplace_back("frexp_mant_" + type, [](T a) { return split(a).first; });
  table.emplace_back((sizeof(T) == 2 ? "frexp_exp_i16_" : "frexp_exp_i32_") + type,
                     [](T a) -> Exponent { return split(a).second; });
}

TEST(VectorFloats, SplitIntoParts) {
  Table table;
  add_parts<Binary16>(table, "f16");
  add_parts<f32>(table, "f32");
  add_parts<f64>(table, "f64");
  expect_agreement(table);
  expect_agreement(table, {.denorm_32 = 0, .denorm_16_64 = 0});
}

template <class To, class From = f64>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  return std::isnan(f64{value})
             ? 0
             : static_cast<To>(std::clamp<f64>(value, Limits::min(), Limits::max()));
}

template <class To, class From>
To normalize(From value) {
  return saturate<To>(
      std::nearbyint(std::clamp<f64>(value, -1, 1) * std::numeric_limits<To>::max()));
}

/// NaNs cannot be told apart in a packed result, so their payloads are part of the reference.
u16 brain_bits(f32 value) {
  return std::isnan(value) ? std::bit_cast<u32>(value) >> 16 | 0x40 : Brain::nearest(value).bits;
}

u16 half_bits(f32 value) { return std::bit_cast<u16>(static_cast<Binary16>(value)); }

u16 truncated_half_bits(f32 value) {
  if (!std::isfinite(value) || value == 0) return half_bits(value);
  const int unit = std::max(std::ilogb(value), -14) - 10;
  return half_bits(
      std::clamp(std::ldexp(std::trunc(std::ldexp(value, -unit)), unit), -65504.0F, 65504.0F));
}

template <auto Convert, class From>
u32 pair_of(From low, From high) {
  return static_cast<u16>(Convert(low)) | u32{static_cast<u16>(Convert(high))} << 16;
}

u32 insert_byte(f32 value, u32 byte, u32 old) {
  return with_bit_field(old, byte % 4 * 8, 8, saturate<u8>(std::nearbyint(value)));
}

TEST(VectorFloats, ConvertToAndFromIntegersAndPairs) {
  expect_agreement({
      {"cvt_i32_f32", saturate<i32, f32>},
      {"cvt_u32_f32", saturate<u32, f32>},
      {"cvt_i32_f64", saturate<i32, f64>},
      {"cvt_u32_f64", saturate<u32, f64>},
      {"cvt_i16_f16", saturate<i16, Binary16>},
      {"cvt_u16_f16", saturate<u16, Binary16>},
      {"cvt_floor_i32_f32", [](f32 a) { return saturate<i32>(std::floor(a)); }},
      {"cvt_nearest_i32_f32", [](f32 a) { return saturate<i32>(std::floor(a + 0.5F)); }},
      {"cvt_norm_i16_f16", normalize<i16, Binary16>},
      {"cvt_norm_u16_f16", normalize<u16, Binary16>},
      {"cvt_f32_ubyte0", [](u32 a) -> f32 { return bit_field(a, 0, 8); }},
      {"cvt_f32_ubyte1", [](u32 a) -> f32 { return bit_field(a, 8, 8); }},
      {"cvt_f32_ubyte2", [](u32 a) -> f32 { return bit_field(a, 16, 8); }},
      {"cvt_f32_ubyte3", [](u32 a) -> f32 { return bit_field(a, 24, 8); }},
      {"cvt_off_f32_i4", [](u32 a) -> f32 { return sign_extend(a, 4) * 0.0625; }},
      {"cvt_pk_i16_f32", pair_of<saturate<i16, f32>, f32>},
      {"cvt_pk_u16_f32", pair_of<saturate<u16, f32>, f32>},
      {"cvt_pk_norm_i16_f32", pair_of<normalize<i16, f32>, f32>},
      {"cvt_pk_norm_u16_f32", pair_of<normalize<u16, f32>, f32>},
      {"cvt_pk_norm_i16_f16", pair_of<normalize<i16, Binary16>, Binary16>},
      {"cvt_pk_norm_u16_f16", pair_of<normalize<u16, Binary16>, Binary16>},
      {"cvt_pk_f16_f32", pair_of<half_bits, f32>},
      {"cvt_pk_bf16_f32", pair_of<brain_bits, f32>},
      {"cvt_pk_rtz_f16_f32", pair_of<truncated_half_bits, f32>},
      {"pack_b32_f16", [](u16 a, u16 b) { return a | u32{b} << 16; }},
      {"cvt_pk_u8_f32", insert_byte},
      {"cvt_pkaccum_u8_f32", insert_byte},
  });
}

f64 sine_of_turns(f64 turns) {
  const Long rest = std::remainder(turns, 1.0);
  return std::abs(rest) == 0.5 ? 0
                               : static_cast<f64>(std::sin(2 * std::numbers::pi_v<Long> * rest));
}

f64 reciprocal(f64 x) { return 1 / x; }
f64 root(f64 x) { return std::sqrt(x); }
f64 reciprocal_root(f64 x) { return static_cast<f64>(1 / std::sqrt(Long{x})); }
f64 power(f64 x) { return std::exp2(x); }
f64 logarithm(f64 x) { return std::log2(x); }
f64 cosine_of_turns(f64 x) { return sine_of_turns(std::remainder(x, 1.0) + 0.25); }

/// The manual fixes both ends of the range.
f64 tangent(f64 x) {
  if (std::abs(x) < 0x1p-10) return x;
  return std::abs(x) >= 8 ? std::copysign(1.0, x) : std::tanh(x);
}

template <auto Function, bool Flushes = true>
void add_function(Table& table, const std::string& name) {
  table.emplace_back(
      name + "_f16", [](Binary16 x) { return static_cast<Binary16>(Function(x)); }, 0, 1);
  table.emplace_back(
      name + "_bf16", [](Brain x) { return Brain::nearest(Function(x.value())); }, 0, 1);
  table.emplace_back(
      name + "_f32",
      [](f32 x) {
        return Flushes ? normal_or_zero(static_cast<f32>(Function(normal_or_zero(x))))
                       : static_cast<f32>(Function(x));
      },
      0, 1);
}

TEST(VectorFloats, TranscendentalsAreWithinOneUnit) {
  Table table{{"rcp_f64", reciprocal}, {"sqrt_f64", root}, {"rsq_f64", reciprocal_root, 0, 2}};
  add_function<reciprocal>(table, "rcp");
  add_function<root>(table, "sqrt");
  add_function<reciprocal_root>(table, "rsq");
  add_function<power>(table, "exp");
  add_function<logarithm>(table, "log");
  add_function<sine_of_turns, false>(table, "sin");
  add_function<cosine_of_turns, false>(table, "cos");
  add_function<tangent, false>(table, "tanh");
  expect_agreement(table);
}

template <class T>
bool signals(T value) {
  constexpr u32 quiet = sizeof(T) == 2 ? 9 : std::numeric_limits<Host<T>>::digits - 2;
  u64 bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return std::isnan(f64{value}) && bit_field(bits, quiet, 1) == 0;
}

enum Rule : u8 { signaling_wins, number_wins, nan_wins };

template <Rule Nans, bool Greater, class T>
T pick(T a, T b) {
  const f64 x = a;
  const f64 y = b;
  if (Nans == nan_wins ? std::isunordered(x, y)
                       : Nans == signaling_wins && (signals(a) || signals(b)))
    return static_cast<T>(NAN);
  if (x == y) return std::signbit(x) == Greater ? b : a;
  return static_cast<T>(Greater ? std::fmax(std::isnan(x) ? NAN : x, std::isnan(y) ? NAN : y)
                                : std::fmin(std::isnan(x) ? NAN : x, std::isnan(y) ? NAN : y));
}

template <Rule Nans, bool Inner, bool Outer, class T>
T pick3(T a, T b, T c) {
  return pick<Nans, Outer>(pick<Nans, Inner>(a, b), c);
}

template <Rule Nans, class T>
T middle(T a, T b, T c) {
  if (std::isunordered(f64{a}, f64{b}) || std::isnan(f64{c}))
    return pick3<Nans, false, false>(a, b, c);
  return pick<Nans, true>(pick<Nans, false>(a, b), pick3<Nans, true, false>(a, b, c));
}

template <Rule Nans, class T>
void add_picks(Table& table, const std::string& type) {
  const std::string min = Nans == nan_wins ? "minimum" : "min";
  const std::string max = Nans == nan_wins ? "maximum" : "max";
  table.emplace_back(min + type, pick<Nans, false, T>);
  table.emplace_back(max + type, pick<Nans, true, T>);
  if (sizeof(T) == 8) return;
  table.emplace_back(min + "3" + type, pick3<Nans, false, false, T>);
  table.emplace_back(max + "3" + type, pick3<Nans, true, true, T>);
  table.emplace_back(min + max + type, pick3<Nans, false, true, T>);
  table.emplace_back(max + min + type, pick3<Nans, true, false, T>);
  if (Nans != nan_wins) table.emplace_back("med3" + type, middle<Nans, T>);
  if (sizeof(T) == 4) return;
  table.emplace_back("pk_" + min + type, pick<Nans, false, T>, packed);
  table.emplace_back("pk_" + max + type, pick<Nans, true, T>, packed);
  if (Nans == signaling_wins) return;
  table.emplace_back("pk_" + min + "3" + type, pick3<Nans, false, false, T>, packed);
  table.emplace_back("pk_" + max + "3" + type, pick3<Nans, true, true, T>, packed);
}

template <class T>
void add_every_pick(Table& table, const std::string& type) {
  add_picks<signaling_wins, T>(table, type);
  add_picks<number_wins, T>(table, "_num" + type);
  add_picks<nan_wins, T>(table, type);
}

template <bool Greater>
Brain pick_brain(Brain a, Brain b) {
  return Brain::nearest(pick<number_wins, Greater>(a.value(), b.value()));
}

TEST(VectorFloats, MinimumAndMaximumFollowTheirRuleForNans) {
  Table table{{"pk_min_num_bf16", pick_brain<false>, packed},
              {"pk_max_num_bf16", pick_brain<true>, packed}};
  add_every_pick<Binary16>(table, "_f16");
  add_every_pick<f32>(table, "_f32");
  add_every_pick<f64>(table, "_f64");
  expect_agreement(table);
  expect_agreement(table, {.denorm_32 = 0});
}

}  // namespace
}  // namespace rasm::testing

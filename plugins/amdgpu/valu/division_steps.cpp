// The steps of a correctly rounded division, and of reducing a large angle.
//
// A division scales its operands so that Newton's iteration meets no denormal, undoes the scaling
// in its last FMA, and then fixes the special cases. Where the manual's pseudocode would not give
// the right quotient, this follows what the hardware has been seen to do.
#include "valu/families.hpp"
#include "valu/scaling.hpp"

namespace rasm::amdgpu::lane {
namespace {

template <class T>
constexpr i32 scale_exponent = sizeof(T) == 4 ? 64 : 128;
template <class T>
constexpr i32 huge_gap = sizeof(T) == 4 ? 96 : 768;
template <class T>
constexpr i32 tiny_exponent = sizeof(T) == 4 ? 23 : 53;

/// `value` is the denominator or the numerator. The flag says that only one of them is scaled.
template <std::floating_point T>
RASM_LANE Flagged<T> div_scale(T value, T denominator, T numerator) {
  constexpr T least_normal = std::numeric_limits<T>::min();
  const T up = value * power_of_two<T>(scale_exponent<T>);
  const T down = value * power_of_two<T>(-scale_exponent<T>);
  const bool tiny_reciprocal = abs(denominator) > 1 / least_normal;
  const bool tiny_quotient = abs(numerator / denominator) < least_normal;

  if (numerator == 0 || denominator == 0) return {std::numeric_limits<T>::quiet_NaN(), true};
  if (exponent_of(numerator) - exponent_of(denominator) >= huge_gap<T>)
    return {value == denominator ? up : value, true};
  if (is_denormal(denominator)) return {up, false};
  if (tiny_reciprocal && tiny_quotient) return {value == denominator ? down : value, true};
  if (tiny_reciprocal) return {down, false};
  if (tiny_quotient) return {value == numerator ? up : value, true};
  return {exponent_of(numerator) <= tiny_exponent<T> ? up : value, false};
}

/// Whether a division needs neither scaling nor fixing, as far as its exponents show that at once.
template <std::floating_point T>
RASM_LANE bool is_plain_division(T denominator, T numerator) {
  constexpr i32 bias = FloatFormat<T>::bias;
  const auto within = [](i32 value, i32 low, i32 high) {
    return static_cast<u32>(value - low) <= static_cast<u32>(high - low);
  };
  const i32 top = exponent_of(numerator);
  const i32 bottom = exponent_of(denominator);
  return within(top, tiny_exponent<T> + 1, 2 * bias) && within(bottom, 1, 2 * bias - 2) &&
         within(top - bottom, 3 - bias, huge_gap<T> - 1);
}

template <std::floating_point T>
RASM_LANE Flagged<T> plain_div_scale(T value, T denominator, T numerator) {
  return {is_plain_division(denominator, numerator) ? value : std::numeric_limits<T>::quiet_NaN(),
          false};
}

template <std::floating_point T>
RASM_LANE T plain_div_fixup(T quotient, T denominator, T numerator) {
  const auto sign = (bits_of(denominator) ^ bits_of(numerator)) & FloatFormat<T>::sign;
  return is_plain_division(denominator, numerator) && is_finite(quotient)
             ? from_bits<T>(magnitude_of(quotient) | sign)
             : std::numeric_limits<T>::quiet_NaN();
}

/// The size of the estimate `c` tells which way the quotient was scaled.
template <std::floating_point T>
RASM_LANE T div_fmas(FloatMode mode, T a, T b, T c, bool was_scaled) {
  const T up = power_of_two<T>(scale_exponent<T>);
  const T down = power_of_two<T>(-scale_exponent<T>);
  const T sum = fma(a, b, c);
  // The hardware rounds once. Rounding again to a denormal differs only where `sum` is a tie that
  // the exact sum is not.
  const T lost = sum - sum * down * up;
  const T error = fma(a, b, c - sum);
  const bool false_tie = mode.rounding<T>() == Rounding::nearest_even &&
                         2 * abs(lost) == std::numeric_limits<T>::denorm_min() * up && error != 0 &&
                         is_negative(error) == is_negative(lost);
  const T small = (false_tie ? sum + lost : sum) * down;
  const T restored = exponent_of(c) > FloatFormat<T>::bias ? sum * up : small;
  return was_scaled ? restored : sum;
}

template <Float T>
RASM_LANE Chosen<T> div_fixup(FloatMode mode, T quotient, T denominator, T numerator) {
  using Format = FloatFormat<T>;
  using Raw = BitsOf<T>;
  const bool negative = is_negative(denominator) != is_negative(numerator);
  const Rounding rounding = mode.rounding<T>();
  const bool rounds_away = rounding == (negative ? Rounding::down : Rounding::up);
  const bool saturates = Float16<T> && mode.saturates();
  const bool overflows_to_infinity =
      (rounds_away || rounding == Rounding::nearest_even) && !saturates;
  const Raw top = magnitude_of(numerator);
  const Raw bottom = magnitude_of(denominator);
  constexpr i32 underflow_gap = Format::bias + Format::fraction_bits;

  Raw size =
      is_finite(quotient) ? magnitude_of(quotient) : Format::infinity - !overflows_to_infinity;
  if (exponent_of(denominator) - exponent_of(numerator) > underflow_gap)
    size = rounds_away && !mode.flushes_results<T>();
  if (bottom == Format::infinity || top == 0) size = 0;
  if (bottom == 0 || top == Format::infinity) size = Format::infinity;
  const bool invalid = is_nan(numerator) || is_nan(denominator) ||
                       (top == bottom && (top == 0 || top == Format::infinity));
  return {choose(invalid, propagated_nan<T>(mode, numerator, denominator),
                 from_bits<T>(size | (negative ? Format::sign : 0)))};
}

/// The 1,201 bits after the point that the hardware has of 2/π.
constexpr std::array<u64, 20> two_over_pi{
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000, 0x0000000000000000};

/// 53 bits of 2/π: segment `index` of those that matter to the remainder of `angle`.
RASM_LANE f64 trig_preop(u64 angle, u32 index) {
  const i32 exponent = exponent_of(from_bits<f64>(angle));
  const i32 shift = 53 * static_cast<i32>(index & 31) + max(exponent - 1077, 0);
  const u32 word = min<u32>(shift / 64, two_over_pi.size() - 1);
  const u32 next = min<u32>(word + 1, two_over_pi.size() - 1);
  const u64 bits =
      __builtin_elementwise_fshl(two_over_pi[word], two_over_pi[next], static_cast<u64>(shift)) >>
      11;
  const i32 scale = (exponent >= 1968 ? 128 : 0) - 53 - shift;
  // Bits that a denormal cannot hold are dropped, not rounded.
  const i32 dropped = clamp(-1074 - scale, 0, 63);
  return ldexp(static_cast<f64>(static_cast<i64>(bits >> dropped << dropped)), scale);
}

OperationSet::Bind reading_vcc(const LaneOperation& operation) {
  return [=](Binding& binding) {
    binding.instruction.src[3] = Operand::scalar(sreg::vcc);
    operation(binding);
  };
}

}  // namespace

void add_division_steps(Table& table) {
  table.add("div_scale_f32", shortcut_lanewise<div_scale<f32>, plain_div_scale<f32>>());
  table.add("div_scale_f64", shortcut_lanewise<div_scale<f64>, plain_div_scale<f64>>());
  table.add_steps("div_fmas_f32", reading_vcc(lanewise<div_fmas<f32>>(keeps_denormal_inputs)));
  table.add_steps("div_fmas_f64", reading_vcc(lanewise<div_fmas<f64>>(keeps_denormal_inputs)));
  table.add("div_fixup_f16", lanewise<div_fixup<f16>>());
  table.add_legacy("div_fixup_legacy_f16", lanewise<div_fixup<f16>>());
  table.add("div_fixup_f32", shortcut_lanewise<div_fixup<f32>, plain_div_fixup<f32>>());
  table.add("div_fixup_f64", shortcut_lanewise<div_fixup<f64>, plain_div_fixup<f64>>());
  table.add("trig_preop_f64", lanewise<trig_preop>());
}

}  // namespace rasm::amdgpu::lane

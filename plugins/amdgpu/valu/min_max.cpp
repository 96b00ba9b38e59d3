// Minimum, maximum and median, of integers and of floats under each of the three rules for NaNs.
#include <fmt/core.h>

#include "valu/families.hpp"

namespace rasm::amdgpu::lane {
namespace {

template <End Which, std::integral T>
RASM_LANE T integer_extreme(T a, T b) {
  return Which == End::min ? min(a, b) : max(a, b);
}

template <End Inner, End Outer, std::integral T>
RASM_LANE T integer_extreme3(T a, T b, T c) {
  return integer_extreme<Outer>(integer_extreme<Inner>(a, b), c);
}

template <std::integral T>
RASM_LANE T integer_median(T a, T b, T c) {
  return clamp(c, min(a, b), max(a, b));
}

/// The sum saturates with or without `clamp`.
template <End Which, std::integral T>
RASM_LANE T add_extreme(T a, T b, T c) {
  return integer_extreme<Which, T>(__builtin_elementwise_add_sat(a, b), c);
}

template <auto Function, class T>
RASM_LANE T relu(T a, T b, T c) {
  return max(Function(a, b, c), T{0});
}

/// On these, `clamp` makes a negative result zero.
template <auto Function, class T>
constexpr LaneOperation with_relu() {
  if constexpr (std::is_signed_v<T>) {
    return lanewise<Function>().clamped_by(lanewise<relu<Function, T>>());
  } else {
    return lanewise<Function>();
  }
}

template <End Inner, End Outer, NanRule Rule, Float T>
RASM_LANE Chosen<T> extreme3(FloatMode mode, T a, T b, T c) {
  return extreme<Outer, Rule>(mode, extreme<Inner, Rule>(mode, a, b).value, c);
}

template <NanRule Rule, Float T>
RASM_LANE Chosen<T> median(FloatMode mode, T a, T b, T c) {
  const auto middle = integer_median(rank(a), rank(b), rank(c));
  const T least = extreme3<End::min, End::min, Rule>(mode, a, b, c).value;
  // `rank` is its own inverse.
  return {
      choose(is_nan(a) || is_nan(b) || is_nan(c), least, from_bits<T>(rank(from_bits<T>(middle))))};
}

/// Among numbers, all three rules agree. Equal numbers differ at most in the sign of a zero.
template <End Which>
RASM_LANE f32 extreme_number(f32 a, f32 b) {
  const f32 tie =
      from_bits<f32>(Which == End::min ? bits_of(a) | bits_of(b) : bits_of(a) & bits_of(b));
  const f32 second_if_unordered = Which == End::min ? min(a, b) : max(a, b);
  return is_nan(a) ? a : choose(a == b, tie, second_if_unordered);
}

template <End Which>
RASM_LANE f32 extreme_number3(f32 a, f32 b, f32 c) {
  return extreme_number<Which>(extreme_number<Which>(a, b), c);
}

template <class T, auto Function, auto Shortcut = Function>
constexpr LaneOperation tuned_if_32_bits() {
  if constexpr (sizeof(T) == 4) {
    return shortcut_lanewise<Function, Shortcut>();
  } else {
    return lanewise<Function>();
  }
}

constexpr End opposite(End end) { return end == End::min ? End::max : End::min; }
constexpr std::string_view word(End end) { return end == End::min ? "min" : "max"; }

template <End Which, std::integral T>
void add_integer_end(Table& table, std::string_view type) {
  const auto name = [&](std::string_view pattern) {
    return fmt::format(fmt::runtime(pattern), word(Which), type, word(opposite(Which)));
  };
  const auto of_two = tuned_if_32_bits<T, integer_extreme<Which, T>>();
  table.add_legacy(name("{}_{}"), of_two);
  if constexpr (sizeof(T) <= 4)
    table.add(name("{}3_{}"), lanewise<integer_extreme3<Which, Which, T>>());
  if constexpr (sizeof(T) == 4) {
    table.add(name("{0}{2}_{1}"), lanewise<integer_extreme3<Which, opposite(Which), T>>());
    table.add(name("add_{}_{}"), with_relu<add_extreme<Which, T>, T>());
  } else if constexpr (sizeof(T) == 2) {
    table.add(name("pk_{}_{}"), of_two.with(packed));
    table.add(name("pk_{}3_{}"), with_relu<integer_extreme3<Which, Which, T>, T>().with(packed));
    table.add(name("pk_add_{}_{}"), with_relu<add_extreme<Which, T>, T>().with(packed));
  }
}

template <std::integral T>
void add_integer(Table& table, std::string_view type) {
  add_integer_end<End::min, T>(table, type);
  add_integer_end<End::max, T>(table, type);
  if constexpr (sizeof(T) <= 4)
    table.add(fmt::format("med3_{}", type), lanewise<integer_median<T>>());
}

/// The rule shows in the name: `v_min_f32`, `v_min_num_f32` or `v_minimum_f32`.
template <End Which, NanRule Rule, Float T>
void add_float_end(Table& table, std::string_view type) {
  const auto name = [&](std::string_view pattern) {
    const std::string_view ending = Rule == NanRule::nan_wins ? "imum" : "";
    return fmt::format(fmt::runtime(pattern), std::string(word(Which)).append(ending), type,
                       std::string(word(opposite(Which))).append(ending));
  };
  const auto of_two = tuned_if_32_bits<T, extreme<Which, Rule, T>, extreme_number<Which>>();
  table.add_legacy(name("{}_{}"), of_two);
  if constexpr (sizeof(T) <= 4) {
    const auto of_three =
        tuned_if_32_bits<T, extreme3<Which, Which, Rule, T>, extreme_number3<Which>>();
    table.add(name("{}3_{}"), of_three);
    table.add(name("{0}{2}_{1}"), lanewise<extreme3<Which, opposite(Which), Rule, T>>());
    if constexpr (sizeof(T) == 2) {
      table.add(name("pk_{}_{}"), of_two.with(packed));
      table.add(name("pk_{}3_{}"), of_three.with(packed));
    }
  }
}

template <NanRule Rule, Float T>
void add_float_rule(Table& table, std::string_view type) {
  add_float_end<End::min, Rule, T>(table, type);
  add_float_end<End::max, Rule, T>(table, type);
  if constexpr (sizeof(T) <= 4 && Rule != NanRule::nan_wins)
    table.add(fmt::format("med3_{}", type), lanewise<median<Rule, T>>());
}

template <Float T>
void add_float(Table& table, std::string_view type) {
  add_float_rule<NanRule::by_ieee_mode, T>(table, type);
  add_float_rule<NanRule::number_wins, T>(table, fmt::format("num_{}", type));
  add_float_rule<NanRule::nan_wins, T>(table, type);
}

}  // namespace

void add_min_max(Table& table) {
  add_integer<i16>(table, "i16");
  add_integer<u16>(table, "u16");
  add_integer<i32>(table, "i32");
  add_integer<u32>(table, "u32");
  add_integer<i64>(table, "i64");
  add_integer<u64>(table, "u64");
  add_float<f16>(table, "f16");
  add_float<f32>(table, "f32");
  add_float<f64>(table, "f64");
  table.add("pk_min_num_bf16", lanewise<extreme<End::min, NanRule::number_wins, bf16>>(packed));
  table.add("pk_max_num_bf16", lanewise<extreme<End::max, NanRule::number_wins, bf16>>(packed));
}

}  // namespace rasm::amdgpu::lane

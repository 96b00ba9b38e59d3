// Compares. A condition is the set of outcomes that satisfy it, which is also its place among the
// hardware's opcodes.
#include <string>

#include "valu/families.hpp"

namespace rasm::amdgpu::lane {
namespace {

enum Outcome : u8 { less = 1, equal = 2, greater = 4, unordered = 8 };

constexpr std::array<std::string_view, 16> float_conditions{
    "f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
    "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"};
constexpr std::array<std::string_view, 8> integer_conditions{"f",  "lt", "eq", "le",
                                                             "gt", "ne", "ge", "t"};

template <u32 Condition, class T>
RASM_LANE bool compare(T a, T b) {
  if constexpr ((Condition & unordered) != 0) {
    return !compare<15 - Condition>(a, b);
  } else {
    return ((Condition & less) != 0 && a < b) || ((Condition & equal) != 0 && a == b) ||
           ((Condition & greater) != 0 && a > b);
  }
}

/// The mask's bits: signalling and quiet NaN, then from negative infinity up through the normal,
/// denormal and zero classes to positive infinity.
template <Float T>
RASM_LANE bool is_in_class(BitsOf<T> bits, u16 classes) {
  const T value = from_bits<T>(bits);
  const u32 size = (magnitude_of(value) != 0) + (exponent_of(value) != 0) + is_infinite(value);
  const u32 number_class = is_negative(value) ? 5 - size : 6 + size;
  const u32 nan_class = (bits & FloatFormat<T>::quiet) != 0;
  return (classes >> (is_nan(value) ? nan_class : number_class) & 1) != 0;
}

/// Conditions that are mirror images, or that do not look at the sign, share a kernel.
template <class T, u32 Condition>
constexpr LaneOperation comparison() {
  constexpr u32 order = Condition & (less | greater);
  if constexpr (Condition == 0 || Condition == (Float<T> ? 15 : 7)) {
    return lanewise<compare<Condition == 0 ? 0 : 7, u32>>();
  } else if constexpr (order == greater) {
    return comparison<T, Condition ^ (less | greater)>().with(reversed);
  } else if constexpr (std::signed_integral<T> && order != less) {
    return comparison<std::make_unsigned_t<T>, Condition>();
  } else if constexpr (sizeof(T) == 4 || (sizeof(T) == 8 && (Condition & unordered) == 0)) {
    return tuned_lanewise<compare<Condition, T>>();
  } else {
    return lanewise<compare<Condition, T>>();
  }
}

void add_both(Table& table, std::string_view condition, std::string_view type,
              const LaneOperation& operation) {
  const std::string rest = std::string(condition).append("_").append(type);
  table.add("cmp_" + rest, operation);
  table.add("cmpx_" + rest, operation.with(writes_exec));
}

template <class T, std::size_t Count>
void add_conditions(Table& table, std::string_view type,
                    const std::array<std::string_view, Count>& names) {
  constexpr auto operations = []<u32... Condition>(std::integer_sequence<u32, Condition...>) {
    return std::array{comparison<T, Condition>()...};
  }(std::make_integer_sequence<u32, Count>{});
  for (u32 condition = 0; condition < Count; ++condition)
    add_both(table, names[condition], type, operations[condition]);
  if constexpr (Float<T>) add_both(table, "class", type, lanewise<is_in_class<T>>());
}

}  // namespace

void add_comparisons(Table& table) {
  add_conditions<f16>(table, "f16", float_conditions);
  add_conditions<f32>(table, "f32", float_conditions);
  add_conditions<f64>(table, "f64", float_conditions);
  add_conditions<i16>(table, "i16", integer_conditions);
  add_conditions<u16>(table, "u16", integer_conditions);
  add_conditions<i32>(table, "i32", integer_conditions);
  add_conditions<u32>(table, "u32", integer_conditions);
  add_conditions<i64>(table, "i64", integer_conditions);
  add_conditions<u64>(table, "u64", integer_conditions);
}

}  // namespace rasm::amdgpu::lane

#include <gtest/gtest.h>

#include <cmath>

#include "reference.hpp"

namespace rasm::testing {
namespace {

using Table = std::vector<Reference>;

template <class Function>
void add(Table& table, const std::string& name, Function function) {
  table.emplace_back("cmp_" + name, function);
  table.emplace_back("cmpx_" + name, function);
}

template <class T>
void add_orders(Table& table, const std::string& type, const std::string& unequal = "ne") {
  add(table, "f" + type, [](T, T) { return false; });
  add(table, "t" + type, [](T, T) { return true; });
  add(table, "lt" + type, [](T a, T b) { return a < b; });
  add(table, "le" + type, [](T a, T b) { return a <= b; });
  add(table, "gt" + type, [](T a, T b) { return a > b; });
  add(table, "ge" + type, [](T a, T b) { return a >= b; });
  add(table, "eq" + type, [](T a, T b) { return a == b; });
  add(table, unequal + type, [](T a, T b) { return a != b; });
}

/// The bit of the class mask that the value answers to.
template <class T>
u32 class_of(T value) {
  constexpr std::array<f64, 3> least_normal{0x1p-14, 0x1p-126, 0x1p-1022};
  constexpr std::array<u32, 3> quiet_bit{9, 22, 51};
  u64 bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const f64 x = value;
  if (std::isnan(x)) return bit_field(bits, quiet_bit[sizeof(T) / 4], 1);
  if (std::isinf(x)) return x < 0 ? 2 : 9;
  if (x == 0) return std::signbit(x) ? 5 : 6;
  if (std::abs(x) < least_normal[sizeof(T) / 4]) return x < 0 ? 4 : 7;
  return x < 0 ? 3 : 8;
}

template <class T>
Table float_compares(const std::string& type) {
  Table table;
  add_orders<T>(table, type, "neq");
  add(table, "lg" + type, [](T a, T b) { return std::islessgreater(f64{a}, f64{b}); });
  add(table, "nlg" + type, [](T a, T b) { return !std::islessgreater(f64{a}, f64{b}); });
  add(table, "u" + type, [](T a, T b) { return std::isunordered(f64{a}, f64{b}); });
  add(table, "o" + type, [](T a, T b) { return !std::isunordered(f64{a}, f64{b}); });
  add(table, "nlt" + type, [](T a, T b) { return !(a < b); });
  add(table, "nle" + type, [](T a, T b) { return !(a <= b); });
  add(table, "ngt" + type, [](T a, T b) { return !(a > b); });
  add(table, "nge" + type, [](T a, T b) { return !(a >= b); });
  return table;
}

template <class T>
void expect_float_compares(const std::string& type) {
  Table table = float_compares<T>(type);
  expect_agreement(table, {.denorm_32 = 0, .denorm_16_64 = 0});
  add(table, "class" + type, [](T a, u16 mask) { return bit_field(mask, class_of(a), 1) != 0; });
  expect_agreement(table);
}

TEST(VectorCompares, OfIntegers) {
  Table table;
  add_orders<i16>(table, "_i16");
  add_orders<u16>(table, "_u16");
  add_orders<i32>(table, "_i32");
  add_orders<u32>(table, "_u32");
  add_orders<i64>(table, "_i64");
  add_orders<u64>(table, "_u64");
  expect_agreement(table);
}

TEST(VectorCompares, OfFloatsWithAndWithoutDenormals) {
  expect_float_compares<Binary16>("_f16");
  expect_float_compares<f32>("_f32");
  expect_float_compares<f64>("_f64");
}

}  // namespace
}  // namespace rasm::testing

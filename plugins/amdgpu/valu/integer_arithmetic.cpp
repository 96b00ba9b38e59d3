// Integer sums and products. With `clamp` they saturate.
#include "valu/families.hpp"

namespace rasm::amdgpu::lane {
namespace {

template <class T>
RASM_LANE T add_saturating(T a, T b) {
  return __builtin_elementwise_add_sat(a, b);
}

template <class T>
RASM_LANE T subtract_saturating(T a, T b) {
  return __builtin_elementwise_sub_sat(a, b);
}

RASM_LANE Flagged<u32> add_co(u32 a, u32 b) { return {a + b, a > ~b}; }
RASM_LANE Flagged<u32> sub_co(u32 a, u32 b) { return {a - b, a < b}; }

RASM_LANE Flagged<u32> add_co_ci(u32 a, u32 b, bool carry) {
  const u32 sum = a + b + carry;
  return {sum, ((a & b) | ((a | b) & ~sum)) >> 31 != 0};
}

RASM_LANE Flagged<u32> sub_co_ci(u32 a, u32 b, bool borrow) {
  const u32 difference = a - b - borrow;
  return {difference, ((~a & b) | ((~a | b) & difference)) >> 31 != 0};
}

/// A carry or a borrow gives `Limit` in place of the result.
template <auto Function, auto Limit, class... Sources>
RASM_LANE auto limited(Sources... sources) -> decltype(Function(sources...)) {
  const auto [value, flag] = Function(sources...);
  return {flag ? Limit : value, flag};
}

/// Addresses are added in halves, as they are stored, which is faster than joining them.
using Pair = Dwords<2>;

RASM_LANE Pair add_pair(Pair a, Pair b) {
  const Flagged<u32> low = add_co(a[0], b[0]);
  return {low.value, a[1] + b[1] + low.flag};
}

/// The hardware takes a shift of more than 4 as none.
RASM_LANE Pair lshl_add_pair(Pair a, u32 count, Pair b) {
  const u32 shift = (count & 7) > 4 ? 0 : count & 7;
  return add_pair({a[0] << shift, a[1] << shift | a[0] >> 1 >> (31 - shift)}, b);
}

RASM_LANE u32 add3(u32 a, u32 b, u32 c) { return a + b + c; }
RASM_LANE u32 lshl_add(u32 a, u32 count, u32 b) { return (a << (count & 31)) + b; }
RASM_LANE u32 add_lshl(u32 a, u32 b, u32 count) { return (a + b) << (count & 31); }
RASM_LANE u32 xad(u32 a, u32 b, u32 c) { return (a ^ b) + c; }
RASM_LANE u32 mad(u32 a, u32 b, u32 c) { return a * b + c; }

template <class T>
using Wide = std::conditional_t<std::is_signed_v<T>, i64, u64>;

/// The low `Width` bits, with their sign if `T` has one.
template <u32 Width, class T>
RASM_LANE T low_part(T value) {
  constexpr u32 unused = 8 * sizeof(T) - Width;
  return static_cast<T>(value << unused) >> unused;
}

template <class T, u32 Width = 8 * sizeof(T)>
RASM_LANE Wide<T> product(T a, T b) {
  return Wide<T>{low_part<Width>(a)} * low_part<Width>(b);
}

template <class T, u32 Width = 32>
RASM_LANE u32 mul_hi(T a, T b) {
  return static_cast<u32>(product<T, Width>(a, b) >> 32);
}

template <class T>
RASM_LANE u32 mul_24(T a, T b) {
  return static_cast<u32>(low_part<24>(a)) * static_cast<u32>(low_part<24>(b));
}

template <class T>
RASM_LANE u32 mad_24(T a, T b, u32 c) {
  return mul_24(a, b) + c;
}

template <class T, u32 Width, class Factor = T>
RASM_LANE T mad_saturating(Factor a, Factor b, T c) {
  return saturated<T>(product<Factor, Width>(a, b) + c);
}

template <class T, u32 Width>
RASM_LANE T mul_saturating(T a, T b) {
  return mad_saturating<T, Width>(a, b, T{0});
}

template <class T>
RASM_LANE u64 mad_64(T a, T b, u64 c) {
  return static_cast<u64>(product(a, b)) + c;
}

template <class T>
RASM_LANE Wide<T> mad_64_saturating(T a, T b, Wide<T> c) {
  return add_saturating(product(a, b), c);
}

/// The flag is bit 64 of the exact sum: a carry, or for signed numbers the sign.
template <class T, bool Saturate = false>
RASM_LANE Flagged<u64> mad_co_64(T a, T b, Wide<T> c) {
  const u64 sum = mad_64(a, b, static_cast<u64>(c));
  const Wide<T> limited_sum = mad_64_saturating(a, b, c);
  const bool flag =
      std::is_signed_v<T> ? static_cast<i64>(limited_sum) < 0 : sum < static_cast<u64>(c);
  return {Saturate ? static_cast<u64>(limited_sum) : sum, flag};
}

void add_sums(Table& table) {
  const auto sum = tuned_lanewise<add<u32>>();
  const auto difference = tuned_lanewise<subtract<u32>>();
  const auto unsigned_difference = difference.clamped_by(lanewise<subtract_saturating<u32>>());
  table.add("add_nc_u32", sum.clamped_by(lanewise<add_saturating<u32>>()));
  table.add("add_nc_i32", sum.clamped_by(lanewise<add_saturating<i32>>()));
  table.add("sub_nc_u32", unsigned_difference);
  table.add("subrev_nc_u32", unsigned_difference.with(reversed));
  table.add("sub_nc_i32", difference.clamped_by(lanewise<subtract_saturating<i32>>()));
  table.add("add3_u32", tuned_lanewise<add3>());
  table.add("lshl_add_u32", tuned_lanewise<lshl_add>());
  table.add("add_lshl_u32", tuned_lanewise<add_lshl>());
  table.add("xad_u32", lanewise<xad>());
  table.add("add_nc_u64", tuned_lanewise<add_pair>().clamped_by(lanewise<add_saturating<u64>>()));
  table.add("sub_nc_u64",
            lanewise<subtract<u64>>().clamped_by(lanewise<subtract_saturating<u64>>()));
  table.add("lshl_add_u64", tuned_lanewise<lshl_add_pair>());
}

void add_carrying_sums(Table& table) {
  const auto borrowing =
      tuned_lanewise<sub_co>().clamped_by(lanewise<limited<sub_co, 0U, u32, u32>>());
  const auto chained =
      tuned_lanewise<sub_co_ci>().clamped_by(lanewise<limited<sub_co_ci, 0U, u32, u32, bool>>());
  table.add("add_co_u32",
            tuned_lanewise<add_co>().clamped_by(lanewise<limited<add_co, ~0U, u32, u32>>()));
  table.add("add_co_ci_u32", tuned_lanewise<add_co_ci>().clamped_by(
                                 lanewise<limited<add_co_ci, ~0U, u32, u32, bool>>()));
  table.add("sub_co_u32", borrowing);
  table.add("subrev_co_u32", borrowing.with(reversed));
  table.add("sub_co_ci_u32", chained);
  table.add("subrev_co_ci_u32", chained.with(reversed));
}

void add_products(Table& table) {
  table.add("mul_lo_u32", tuned_lanewise<multiply<u32>>());
  table.add("mul_lo_i32", tuned_lanewise<multiply<u32>>());
  table.add("mul_hi_u32", tuned_lanewise<mul_hi<u32>>());
  table.add("mul_hi_i32", tuned_lanewise<mul_hi<i32>>());
  table.add("mul_u64", lanewise<multiply<u64>>());
  table.add("mad_u32", tuned_lanewise<mad>());

  table.add("mul_u32_u24",
            tuned_lanewise<mul_24<u32>>().clamped_by(lanewise<mul_saturating<u32, 24>>()));
  table.add("mul_i32_i24",
            tuned_lanewise<mul_24<i32>>().clamped_by(lanewise<mul_saturating<i32, 24>>()));
  table.add("mul_hi_u32_u24", lanewise<mul_hi<u32, 24>>());
  table.add("mul_hi_i32_i24", lanewise<mul_hi<i32, 24>>());
  table.add("mad_u32_u24",
            tuned_lanewise<mad_24<u32>>().clamped_by(lanewise<mad_saturating<u32, 24>>()));
  table.add("mad_i32_i24",
            tuned_lanewise<mad_24<i32>>().clamped_by(lanewise<mad_saturating<i32, 24>>()));
  table.add("mad_u32_u16", lanewise<mad, u32(u16, u16, u32)>().clamped_by(
                               lanewise<mad_saturating<u32, 16, u16>>()));
  table.add("mad_i32_i16", lanewise<mad, u32(i16, i16, u32)>().clamped_by(
                               lanewise<mad_saturating<i32, 16, i16>>()));

  table.add("mad_co_u64_u32",
            tuned_lanewise<mad_co_64<u32>>().clamped_by(lanewise<mad_co_64<u32, true>>()));
  table.add("mad_co_i64_i32",
            lanewise<mad_co_64<i32>>().clamped_by(lanewise<mad_co_64<i32, true>>()));
  table.add("mad_nc_u64_u32",
            tuned_lanewise<mad_64<u32>>().clamped_by(lanewise<mad_64_saturating<u32>>()));
  table.add("mad_nc_i64_i32",
            lanewise<mad_64<i32>>().clamped_by(lanewise<mad_64_saturating<i32>>()));
}

void add_16_bit(Table& table) {
  const auto sum = lanewise<add<u16>>();
  const auto difference = lanewise<subtract<u16>>();
  const auto product_sum = lanewise<mad, u16(u16, u16, u16)>();
  const auto add_u16 = sum.clamped_by(lanewise<add_saturating<u16>>());
  const auto add_i16 = sum.clamped_by(lanewise<add_saturating<i16>>());
  const auto sub_u16 = difference.clamped_by(lanewise<subtract_saturating<u16>>());
  const auto sub_i16 = difference.clamped_by(lanewise<subtract_saturating<i16>>());
  const auto mul_u16 =
      lanewise<multiply<u32>, u16(u16, u16)>().clamped_by(lanewise<mul_saturating<u16, 16>>());
  const auto mad_u16 = product_sum.clamped_by(lanewise<mad_saturating<u16, 16>>());
  const auto mad_i16 = product_sum.clamped_by(lanewise<mad_saturating<i16, 16>>());
  table.add_legacy("add_nc_u16", add_u16);
  table.add_legacy("sub_nc_u16", sub_u16);
  table.add_legacy("subrev_u16", sub_u16.with(reversed));
  table.add_legacy("mul_lo_u16", mul_u16);
  table.add_legacy("mad_legacy_u16", mad_u16);
  table.add_legacy("mad_legacy_i16", mad_i16);
  table.add("add_nc_i16", add_i16);
  table.add("sub_nc_i16", sub_i16);
  table.add("mad_u16", mad_u16);
  table.add("mad_i16", mad_i16);
  table.add("pk_add_u16", add_u16.with(packed));
  table.add("pk_add_i16", add_i16.with(packed));
  table.add("pk_sub_u16", sub_u16.with(packed));
  table.add("pk_sub_i16", sub_i16.with(packed));
  table.add("pk_mul_lo_u16", mul_u16.with(packed));
  table.add("pk_mad_u16", mad_u16.with(packed));
  table.add("pk_mad_i16", mad_i16.with(packed));
}

}  // namespace

void add_integer_arithmetic(Table& table) {
  add_sums(table);
  add_carrying_sums(table);
  add_products(table);
  add_16_bit(table);
}

}  // namespace rasm::amdgpu::lane

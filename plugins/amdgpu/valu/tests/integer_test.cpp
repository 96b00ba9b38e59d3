#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "reference.hpp"

namespace rasm::testing {
namespace {

using Exact = __int128;
using enum Reference::Option;

template <class T>
T limit(Exact value) {
  return static_cast<T>(
      std::clamp<Exact>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

Exact u24(u32 value) { return value % (1 << 24); }
Exact i24(u32 value) { return sign_extend(value, 24); }

/// An operation whose result wraps, and with `clamp` saturates.
template <class T, class Function, class... Sources>
void add_pair(std::vector<Reference>& table, const std::string& row, Exact (*)(Sources...)) {
  const u32 options = row.starts_with("pk_") ? packed : 0;
  table.emplace_back(
      row, [](Sources... sources) { return static_cast<T>(Function{}(sources...)); }, options);
  table.emplace_back(
      row, [](Sources... sources) { return limit<T>(Function{}(sources...)); }, options | clamped);
}

template <class T, class Function>
void add(std::vector<Reference>& table, std::initializer_list<const char*> rows, Function exact) {
  for (const char* row : rows) add_pair<T, Function>(table, row, +exact);
}

template <class T>
constexpr auto sum = [](T a, T b) { return Exact{a} + b; };
template <class T>
constexpr auto difference = [](T a, T b) { return Exact{a} - b; };
template <class T, class Sum>
constexpr auto product_sum = [](T a, T b, Sum c) { return Exact{a} * b + c; };

TEST(VectorIntegers, SumsAndProductsWrapOrSaturate) {
  std::vector<Reference> table;
  add<u16>(table, {"add_nc_u16", "pk_add_u16"}, sum<u16>);
  add<i16>(table, {"add_nc_i16", "pk_add_i16"}, sum<i16>);
  add<u32>(table, {"add_nc_u32"}, sum<u32>);
  add<i32>(table, {"add_nc_i32"}, sum<i32>);
  add<u64>(table, {"add_nc_u64"}, sum<u64>);
  add<u16>(table, {"sub_nc_u16", "pk_sub_u16"}, difference<u16>);
  add<i16>(table, {"sub_nc_i16", "pk_sub_i16"}, difference<i16>);
  add<u32>(table, {"sub_nc_u32"}, difference<u32>);
  add<i32>(table, {"sub_nc_i32"}, difference<i32>);
  add<u64>(table, {"sub_nc_u64"}, difference<u64>);
  add<u16>(table, {"subrev_u16"}, [](u16 a, u16 b) { return Exact{b} - a; });
  add<u32>(table, {"subrev_nc_u32"}, [](u32 a, u32 b) { return Exact{b} - a; });
  add<u16>(table, {"mad_u16", "mad_legacy_u16", "pk_mad_u16"}, product_sum<u16, u16>);
  add<i16>(table, {"mad_i16", "mad_legacy_i16", "pk_mad_i16"}, product_sum<i16, i16>);
  add<u32>(table, {"mad_u32_u16"}, product_sum<u16, u32>);
  add<i32>(table, {"mad_i32_i16"}, product_sum<i16, i32>);
  add<u64>(table, {"mad_nc_u64_u32"}, product_sum<u32, u64>);
  add<i64>(table, {"mad_nc_i64_i32"}, product_sum<i32, i64>);
  add<u32>(table, {"mul_u32_u24"}, [](u32 a, u32 b) { return u24(a) * u24(b); });
  add<i32>(table, {"mul_i32_i24"}, [](u32 a, u32 b) { return i24(a) * i24(b); });
  add<u32>(table, {"mad_u32_u24"}, [](u32 a, u32 b, u32 c) { return u24(a) * u24(b) + c; });
  add<i32>(table, {"mad_i32_i24"}, [](u32 a, u32 b, i32 c) { return i24(a) * i24(b) + c; });
  expect_agreement(table);
}

TEST(VectorIntegers, PlainSumsAndProducts) {
  expect_agreement({
      {"add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; }},
      {"xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; }},
      {"lshl_add_u32", [](u32 a, u32 n, u32 c) { return (a << n % 32) + c; }},
      {"add_lshl_u32", [](u32 a, u32 b, u32 n) { return (a + b) << n % 32; }},
      {"lshl_add_u64", [](u64 a, u32 n, u64 c) { return (n % 8 <= 4 ? a << n % 8 : a) + c; }},
      {"mad_u32", [](u32 a, u32 b, u32 c) { return a * b + c; }},
      {"mul_lo_u16", [](u16 a, u16 b) -> u16 { return u32{a} * b; }},
      {"pk_mul_lo_u16", [](u16 a, u16 b) -> u16 { return u32{a} * b; }, packed},
      {"mul_lo_u32", [](u32 a, u32 b) { return a * b; }},
      {"mul_lo_i32", [](u32 a, u32 b) { return a * b; }},
      {"mul_u64", [](u64 a, u64 b) { return a * b; }},
      {"mul_hi_u32", [](u32 a, u32 b) -> u32 { return Exact{a} * b >> 32; }},
      {"mul_hi_i32", [](i32 a, i32 b) -> u32 { return Exact{a} * b >> 32; }},
      {"mul_hi_u32_u24", [](u32 a, u32 b) -> u32 { return u24(a) * u24(b) >> 32; }},
      {"mul_hi_i32_i24", [](u32 a, u32 b) -> u32 { return i24(a) * i24(b) >> 32; }},
  });
}

template <class T>
WithCarry<T> carried(Exact exact, bool saturate = false) {
  return {saturate ? limit<T>(exact) : static_cast<T>(exact), (exact >> 8 * sizeof(T) & 1) != 0};
}

TEST(VectorIntegers, CarriesAreTheNextBitOfTheExactResult) {
  expect_agreement({
      {"add_co_u32", [](u32 a, u32 b) { return carried<u32>(Exact{a} + b); }},
      {"sub_co_u32", [](u32 a, u32 b) { return carried<u32>(Exact{a} - b); }},
      {"subrev_co_u32", [](u32 a, u32 b) { return carried<u32>(Exact{b} - a); }},
      {"add_co_ci_u32", [](u32 a, u32 b, bool c) { return carried<u32>(Exact{a} + b + c); }},
      {"sub_co_ci_u32", [](u32 a, u32 b, bool c) { return carried<u32>(Exact{a} - b - c); }},
      {"subrev_co_ci_u32", [](u32 a, u32 b, bool c) { return carried<u32>(Exact{b} - a - c); }},
      {"mad_co_u64_u32", [](u32 a, u32 b, u64 c) { return carried<u64>(Exact{a} * b + c); }},
      {"mad_co_i64_i32", [](i32 a, i32 b, i64 c) { return carried<i64>(Exact{a} * b + c); }},
      {"add_co_u32", [](u32 a, u32 b) { return carried<u32>(Exact{a} + b, true); }, clamped},
      {"sub_co_u32", [](u32 a, u32 b) { return carried<u32>(Exact{a} - b, true); }, clamped},
      {"add_co_ci_u32", [](u32 a, u32 b, bool c) { return carried<u32>(Exact{a} + b + c, true); },
       clamped},
      {"sub_co_ci_u32", [](u32 a, u32 b, bool c) { return carried<u32>(Exact{a} - b - c, true); },
       clamped},
      {"mad_co_u64_u32", [](u32 a, u32 b, u64 c) { return carried<u64>(Exact{a} * b + c, true); },
       clamped},
      {"mad_co_i64_i32", [](i32 a, i32 b, i64 c) { return carried<i64>(Exact{a} * b + c, true); },
       clamped},
  });
}

template <class T>
void add_extremes(std::vector<Reference>& table, const std::string& type) {
  const auto add_row = [&](const std::string& name, auto function, bool plain, bool pk) {
    if (plain) table.emplace_back(name + type, function);
    if (pk && sizeof(T) == 2) table.emplace_back("pk_" + name + type, function, packed);
  };
  add_row("min_", [](T a, T b) { return std::min(a, b); }, true, true);
  add_row("max_", [](T a, T b) { return std::max(a, b); }, true, true);
  if (sizeof(T) == 8) return;
  const bool dword = sizeof(T) == 4;
  add_row("min3_", [](T a, T b, T c) { return std::min({a, b, c}); }, true, true);
  add_row("max3_", [](T a, T b, T c) { return std::max({a, b, c}); }, true, true);
  add_row(
      "med3_",
      [](T a, T b, T c) -> T {
        return Exact{a} + b + c - std::min({a, b, c}) - std::max({a, b, c});
      },
      true, false);
  add_row("minmax_", [](T a, T b, T c) { return std::max(std::min(a, b), c); }, dword, false);
  add_row("maxmin_", [](T a, T b, T c) { return std::min(std::max(a, b), c); }, dword, false);
  add_row(
      "add_min_", [](T a, T b, T c) { return std::min(limit<T>(Exact{a} + b), c); }, dword, true);
  add_row(
      "add_max_", [](T a, T b, T c) { return std::max(limit<T>(Exact{a} + b), c); }, dword, true);
}

TEST(VectorIntegers, MinimumMaximumAndMedian) {
  std::vector<Reference> table{
      {"add_min_i32",
       [](i32 a, i32 b, i32 c) { return std::max(std::min(limit<i32>(Exact{a} + b), c), 0); },
       clamped},
      {"pk_max3_i16", [](i16 a, i16 b, i16 c) { return std::max({a, b, c, i16{0}}); },
       packed | clamped},
  };
  add_extremes<i16>(table, "i16");
  add_extremes<u16>(table, "u16");
  add_extremes<i32>(table, "i32");
  add_extremes<u32>(table, "u32");
  add_extremes<i64>(table, "i64");
  add_extremes<u64>(table, "u64");
  expect_agreement(table);
}

/// How far from one end the first bit that is `wanted` lies.
i32 search(u32 value, u32 wanted, bool from_top) {
  for (i32 step = 0; step < 32; ++step)
    if (bit_field(value, from_top ? 31 - step : step, 1) == wanted) return step;
  return -1;
}

u32 reverse_bits(u32 value) {
  u32 result = 0;
  for (u32 bit = 0; bit < 32; ++bit) result = result << 1 | bit_field(value, bit, 1);
  return result;
}

TEST(VectorIntegers, LogicShiftsAndFields) {
  expect_agreement({
      {"mov_b16", [](u16 a) { return a; }},
      {"mov_b32", [](u32 a) { return a; }},
      {"mov_b64", [](u64 a) { return a; }},
      {"accvgpr_read_b32", [](u32 a) { return a; }},
      {"accvgpr_write_b32", [](u32 a) { return a; }},
      {"accvgpr_mov_b32", [](u32 a) { return a; }},
      {"cndmask_b16", [](u16 a, u16 b, bool c) { return c ? b : a; }},
      {"cndmask_b32", [](u32 a, u32 b, bool c) { return c ? b : a; }},
      {"and_b16", [](u16 a, u16 b) -> u16 { return a & b; }},
      {"or_b16", [](u16 a, u16 b) -> u16 { return a | b; }},
      {"xor_b16", [](u16 a, u16 b) -> u16 { return a ^ b; }},
      {"not_b16", [](u16 a) -> u16 { return ~a; }},
      {"and_b32", [](u32 a, u32 b) { return a & b; }},
      {"or_b32", [](u32 a, u32 b) { return a | b; }},
      {"xor_b32", [](u32 a, u32 b) { return a ^ b; }},
      {"xnor_b32", [](u32 a, u32 b) { return a ^ ~b; }},
      {"not_b32", [](u32 a) { return ~a; }},
      {"and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; }},
      {"or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; }},
      {"xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; }},
      {"bfi_b32", [](u32 a, u32 b, u32 c) { return c ^ (a & (b ^ c)); }},
      {"lshl_or_b32", [](u32 a, u32 n, u32 c) { return a << n % 32 | c; }},
      {"lshlrev_b16", [](u16 n, u16 a) -> u16 { return a << n % 16; }},
      {"lshrrev_b16", [](u16 n, u16 a) -> u16 { return a >> n % 16; }},
      {"ashrrev_i16", [](u16 n, i16 a) -> u16 { return a >> n % 16; }},
      {"pk_lshlrev_b16", [](u16 n, u16 a) -> u16 { return a << n % 16; }, packed},
      {"pk_lshrrev_b16", [](u16 n, u16 a) -> u16 { return a >> n % 16; }, packed},
      {"pk_ashrrev_i16", [](u16 n, i16 a) -> u16 { return a >> n % 16; }, packed},
      {"lshlrev_b32", [](u32 n, u32 a) { return a << n % 32; }},
      {"lshrrev_b32", [](u32 n, u32 a) { return a >> n % 32; }},
      {"ashrrev_i32", [](u32 n, i32 a) { return a >> n % 32; }},
      {"lshlrev_b64", [](u32 n, u64 a) { return a << n % 64; }},
      {"lshrrev_b64", [](u32 n, u64 a) { return a >> n % 64; }},
      {"ashrrev_i64", [](u32 n, i64 a) { return a >> n % 64; }},
      {"alignbit_b32", [](u32 a, u32 b, u32 n) -> u32 { return (u64{a} << 32 | b) >> n % 32; }},
      {"alignbyte_b32", [](u32 a, u32 b, u32 n) -> u32 { return (u64{a} << 32 | b) >> n % 4 * 8; }},
      {"bfe_u32", [](u32 a, u32 first, u32 n) { return bit_field(a, first % 32, n % 32); }},
      {"bfe_i32",
       [](i32 a, u32 first, u32 n) -> i32 {
         return n % 32 == 0 ? 0 : sign_extend(a >> first % 32, n % 32);
       }},
      {"bfm_b32", [](u32 n, u32 first) { return low_bits(n % 32) << first % 32; }},
      {"bfrev_b32", reverse_bits},
      {"bcnt_u32_b32", [](u32 a, u32 b) { return std::popcount(a) + b; }},
      {"clz_i32_u32", [](u32 a) { return search(a, 1, true); }},
      {"ctz_i32_b32", [](u32 a) { return search(a, 1, false); }},
      {"cls_i32", [](u32 a) { return search(a, ~a >> 31, true); }},
  });
}

template <class Result>
Result join(u32 count, u32 width, const std::function<Exact(u32)>& item) {
  Wide bits = 0;
  for (u32 at = 0; at < count; ++at)
    bits |= Wide{static_cast<u64>(item(at)) & low_bits<u64>(width)} << width * at;
  Result result;
  std::memcpy(&result, &bits, sizeof result);
  return result;
}

Exact item(Wide bits, u32 width, u32 at) {
  return static_cast<Exact>(bits >> width * at & low_bits<u64>(width));
}

Exact differences(u32 a, u32 b, u32 width, bool masked = false) {
  Exact total = 0;
  for (u32 at = 0; at < 32 / width; ++at) {
    if (!masked || item(b, width, at) != 0)
      total += std::abs(static_cast<i64>(item(a, width, at) - item(b, width, at)));
  }
  return total;
}

u32 permute_bytes(u32 a, u32 b, u32 selects) {
  const u64 both = u64{a} << 32 | b;
  return join<u32>(4, 8, [&](u32 at) -> Exact {
    const u32 select = item(selects, 8, at);
    if (select < 8) return item(both, 8, select);
    return select < 12 ? -item(both, 1, 16 * (select - 8) + 15) : -Exact{select != 12};
  });
}

template <u32 Width, class High, class Low>
auto look_up(High high, Low low, u64 indices) {
  const Wide entries = Wide{high} << 8 * sizeof low | low;
  return join<std::array<u32, Width / 2>>(
      16, Width, [&](u32 at) { return item(entries, Width, item(indices, 4, at)); });
}

template <class Sums, bool Masked>
Sums sliding_differences(u64 a, u32 b, Sums sums) {
  constexpr u32 width = 2 * sizeof(Sums);
  return join<Sums>(4, width, [&](u32 at) {
    return differences(a >> 8 * at, b, 8, Masked) + item(sums, width, at);
  });
}

template <class Byte>
u16 shift_and_pack(i32 a, i32 b, u32 count) {
  return join<u16>(2, 8, [&](u32 at) { return limit<Byte>((at == 0 ? a : b) >> count % 32); });
}

TEST(VectorIntegers, BytesAndNibbles) {
  std::vector<Reference> table{
      {"perm_b32", permute_bytes},
      {"perm_pk16_b4_u4", look_up<4, u32, u32>},
      {"perm_pk16_b6_u4", look_up<6, u32, u64>},
      {"perm_pk16_b8_u4", look_up<8, u64, u64>},
      {"qsad_pk_u16_u8", sliding_differences<u64, false>},
      {"mqsad_pk_u16_u8", sliding_differences<u64, true>},
      {"mqsad_u32_u8", sliding_differences<Wide, true>},
      {"ashr_pk_i8_i32", shift_and_pack<i8>},
      {"ashr_pk_u8_i32", shift_and_pack<u8>},
      {"lerp_u8",
       [](u32 a, u32 b, u32 c) {
         return join<u32>(4, 8, [&](u32 at) {
           return (item(a, 8, at) + item(b, 8, at) + item(c, 8, at) % 2) / 2;
         });
       }},
      {"sat_pk_u8_i16",
       [](u32 a) {
         return join<u16>(2, 8, [&](u32 at) { return limit<u8>(sign_extend(a >> 16 * at, 16)); });
       }},
      {"sat_pk4_i4_i8",
       [](u32 a) {
         return join<u16>(
             4, 4, [&](u32 at) { return std::clamp<i64>(sign_extend(a >> 8 * at, 8), -8, 7); });
       }},
      {"sat_pk4_u4_u8",
       [](u32 a) {
         return join<u16>(4, 4, [&](u32 at) { return std::min<Exact>(item(a, 8, at), 15); });
       }},
      {"cvt_pk_i16_i32",
       [](i32 a, i32 b) {
         return join<u32>(2, 16, [&](u32 at) { return limit<i16>(at == 0 ? a : b); });
       }},
      {"cvt_pk_u16_u32",
       [](u32 a, u32 b) {
         return join<u32>(2, 16, [&](u32 at) { return limit<u16>(at == 0 ? a : b); });
       }},
      {"cvt_i32_i16", [](i16 a) -> i32 { return a; }},
      {"cvt_u32_u16", [](u16 a) -> u32 { return a; }},
  };
  add<u32>(table, {"sad_u8"}, [](u32 a, u32 b, u32 c) { return differences(a, b, 8) + c; });
  add<u32>(table, {"sad_hi_u8"},
           [](u32 a, u32 b, u32 c) { return (differences(a, b, 8) << 16) + c; });
  add<u32>(table, {"sad_u16"}, [](u32 a, u32 b, u32 c) { return differences(a, b, 16) + c; });
  add<u32>(table, {"sad_u32"}, [](u32 a, u32 b, u32 c) { return differences(a, b, 32) + c; });
  add<u32>(table, {"msad_u8"}, [](u32 a, u32 b, u32 c) { return differences(a, b, 8, true) + c; });
  expect_agreement(table);
}

}  // namespace
}  // namespace rasm::testing

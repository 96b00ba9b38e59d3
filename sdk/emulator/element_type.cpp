#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>

#include "rasm/core/diagnostic.hpp"
#include "rasm/emulator/arrays.hpp"

namespace rasm {

/// A float of 16 bits or fewer, as a short f64.
struct ElementType::FloatFormat {
  u32 sign;  ///< Its bit. If that alone is `nan`, there is no negative zero.
  u32 fraction_bits;
  i32 bias;
  u32 largest;  ///< The code of the largest finite number.
  u32 nan;
  bool has_infinity;

  static constexpr f64 power_of_two(i32 exponent) {
    return std::bit_cast<f64>(static_cast<u64>(exponent + 1023) << 52);
  }

  f64 value(u32 code) const {
    const u32 magnitude = code & (sign - 1);
    const f64 finite =
        std::bit_cast<f64>(u64{magnitude} << (52 - fraction_bits)) * power_of_two(1023 - bias);
    const f64 beyond = has_infinity && magnitude == largest + 1 ? HUGE_VAL : NAN;
    const f64 size = magnitude > largest || code == nan ? beyond : finite;
    return (code & sign) != 0 ? -size : size;
  }

  /// The code of a magnitude, as if there were no largest exponent.
  u64 rounded(f64 size) const {
    const u32 dropped = 52 - fraction_bits;
    const u64 aligned = std::bit_cast<u64>(size) - (static_cast<u64>(1023 - bias) << 52);
    const u64 normal = (aligned + low_bits<u64>(dropped - 1) + (aligned >> dropped & 1)) >> dropped;
    // The last place of this number is a denormal's.
    const f64 anchor = power_of_two(1 - bias + static_cast<i32>(dropped));
    const u64 denormal = std::bit_cast<u64>(size + anchor) - std::bit_cast<u64>(anchor);
    return size < power_of_two(1 - bias) ? denormal : normal;
  }

  u32 code(f64 value, u64& overflows) const {
    const f64 size = std::abs(value);
    const u64 magnitude = std::min<u64>(rounded(size), largest + 1);
    overflows +=
        magnitude > largest && (has_infinity ? std::isfinite(size) : !std::isnan(size)) ? 1 : 0;
    const bool negative = std::signbit(value) && (magnitude != 0 || nan != sign);
    return std::isnan(size) ? nan : magnitude | (negative ? sign : 0);
  }
};

namespace {

using enum ElementType::Kind;
using FloatFormat = ElementType::FloatFormat;

constexpr FloatFormat half{0x8000, 10, 15, 0x7bff, 0x7e00, true};
constexpr FloatFormat brain{0x8000, 7, 127, 0x7f7f, 0x7fc0, true};
constexpr FloatFormat e4m3{0x80, 3, 7, 0x7e, 0x7f, false};
constexpr FloatFormat e5m2{0x80, 2, 15, 0x7b, 0x7e, true};
constexpr FloatFormat e4m3_fnuz{0x80, 3, 8, 0x7f, 0x80, false};
constexpr FloatFormat e5m2_fnuz{0x80, 2, 16, 0x7f, 0x80, false};

constexpr auto element_types = std::to_array<ElementType>({
    {"i8", signed_integer, 1, "|i1", "int8"},
    {"u8", unsigned_integer, 1, "|u1", "uint8"},
    {"i16", signed_integer, 2, "<i2", "int16"},
    {"u16", unsigned_integer, 2, "<u2", "uint16"},
    {"i32", signed_integer, 4, "<i4", "int32"},
    {"u32", unsigned_integer, 4, "<u4", "uint32"},
    {"i64", signed_integer, 8, "<i8", "int64"},
    {"u64", unsigned_integer, 8, "<u8", "uint64"},
    {"f16", floating, 2, "<f2", "float16", &half},
    {"bf16", floating, 2, "<u2", "bfloat16", &brain},
    {"f32", floating, 4, "<f4", "float32"},
    {"f64", floating, 8, "<f8", "float64"},
    {"fp8", floating, 1, "|u1", "float8_e4m3fn", &e4m3},
    {"bf8", floating, 1, "|u1", "float8_e5m2", &e5m2},
    {"fp8_fnuz", floating, 1, "|u1", "float8_e4m3fnuz", &e4m3_fnuz},
    {"bf8_fnuz", floating, 1, "|u1", "float8_e5m2fnuz", &e5m2_fnuz},
});

template <class Element>
void widen_each(const std::byte* elements, std::span<f64> values, const auto& convert) {
  for (std::size_t at = 0; at < values.size(); ++at) {
    Element element;
    std::memcpy(&element, elements + at * sizeof element, sizeof element);
    values[at] = convert(element);
  }
}

template <class Element>
bool narrow_each(std::span<const f64> values, std::byte* elements, const auto& convert) {
  u64 overflows = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto element = static_cast<Element>(convert(values[at], overflows));
    std::memcpy(elements + at * sizeof element, &element, sizeof element);
  }
  return overflows == 0;
}

/// A number's text, taken apart.
class Numeral {
 public:
  Numeral(std::string_view text, const ElementType& type)
      : text_(text), digits_(text), type_(&type) {
    negative_ = digits_.starts_with('-');
    if (negative_ || digits_.starts_with('+')) digits_.remove_prefix(1);
    hexadecimal_ = digits_.starts_with("0x") || digits_.starts_with("0X");
    if (hexadecimal_) digits_.remove_prefix(2);
    if (digits_.starts_with('-')) refuse("is not a number of type");
  }

  /// Hexadecimal may fill a signed type's bits, as `i32:0xffffffff` does.
  u64 integer_bits() const {
    const auto magnitude = read<u64>(hexadecimal_ ? 16 : 10);
    const u64 all = low_bits<u64>(8 * type_->bytes);
    const bool is_signed = type_->kind == signed_integer;
    const u64 most_positive = is_signed && !hexadecimal_ ? all / 2 : all;
    const u64 most_negative = is_signed ? all / 2 + 1 : 0;
    if (magnitude > (negative_ ? most_negative : most_positive)) refuse("does not fit in");
    return (negative_ ? -magnitude : magnitude) & all;
  }

  u64 float_bits() const {
    if (hexadecimal_ && digits_.find_first_of("pP") == std::string_view::npos)
      refuse("could be bits or a value; write it in decimal for");
    if (type_->name == "f64") return std::bit_cast<u64>(real<f64>());
    if (type_->name == "f32") return std::bit_cast<u32>(real<f32>());
    const auto exact = real<f64>();
    u64 bits = 0;
    if (!type_->narrow({&exact, 1}, reinterpret_cast<std::byte*>(&bits))) refuse("does not fit in");
    return bits;
  }

 private:
  template <class T>
  T real() const {
    const T magnitude = read<T>(hexadecimal_ ? std::chars_format::hex : std::chars_format::general);
    return negative_ ? -magnitude : magnitude;
  }

  template <class T>
  T read(auto format) const {
    T value{};
    const auto [end, error] = std::from_chars(digits_.begin(), digits_.end(), value, format);
    if (error == std::errc::result_out_of_range) refuse("does not fit in");
    if (error != std::errc() || end != digits_.end()) refuse("is not a number of type");
    return value;
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(fmt::format("'{}' {} {}", text_, why, type_->name));
  }

  std::string_view text_;
  std::string_view digits_;
  const ElementType* type_;
  bool negative_ = false;
  bool hexadecimal_ = false;
};

}  // namespace

const ElementType* ElementType::find(std::string_view name) {
  for (const ElementType& type : element_types)
    if (type.name == name || type.numpy_name == name) return &type;
  return nullptr;
}

const ElementType* ElementType::of_numpy(std::string_view type) {
  for (const ElementType& candidate : element_types)
    if (candidate.numpy.substr(1) == type.substr(1)) return &candidate;
  return nullptr;
}

const ElementType& ElementType::named(std::string_view name) {
  if (const ElementType* type = find(name)) return *type;
  std::array<std::string_view, element_types.size()> names;
  std::ranges::transform(element_types, names.begin(), &ElementType::name);
  throw Error(fmt::format("unknown type '{}'; use {}", name, fmt::join(names, ", ")));
}

u64 ElementType::parse(std::string_view text) const {
  const Numeral numeral(text, *this);
  return kind == floating ? numeral.float_bits() : numeral.integer_bits();
}

std::string ElementType::print(u64 bits) const {
  if (kind == signed_integer) return fmt::to_string(sign_extend(bits, 8 * bytes));
  if (kind == unsigned_integer) return fmt::to_string(bits & low_bits<u64>(8 * bytes));
  f64 value = 0;
  widen(reinterpret_cast<const std::byte*>(&bits), {&value, 1});
  if (std::isnan(value)) return "nan";
  if (format != nullptr) return fmt::format("{:.5g}", value);
  return bytes == 4 ? fmt::to_string(static_cast<f32>(value)) : fmt::to_string(value);
}

void ElementType::widen(const std::byte* elements, std::span<f64> values) const {
  if (format != nullptr) {
    const auto value = [own = *format](u32 code) { return own.value(code); };
    bytes == 1 ? widen_each<u8>(elements, values, value) : widen_each<u16>(elements, values, value);
  } else if (bytes == 4) {
    widen_each<f32>(elements, values, std::identity());
  } else {
    widen_each<f64>(elements, values, std::identity());
  }
}

bool ElementType::narrow(std::span<const f64> values, std::byte* elements) const {
  if (format != nullptr) {
    const auto code = [own = *format](f64 value, u64& lost) { return own.code(value, lost); };
    return bytes == 1 ? narrow_each<u8>(values, elements, code)
                      : narrow_each<u16>(values, elements, code);
  }
  if (bytes == 8) return narrow_each<f64>(values, elements, [](f64 value, u64&) { return value; });
  return narrow_each<f32>(values, elements, [](f64 value, u64& overflows) {
    overflows += std::isinf(static_cast<f32>(value)) != std::isinf(value) ? 1 : 0;
    return value;
  });
}

}  // namespace rasm

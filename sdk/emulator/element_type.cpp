#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "rasm/core/diagnostic.hpp"
#include "rasm/emulator/arrays.hpp"

namespace rasm {
namespace {

using enum ElementType::Kind;

constexpr std::array<ElementType, 12> element_types{{
    {"i8", signed_integer, 1, "|i1"},
    {"u8", unsigned_integer, 1, "|u1"},
    {"i16", signed_integer, 2, "<i2"},
    {"u16", unsigned_integer, 2, "<u2"},
    {"i32", signed_integer, 4, "<i4"},
    {"u32", unsigned_integer, 4, "<u4"},
    {"i64", signed_integer, 8, "<i8"},
    {"u64", unsigned_integer, 8, "<u8"},
    {"f16", floating, 2, "<f2"},
    {"bf16", floating, 2, "<u2"},
    {"f32", floating, 4, "<f4"},
    {"f64", floating, 8, "<f8"},
}};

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
    const bool brain = type_->name == "bf16";
    const u16 bits = brain ? to_bf16(exact) : std::bit_cast<u16>(static_cast<_Float16>(exact));
    if (std::isfinite(exact) && (bits & 0x7fff) == (brain ? 0x7f80 : 0x7c00))
      refuse("does not fit in");
    return bits;
  }

 private:
  static u16 to_bf16(f64 value) {
    if (std::isfinite(value)) {
      const f64 step = std::ldexp(1.0, std::max(std::ilogb(value), -126) - 7);
      value = std::nearbyint(value / step) * step;
    }
    return std::bit_cast<u32>(static_cast<f32>(value)) >> 16;
  }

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
  const auto* found = std::ranges::find(element_types, name, &ElementType::name);
  return found == element_types.end() ? nullptr : found;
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

}  // namespace rasm

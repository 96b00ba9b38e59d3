// Holds an instruction against a function in host arithmetic: on every target that has it, in both
// wave sizes, with each source in a vector and in a scalar register, under random EXEC masks,
// `neg`, `abs` and packed selections, and with the result on top of a source.
#pragma once

#include <bit>
#include <cstring>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "rasm/amdgpu/mode.hpp"

namespace rasm::testing {

/// The host's own, which shares no code with the emulator's.
using Binary16 = _Float16;
using Wide = unsigned __int128;

/// The upper half of an f32.
struct Brain {
  u16 bits;

  f64 value() const { return std::bit_cast<f32>(u32{bits} << 16); }
  static Brain nearest(long double exact);
};

template <class T>
struct WithCarry {
  T value;
  bool carry;
};

struct ValueType {
  u32 bytes = 0;          ///< 0 for a lane's bit of a mask.
  u32 exponent_bits = 0;  ///< 0 for an integer.
};

template <class T>
inline constexpr ValueType type_of{sizeof(T), 0};
template <>
inline constexpr ValueType type_of<bool>{0, 0};
template <>
inline constexpr ValueType type_of<Binary16>{2, 5};
template <>
inline constexpr ValueType type_of<Brain>{2, 8};
template <>
inline constexpr ValueType type_of<f32>{4, 8};
template <>
inline constexpr ValueType type_of<f64>{8, 11};
template <class T>
inline constexpr ValueType type_of<WithCarry<T>> = type_of<T>;

/// Edge cases as often as not.
u64 random_value(ValueType type, std::mt19937_64& random);

struct Reference {
  enum Option : u8 { clamped = 1, packed = 2 };
  using Answer = WithCarry<Wide>;

  template <class Function>
  Reference(std::string row_name, Function function, u32 row_options = 0, u32 tolerance = 0)
      : row(std::move(row_name)), options(row_options), ulps(tolerance) {
    adopt(+function);
  }

  std::string row;  ///< Without `v_`.
  u32 options;
  u32 ulps;
  ValueType result;
  std::vector<ValueType> sources;
  std::function<Answer(std::span<const Wide>)> compute;

 private:
  template <class T>
  static T from_wide(Wide bits) {
    T value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }

  template <class T>
  static Answer answer(const T& value) {
    Answer wide{};
    std::memcpy(&wide.value, &value, sizeof value);
    return wide;
  }
  template <class T>
  static Answer answer(const WithCarry<T>& sum) {
    return {answer(sum.value).value, sum.carry};
  }
  static Answer answer(bool bit) { return {0, bit}; }

  template <class Result, class... Sources>
  void adopt(Result (*function)(Sources...)) {
    result = type_of<Result>;
    sources = {type_of<Sources>...};
    compute = [function](std::span<const Wide> values) {
      return [&]<std::size_t... Slot>(std::index_sequence<Slot...>) {
        return answer(function(from_wide<Sources>(values[Slot])...));
      }(std::index_sequence_for<Sources...>{});
    };
  }
};

/// The reference runs in the same rounding mode, on flushed sources, and its result is flushed.
struct FloatSetting {
  amdgpu::Rounding rounding = amdgpu::Rounding::nearest_even;
  u32 denorm_32 = 3;
  u32 denorm_16_64 = 3;
};

/// Any NaN matches any other.
void expect_agreement(const std::vector<Reference>& references, const FloatSetting& setting = {});

}  // namespace rasm::testing

// An operation's meaning as a function of one lane's values, and the float rules around it.
//
// A lane function takes up to four sources, after a `FloatMode` if it wants one. Its types say how
// registers are read and written:
//   - an integer or float of 16, 32 or 64 bits, or `Dwords<N>`, is that much of a register;
//   - `bool` is the lane's bit of a mask in scalar registers;
//   - `Flagged<T>` is a result together with such a bit.
// A signature such as `f16(f16, f16)` runs the same function on registers of other types.
//
// The function itself is plain IEEE arithmetic. `evaluate` adds what the GPU does around that to
// operands of a float type: it flushes denormals, saturates, and chooses the NaN.
#pragma once

#include <array>

#include "rasm/amdgpu/floats.hpp"

namespace rasm::amdgpu {

template <std::size_t Count>
using Dwords = std::array<u32, Count>;

template <class T>
struct Flagged {
  T value;
  bool flag;
};

/// A float result that is final: its NaN is not replaced, and its denormal not flushed.
template <class T>
struct Chosen {
  T value;
};

namespace detail {

template <class Pointer>
struct Deduce;
template <class Result, class... Sources>
struct Deduce<Result (*)(Sources...)> {
  using Signature = Result(Sources...);
  static constexpr bool takes_mode = false;
};
template <class Result, class... Sources>
struct Deduce<Result (*)(FloatMode, Sources...)> {
  using Signature = Result(Sources...);
  static constexpr bool takes_mode = true;
};

template <class Result>
struct Unwrap {
  using Value = Result;
};
template <template <class> class Wrapper, class T>
struct Unwrap<Wrapper<T>> {
  using Value = T;
};

}  // namespace detail

template <auto Function>
using SignatureOf = detail::Deduce<decltype(Function)>::Signature;

template <class Result>
using ValueOf = detail::Unwrap<Result>::Value;

template <class Result>
RASM_LANE ValueOf<Result> value_of(const Result& result) {
  if constexpr (std::same_as<Result, ValueOf<Result>>) {
    return result;
  } else {
    return result.value;
  }
}

/// The first source that is a NaN, or else the default NaN. IEEE mode makes it quiet, and so does
/// a change of type.
template <Float T>
RASM_LANE T propagated_nan(FloatMode /*mode*/) {
  return from_bits<T>(FloatFormat<T>::default_nan);
}
template <Float T, class First, class... Rest>
RASM_LANE T propagated_nan(FloatMode mode, First first, Rest... rest) {
  if constexpr (Float<First>) {
    const BitsOf<T> quiet = mode.ieee() || !std::same_as<T, First> ? FloatFormat<T>::quiet : 0;
    const T nan = from_bits<T>(bits_of(static_cast<T>(first)) | quiet);
    return choose(is_nan(first), nan, propagated_nan<T>(mode, rest...));
  } else {
    return propagated_nan<T>(mode, rest...);
  }
}

/// How a function's sources reach the adder, which shows in the NaN that comes out.
enum class Datapath : u8 {
  direct,
  subtracts,      ///< The second source is negated first.
  multiply_adds,  ///< Zero times infinity makes its NaN before the addend is looked at.
};

template <auto Function>
inline constexpr Datapath datapath_of = Datapath::direct;

template <auto Function, class Signature = SignatureOf<Function>>
struct Lane;

template <auto Function, class Result, class... Sources>
struct Lane<Function, Result(Sources...)> {
  using Value = ValueOf<Result>;

  /// Whether a NaN from `arithmetic` is the host's choice, which differs from host to host.
  static constexpr bool has_host_nans = [] {
    if constexpr (Float<Value>)
      return !std::same_as<Result, Chosen<Value>> && (Float<Sources> || ...);
    return false;
  }();

  /// Everything but the choice of NaN.
  RASM_LANE static Result arithmetic(FloatMode mode, Sources... sources) {
    if constexpr (detail::Deduce<decltype(Function)>::takes_mode) {
      return output(mode, Function(mode, input(mode, sources)...));
    } else {
      return output(mode, Function(input(mode, sources)...));
    }
  }

  RASM_LANE static Result evaluate(FloatMode mode, Sources... sources) {
    const Result result = arithmetic(mode, sources...);
    if constexpr (has_host_nans) {
      const Value value = value_of(result);
      return replaced(result, choose(is_nan(value), nan_from(mode, sources...), value));
    } else {
      return result;
    }
  }

 private:
  RASM_LANE static Value nan_from(FloatMode mode, auto first, auto... rest) {
    if constexpr (datapath_of<Function> == Datapath::subtracts) {
      return propagated_nan<Value>(mode, first, negated(rest)...);
    } else if constexpr (datapath_of<Function> == Datapath::multiply_adds) {
      return fma_nan(mode, first, rest...);
    } else {
      return propagated_nan<Value>(mode, first, rest...);
    }
  }

  RASM_LANE static Value fma_nan(FloatMode mode, Value a, Value b, Value c) {
    const bool invalid = (is_infinite(a) && magnitude_of(input(mode, b)) == 0) ||
                         (is_infinite(b) && magnitude_of(input(mode, a)) == 0);
    return propagated_nan<Value>(mode, a, b, choose(invalid, a, c));
  }

  template <class T>
  RASM_LANE static T input(FloatMode mode, T source) {
    if constexpr (Float<T>) {
      return flushed(source, mode.flushes_inputs<T>());
    } else {
      return source;
    }
  }

  template <class Computed>
  RASM_LANE static Result output(FloatMode mode, const Computed& computed) {
    if constexpr (!Float<Value> || std::same_as<Result, Chosen<Value>>) {
      return static_cast<Result>(computed);
    } else if constexpr (std::same_as<Computed, Result>) {
      return replaced(computed, flushed(value_of(computed), mode.flushes_results<Value>()));
    } else if constexpr (Float16<Result>) {
      return output(mode, narrowed<Result>(value_of(computed), mode.saturates()));
    } else {
      return output(mode, static_cast<Result>(value_of(computed)));
    }
  }

  RASM_LANE static Result replaced(Result result, Value value) {
    if constexpr (std::same_as<Result, Value>) {
      result = value;
    } else {
      result.value = value;
    }
    return result;
  }
};

/// What the GPU gives for one value, provided that the host rounds as `mode` says.
template <auto Function, class Signature = SignatureOf<Function>>
RASM_LANE auto evaluate(FloatMode mode, auto... sources) {
  return value_of(Lane<Function, Signature>::evaluate(mode, sources...));
}

}  // namespace rasm::amdgpu

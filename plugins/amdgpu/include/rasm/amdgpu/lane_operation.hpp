// Makes a lane function into an instruction, with every modifier that its encodings have:
//   operations.add("v_bfe_u32", lanewise<bfe_u32>());
//   operations.add("v_floor_f16", lanewise<floor_f32, f16(f16)>());
// Sources are `src[0]` onwards, and the result is `dst[0]`. The flag of a `Flagged` is `dst[1]`.
#pragma once

#include "rasm/amdgpu/lane_loop.hpp"
#include "rasm/amdgpu/operations.hpp"

namespace rasm::amdgpu {

/// What binding has to know of an operand's type.
struct LaneType {
  enum class Kind : u8 { none, mask, unsigned_integer, signed_integer, ieee_float, brain_float };

  Kind kind = Kind::none;
  u8 bytes = 0;

  template <class T>
  static constexpr LaneType of() {
    if (std::same_as<T, bool>) return {Kind::mask, 0};
    if (Float<T>) return {std::same_as<T, bf16> ? Kind::brain_float : Kind::ieee_float, sizeof(T)};
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  }

  constexpr u32 dwords() const { return (bytes + 3) / 4; }
  constexpr bool is_float() const { return kind == Kind::ieee_float || kind == Kind::brain_float; }
};

/// A lane function's compiled loops.
struct LaneKernel {
  /// By whether f32 denormals are flushed, whether it is wave64, and which sources are uniform.
  using Tuned = std::array<MicroOp::Handler, 32>;
  static constexpr u32 tuned_index(bool flush, u32 lanes, u32 uniform) {
    return (flush ? 16 : 0) + (lanes == max_lanes ? 8 : 0) + uniform;
  }

  MicroOp::Handler general = nullptr;
  const Tuned* tuned = nullptr;
  LaneType result;
  bool flagged = false;
  u8 source_count = 0;
  std::array<LaneType, max_lane_sources> sources{};
};

/// An `OperationSet::Bind`. A bind function of your own may rearrange `Binding::instruction`, say
/// to pass a modifier as a literal source, and then call this.
struct LaneOperation {
  enum Trait : u16 {
    inexact = 1,            ///< The manual leaves the last bits to the hardware.
    flushes_denormals = 2,  ///< Whatever MODE says.
    keeps_denormals = 4,    ///< Likewise.
    rounds_to_nearest = 8,  ///< Likewise.
    accumulates = 16,       ///< The last source is the destination's old value.
    reversed = 32,          ///< The function takes the first two sources in the other order.
    /// `op_sel` and `clamp` mean something else here, and are the caller's business.
    own_modifiers = 64,
    writes_exec = 128,        ///< The resulting mask goes to EXEC too.
    zeroes_upper_half = 256,  ///< A 16-bit result does not keep the rest of its register.
    /// Runs twice, for the two halves of registers or of pairs, as `op_sel` and `op_sel_hi` say.
    packed = 512,
    keeps_denormal_inputs = 1024,  ///< Results still follow MODE.
  };

  const LaneKernel* kernel = nullptr;
  const LaneKernel* saturating = nullptr;   ///< What `clamp` makes of an integer operation.
  const LaneKernel* subtracting = nullptr;  ///< A sum, with `neg` on its second source built in.
  u32 traits = 0;

  constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
  constexpr LaneOperation with(u32 more) const {
    return {kernel, saturating, subtracting, traits | more};
  }
  constexpr LaneOperation clamped_by(const LaneOperation& other) const {
    return {kernel, other.kernel, subtracting, traits};
  }
  constexpr LaneOperation negated_by(const LaneOperation& other) const {
    return {kernel, saturating, other.kernel, traits};
  }

  void operator()(Binding& binding) const;
};

/// MODE as it bears on arithmetic, on targets without the IEEE and DX10_CLAMP bits too.
FloatMode float_mode(const Binding& binding);

/// Emits a step that sets the host's rounding. Set it back to `nearest_even` before the
/// instruction ends, and emit nothing that can throw in between.
void emit_host_rounding(Binder& binder, Rounding rounding);

namespace detail {

template <auto Function, class Signature>
struct Compiled;

template <auto Function, class Result, class... Sources>
struct Compiled<Function, Result(Sources...)> {
  using Loop = LaneLoop<Function, Result(Sources...)>;
  static_assert(sizeof...(Sources) <= max_lane_sources);

  static constexpr LaneKernel kernel(const LaneKernel::Tuned* tuned) {
    return {with_slices<&Loop::general, &Loop::slice, LaneArguments>,
            tuned,
            LaneType::of<ValueOf<Result>>(),
            Loop::has_value && Loop::has_flag,
            sizeof...(Sources),
            {LaneType::of<Sources>()...}};
  }

  template <u32 Index, MicroOp::Handler Fallback>
  static constexpr MicroOp::Handler variant() {
    constexpr u32 values = (!std::same_as<Sources, bool> + ...);
    constexpr u32 lanes = (Index & 8) != 0 ? 64 : 32;
    constexpr u32 uniform = Index % 8;
    constexpr bool flush =
        Index >= 16 && (std::same_as<Result, f32> || ... || std::same_as<Sources, f32>);
    // Only moves and selections often have no vector source.
    constexpr bool moves = values == 1 || values < sizeof...(Sources);
    if constexpr (uniform < (1U << values) - (moves ? 0 : 1)) {
      return with_slices<&Loop::template tuned<lanes, uniform, flush, Fallback>, &Loop::slice,
                         LaneArguments>;
    } else {
      return nullptr;
    }
  }
};

template <auto Function, class Signature>
inline constexpr LaneKernel general_kernel = Compiled<Function, Signature>::kernel(nullptr);

template <auto Function, class Signature, MicroOp::Handler Fallback>
inline constexpr LaneKernel::Tuned tuned_handlers = []<u32... Index>(
                                                        std::integer_sequence<u32, Index...>) {
  return LaneKernel::Tuned{Compiled<Function, Signature>::template variant<Index, Fallback>()...};
}(std::make_integer_sequence<u32, 32>{});

template <auto Function, class Signature, auto Shortcut = Function,
          class ShortcutSignature = Signature>
inline constexpr LaneKernel tuned_kernel = Compiled<Function, Signature>::kernel(
    &tuned_handlers<Shortcut, ShortcutSignature, &LaneLoop<Function, Signature>::general>);

}  // namespace detail

template <auto Function, class Signature = SignatureOf<Function>>
constexpr LaneOperation lanewise(u32 traits = 0) {
  return {.kernel = &detail::general_kernel<Function, Signature>, .traits = traits};
}

/// For the operations of inner loops: faster, and about ten times the code.
template <auto Function, class Signature = SignatureOf<Function>>
constexpr LaneOperation tuned_lanewise(u32 traits = 0) {
  return {.kernel = &detail::tuned_kernel<Function, Signature>, .traits = traits};
}

/// The same, where a cheaper function agrees with `Function` whenever it does not give a NaN.
template <auto Function, auto Shortcut>
constexpr LaneOperation shortcut_lanewise() {
  return {
      .kernel =
          &detail::tuned_kernel<Function, SignatureOf<Function>, Shortcut, SignatureOf<Shortcut>>};
}

}  // namespace rasm::amdgpu

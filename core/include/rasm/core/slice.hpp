// A vector step's second form, over sixteen lanes, from which the loop compiler makes its code.
//
// A slice function is `u16 slice(const Slice&, const Args&)`. It is never run as it stands: the
// compiler works through its bitcode with the arguments as constants, so every branch on them is
// free. It may read anything, and writes whole rows and masks through the `Slice` alone. The
// compiler keeps the old values of inactive lanes. It gives a bit for each lane whose result it
// cannot vouch for; if an active lane is among them, the interpreter does the work again.
#pragma once

#include "rasm/core/micro_op.hpp"

namespace rasm {

struct Slice {
  static constexpr u32 lanes = 16;
  static constexpr u16 done = 0;

  const Wave& wave;  ///< For what all lanes share.
  std::byte* rows;
  std::byte* masks;
  u32 first;  ///< The first lane's number.

  /// Its part of a vector register.
  u32* row(RegisterOffset offset) const { return reinterpret_cast<u32*>(rows + offset); }
  /// Its part of a lane mask in scalar registers.
  u16& mask(RegisterOffset offset) const { return *reinterpret_cast<u16*>(masks + offset); }

  /// The only way to branch on data. Unless the condition holds, the interpreter does the work.
  static void require(bool condition) {
    if (!condition) __builtin_trap();
  }

  /// Reads an argument in which the interpreter notes what it has seen. Code that was compiled for
  /// one value is also used for others, so it must check what it assumes.
  template <class T>
  static T hint(const T& argument) {
    return static_cast<const volatile T&>(argument);
  }
};

template <auto Function, class Args>
[[gnu::flatten]] u16 run_slice_step(const Wave& wave, const MicroOp* op, std::byte* rows,
                                    std::byte* masks, u32 first) {
  return Function(Slice{wave, rows, masks, first}, op->args<Args>());
}

#ifdef RASM_EMBEDS_STEPS
template <auto Function, class Args>
inline constexpr auto slice_step = &run_slice_step<Function, Args>;

/// `Handler`, with a slice function that does the same.
template <MicroOp::Handler Handler, auto SliceFunction, class Args>
[[clang::annotate("rasm.slices", slice_step<SliceFunction, Args>)]]
const MicroOp* run_with_slices(Wave& wave, const MicroOp* op) {
  // Clang emits no function for an annotation's sake alone.
  [[maybe_unused]] auto* slices = slice_step<SliceFunction, Args>;
  return Handler(wave, op);
}

template <MicroOp::Handler Handler, auto SliceFunction, class Args>
inline constexpr MicroOp::Handler with_slices = &run_with_slices<Handler, SliceFunction, Args>;
#else
template <MicroOp::Handler Handler, auto SliceFunction, class Args>
inline constexpr MicroOp::Handler with_slices = Handler;
#endif

}  // namespace rasm

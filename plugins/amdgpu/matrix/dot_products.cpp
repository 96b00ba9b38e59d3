// The v_dot instructions: a short sum of products within each lane.
#include <limits>

#include "lane_binding.hpp"
#include "matrix_operations.hpp"

namespace rasm::amdgpu {
namespace {

template <u32 Width, u32 Index, class Integer>
RASM_LANE i32 integer_element(u32 packed) {
  return static_cast<Integer>(packed << (32 - Width * (Index + 1))) >> (32 - Width);
}

/// `A`, `B` and `Sum` are `i32` or `u32`, for their signedness.
template <u32 Width, class A, class B, class Sum, bool Saturate>
RASM_LANE Sum integer_dot(u32 a, u32 b, Sum addend) {
  // Only products of halves can add up to more than 32 bits.
  using Exact = std::conditional_t<Width == 16, std::conditional_t<Saturate, i64, u32>, i32>;
  Exact products = 0;
  for_each_index<32 / Width>([&]<u32 Index>() {
    products += static_cast<Exact>(integer_element<Width, Index, A>(a)) *
                static_cast<Exact>(integer_element<Width, Index, B>(b));
  });
  if constexpr (Saturate) {
    using Limits = std::numeric_limits<Sum>;
    return std::clamp<i64>(i64{products} + addend, Limits::min(), Limits::max());
  } else {
    return static_cast<u32>(products) + static_cast<u32>(addend);
  }
}

template <u32 Width, class A, class B = A, class Sum = A>
constexpr LaneOperation integer_dot_operation() {
  return lanewise<integer_dot<Width, A, B, Sum, false>>().clamped_by(
      lanewise<integer_dot<Width, A, B, Sum, true>>());
}

/// `neg_lo` says which of the two sources are signed.
template <u32 Width>
void bind_mixed_signs(Binding& binding) {
  static constexpr std::array operations{
      integer_dot_operation<Width, u32, u32, i32>(), integer_dot_operation<Width, i32, u32, i32>(),
      integer_dot_operation<Width, u32, i32, i32>(), integer_dot_operation<Width, i32, i32, i32>()};
  operations[binding.instruction.modifiers.get(Modifier::neg_lo) & 3](binding);
}

template <Float16 T>
RASM_LANE f32 half_factor(FloatMode mode, u32 bits) {
  // bf16 has no mode of its own; it has f32's exponents, and follows that.
  const bool flush = std::same_as<T, f16> ? mode.flushes_inputs<f16>() : mode.flushes_inputs<f32>();
  return flushed(low_half<T>(bits), flush);
}

template <Float16 T>
RASM_LANE f32 float_dot2(FloatMode mode, u32 a, u32 b, f32 addend) {
  const f32 first = __builtin_fmaf(half_factor<T>(mode, a), half_factor<T>(mode, b), addend);
  return __builtin_fmaf(half_factor<T>(mode, a >> 16), half_factor<T>(mode, b >> 16), first);
}

RASM_LANE f32 flushing_bf16_dot2(FloatMode mode, u32 a, u32 b, f32 addend) {
  return flushed(float_dot2<bf16>(mode, a, b, flushed(addend)));
}

template <const NarrowFormat& A, const NarrowFormat& B>
RASM_LANE f32 float_dot4(u32 a, u32 b, f32 addend) {
  f32 sum = addend;
  for_each_index<4>([&]<u32 Index>() __attribute__((always_inline)) {
    sum = __builtin_fmaf(widened<A>(a >> 8 * Index), widened<B>(b >> 8 * Index), sum);
  });
  return sum;
}

template <const NarrowFormat& A, const NarrowFormat& B>
void bind_float_dot4(Binding& binding) {
  Instruction& instruction = binding.instruction;
  if ((instruction.modifiers.get(Modifier::neg_lo) & 4) != 0)
    instruction.src[2].flags |= Operand::neg;
  if ((instruction.modifiers.get(Modifier::neg_hi) & 4) != 0)
    instruction.src[2].flags |= Operand::abs;
  lanewise<float_dot4<A, B>>(LaneOperation::inexact | LaneOperation::rounds_to_nearest |
                             LaneOperation::own_modifiers)(binding);
}

RASM_LANE u32 join_halves(u16 low, u16 high) { return pack_halves(low, high); }

/// A dot product of halves. A source whose halves are swapped or negated is repacked first.
struct PairDot {
  LaneOperation operation;
  bool repeats_constants = false;  ///< An inline constant is in both halves.

  void operator()(Binding& binding) const {
    after_dpp(binding, [&] {
      repack(binding, 0);
      repack(binding, 1);
      Instruction& instruction = binding.instruction;
      if (is_float() && (instruction.modifiers.get(Modifier::neg_lo) & 4) != 0)
        instruction.src[2].flags |= Operand::neg;
      operation(binding);
    });
  }

 private:
  bool is_float() const { return operation.kernel->result.is_float(); }

  void repack(Binding& binding, u32 slot) const {
    const Modifiers& modifiers = binding.instruction.modifiers;
    const auto bit = [&](Modifier id) { return bit_field(modifiers.get(id), slot, 1) != 0; };
    Operand& source = binding.instruction.src[slot];
    if (repeats_constants && source.kind == OperandKind::constant)
      source.value = (source.value & 0xffff) * 0x10001;

    const bool selects = modifiers.has(Modifier::op_sel_hi);
    Operand low = half_of(source, selects && bit(Modifier::op_sel));
    Operand high = half_of(source, !selects || bit(Modifier::op_sel_hi));
    if (operation.has(LaneOperation::accumulates)) {
      // Here `neg` stands for `neg_lo`, and `abs` for `neg_hi`.
      low.flags &= ~Operand::abs;
      high.flags = Operand::high | (source.has(Operand::abs) ? Operand::neg : 0);
    }
    if (is_float() && bit(Modifier::neg_lo)) low.flags |= Operand::neg;
    if (is_float() && bit(Modifier::neg_hi)) high.flags |= Operand::neg;
    if (low.flags == Operand::low && high.flags == Operand::high) return;
    source = binding.binder.temporary(OperandKind::vector);
    emit_call(binding.binder,
              {.kernel = lanewise<join_halves>().kernel, .result = source, .sources = {low, high}});
  }
};

void add_integer_dots(OperationSet& operations) {
  constexpr LaneOperation halves = integer_dot_operation<16, i32>();
  constexpr LaneOperation bytes = integer_dot_operation<8, i32>();
  constexpr LaneOperation nibbles = integer_dot_operation<4, i32>();
  operations.add("v_dot2_i32_i16", PairDot{halves});
  operations.add("v_dot2_u32_u16", PairDot{integer_dot_operation<16, u32>()});
  operations.add("v_dot4_i32_i8", bytes);
  operations.add("v_dot4_u32_u8", integer_dot_operation<8, u32>());
  operations.add("v_dot8_i32_i4", nibbles);
  operations.add("v_dot8_u32_u4", integer_dot_operation<4, u32>());
  operations.add("v_dot4_i32_iu8", bind_mixed_signs<8>);
  operations.add("v_dot8_i32_iu4", bind_mixed_signs<4>);
  operations.add("v_dot2c_i32_i16", halves.with(LaneOperation::accumulates));
  operations.add("v_dot4c_i32_i8", bytes.with(LaneOperation::accumulates));
  operations.add("v_dot8c_i32_i4", nibbles.with(LaneOperation::accumulates));
}

void add_float_dots(OperationSet& operations, const GpuTarget& target) {
  using enum LaneOperation::Trait;
  constexpr u32 traits = inexact | rounds_to_nearest;
  const u32 to_f32 = traits | (target.has("dot2_flushes_denormals") ? flushes_denormals : 0);
  const LaneOperation halves = lanewise<float_dot2<f16>>(to_f32);
  const LaneOperation brains = lanewise<float_dot2<bf16>>(to_f32);
  operations.add("v_dot2_f32_f16", PairDot{halves});
  operations.add("v_dot2_f32_bf16", PairDot{brains, true});
  operations.add("v_dot2acc_f32_f16", PairDot{halves.with(accumulates), true});
  operations.add("v_dot2acc_f32_bf16", PairDot{brains.with(accumulates), true});
  operations.add(
      "v_dot2_f16_f16",
      PairDot{lanewise<float_dot2<f16>, f16(u32, u32, f16)>(traits | keeps_denormals), true});
  operations.add(
      "v_dot2_bf16_bf16",
      PairDot{lanewise<flushing_bf16_dot2, bf16(u32, u32, bf16)>(traits | flushes_denormals),
              true});

  using namespace narrow;
  operations.add("v_dot4_f32_fp8_fp8", bind_float_dot4<fp8, fp8>);
  operations.add("v_dot4_f32_fp8_bf8", bind_float_dot4<fp8, bf8>);
  operations.add("v_dot4_f32_bf8_fp8", bind_float_dot4<bf8, fp8>);
  operations.add("v_dot4_f32_bf8_bf8", bind_float_dot4<bf8, bf8>);
}

}  // namespace

void add_dot_products(OperationSet& operations, const GpuTarget& target) {
  add_integer_dots(operations);
  add_float_dots(operations, target);
}

}  // namespace rasm::amdgpu

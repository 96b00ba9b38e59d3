// Scalar integer arithmetic, logic, comparisons and moves.
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "rasm/core/diagnostic.hpp"
#include "scalar.hpp"

namespace rasm::amdgpu {
namespace {

template <class T>
constexpr u32 bits_in = 8 * sizeof(T);

template <class T>
WithScc<T> nonzero(T value) {
  return {value, value != 0};
}
WithScc<u32> carried(u64 wide) { return {static_cast<u32>(wide), (wide >> 32) != 0}; }
WithScc<i32> overflowed(i64 wide) {
  return {static_cast<i32>(wide), wide != static_cast<i32>(wide)};
}

WithScc<u32> add_u32(u32 a, u32 b) { return carried(u64{a} + b); }
WithScc<u32> sub_u32(u32 a, u32 b) { return carried(u64{a} - b); }
WithScc<u32> add_carry(u32 a, u32 b, bool carry) { return carried(u64{a} + b + carry); }
WithScc<u32> sub_borrow(u32 a, u32 b, bool borrow) { return carried(u64{a} - b - borrow); }
WithScc<i32> add_i32(i32 a, i32 b) { return overflowed(i64{a} + b); }
WithScc<i32> sub_i32(i32 a, i32 b) { return overflowed(i64{a} - b); }
template <u32 Shift>
WithScc<u32> shift_add(u32 a, u32 b) {
  return carried((u64{a} << Shift) + b);
}
template <class T, template <class> class Operator>
T wrapping(T a, T b) {
  return Operator<T>()(a, b);
}
u32 mul_hi_u32(u32 a, u32 b) { return u64{a} * b >> 32; }
i32 mul_hi_i32(i32 a, i32 b) { return i64{a} * b >> 32; }
WithScc<u32> abs_i32(u32 a) { return nonzero(static_cast<i32>(a) < 0 ? -a : a); }
WithScc<u32> absdiff_i32(u32 a, u32 b) { return abs_i32(a - b); }

template <class T, template <class> class Order>
bool compare(T a, T b) {
  return Order<T>()(a, b);
}
template <class T, template <class> class Order>
WithScc<T> first_if(T a, T b) {
  const bool first = compare<T, Order>(a, b);
  return {first ? a : b, first};
}

template <class T>
T move(T a) {
  return a;
}
template <class T>
T select(T a, T b, bool scc) {
  return scc ? a : b;
}
template <class T>
T move_if(T old, T a, bool scc) {
  return scc ? a : old;
}
template <class Narrow>
i32 widen(u32 a) {
  return static_cast<Narrow>(a);
}
template <u32 ShiftA, u32 ShiftB>
u32 pack(u32 a, u32 b) {
  return (a >> ShiftA & 0xffff) | (b >> ShiftB << 16);
}

/// A bitwise operation: `Operator`, with either input or the result inverted.
enum Invert : u8 { nothing, first, second, result };
template <template <class> class Operator, Invert Which, class T>
WithScc<T> logic(T a, T b) {
  const T value = Operator<T>()(Which == first ? ~a : a, Which == second ? ~b : b);
  return nonzero<T>(Which == result ? ~value : value);
}
template <class T>
WithScc<T> invert(T a) {
  return nonzero<T>(~a);
}

template <class T>
WithScc<T> shift_left(T a, u32 count) {
  return nonzero<T>(a << count % bits_in<T>);
}
template <class T>
WithScc<T> shift_right(T a, u32 count) {
  return nonzero<T>(a >> count % bits_in<T>);
}
template <class T>
T field_mask(u32 width, u32 offset) {
  return low_bits<T>(width % bits_in<T>) << offset % bits_in<T>;
}
template <class T>
WithScc<T> extract_field(T a, u32 field) {
  const u32 width = std::min(bit_field(field, 16, 7), bits_in<T>);
  if (width == 0) return nonzero(T{0});
  const u32 spare = bits_in<T> - width;
  return nonzero<T>(static_cast<T>(a >> field % bits_in<T> << spare) >> spare);
}
template <class T, bool Value>
bool bit_is(T a, u32 bit) {
  return (a >> bit % bits_in<T> & 1) == Value;
}
template <class T, bool Value>
T set_bit(T old, u32 bit) {
  return with_bit_field(old, bit % bits_in<T>, 1, Value);
}
template <class T, bool Value>
WithScc<u32> count_bits(T a) {
  return nonzero<u32>(std::popcount<T>(Value ? a : ~a));
}
template <class T, bool Value>
i32 find_lowest(T a) {
  const T wanted = Value ? a : ~a;
  return wanted == 0 ? -1 : std::countr_zero(wanted);
}
template <class T>
i32 leading_zeros(T a) {
  return a == 0 ? -1 : std::countl_zero(a);
}
template <class T>
i32 leading_signs(T a) {
  return leading_zeros<T>(a >> (bits_in<T> - 1) != 0 ? ~a : a);
}
template <class T>
T reverse_bits(T a) {
  return __builtin_bitreverse64(a) >> (64 - bits_in<T>);
}
template <class T>
WithScc<T> quad_mask(T a) {
  T quads = 0;
  for (u32 quad = 0; quad < bits_in<T> / 4; ++quad)
    quads |= T{bit_field(a, 4 * quad, 4) != 0} << quad;
  return nonzero(quads);
}
template <class T>
WithScc<T> whole_quads(T a) {
  const T lowest_of_each = ~T{0} / 15;
  return nonzero<T>(((a | a >> 1 | a >> 2 | a >> 3) & lowest_of_each) * 15);
}
u64 replicate_bits(u32 a) {
  u64 doubled = 0;
  for (u32 bit = 0; bit < 32; ++bit) doubled |= u64{a >> bit & 1} * 3 << 2 * bit;
  return doubled;
}

/// EXEC becomes `Logic(source, EXEC)`, and the destination its old or its new value.
template <class T, auto Logic, bool GivesOld>
void update_exec(Wave& wave, const ScalarOperands& operands) {
  constexpr RegisterOffset exec = Wave::scalar_offset(sreg::exec);
  const T old = wave.read<T>(exec);
  const WithScc<T> outcome = Logic(operands.source<T>(wave, 0), old);
  wave.write(operands.result, GivesOld ? old : outcome.value);
  store(wave, exec, outcome);
  wave.expand_exec();
}

/// M0 gives an offset for the source, the destination or each.
struct RelativeMove {
  Operand from, to;
  u32 from_mask, to_shift, to_mask;
};

void move_relative(Wave& wave, const RelativeMove& move) {
  const u32 m0 = wave.scalars[sreg::m0];
  const u64 from = u64{move.from.index} + (m0 & move.from_mask);
  const u64 to = u64{move.to.index} + (m0 >> move.to_shift & move.to_mask);
  const bool indexed_source = move.from.is_register();
  if (to + move.to.dwords > sreg::scc || (indexed_source && from + move.to.dwords > sreg::scc))
    throw Error(fmt::format("m0 is {:#x}, which leads past the last scalar register", m0));
  const u64 value = indexed_source ? wave.read<u64>(Wave::scalar_offset(from)) : move.from.value;
  std::memcpy(&wave.scalars[to], &value, 4 * move.to.dwords);
  wave.scalars[sreg::null] = 0;
  wave.expand_exec();
}

OperationSet::Bind relative(u32 from_mask, u32 to_shift, u32 to_mask) {
  return [=](Binding& binding) {
    const Instruction& instruction = binding.instruction;
    binding.binder.emit<move_relative>(
        RelativeMove{instruction.src[0], instruction.dst[0], from_mask, to_shift, to_mask});
  };
}

/// The 16-bit number of a SOPK instruction is extended, then the general operation does the rest.
template <class Short>
OperationSet::Bind with_short(void (*bind)(Binding&)) {
  return [bind](Binding& binding) {
    for (Operand& source : binding.instruction.src)
      if (source.kind == OperandKind::immediate) source.value = static_cast<Short>(source.value);
    bind(binding);
  };
}

template <template <class> class Order>
void add_comparison(OperationSet& set, std::string_view order) {
  set.add(fmt::format("s_cmp_{}_i32", order), bind_scalar<compare<i32, Order>>);
  set.add(fmt::format("s_cmp_{}_u32", order), bind_scalar<compare<u32, Order>>);
  set.add(fmt::format("s_cmpk_{}_i32", order), with_short<i16>(bind_scalar<compare<i32, Order>>));
  set.add(fmt::format("s_cmpk_{}_u32", order), with_short<u16>(bind_scalar<compare<u32, Order>>));
}

template <class T, template <class> class Operator, Invert Which>
void add_logic(OperationSet& set, std::string_view name) {
  constexpr auto function = logic<Operator, Which, T>;
  set.add(fmt::format("s_{}_b{}", name, bits_in<T>), bind_scalar<function>);
  set.add(fmt::format("s_{}_saveexec_b{}", name, bits_in<T>), [](Binding& binding) {
    binding.binder.emit<update_exec<T, function, true>>(scalar_operands(binding));
  });
  if constexpr (Which == first || Which == second) {
    set.add(fmt::format("s_{}_wrexec_b{}", name, bits_in<T>), [](Binding& binding) {
      binding.binder.emit<update_exec<T, function, false>>(scalar_operands(binding));
    });
  }
}

/// The operations that come in both widths.
template <class T>
void add_bitwise(OperationSet& set) {
  using Signed = std::make_signed_t<T>;
  const auto add = [&](std::string_view stem, OperationSet::Bind bind) {
    set.add(fmt::format("{}{}", stem, bits_in<T>), std::move(bind));
  };
  add_logic<T, std::bit_and, nothing>(set, "and");
  add_logic<T, std::bit_and, first>(set, "and_not0");
  add_logic<T, std::bit_and, second>(set, "and_not1");
  add_logic<T, std::bit_and, result>(set, "nand");
  add_logic<T, std::bit_or, nothing>(set, "or");
  add_logic<T, std::bit_or, first>(set, "or_not0");
  add_logic<T, std::bit_or, second>(set, "or_not1");
  add_logic<T, std::bit_or, result>(set, "nor");
  add_logic<T, std::bit_xor, nothing>(set, "xor");
  add_logic<T, std::bit_xor, result>(set, "xnor");
  add("s_not_b", bind_scalar<invert<T>>);
  add("s_mov_b", bind_scalar<move<T>>);
  add("s_cmov_b", bind_scalar_update<move_if<T>>);
  add("s_cselect_b", bind_scalar<select<T>>);
  add("s_movrels_b", relative(~0U, 0, 0));
  add("s_movreld_b", relative(0, 0, ~0U));
  add("s_lshl_b", bind_scalar<shift_left<T>>);
  add("s_lshr_b", bind_scalar<shift_right<T>>);
  add("s_ashr_i", bind_scalar<shift_right<Signed>>);
  add("s_bfm_b", bind_scalar<field_mask<T>>);
  add("s_bfe_u", bind_scalar<extract_field<T>>);
  add("s_bfe_i", bind_scalar<extract_field<Signed>>);
  add("s_bitcmp0_b", bind_scalar<bit_is<T, false>>);
  add("s_bitcmp1_b", bind_scalar<bit_is<T, true>>);
  add("s_bitset0_b", bind_scalar_update<set_bit<T, false>>);
  add("s_bitset1_b", bind_scalar_update<set_bit<T, true>>);
  add("s_bcnt0_i32_b", bind_scalar<count_bits<T, false>>);
  add("s_bcnt1_i32_b", bind_scalar<count_bits<T, true>>);
  add("s_ff0_i32_b", bind_scalar<find_lowest<T, false>>);
  add("s_ctz_i32_b", bind_scalar<find_lowest<T, true>>);
  add("s_clz_i32_u", bind_scalar<leading_zeros<T>>);
  add("s_brev_b", bind_scalar<reverse_bits<T>>);
  add("s_quadmask_b", bind_scalar<quad_mask<T>>);
  add("s_wqm_b", bind_scalar<whole_quads<T>>);
}

void add_arithmetic(OperationSet& set) {
  set.add("s_add_co_u32", bind_scalar<add_u32>);
  set.add("s_sub_co_u32", bind_scalar<sub_u32>);
  set.add("s_add_co_i32", bind_scalar<add_i32>);
  set.add("s_sub_co_i32", bind_scalar<sub_i32>);
  set.add("s_add_co_ci_u32", bind_scalar<add_carry>);
  set.add("s_sub_co_ci_u32", bind_scalar<sub_borrow>);
  set.add("s_add_nc_u64", bind_scalar<wrapping<u64, std::plus>>);
  set.add("s_sub_nc_u64", bind_scalar<wrapping<u64, std::minus>>);
  set.add("s_addk_co_i32", with_short<i16>(bind_scalar_update<add_i32>));
  set.add("s_lshl1_add_u32", bind_scalar<shift_add<1>>);
  set.add("s_lshl2_add_u32", bind_scalar<shift_add<2>>);
  set.add("s_lshl3_add_u32", bind_scalar<shift_add<3>>);
  set.add("s_lshl4_add_u32", bind_scalar<shift_add<4>>);
  set.add("s_mul_i32", bind_scalar<wrapping<u32, std::multiplies>>);
  set.add("s_mul_u64", bind_scalar<wrapping<u64, std::multiplies>>);
  set.add("s_mulk_i32", with_short<i16>(bind_scalar_update<wrapping<u32, std::multiplies>>));
  set.add("s_mul_hi_u32", bind_scalar<mul_hi_u32>);
  set.add("s_mul_hi_i32", bind_scalar<mul_hi_i32>);
  set.add("s_abs_i32", bind_scalar<abs_i32>);
  set.add("s_absdiff_i32", bind_scalar<absdiff_i32>);
  set.add("s_max_i32", bind_scalar<first_if<i32, std::greater_equal>>);
  set.add("s_max_u32", bind_scalar<first_if<u32, std::greater_equal>>);
  set.add("s_min_i32", bind_scalar<first_if<i32, std::less>>);
  set.add("s_min_u32", bind_scalar<first_if<u32, std::less>>);
}

}  // namespace

ScalarOperands scalar_operands(const Binding& binding) {
  ScalarOperands operands{.result = binding.binder.destination(binding.instruction.dst[0])};
  for (u32 at = 0; at < ScalarOperands::most; ++at) {
    const ScalarSource source = binding.scalar<u64>(binding.instruction.src[at]);
    operands.offsets[at] = source.offset;
    operands.constants[at] = source.constant;
  }
  return operands;
}

void read_destination(Binding& binding, u32 position) {
  auto& sources = binding.instruction.src;
  std::shift_right(sources.begin() + position, sources.end(), 1);
  sources.at(position) = binding.instruction.dst[0];
}

void add_scalar_alu(OperationSet& operations) {
  add_arithmetic(operations);
  add_bitwise<u32>(operations);
  add_bitwise<u64>(operations);
  add_comparison<std::equal_to>(operations, "eq");
  add_comparison<std::not_equal_to>(operations, "lg");
  add_comparison<std::greater>(operations, "gt");
  add_comparison<std::greater_equal>(operations, "ge");
  add_comparison<std::less>(operations, "lt");
  add_comparison<std::less_equal>(operations, "le");
  operations.add("s_cmp_eq_u64", bind_scalar<compare<u64, std::equal_to>>);
  operations.add("s_cmp_lg_u64", bind_scalar<compare<u64, std::not_equal_to>>);
  operations.add("s_movk_i32", with_short<i16>(bind_scalar<move<u32>>));
  operations.add("s_cmovk_i32", with_short<i16>(bind_scalar_update<move_if<u32>>));
  operations.add("s_movrelsd_2_b32", relative(0x3ff, 16, 0x3ff));
  operations.add("s_sext_i32_i8", bind_scalar<widen<i8>>);
  operations.add("s_sext_i32_i16", bind_scalar<widen<i16>>);
  operations.add("s_cls_i32", bind_scalar<leading_signs<u32>>);
  operations.add("s_cls_i32_i64", bind_scalar<leading_signs<u64>>);
  operations.add("s_bitreplicate_b64_b32", bind_scalar<replicate_bits>);
  operations.add("s_pack_ll_b32_b16", bind_scalar<pack<0, 0>>);
  operations.add("s_pack_lh_b32_b16", bind_scalar<pack<0, 16>>);
  operations.add("s_pack_hl_b32_b16", bind_scalar<pack<16, 0>>);
  operations.add("s_pack_hh_b32_b16", bind_scalar<pack<16, 16>>);
}

}  // namespace rasm::amdgpu

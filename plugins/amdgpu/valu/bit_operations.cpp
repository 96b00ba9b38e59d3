// Logic, shifts, bit fields and bit counts.
#include "rasm/amdgpu/modifiers.hpp"
#include "valu/families.hpp"

namespace rasm::amdgpu::lane {
namespace {

RASM_LANE u32 bit_and(u32 a, u32 b) { return a & b; }
RASM_LANE u32 bit_or(u32 a, u32 b) { return a | b; }
RASM_LANE u32 bit_xor(u32 a, u32 b) { return a ^ b; }
RASM_LANE u32 bit_xnor(u32 a, u32 b) { return ~(a ^ b); }
RASM_LANE u32 bit_not(u32 a) { return ~a; }
RASM_LANE u32 and_or(u32 a, u32 b, u32 c) { return (a & b) | c; }
RASM_LANE u32 or3(u32 a, u32 b, u32 c) { return a | b | c; }
RASM_LANE u32 xor3(u32 a, u32 b, u32 c) { return a ^ b ^ c; }
RASM_LANE u32 lshl_or(u32 a, u32 count, u32 b) { return a << (count & 31) | b; }
RASM_LANE u32 bfi(u32 mask, u32 ones, u32 zeros) { return (mask & ones) | (~mask & zeros); }

/// Bit `4a + 2b + c` of the truth table, for each bit of the sources.
RASM_LANE u32 bitop3(u32 a, u32 b, u32 c, u32 truth) {
  const auto by_c = [&](u32 first) __attribute__((always_inline)) {
    return bfi(c, -(truth >> (first + 1) & 1), -(truth >> first & 1));
  };
  return bfi(a, bfi(b, by_c(6), by_c(4)), bfi(b, by_c(2), by_c(0)));
}

template <class T>
using Count = std::conditional_t<sizeof(T) == 2, u16, u32>;

template <class T>
RASM_LANE T lshlrev(Count<T> count, T value) {
  return static_cast<T>(value << (count % (8 * sizeof(T))));
}

/// Arithmetic if `T` is signed.
template <class T>
RASM_LANE T shrrev(Count<T> count, T value) {
  return static_cast<T>(value >> (count % (8 * sizeof(T))));
}

RASM_LANE u32 alignbit(u32 high, u32 low, u16 count) {
  return __builtin_elementwise_fshr(high, low, u32{count});
}

RASM_LANE u32 alignbyte(u32 high, u32 low, u16 count) {
  return alignbit(high, low, 8 * (count & 3));
}

RASM_LANE u32 bfm(u32 width, u32 offset) { return ((1U << (width & 31)) - 1) << (offset & 31); }

RASM_LANE u32 bfe_u32(u32 value, u32 offset, u32 width) {
  return value >> (offset & 31) & bfm(width, 0);
}

RASM_LANE u32 bfe_i32(i32 value, u32 offset, u32 width) {
  const u32 sign = 1U << (width & 31) >> 1;
  return (bfe_u32(value >> (offset & 31), 0, width) ^ sign) - sign;
}

RASM_LANE u32 bfrev(u32 value) { return __builtin_bitreverse32(value); }
RASM_LANE u32 bcnt(u32 value, u32 sum) { return std::popcount(value) + sum; }
RASM_LANE i32 clz(u32 value) { return value == 0 ? -1 : std::countl_zero(value); }
RASM_LANE i32 ctz(u32 value) { return value == 0 ? -1 : std::countr_zero(value); }
RASM_LANE i32 cls(i32 value) { return clz(value < 0 ? ~value : value); }

/// Counts the bits below `place`, which may be outside the mask's 32.
RASM_LANE u32 mbcnt(u32 mask, u32 sum, i32 lane, i32 first) {
  const i32 place = lane - first;
  return bcnt(place >= 32 ? mask : mask & bfm(max(place, 0), 0), sum);
}

OperationSet::Bind bind_mbcnt(u32 first_lane) {
  return [=](Binding& binding) {
    binding.instruction.src[2] = emit_lane_numbers(binding.binder);
    binding.instruction.src[3] = Operand::literal(first_lane);
    lanewise<mbcnt>()(binding);
  };
}

/// `v_dual_bitop2_b32` has no third source, which then reads as zero.
OperationSet::Bind bind_bitop(const LaneOperation& operation) {
  return [=](Binding& binding) {
    Instruction& instruction = binding.instruction;
    instruction.src[3] = Operand::literal(instruction.modifiers.get(Modifier::bitop3));
    operation(binding);
  };
}

void add_logic(Table& table) {
  table.add("and_b32", tuned_lanewise<bit_and>());
  table.add("or_b32", tuned_lanewise<bit_or>());
  table.add("xor_b32", tuned_lanewise<bit_xor>());
  table.add("xnor_b32", lanewise<bit_xnor>());
  table.add("not_b32", tuned_lanewise<bit_not>());
  table.add("and_or_b32", tuned_lanewise<and_or>());
  table.add("or3_b32", tuned_lanewise<or3>());
  table.add("xor3_b32", tuned_lanewise<xor3>());
  table.add("bfi_b32", tuned_lanewise<bfi>());
  table.add("and_b16", lanewise<bit_and, u16(u16, u16)>());
  table.add("or_b16", lanewise<bit_or, u16(u16, u16)>());
  table.add("xor_b16", lanewise<bit_xor, u16(u16, u16)>());
  table.add("not_b16", lanewise<bit_not, u16(u16)>());
  table.add_steps("bitop3_b32", bind_bitop(tuned_lanewise<bitop3>()));
  table.add_steps("bitop2_b32", bind_bitop(tuned_lanewise<bitop3>()));
  table.add_steps("bitop3_b16", bind_bitop(lanewise<bitop3, u16(u16, u16, u16, u32)>()));
}

void add_shifts(Table& table) {
  table.add("lshlrev_b32", tuned_lanewise<lshlrev<u32>>());
  table.add("lshrrev_b32", tuned_lanewise<shrrev<u32>>());
  table.add("ashrrev_i32", tuned_lanewise<shrrev<i32>>());
  table.add("lshlrev_b64", tuned_lanewise<lshlrev<u64>>());
  table.add("lshrrev_b64", tuned_lanewise<shrrev<u64>>());
  table.add("ashrrev_i64", tuned_lanewise<shrrev<i64>>());
  table.add_legacy("lshlrev_b16", lanewise<lshlrev<u16>>());
  table.add_legacy("lshrrev_b16", lanewise<shrrev<u16>>());
  table.add_legacy("ashrrev_i16", lanewise<shrrev<i16>>());
  table.add("pk_lshlrev_b16", lanewise<lshlrev<u16>>(packed));
  table.add("pk_lshrrev_b16", lanewise<shrrev<u16>>(packed));
  table.add("pk_ashrrev_i16", lanewise<shrrev<i16>>(packed));
  table.add("lshl_or_b32", tuned_lanewise<lshl_or>());
  table.add("alignbit_b32", tuned_lanewise<alignbit>());
  table.add("alignbyte_b32", lanewise<alignbyte>());
}

}  // namespace

void add_bit_operations(Table& table) {
  add_logic(table);
  add_shifts(table);
  table.add("bfe_u32", tuned_lanewise<bfe_u32>());
  table.add("bfe_i32", tuned_lanewise<bfe_i32>());
  table.add("bfm_b32", lanewise<bfm>());
  table.add("bfrev_b32", lanewise<bfrev>());
  table.add("bcnt_u32_b32", lanewise<bcnt>());
  table.add("clz_i32_u32", lanewise<clz>());
  table.add("ctz_i32_b32", lanewise<ctz>());
  table.add("cls_i32", lanewise<cls>());
  table.add_steps("mbcnt_lo_u32_b32", bind_mbcnt(0));
  table.add_steps("mbcnt_hi_u32_b32", bind_mbcnt(32));
}

}  // namespace rasm::amdgpu::lane

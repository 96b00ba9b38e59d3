// Operations on the bytes and nibbles of a register: permutes, sums of differences and packing.
#include "valu/families.hpp"

namespace rasm::amdgpu::lane {
namespace {

/// `term(0) + ... + term(Count - 1)`, without a loop.
template <u32 Count>
RASM_LANE auto sum_of(const auto& term) {
  if constexpr (Count == 1) {
    return term(0);
  } else {
    return sum_of<Count - 1>(term) + term(Count - 1);
  }
}

#define RASM_TERM(index) [&](u32 index) __attribute__((always_inline))

RASM_LANE u32 byte(u32 value, u32 index) { return value >> 8 * index & 0xff; }

/// 0 to 7 pick a byte, 8 to 11 the sign of a word, 12 zeros and the rest ones.
RASM_LANE u32 selected_byte(u32 high, u32 low, u32 select) {
  const u32 index = select < 8 ? select : 2 * select + 1;
  const u32 at_top = ((index & 4) != 0 ? high : low) << (24 - 8 * (index & 3));
  const u32 picked = static_cast<i32>(at_top) >> (select < 8 ? 24 : 31);
  return (picked & (select < 12 ? 0xff : 0)) | (select > 12 ? 0xff : 0);
}

RASM_LANE u32 perm(u32 high, u32 low, u32 selects) {
  return sum_of<4>(RASM_TERM(at) { return selected_byte(high, low, byte(selects, at)) << 8 * at; });
}

/// Eight entries of a table of sixteen, whose halves are `low` and `high`.
template <u32 Width>
RASM_LANE u64 look_up(u64 high, u64 low, u32 indices) {
  return sum_of<8>(RASM_TERM(at) {
    const u32 index = indices >> 4 * at;
    return (((index & 8) != 0 ? high : low) >> Width * (index & 7) & low_bits(Width)) << Width * at;
  });
}

RASM_LANE u64 perm_pk16_b4(u32 high, u32 low, Dwords<2> indices) {
  return look_up<4>(high, low, indices[0]) | look_up<4>(high, low, indices[1]) << 32;
}

RASM_LANE Dwords<3> perm_pk16_b6(u32 top, u64 low, Dwords<2> indices) {
  const u64 high = u64{top} << 16 | low >> 48;
  const u64 first = look_up<6>(high, low, indices[0]);
  const u64 second = look_up<6>(high, low, indices[1]);
  return {static_cast<u32>(first), static_cast<u32>(first >> 32 | second << 16),
          static_cast<u32>(second >> 16)};
}

RASM_LANE Dwords<4> perm_pk16_b8(u64 high, u64 low, Dwords<2> indices) {
  const u64 first = look_up<8>(high, low, indices[0]);
  const u64 second = look_up<8>(high, low, indices[1]);
  return {static_cast<u32>(first), static_cast<u32>(first >> 32), static_cast<u32>(second),
          static_cast<u32>(second >> 32)};
}

RASM_LANE u32 lerp(u32 a, u32 b, u32 round) {
  return sum_of<4>(
      RASM_TERM(at) { return (byte(a, at) + byte(b, at) + (byte(round, at) & 1)) >> 1 << 8 * at; });
}

RASM_LANE u32 distance(u32 a, u32 b) { return max(a, b) - min(a, b); }

RASM_LANE u32 byte_distance(u32 a, u32 b) {
  return sum_of<4>(RASM_TERM(at) { return distance(byte(a, at), byte(b, at)); });
}

RASM_LANE u32 high_byte_distance(u32 a, u32 b) { return byte_distance(a, b) << 16; }

RASM_LANE u32 word_distance(u32 a, u32 b) {
  return distance(a & 0xffff, b & 0xffff) + distance(a >> 16, b >> 16);
}

/// Bytes that are zero in the reference do not count.
RASM_LANE u32 masked_distance(u32 a, u32 reference) {
  return sum_of<4>(RASM_TERM(at) {
    return byte(reference, at) == 0 ? 0 : distance(byte(a, at), byte(reference, at));
  });
}

template <auto Distance, bool Saturate>
RASM_LANE u32 sad(u32 a, u32 b, u32 sum) {
  return Saturate ? __builtin_elementwise_add_sat(Distance(a, b), sum) : Distance(a, b) + sum;
}

/// Four windows on `a`, a byte apart.
template <auto Distance, bool Saturate>
RASM_LANE u64 qsad_pk(u64 a, u32 b, u64 sums) {
  return sum_of<4>(RASM_TERM(at) {
    const u32 sum = Distance(static_cast<u32>(a >> 8 * at), b) + static_cast<u16>(sums >> 16 * at);
    return u64{Saturate ? min(sum, 0xffffU) : sum & 0xffff} << 16 * at;
  });
}

template <bool Saturate>
RASM_LANE Dwords<4> mqsad_u32(u64 a, u32 b, Dwords<4> sums) {
  const auto window = RASM_TERM(at) {
    return sad<masked_distance, Saturate>(static_cast<u32>(a >> 8 * at), b, sums[at]);
  };
  return {window(0), window(1), window(2), window(3)};
}

template <class Byte>
RASM_LANE u16 pack_saturated(i32 low, i32 high) {
  return static_cast<u8>(saturated<Byte>(low)) | static_cast<u8>(saturated<Byte>(high)) << 8;
}

RASM_LANE u16 sat_pk_u8_i16(u32 words) {
  return pack_saturated<u8>(low_half<i16>(words), high_half<i16>(words));
}

template <class Byte>
RASM_LANE u16 ashr_pk(i32 low, i32 high, u32 count) {
  return pack_saturated<Byte>(low >> (count & 31), high >> (count & 31));
}

template <class Byte>
RASM_LANE u16 sat_pk4(u32 bytes) {
  constexpr i32 lowest = std::is_signed_v<Byte> ? -8 : 0;
  return sum_of<4>(RASM_TERM(at) {
    return (clamp<i32>(static_cast<Byte>(byte(bytes, at)), lowest, lowest + 15) & 15) << 4 * at;
  });
}

template <auto Distance>
constexpr LaneOperation sad_of =
    lanewise<sad<Distance, false>>().clamped_by(lanewise<sad<Distance, true>>());

template <auto Distance>
constexpr LaneOperation qsad_of =
    lanewise<qsad_pk<Distance, false>>().clamped_by(lanewise<qsad_pk<Distance, true>>());

/// Where registers have no named halves, the result is a whole one.
void bind_sat_pk_u8_i16(Binding& binding) {
  lanewise<sat_pk_u8_i16>(binding.target.has("whole_register_sat_pk") ? zeroes_upper_half
                                                                      : 0)(binding);
}

}  // namespace

void add_byte_operations(Table& table) {
  table.add("perm_b32", tuned_lanewise<perm>());
  table.add("perm_pk16_b4_u4", lanewise<perm_pk16_b4>());
  table.add("perm_pk16_b6_u4", lanewise<perm_pk16_b6>());
  table.add("perm_pk16_b8_u4", lanewise<perm_pk16_b8>());
  table.add("lerp_u8", lanewise<lerp>());
  table.add("sad_u8", sad_of<byte_distance>);
  table.add("sad_hi_u8", sad_of<high_byte_distance>);
  table.add("sad_u16", sad_of<word_distance>);
  table.add("sad_u32", sad_of<distance>);
  table.add("msad_u8", sad_of<masked_distance>);
  table.add("qsad_pk_u16_u8", qsad_of<byte_distance>);
  table.add("mqsad_pk_u16_u8", qsad_of<masked_distance>);
  table.add("mqsad_u32_u8", lanewise<mqsad_u32<false>>().clamped_by(lanewise<mqsad_u32<true>>()));
  table.add_steps("sat_pk_u8_i16", bind_sat_pk_u8_i16);
  table.add("sat_pk4_i4_i8", lanewise<sat_pk4<i8>>());
  table.add("sat_pk4_u4_u8", lanewise<sat_pk4<u8>>());
  table.add("ashr_pk_i8_i32", lanewise<ashr_pk<i8>>());
  table.add("ashr_pk_u8_i32", lanewise<ashr_pk<u8>>());
}

}  // namespace rasm::amdgpu::lane

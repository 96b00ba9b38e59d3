#include "staging.hpp"

#include <algorithm>

#include "rasm/amdgpu/lane_loop.hpp"
#include "rasm/amdgpu/narrow_floats.hpp"

namespace rasm::amdgpu::matrix {
namespace {

/// Writes `value(lane)` to `count` lanes. It may read the very lanes that it writes.
RASM_LANE void write_lanes(u32* to, u32 count, const auto& value) {
  RASM_ONE_AT_A_TIME
  for (std::size_t first = 0; first < count; first += strip_lanes) {
    alignas(64) u32 strip[strip_lanes];
    RASM_ALL_AT_ONCE(strip_lanes)
    for (std::size_t lane = 0; lane < strip_lanes; ++lane) strip[lane] = value(first + lane);
    __builtin_memcpy(to + first, strip, sizeof strip);
  }
}

struct BitChange {
  Move move;
  u64 cleared;
  u64 flipped;
};

void change_bits_step(Wave& wave, const BitChange& change) {
  const u32 lanes = wave.lanes;
  for (u32 dword = 0; dword < change.move.dwords; ++dword) {
    const u32* from = wave.at(change.move.from) + dword * lanes;
    const u32 kept = ~change.cleared >> dword % 2 * 32;
    const u32 flipped = change.flipped >> dword % 2 * 32;
    write_lanes(wave.at(change.move.to) + dword * lanes, lanes,
                [=](std::size_t lane) { return (from[lane] & kept) ^ flipped; });
  }
}

struct ScalarByte {
  Move move;
  u32 first_bit;
};

void scalar_byte_step(Wave& wave, const ScalarByte& args) {
  const u32 bytes = bit_field(wave.read(args.move.from), args.first_bit, 8) * 0x01010101;
  std::fill_n(wave.at(args.move.to), args.move.dwords * wave.lanes, bytes);
}

template <Float T>
void flush_step(Wave& wave, const Move& move) {
  const u32* from = wave.at(move.from);
  write_lanes(wave.at(move.to), move.dwords * wave.lanes, [=](std::size_t at) {
    if constexpr (Float16<T>) {
      const u32 bits = from[at];
      constexpr u32 exponent = FloatFormat<T>::infinity;
      return bits & (((bits & exponent) == 0 ? 0x8000 : 0xffff) |
                     ((bits & exponent << 16) == 0 ? 0x80000000 : 0xffff0000));
    } else {
      return bits_of(flushed(from_bits<T>(from[at])));
    }
  });
}

struct QuadMove {
  Move move;
  QuadMap map;
};

void move_quads_step(Wave& wave, const QuadMove& args) {
  for (u32 dword = 0; dword < args.move.dwords; ++dword) {
    const u32* from = wave.at(args.move.from) + dword * max_lanes;
    u32* to = wave.at(args.move.to) + dword * max_lanes;
    for (u32 quad = 0; quad < args.map.size(); ++quad)
      __builtin_memcpy(to + 4 * quad, from + 4 * args.map[quad], 4 * sizeof(u32));
  }
}

/// `move.dwords` counts the registers of halves. Each has two items, or one at `first_bit`.
struct Halves {
  Move move;
  u32 first_bit;
  bool paired;
  bool saturate;
};

template <Float16 T>
void widen_step(Wave& wave, const Halves& shared) {
  const Halves args = shared;
  const u32 lanes = wave.lanes;
  const auto widen = [](const u32* from, u32 count, u32 first_bit, u32* to) {
    write_lanes(to, count, [=](std::size_t lane) {
      return bits_of(static_cast<f32>(low_half<T>(from[lane] >> first_bit)));
    });
  };
  const u32* from = wave.at(args.move.from);
  u32* to = wave.at(args.move.to);
  if (!args.paired) {
    widen(from, args.move.dwords * lanes, args.first_bit, to);
    return;
  }
  for (u32 dword = 0; dword < args.move.dwords; ++dword, from += lanes, to += 2 * lanes) {
    widen(from, lanes, 0, to);
    widen(from, lanes, 16, to + lanes);
  }
}

template <Float16 T, bool Saturate>
void narrow_halves(Wave& wave, const Halves args) {
  const u32 lanes = wave.lanes;
  const auto half = [](u32 bits) { return narrowed<T>(from_bits<f32>(bits), Saturate); };
  const u32* from = wave.at(args.move.from);
  u32* to = wave.at(args.move.to);
  if (!args.paired) {
    write_lanes(to, args.move.dwords * lanes, [=](std::size_t at) {
      return (to[at] & ~(0xffffU << args.first_bit)) | u32{half(from[at]).bits} << args.first_bit;
    });
    return;
  }
  for (u32 dword = 0; dword < args.move.dwords; ++dword, from += 2 * lanes, to += lanes) {
    write_lanes(to, lanes, [=](std::size_t lane) {
      return pack_halves(half(from[lane]), half(from[lanes + lane]));
    });
  }
}

template <Float16 T>
void narrow_step(Wave& wave, const Halves& args) {
  (args.saturate ? narrow_halves<T, true> : narrow_halves<T, false>)(wave, args);
}

struct Scales {
  Move move;
  Extent extent;
  u32 first_bit;
};

template <auto Decode>
void decode_scales_step(Wave& wave, const Scales& scales) {
  u32* strip = wave.at(scales.move.to);
  for (u32 group = 0; group < scales.extent.groups; ++group) {
    for (u32 item = 0; item < scales.extent.items; ++item, strip += strip_lanes) {
      const u32 bit = scales.first_bit + 8 * item;
      const u32* from = wave.at(scales.move.from) + bit / 32 * wave.lanes + group * strip_lanes;
      write_lanes(strip, strip_lanes,
                  [=](std::size_t lane) { return bits_of(Decode(from[lane] >> bit % 32)); });
    }
  }
}

}  // namespace

Move Staged::move_to_temporaries(u32 dwords) {
  const RegisterOffset from = offset();
  operand_ = binder_->temporary(OperandKind::vector, dwords);
  claim();
  return {from, offset(), dwords};
}

Move Staged::in_place_if_possible() {
  if (claimed_) return {offset(), offset(), operand_.dwords};
  return move_to_temporaries(operand_.dwords);
}

Staged Staged::constant(Binder& binder, u64 bits, u32 dwords) {
  Staged staged(binder, binder.temporary(OperandKind::vector, dwords));
  staged.claim();
  staged.change_bits(~u64{0}, bits);
  return staged;
}

Staged Staged::scalar_byte(Binder& binder, const Operand& scalar, u32 first_bit, u32 dwords) {
  Staged staged(binder, scalar);
  binder.emit<scalar_byte_step>(ScalarByte{staged.move_to_temporaries(dwords), first_bit});
  return staged;
}

void Staged::change_bits(u64 cleared, u64 flipped) {
  binder_->emit<change_bits_step>(BitChange{in_place_if_possible(), cleared, flipped});
}

void Staged::flush_denormals(MatrixType type) {
  const Move move = in_place_if_possible();
  if (type == MatrixType::f16) {
    binder_->emit<flush_step<f16>>(move);
  } else if (type == MatrixType::bf16) {
    binder_->emit<flush_step<bf16>>(move);
  } else {
    binder_->emit<flush_step<f32>>(move);
  }
}

void Staged::move_quads(const QuadMap& map) {
  binder_->emit<move_quads_step>(QuadMove{move_to_temporaries(operand_.dwords), map});
}

void Staged::widen(const MatrixLayout& layout, bool high) {
  Halves args{move_to_temporaries(layout.items()), high ? 16U : 0U, layout.pitch == 16, false};
  args.move.dwords = layout.dwords();
  binder_->emit(layout.type == MatrixType::f16 ? &run_step<widen_step<f16>, Halves>
                                               : &run_step<widen_step<bf16>, Halves>,
                args);
}

void Staged::narrow_into(const Operand& destination, const MatrixLayout& layout, bool high,
                         bool saturate) const {
  const Move move{offset(), binder_->destination(destination), layout.dwords()};
  const Halves args{move, high ? 16U : 0U, layout.pitch == 16, saturate};
  binder_->emit(layout.type == MatrixType::f16 ? &run_step<narrow_step<f16>, Halves>
                                               : &run_step<narrow_step<bf16>, Halves>,
                args);
}

void Staged::decode_scales(const Extent& extent, ScaleFormat format, u32 first_lane,
                           u32 first_bit) {
  Scales args{move_to_temporaries(divide_up(extent.strips() * strip_lanes, extent.lanes)), extent,
              first_bit};
  args.move.from += first_lane * sizeof(u32);
  constexpr std::array by_format{&run_step<decode_scales_step<widened_e8m0>, Scales>,
                                 &run_step<decode_scales_step<widened<narrow::e5m3>>, Scales>,
                                 &run_step<decode_scales_step<widened<narrow::fp8>>, Scales>};
  binder_->emit(by_format.at(static_cast<u8>(format)), args);
}

}  // namespace rasm::amdgpu::matrix

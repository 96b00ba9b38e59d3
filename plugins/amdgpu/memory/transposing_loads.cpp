// Loads that transpose a matrix tile on its way into registers.
//
// Each lane loads N elements as usual. Then element `n` of lane `l` becomes element `l % N` of
// another lane, which the instruction's layout names.
#include "memory/access.hpp"

namespace rasm::amdgpu::memory {
namespace {

using Source = u32 (*)(u32 lane, u32 element);

/// CDNA4: sixteen lanes hold the tile row by row, each with `N` elements of a row.
template <u32 N>
constexpr u32 by_rows(u32 lane, u32 element) {
  return (lane & ~15U) + element * (16 / N) + lane % 16 / N;
}

/// Eight lanes hold a square.
constexpr u32 by_squares(u32 lane, u32 element) { return (lane & ~7U) + element; }

/// Two squares of `N` lanes alternate in runs of `Run` lanes.
template <u32 N, u32 Run>
constexpr u32 by_runs(u32 lane, u32 element) {
  return (lane & ~(2 * N - 1)) + element / Run * 2 * Run + lane / N % 2 * Run + element % Run;
}

constexpr u32 tile_lanes = 32;
using Tile = Vector<u32, tile_lanes>;

/// Bits `first` onwards of a lane's registers, for each lane's own `first`.
template <u32 Bits, u32 Dwords>
Tile field(const std::array<Tile, Dwords>& rows, const Tile& first) {
  Tile value{};
  for (u32 row = 0; row < Dwords; ++row) {
    value |= first / 32 == row ? rows[row] >> (first & 31) : 0;
    if (32 % Bits != 0 && row > 0)
      value |= first / 32 == row - 1 ? rows[row] << 1 << (31 - (first & 31)) : 0;
  }
  return value & low_bits(Bits);
}

template <u32 Bits, u32 Dwords, Source From, u32 Element, u32... Lane>
[[gnu::always_inline]] inline void move_element(const std::array<Tile, Dwords>& loaded,
                                                std::array<Tile, Dwords>& result,
                                                std::integer_sequence<u32, Lane...>) {
  constexpr u32 elements = 32 * Dwords / Bits;
  constexpr u32 at = Element * Bits;
  std::array<Tile, Dwords> source;
  for (u32 row = 0; row < Dwords; ++row)
    source[row] = __builtin_shufflevector(loaded[row], loaded[row], From(Lane, Element)...);
  const Tile value = field<Bits, Dwords>(source, Tile{Lane % elements * Bits...});
  result[at / 32] |= value << at % 32;
  if constexpr (at % 32 + Bits > 32) result[at / 32 + 1] |= value >> (32 - at % 32);
}

struct Transposition {
  RegisterOffset lanes;
  RegisterOffset result;
  RegisterOffset loaded;
  bool folded;  ///< Only 32 lanes load, and the upper ones get the second half of their registers.
};

/// EXEC counts only if it is zero.
void choose_lanes(Wave& wave, const Transposition& args) {
  wave.write<u64>(args.lanes, wave.exec() == 0 ? 0 : low_bits<u64>(args.folded ? tile_lanes : 64));
}

template <u32 Bits, u32 Dwords, Source From>
void transpose(Wave& wave, const Transposition& args) {
  if (wave.exec() == 0) return;
  const u32 loading = args.folded ? tile_lanes : wave.lanes;
  for (u32 first = 0; first < loading; first += tile_lanes) {
    std::array<Tile, Dwords> loaded;
    for (u32 row = 0; row < Dwords; ++row)
      loaded[row] = read<Tile>(wave.at(args.loaded) + row * wave.lanes + first);
    std::array<Tile, Dwords> result{};
    [&]<u32... Element>(std::integer_sequence<u32, Element...>) {
      (move_element<Bits, Dwords, From, Element>(loaded, result,
                                                 std::make_integer_sequence<u32, tile_lanes>()),
       ...);
    }(std::make_integer_sequence<u32, 32 * Dwords / Bits>());
    for (u32 row = 0; row < Dwords; ++row) {
      const u32 place = args.folded
                            ? row % (Dwords / 2) * max_lanes + row / (Dwords / 2) * tile_lanes
                            : row * wave.lanes + first;
      write(wave.at(args.result) + place, result[row]);
    }
  }
}

template <u32 Bits, u32 Dwords, Source From>
void bind_transposing(Binding& binding, Emit emit) {
  const bool folded =
      emit == emit_global && binding.binder.layout.lanes == max_lanes && Dwords % 2 == 0;
  const Operand loaded = temporary_rows(binding, Dwords);
  const Transposition args{
      .lanes = binding.binder.source(binding.binder.temporary(OperandKind::scalar, 2)),
      .result = rows(binding, binding.instruction.dst[0], folded ? Dwords / 2 : Dwords),
      .loaded = rows(binding, loaded, Dwords),
      .folded = folded};
  Transfer transfer = load_into(binding, loaded, {4 * Dwords});
  transfer.lanes = args.lanes;
  binding.binder.emit<choose_lanes>(args);
  emit(binding, transfer);
  binding.binder.emit<transpose<Bits, Dwords, From>>(args);
}

}  // namespace

void add_transposing_loads(OperationSet& operations) {
  add(operations, "ds_read_b64_tr_b16", bind_transposing<16, 2, by_rows<4>>, emit_local);
  add(operations, "ds_read_b64_tr_b8", bind_transposing<8, 2, by_rows<8>>, emit_local);
  add(operations, "ds_read_b96_tr_b6", bind_transposing<6, 3, by_rows<16>>, emit_local);
  add(operations, "ds_read_b64_tr_b4", bind_transposing<4, 2, by_rows<16>>, emit_local);

  add(operations, "ds_load_tr16_b128", bind_transposing<16, 4, by_squares>, emit_local);
  add(operations, "ds_load_tr8_b64", bind_transposing<8, 2, by_runs<8, 4>>, emit_local);
  add(operations, "ds_load_tr6_b96", bind_transposing<6, 3, by_runs<16, 4>>, emit_local);
  add(operations, "ds_load_tr4_b64", bind_transposing<4, 2, by_runs<16, 8>>, emit_local);

  add(operations, "global_load_tr16_b128", bind_transposing<16, 4, by_squares>, emit_global);
  add(operations, "global_load_tr8_b64", bind_transposing<8, 2, by_squares>, emit_global);
  add(operations, "global_load_tr6_b96", bind_transposing<6, 3, by_runs<16, 4>>, emit_global);
  add(operations, "global_load_tr4_b64", bind_transposing<4, 2, by_runs<16, 8>>, emit_global);
}

}  // namespace rasm::amdgpu::memory

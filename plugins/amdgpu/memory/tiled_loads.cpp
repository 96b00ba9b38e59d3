// A short cut for the LDS loads that bound a tiled kernel's inner loop.
//
// There, each sixteen lanes read either one place (a row of threads shares an element), or the same
// sixteen evenly spaced places as every other sixteen (a column does). One test for the whole wave
// tells so, and then the range check is a scalar one. Anything else takes the general path.
#include <algorithm>

#include "memory/access.hpp"
#include "rasm/core/slice.hpp"

namespace rasm::amdgpu::memory {
namespace {

constexpr u32 widest_step = 4;  // In dwords.

struct TiledLoad {
  static constexpr u32 irregular = ~0U;

  RegisterOffset address;
  RegisterOffset result;
  std::array<u32, 2> offsets;
  u32 reach;  ///< How far past its address a lane reads.
  const std::array<LocalSite, 2>* general;
  // As they were the last time.
  mutable u32 spacing = irregular;  ///< In bytes between lanes.
  mutable u32 phase = 0;            ///< Of the first lane's address, within the widest spacing.
  mutable u32 lds_bytes = 0;

  void note(u32 bytes_apart, u32 start, std::span<std::byte> lds) const {
    spacing = bytes_apart;
    phase = bytes_apart == 0 ? 0 : start % (4 * widest_step);
    lds_bytes = lds.size();
  }
};

/// `Dwords` of each lane's `Step`, from the one numbered `skipped` on.
template <u32 Dwords, u32 Step, u32 Skipped = Step - Dwords>
[[gnu::always_inline]] inline Rows<Dwords> read_columns(const std::byte* from, u32 skipped) {
  if constexpr (Skipped > 0) {
    if (skipped != Skipped) return read_columns<Dwords, Step, Skipped - 1>(from, skipped);
  }
  const auto all = deinterleave<Step>(read<Vector<u32, Step * group_lanes>>(from));
  Rows<Dwords> rows;
  std::copy_n(&all[Skipped], Dwords, rows.begin());
  return rows;
}

template <u32 Dwords, u32 Step = widest_step>
[[gnu::always_inline]] inline Rows<Dwords> read_spaced(const std::byte* from, u32 spacing,
                                                       u32 skipped) {
  if constexpr (Step >= Dwords) {
    return spacing == 4 * Step ? read_columns<Dwords, Step>(from, skipped)
                               : read_spaced<Dwords, Step / 2>(from, spacing, skipped);
  } else {
    Rows<Dwords> rows;
    for (u32 row = 0; row < Dwords; ++row) rows[row] = read<u32>(from + 4 * row);
    return rows;
  }
}

/// Expects what the interpreter saw. Reads begin at a whole multiple of the spacing where they can:
/// then those for neighbouring columns are one and the same, and end where their tile does.
template <u32 Dwords, u32 Places>
u16 load_slice(const Slice& slice, const TiledLoad& args) {
  const u32 spacing = Slice::hint(args.spacing);
  const i64 lds_bytes = Slice::hint(args.lds_bytes);
  const std::span<std::byte> lds = slice.wave.workgroup->lds;
  const Group address = read(slice.row(args.address));
  Slice::require(spacing != TiledLoad::irregular);
  Slice::require(std::ssize(lds) >= lds_bytes);
  Slice::require(same(address - address[0], lane_in_group * spacing));
#pragma unroll
  for (u32 place = 0; place < Places; ++place) {
    const u32 phase = (Slice::hint(args.phase) + args.offsets[place]) & (spacing - 1);
    const u32 skipped = spacing != 0 && phase + 4 * Dwords <= spacing ? phase / 4 : 0;
    const u64 start = u64{address[0]} + args.offsets[place] - 4 * skipped;
    const i64 last_start = lds_bytes - std::max(spacing * group_lanes, 4 * Dwords);
    Slice::require(last_start >= 0 && start <= static_cast<u64>(last_start));
    const Rows<Dwords> rows = read_spaced<Dwords>(&lds[start], spacing, skipped);
    for (u32 row = 0; row < Dwords; ++row)
      write(slice.row(args.result + 4 * (place * Dwords + row) * slice.wave.lanes), rows[row]);
  }
  return Slice::done;
}

/// A load of `Dwords` from each of `Places` offsets.
template <u32 Lanes, u32 Dwords, u32 Places>
struct Tiled {
  static constexpr u32 groups = Lanes / group_lanes;

  [[gnu::always_inline]] static bool load_rows(Wave& wave, const TiledLoad& args) {
    const u32* address = wave.at(args.address);
    const std::span<std::byte> lds = wave.workgroup->lds;
    std::array<u32, groups> starts;
    Group differences{};
    for (u32 group = 0; group < groups; ++group) {
      starts[group] = address[group * group_lanes];
      differences |= read(address + group * group_lanes) ^ starts[group];
    }
    if (!same(differences, 0) || u64{std::ranges::max(starts)} + args.reach > lds.size())
      return false;
    args.note(0, 0, lds);

    u32* result = wave.at(args.result);
    const std::array<u32, 2> offsets = args.offsets;
#pragma unroll
    for (u32 at = 0; at < Places * Dwords; ++at) {
      const std::byte* from = lds.data() + offsets[at / Dwords] + at % Dwords * 4;
      for (u32 group = 0; group < groups; ++group)
        write<Group>(result + at * Lanes + group * group_lanes, read<u32>(from + starts[group]));
    }
    return true;
  }

  /// The gaps between the places are read too, so the last one must be in range as well.
  template <u32 Step>
  [[gnu::always_inline]] static bool load_columns(Wave& wave, const TiledLoad& args) {
    const u32* address = wave.at(args.address);
    const std::span<std::byte> lds = wave.workgroup->lds;
    const u32 start = address[0];
    const Group expected = lane_in_group * (4 * Step) + start;
    Group differences{};
    for (u32 group = 0; group < groups; ++group)
      differences |= read(address + group * group_lanes) ^ expected;
    if (!same(differences, 0)) return false;
    args.note(4 * Step, start, lds);
    if (u64{start} + 4 * Step * group_lanes + args.reach > lds.size()) return false;

    u32* result = wave.at(args.result);
    const std::array<u32, 2> offsets = args.offsets;
#pragma unroll
    for (u32 place = 0; place < Places; ++place) {
      const auto rows =
          deinterleave<Step>(read<Vector<u32, Step * group_lanes>>(&lds[start + offsets[place]]));
#pragma unroll
      for (u32 at = 0; at < Dwords * groups; ++at)
        write(result + place * Dwords * Lanes + at * group_lanes, rows[at / groups]);
    }
    return true;
  }

  template <u32 Step = widest_step>
  [[gnu::always_inline]] static bool load_spaced(Wave& wave, const TiledLoad& args, u32 spacing) {
    if (spacing == 4 * Step) return load_columns<Step>(wave, args);
    if constexpr (Step > Dwords) return load_spaced<Step / 2>(wave, args, spacing);
    return false;
  }

  static void load(Wave& wave, const TiledLoad& args) {
    const u32 spacing = wave.at(args.address)[1] - wave.at(args.address)[0];
    args.spacing = TiledLoad::irregular;
    if (wave.all_active &&
        (spacing == 0 ? load_rows(wave, args) : load_spaced(wave, args, spacing))) [[likely]]
      return;
    for (u32 place = 0; place < Places; ++place) access_local(wave, (*args.general)[place]);
  }
};

template <u32 Lanes, u32 Dwords, u32 Places>
constexpr MicroOp::Handler step =
    with_slices<run_step<Tiled<Lanes, Dwords, Places>::load, TiledLoad>, load_slice<Dwords, Places>,
                TiledLoad>;

template <u32 Lanes>
MicroOp::Handler handler(u32 dwords, u32 places) {
  if (dwords == 4) return step<Lanes, 4, 1>;
  if (dwords == 2) return places == 1 ? step<Lanes, 2, 1> : step<Lanes, 2, 2>;
  return places == 1 ? step<Lanes, 1, 1> : step<Lanes, 1, 2>;
}

}  // namespace

void emit_tiled_load(Binding& binding, u32 dwords, std::span<const u32> offsets) {
  const Operand& result = binding.instruction.dst[0];
  const Operand& address = operand(binding, memory_slot::address);
  const auto places = static_cast<u32>(offsets.size());
  std::array<LocalSite, 2> general{};
  for (u32 place = 0; place < places; ++place) {
    const Transfer transfer =
        load_into(binding, result.part(place * dwords), {static_cast<u8>(4 * dwords)});
    general[place] = begin_local(binding, transfer, address, offsets[place]);
  }
  // The part of the result that overwrites the address is loaded last.
  if (places == 2 && overlap(address, result.part(0, dwords))) std::swap(general[0], general[1]);

  Binder& binder = binding.binder;
  binder.emit(binder.layout.lanes == 32 ? handler<32>(dwords, places) : handler<64>(dwords, places),
              TiledLoad{.address = rows(binding, address),
                        .result = rows(binding, result, places * dwords),
                        .offsets = {offsets.front(), offsets.back()},
                        .reach = std::ranges::max(offsets) + 4 * dwords,
                        .general = binder.keep(general)});
}

}  // namespace rasm::amdgpu::memory

// Memory holds a lane's dwords side by side and the register file a register's lanes, so a move of
// several dwords is a transposition. It is done in host vectors, sixteen lanes at a time.
#include "memory/movers.hpp"

#include "memory/lane_group.hpp"

namespace rasm::amdgpu::memory {
namespace {

template <class V>
auto join(const V& a, const V& b) {
  return shuffle<2 * __builtin_vectorelements(V), [](u32 at) { return at; }>(a, b);
}

/// The elements of `Lanes` lanes, side by side.
template <class T, u32 Count, u32 Lanes>
[[gnu::always_inline]] inline auto gather(const std::byte* base, const u32* offsets) {
  if constexpr (Lanes == 1) {
    return read<Vector<T, Count>>(base + *offsets);
  } else {
    return join(gather<T, Count, Lanes / 2>(base, offsets),
                gather<T, Count, Lanes / 2>(base, offsets + Lanes / 2));
  }
}

/// `Count` values of type `T` for each lane: one of any size, or two or four dwords.
template <class T, u32 Count>
struct Packed {
  static constexpr u32 bytes = sizeof(T) * Count;
  using InMemory = Vector<T, group_lanes * Count>;

  static InMemory from_rows(const Rows<Count>& rows) {
    constexpr auto by_lane = [](u32 at) { return at % Count * group_lanes + at / Count; };
    if constexpr (Count == 1) {
      return convert<T>(rows[0]);
    } else if constexpr (Count == 2) {
      return shuffle<2 * group_lanes, by_lane>(rows[0], rows[1]);
    } else {
      return shuffle<4 * group_lanes, by_lane>(join(rows[0], rows[1]), join(rows[2], rows[3]));
    }
  }

  static bool contiguous(const u32* offsets) {
    return same(read(offsets) - lane_in_group * bytes, *offsets);
  }

  [[gnu::always_inline]] static Rows<Count> load_group(const std::byte* base, const u32* offsets) {
    if (same(read(offsets), *offsets)) {
      Rows<Count> rows;
      for (u32 row = 0; row < Count; ++row)
        rows[row] = static_cast<u32>(read<T>(base + *offsets + sizeof(T) * row));
      return rows;
    }
    if (contiguous(offsets)) return deinterleave<Count>(read<InMemory>(base + *offsets));
    return deinterleave<Count>(gather<T, Count, group_lanes>(base, offsets));
  }

  static void load(Wave& wave, const Registers& registers, std::byte* base, const u32* offsets,
                   u64 lanes) {
    const std::size_t stride = registers.stride / 4;
    u32* result = wave.at(registers.result);
    while (lanes != 0) {
      const auto next = [&] {
        lanes >>= group_lanes;
        offsets += group_lanes;
        result += group_lanes;
      };
      if ((lanes & whole_group) != whole_group) [[unlikely]] {
        for_each_lane(lanes & whole_group, [&](u32 lane) {
          for (u32 row = 0; row < Count; ++row)
            result[row * stride + lane] = read<T>(base + offsets[lane] + sizeof(T) * row);
        });
        next();
        continue;
      }
      const Group pattern = read(offsets);
      const Rows<Count> rows = load_group(base, offsets);
      do {
        for (u32 row = 0; row < Count; ++row) write(result + row * stride, rows[row]);
        next();
      } while ((lanes & whole_group) == whole_group && same(read(offsets), pattern));
    }
  }

  static InMemory pack(const u32* data, std::size_t stride) {
    Rows<Count> rows;
    for (u32 row = 0; row < Count; ++row) rows[row] = read(data + row * stride);
    return from_rows(rows);
  }

  static void load_run(Wave& wave, const Registers& registers, std::byte* first) {
    u32* result = wave.at(registers.result);
    const std::size_t lanes = wave.lanes;
    for_each_group(lanes, [&](u32 lane) {
      const Rows<Count> rows = deinterleave<Count>(read<InMemory>(first + lane * bytes));
      for (u32 row = 0; row < Count; ++row) write(result + row * lanes + lane, rows[row]);
    });
  }

  static void store_run(Wave& wave, const Registers& registers, std::byte* first) {
    const u32* data = wave.at(registers.data);
    const std::size_t lanes = wave.lanes;
    for_each_group(lanes, [&](u32 lane) { write(first + lane * bytes, pack(data + lane, lanes)); });
  }

  static void store(Wave& wave, const Registers& registers, std::byte* base, const u32* offsets,
                    u64 lanes) {
    const std::size_t stride = registers.stride / 4;
    const u32* data = wave.at(registers.data);
    for (; lanes != 0; lanes >>= group_lanes, offsets += group_lanes, data += group_lanes) {
      const InMemory packed = pack(data, stride);
      const auto store_lane = [&](u32 lane) {
        std::memcpy(base + offsets[lane], reinterpret_cast<const T*>(&packed) + lane * Count,
                    bytes);
      };
      if ((lanes & whole_group) != whole_group) {
        for_each_lane(lanes & whole_group, store_lane);
      } else if (contiguous(offsets)) {
        write(base + *offsets, packed);
      } else {
        for (u32 lane = 0; lane < group_lanes; ++lane) store_lane(lane);
      }
    }
  }
};

/// Three dwords, as two and one.
void load_triple(Wave& wave, const Registers& registers, std::byte* base, const u32* offsets,
                 u64 lanes) {
  Registers third = registers;
  third.result += 2 * registers.stride;
  Packed<u32, 2>::load(wave, registers, base, offsets, lanes);
  Packed<u32, 1>::load(wave, third, base + 8, offsets, lanes);
}

void store_triple(Wave& wave, const Registers& registers, std::byte* base, const u32* offsets,
                  u64 lanes) {
  const std::size_t stride = registers.stride / 4;
  const u32* data = wave.at(registers.data);
  for_each_lane(lanes, [&](u32 lane) {
    write(base + offsets[lane],
          std::array{data[lane], data[stride + lane], data[2 * stride + lane]});
  });
}

template <class... Kinds>
constexpr std::pair<Mover, RunMover> runs_of[] = {{Kinds::load, Kinds::load_run}...,
                                                  {Kinds::store, Kinds::store_run}...};

}  // namespace

RunMover run_mover(Mover mover) {
  for (const auto& [general, run] :
       runs_of<Packed<u8, 1>, Packed<i8, 1>, Packed<u16, 1>, Packed<i16, 1>, Packed<u32, 1>,
               Packed<u32, 2>, Packed<u32, 4>>) {
    if (general == mover) return run;
  }
  return nullptr;
}

Mover loader(Element element) {
  switch (element.bytes) {
    case 1:
      return element.is_signed ? Packed<i8, 1>::load : Packed<u8, 1>::load;
    case 2:
      return element.is_signed ? Packed<i16, 1>::load : Packed<u16, 1>::load;
    case 4:
      return Packed<u32, 1>::load;
    case 8:
      return Packed<u32, 2>::load;
    case 12:
      return load_triple;
    default:
      return Packed<u32, 4>::load;
  }
}

Mover storer(Element element) {
  switch (element.bytes) {
    case 1:
      return Packed<u8, 1>::store;
    case 2:
      return Packed<u16, 1>::store;
    case 4:
      return Packed<u32, 1>::store;
    case 8:
      return Packed<u32, 2>::store;
    case 12:
      return store_triple;
    default:
      return Packed<u32, 4>::store;
  }
}

}  // namespace rasm::amdgpu::memory

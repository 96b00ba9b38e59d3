// The one loop that runs a lane function over a wave, as SIMD of whatever width the host has.
#pragma once

#include <algorithm>
#include <utility>

#include "rasm/amdgpu/lane_function.hpp"
#include "rasm/core/slice.hpp"

/// Put before a loop of `count` independent lanes, to make it one vector that the compiler then
/// splits into the host's registers. It is a warning if that fails, which it does in a loop that
/// a sanitizer or a fuzzer has added checks to.
#ifdef __clang__
#if __has_feature(undefined_behavior_sanitizer) || __has_feature(coverage_sanitizer)
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#define RASM_PRAGMA(text) _Pragma(#text)
#define RASM_ALL_AT_ONCE(count) \
  RASM_PRAGMA(clang loop vectorize_width(count) interleave_count(1) unroll(disable))
#define RASM_ONE_AT_A_TIME RASM_PRAGMA(clang loop vectorize(disable) unroll(disable))
#else
#define RASM_ALL_AT_ONCE(count)
#define RASM_ONE_AT_A_TIME
#endif

namespace rasm::amdgpu {

inline constexpr u32 max_lane_sources = 4;
/// The hardware's row, and the step of a loop that serves both wave sizes.
inline constexpr u32 row_lanes = 16;

/// A lane operation's operands. Registers are counted in dwords from the start of the wave.
struct LaneArguments {
  /// In `halves`, above a bit for each 16-bit source that is in an upper half.
  static constexpr u8 writes_high = 1 << max_lane_sources;
  static constexpr u8 keeps_other_half = 2 << max_lane_sources;

  std::array<u64, max_lane_sources> constants{};  ///< Combined as in `ScalarSource`.
  std::array<u16, max_lane_sources> sources{};
  u16 result = 0;
  u16 flags = 0;
  FloatMode mode;
  u8 uniform = 0;  ///< A bit for each source that is a scalar register or a constant.
  u8 halves = 0;
};
static_assert(MicroOp::holds<LaneArguments>);

/// All ones or zero for each lane.
template <u32 Count>
using LaneFlags = std::array<i32, Count>;

template <u32 Count>
RASM_LANE u64 gather_flags(const LaneFlags<Count>& flags) {
  u64 bits = 0;
#ifdef __clang__
  using Vector = i32 __attribute__((ext_vector_type(Count)));
  using Mask = bool __attribute__((ext_vector_type(Count)));
  const Mask packed = __builtin_convertvector(__builtin_bit_cast(Vector, flags) < 0, Mask);
  bits = __builtin_bit_cast(BitsOf<Mask>, packed);
#else
  for (u32 lane = 0; lane < Count; ++lane) bits |= u64{flags[lane] < 0} << lane;
#endif
  return bits;
}

template <u32 Count>
RASM_LANE void spread_flags(u64 bits, LaneFlags<Count>& flags) {
#ifdef __clang__
  using Vector = i32 __attribute__((ext_vector_type(Count)));
  using Mask = bool __attribute__((ext_vector_type(Count)));
  const Mask packed = __builtin_bit_cast(Mask, static_cast<BitsOf<Mask>>(bits));
  const Vector words = -__builtin_convertvector(packed, Vector);
  __builtin_memcpy(flags.data(), &words, sizeof words);
#else
  for (u32 lane = 0; lane < Count; ++lane) flags[lane] = -static_cast<i32>(bits >> lane & 1);
#endif
}

namespace detail {

template <class T>
inline constexpr u32 dwords_of = (sizeof(T) + 3) / 4;

template <class T>
RASM_LANE T from_dwords(const u32* first, std::size_t stride) {
  if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(first[0] | u64{first[stride]} << 32);
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(*first);
  } else {
    return [&]<std::size_t... Part>(std::index_sequence<Part...>) {
      return T{first[Part * stride]...};
    }(std::make_index_sequence<dwords_of<T>>{});
  }
}

template <class T>
RASM_LANE void to_dwords(const T& value, u32* first, std::size_t stride) {
  if constexpr (sizeof(T) <= 8) {
    const auto bits = std::bit_cast<BitsOf<T>>(value);
    first[0] = static_cast<u32>(bits);
    if constexpr (sizeof(T) == 8) first[stride] = static_cast<u32>(bits >> 32);
  } else {
    [&]<std::size_t... Part>(std::index_sequence<Part...>) {
      ((first[Part * stride] = value[Part]), ...);
    }(std::make_index_sequence<dwords_of<T>>{});
  }
}

template <class T>
RASM_LANE T uniform_value(const Wave& wave, const LaneArguments& args, u32 slot) {
  return wave.read<T>(args.sources[slot] * 4) | static_cast<T>(args.constants[slot]);
}

RASM_LANE u32 shift_of(const LaneArguments& args, u32 slot) {
  return (args.halves >> slot & 1) * 16;
}

/// Where a result goes in its register.
struct ResultField {
  u32 shift = 0;
  u32 bits = ~0U;

  template <class T>
  RASM_LANE static ResultField of(const LaneArguments& args) {
    if (sizeof(T) != 2) return {};
    const u32 shift = (args.halves & LaneArguments::writes_high) != 0 ? 16 : 0;
    return {shift, (args.halves & LaneArguments::keeps_other_half) != 0 ? 0xffffU << shift : ~0U};
  }
};

/// A source in vector registers.
template <class T>
struct RowSource {
  const u32* row;
  u32 lanes;
  u32 shift;

  RASM_LANE T operator[](std::size_t lane) const {
    if constexpr (sizeof(T) == 2) {
      return low_half<T>(row[lane] >> shift);
    } else {
      return from_dwords<T>(row + lane, lanes);
    }
  }
};

template <class T>
struct UniformSource {
  T value;

  RASM_LANE T operator[](std::size_t) const { return value; }
};

struct MaskSource {
  const i32* flags;

  RASM_LANE bool operator[](std::size_t lane) const { return flags[lane] < 0; }
};

/// Room to spread a scalar source over the lanes.
struct alignas(64) Spread {
  std::array<u32, 2 * max_lanes> rows;
  LaneFlags<max_lanes> flags;
};

/// Gives the source's first row: in the wave, or in `spread` if it is uniform.
const u32* spread_source(const Wave& wave, const LaneArguments& args, u32 slot, u32 dwords,
                         Spread& spread);

/// Moves `values` up by `shift`, and writes the bits of `field` in the active lanes.
template <u32 Count>
RASM_LANE void blend(u32* __restrict row, const u32* __restrict values,
                     const u32* __restrict active, u32 field, u32 shift) {
  RASM_ALL_AT_ONCE(Count)
  for (std::size_t lane = 0; lane < Count; ++lane)
    row[lane] ^= (row[lane] ^ values[lane] << shift) & active[lane] & field;
}

#ifdef __clang__
using SliceRow = u32 __attribute__((ext_vector_type(Slice::lanes), may_alias));

RASM_LANE SliceRow& as_row(void* first) { return *static_cast<SliceRow*>(first); }

/// A source's part of a slice, in `room`, whichever kind of operand it is.
template <class T>
RASM_LANE auto slice_source(const Slice& slice, const LaneArguments& args, u32 slot,
                            SliceRow* room) {
  const RegisterOffset offset = args.sources[slot] * 4;
  if constexpr (std::same_as<T, bool>) {
    auto& flags = *reinterpret_cast<LaneFlags<Slice::lanes>*>(room);
    spread_flags<Slice::lanes>(slice.mask(offset) | args.constants[slot] >> slice.first, flags);
    return MaskSource{flags.data()};
  } else {
#pragma unroll
    for (u32 part = 0; part < dwords_of<T>; ++part) {
      if (sizeof(T) <= 8 && (args.uniform >> slot & 1) != 0) {
        room[part] = slice.wave.read(offset + 4 * part) |
                     static_cast<u32>(args.constants[slot] >> part % 2 * 32);
      } else {
        room[part] = as_row(slice.row(offset + 4 * part * slice.wave.lanes));
      }
    }
    return RowSource<T>{reinterpret_cast<u32*>(room), Slice::lanes, shift_of(args, slot)};
  }
}
#endif

template <auto Function, class Signature>
struct LaneLoop;

template <auto Function, class Result, class... Sources>
struct LaneLoop<Function, Result(Sources...)> {
  using OneLane = Lane<Function, Result(Sources...)>;
  using Value = ValueOf<Result>;
  using Slots = std::index_sequence_for<Sources...>;

  static constexpr bool has_value = !std::same_as<Result, bool>;
  static constexpr bool has_flag = !has_value || std::same_as<Result, Flagged<Value>>;

  /// For the loop compiler. It leaves lanes with a NaN to the handlers.
  static u16 slice([[maybe_unused]] const Slice& slice,
                   [[maybe_unused]] const LaneArguments& args) {
#ifdef RASM_EMBEDS_STEPS
    SliceRow room[sizeof...(Sources)][std::max({dwords_of<Sources>...})];
    Results<Slice::lanes> results;
    const FloatMode mode = args.mode;
    const auto run = [&](const auto... sources) __attribute__((always_inline)) {
      RASM_ALL_AT_ONCE(Slice::lanes)
      for (std::size_t lane = 0; lane < Slice::lanes; ++lane)
        keep(OneLane::arithmetic(mode, sources[lane]...), results, lane);
    };
    [&]<std::size_t... Slot>(std::index_sequence<Slot...>) __attribute__((always_inline)) {
      run(slice_source<Sources>(slice, args, Slot, room[Slot])...);
    }(Slots{});

    const auto [shift, field] = ResultField::of<Value>(args);
#pragma unroll
    for (u32 part = 0; part < (has_value ? dwords_of<Value> : 0); ++part) {
      SliceRow& row = as_row(slice.row(4 * (args.result + part * slice.wave.lanes)));
      const SliceRow value = as_row(results.rows[part]) << shift;
      row = field == ~0U ? value : (value & field) | (row & ~field);
    }
    if constexpr (has_flag) {
      slice.mask(4 * args.flags) =
          gather_flags<Slice::lanes>(results.flags) & slice.mask(Wave::scalar_offset(sreg::exec));
    }
    if constexpr (OneLane::has_host_nans) return nan_lanes(results);
#endif
    return Slice::done;
  }

  /// For either wave size, any kind of source and any mode.
  [[gnu::noinline]] static const MicroOp* general(Wave& wave, const MicroOp* op) {
    run_general(wave, op->args<LaneArguments>(), Slots{});
    return op + 1;
  }

  /// For one case, in straight-line code. It leaves the rare wave with a NaN to `Fallback`.
  /// A fourth source is always uniform.
  template <u32 Lanes, u32 Uniform, bool Flush, MicroOp::Handler Fallback>
  RASM_LANE static const MicroOp* tuned(Wave& wave, const MicroOp* op) {
    if (run_tuned<Lanes, Uniform, Flush>(wave, op->args<LaneArguments>(), Slots{})) [[likely]]
      return op + 1;
    return Fallback(wave, op);
  }

 private:
  template <u32 Count>
  struct alignas(64) Results {
    u32 rows[dwords_of<Value>][Count];
    LaneFlags<Count> flags;
  };

  template <std::size_t... Slot>
  RASM_LANE static void run_general(Wave& wave, const LaneArguments& shared,
                                    std::index_sequence<Slot...>) {
    const LaneArguments args = shared;
    const u32 lanes = wave.lanes;
    Spread spreads[sizeof...(Sources)];
    const auto run = [&](const auto... sources) __attribute__((always_inline)) {
      u64 flags = 0;
      RASM_ONE_AT_A_TIME
      for (u32 first = 0; first < lanes; first += row_lanes) {
        Results<row_lanes> results;
        RASM_ALL_AT_ONCE(row_lanes)
        for (std::size_t lane = 0; lane < row_lanes; ++lane)
          keep(OneLane::evaluate(args.mode, sources[first + lane]...), results, lane);
        if constexpr (has_value) merge(wave, args, results, lanes, first);
        if constexpr (has_flag) flags |= gather_flags<row_lanes>(results.flags) << first;
      }
      if constexpr (has_flag) write_flags(wave, args, flags, lanes);
    };
    run(any_source<Sources>(wave, shared, Slot, spreads[Slot])...);
  }

  template <u32 Lanes, u32 Uniform, bool Flush, std::size_t... Slot>
  RASM_LANE static bool run_tuned(Wave& wave, const LaneArguments& args,
                                  std::index_sequence<Slot...>) {
    const FloatMode mode =
        args.mode.with(mode::denorm_32, Flush ? 0 : 3).with(mode::denorm_16_64, 3);
    alignas(64) LaneFlags<Lanes> mask;
    Results<Lanes> results;
    const auto run = [&](const auto... sources) __attribute__((always_inline)) {
      RASM_ALL_AT_ONCE(Lanes)
      for (std::size_t lane = 0; lane < Lanes; ++lane)
        keep(OneLane::arithmetic(mode, sources[lane]...), results, lane);
    };
    run(known_source < Sources, Lanes,
        (Uniform >> Slot & 1) != 0 || Slot == 3 > (wave, args, Slot, mask)...);
    if constexpr (OneLane::has_host_nans) {
      if (nan_lanes(results) != 0) return false;
    }
    if constexpr (has_value) {
      if (sizeof(Value) >= 4 && wave.all_active) {
        __builtin_memcpy(wave.at(args.result * 4), results.rows, sizeof results.rows);
      } else {
        merge(wave, args, results, Lanes, 0);
      }
    }
    if constexpr (has_flag) write_flags(wave, args, gather_flags<Lanes>(results.flags), Lanes);
    return true;
  }

  template <class T>
  RASM_LANE static auto any_source(const Wave& wave, const LaneArguments& args, u32 slot,
                                   Spread& spread) {
    if constexpr (std::same_as<T, bool>) {
      spread_flags<max_lanes>(uniform_value<u64>(wave, args, slot), spread.flags);
      return MaskSource{spread.flags.data()};
    } else {
      const u32* row = wave.at(args.sources[slot] * 4);
      if ((args.uniform >> slot & 1) != 0)
        row = spread_source(wave, args, slot, dwords_of<T>, spread);
      return RowSource<T>{row, wave.lanes, shift_of(args, slot)};
    }
  }

  template <class T, u32 Lanes, bool Uniform>
  RASM_LANE static auto known_source(const Wave& wave, const LaneArguments& args, u32 slot,
                                     LaneFlags<Lanes>& mask) {
    if constexpr (std::same_as<T, bool>) {
      spread_flags<Lanes>(uniform_value<BitsOf<u8[Lanes / 8]>>(wave, args, slot), mask);
      return MaskSource{mask.data()};
    } else if constexpr (!Uniform) {
      return RowSource<T>{wave.at(args.sources[slot] * 4), Lanes, shift_of(args, slot)};
    } else if constexpr (sizeof(T) == 2) {
      return UniformSource<T>{
          low_half<T>(uniform_value<u32>(wave, args, slot) >> shift_of(args, slot))};
    } else {
      return UniformSource<T>{std::bit_cast<T>(uniform_value<BitsOf<T>>(wave, args, slot))};
    }
  }

  template <u32 Count>
  RASM_LANE static void keep(const Result& result, Results<Count>& results, std::size_t lane) {
    if constexpr (has_value) to_dwords(value_of(result), &results.rows[0][lane], Count);
    if constexpr (!has_value) {
      results.flags[lane] = result ? -1 : 0;
    } else if constexpr (has_flag) {
      results.flags[lane] = result.flag ? -1 : 0;
    }
  }

  template <u32 Count>
  RASM_LANE static u64 nan_lanes(const Results<Count>& results) {
    const RowSource<Value> values{results.rows[0], Count, 0};
    alignas(64) LaneFlags<Count> nans;
    RASM_ALL_AT_ONCE(Count)
    for (std::size_t lane = 0; lane < Count; ++lane) nans[lane] = is_nan(values[lane]) ? -1 : 0;
    return gather_flags<Count>(nans);
  }

  /// Writes the active lanes.
  template <u32 Count>
  RASM_LANE static void merge(Wave& wave, const LaneArguments& args, const Results<Count>& results,
                              u32 lanes, u32 first) {
    const auto [shift, field] = ResultField::of<Value>(args);
    u32* row = wave.at(args.result * 4) + first;
    for (u32 part = 0; part < dwords_of<Value>; ++part, row += lanes)
      blend<Count>(row, results.rows[part], wave.lane_mask.data() + first, field, shift);
  }

  /// The whole mask is written, with zero for inactive lanes.
  RASM_LANE static void write_flags(Wave& wave, const LaneArguments& args, u64 flags, u32 lanes) {
    constexpr RegisterOffset exec = Wave::scalar_offset(sreg::exec);
    if (lanes == max_lanes) {
      wave.write<u64>(args.flags * 4, flags & wave.read<u64>(exec));
    } else {
      wave.write<u32>(args.flags * 4, static_cast<u32>(flags) & wave.read(exec));
    }
  }
};

}  // namespace detail
}  // namespace rasm::amdgpu

// Conversions to fp8, fp6 and fp4, with and without a scale, and all stochastic rounding.
#include <fmt/core.h>

#include "lane_binding.hpp"
#include "matrix_operations.hpp"

namespace rasm::amdgpu {
namespace {

RASM_LANE u32 next_random(u32 state) { return state << 1 ^ (state >> 31 != 0 ? 197 : 0); }

/// The conversions of eight and sixteen values differ in small ways from all the others.
template <u32 Count>
constexpr bool is_matrix_fragment = Count == 8 || Count == 16;

/// Gives each of `Count` values, in order, the random bits for its rounding.
template <u32 Count>
struct Stochastic {
  u32 state;

  template <const NarrowFormat& Format, u32 Index>
  RASM_LANE u32 code(f32 value, bool saturate) {
    u32 random = state;
    if constexpr (is_matrix_fragment<Count>)
      random = Index % 2 == 0 ? state << 16 : state & 0xffff0000;
    if constexpr (!is_matrix_fragment<Count> || Index % 2 == 1) state = next_random(state);
    return stochastic_code<Format>(value, random, saturate);
  }
};

struct Nearest {
  template <const NarrowFormat& Format, u32 Index>
  RASM_LANE u32 code(f32 value, bool saturate) const {
    return nearest_code<Format>(value, saturate);
  }
};

/// Divides by two to the exponent of `scale`, rounds and packs. `source` reads element `Index`.
template <const NarrowFormat& Format, u32 Count>
RASM_LANE auto narrow_elements(FloatMode mode, u32 scale, auto rounding, const auto& source) {
  const f32 factor = widened_e8m0(254 - (scale >> 23 & 0xff));
  return pack_elements<Format.width(), Count>([&]<u32 Index>() __attribute__((always_inline)) {
    const f32 value = source.template operator()<Index>();
    const bool infinity_is_nan =
        is_matrix_fragment<Count> && Format.width() == 8 && mode.saturates();
    const f32 size = infinity_is_nan && is_infinite(value) ? __builtin_nanf("") : value * factor;
    // A NaN takes the value's sign, since the host's choice is not portable.
    const f32 scaled = __builtin_copysignf(size, value);
    return rounding.template code<Format, Index>(scaled, mode.saturates());
  });
}

template <class Wide, u32 Index>
RASM_LANE f32 wide_element(FloatMode mode, const auto& values) {
  return flushed(from_bits<Wide>(element_of<8 * sizeof(Wide), Index>(values)),
                 mode.flushes_inputs<Wide>());
}

template <class Wide, u32 Count>
using Values = Packed<8 * sizeof(Wide) * Count>;
template <const NarrowFormat& Format, u32 Count>
using Codes = Packed<Format.width() * Count>;

template <const NarrowFormat& Format, class Wide, u32 Count>
RASM_LANE Codes<Format, Count> narrow_all(FloatMode mode, const Values<Wide, Count>& values,
                                          u32 scale, auto rounding) {
  return narrow_elements<Format, Count>(mode, scale, rounding,
                                        [&]<u32 Index>() __attribute__((always_inline)) {
                                          return wide_element<Wide, Index>(mode, values);
                                        });
}

template <const NarrowFormat& Format, class Wide, u32 Count>
RASM_LANE Codes<Format, Count> nearest_all(FloatMode mode, Values<Wide, Count> values, u32 scale) {
  return narrow_all<Format, Wide, Count>(mode, values, scale, Nearest{});
}

template <const NarrowFormat& Format, class Wide, u32 Count>
RASM_LANE Codes<Format, Count> stochastic_all(FloatMode mode, Values<Wide, Count> values, u32 seed,
                                              u32 scale) {
  return narrow_all<Format, Wide, Count>(mode, values, scale, Stochastic<Count>{seed});
}

template <const NarrowFormat& Format>
RASM_LANE Codes<Format, 32> nearest_interleaved(FloatMode mode, Dwords<16> even, Dwords<16> odd,
                                                u32 scale) {
  return narrow_elements<Format, 32>(
      mode, scale, Nearest{}, [&]<u32 Index>() __attribute__((always_inline)) {
        return wide_element<f32, Index / 2>(mode, Index % 2 == 0 ? even : odd);
      });
}

template <const NarrowFormat& Format, u32 Count>
RASM_LANE u16 narrow_few(FloatMode mode, f32 first, f32 second, u32 scale, auto rounding) {
  return narrow_elements<Format, Count>(mode, scale, rounding,
                                        [&]<u32 Index>() { return Index == 0 ? first : second; });
}

template <const NarrowFormat& Format, class Wide>
RASM_LANE u16 nearest_pair(FloatMode mode, Wide first, Wide second, u32 scale) {
  return narrow_few<Format, 2>(mode, first, second, scale, Nearest{});
}

template <const NarrowFormat& Format, class Wide>
RASM_LANE u16 stochastic_pair(FloatMode mode, Wide first, Wide second, u32 seed, u32 scale) {
  return narrow_few<Format, 2>(mode, first, second, scale, Stochastic<2>{seed});
}

template <const NarrowFormat& Format, class Wide>
RASM_LANE u16 stochastic_one(FloatMode mode, Wide value, u32 seed, u32 scale) {
  return narrow_few<Format, 1>(mode, value, 0, scale, Stochastic<1>{seed});
}

/// An infinity stays one, as in every other conversion to 16 bits.
template <const NarrowFormat& Format>
RASM_LANE u16 stochastic_half(FloatMode mode, f32 value, u32 seed) {
  return stochastic_code<Format>(value, seed, mode.saturates() && is_finite(value));
}

template <const NarrowFormat& Format>
RASM_LANE u32 stochastic_halves(FloatMode mode, f32 low, f32 high, u32 seeds) {
  return pack_halves(stochastic_half<Format>(mode, low, seeds << 16),
                     stochastic_half<Format>(mode, high, seeds & 0xffff0000));
}

/// Writes one or two codes to the byte or the half that the instruction selects.
struct PartWriter {
  LaneOperation operation;
  u32 result_bits;
  bool splits_source = false;  ///< The first source holds both values.

  void operator()(Binding& binding) const {
    Instruction& instruction = binding.instruction;
    after_dpp(binding, [&] {
      arrange_sources(instruction);
      if (result_bits == 16) {
        select_half(instruction.dst[0], instruction.modifiers, 3);
      } else {
        select_byte(instruction);
      }
      operation.with(LaneOperation::own_modifiers)(binding);
    });
  }

 private:
  void arrange_sources(Instruction& instruction) const {
    const LaneKernel& kernel = *operation.kernel;
    auto& sources = instruction.src;
    const bool halves = kernel.sources[0].bytes == 2;
    if (splits_source) {
      const Operand both = sources[0];
      sources = {both, both, sources[1], sources[2]};
      for (u32 at = 0; at < 2; ++at) {
        const Operand dword = both.is_register() ? both.part(at) : both;
        sources[at] = halves ? half_of(both, at == 1) : dword;
      }
    } else if (halves) {
      select_half(sources[0], instruction.modifiers, 0);
    }
    Operand& last = sources[kernel.source_count - 1];
    if (!last.present()) last = unit_scale;
  }

  /// Writing one byte and keeping the rest is what SDWA does.
  static void select_byte(Instruction& instruction) {
    constexpr i32 preserve = 2;
    const Modifiers given = std::exchange(instruction.modifiers, {});
    instruction.form = static_cast<u8>(Form::sdwa);
    instruction.dst[0].flags = 0;
    instruction.modifiers.set(Modifier::dst_unused, preserve);
    instruction.modifiers.set(Modifier::dst_sel,
                              given.get(Modifier::byte_sel) | given.get(Modifier::op_sel) >> 2);
  }
};

template <const NarrowFormat& Format, class Wide>
PartWriter nearest_pair_writer() {
  return {lanewise<nearest_pair<Format, Wide>>(), 2 * Format.width(), Float16<Wide>};
}

template <const NarrowFormat& Format, class Wide>
PartWriter stochastic_writer() {
  if constexpr (Format.width() == 4) {
    return {lanewise<stochastic_pair<Format, Wide>>(LaneOperation::inexact), 8, true};
  } else {
    return {lanewise<stochastic_one<Format, Wide>>(LaneOperation::inexact), 8};
  }
}

template <const NarrowFormat& Format, class Wide>
std::string row_name(std::string_view kind) {
  return fmt::format("v_cvt_{}_{}_{}", kind, format_name(Format), type_name<Wide>);
}

template <const NarrowFormat& Format, class Wide, u32 Count>
void add_scaled_run(OperationSet& operations) {
  if constexpr (Count == 32 && std::same_as<Wide, f32>) {
    operations.add(row_name<Format, Wide>("scalef32_2xpk16"),
                   lanewise<nearest_interleaved<Format>>());
  } else {
    operations.add(row_name<Format, Wide>(fmt::format("scalef32_pk{}", Count)),
                   lanewise<nearest_all<Format, Wide, Count>>());
  }
  operations.add(row_name<Format, Wide>(fmt::format("scalef32_sr_pk{}", Count)),
                 lanewise<stochastic_all<Format, Wide, Count>>(LaneOperation::inexact));
}

template <const NarrowFormat& Format, class Wide>
void add_scaled(OperationSet& operations) {
  if constexpr (Format.width() == 6) {
    add_scaled_run<Format, Wide, 16>(operations);
    add_scaled_run<Format, Wide, 32>(operations);
  } else {
    add_scaled_run<Format, Wide, 8>(operations);
    operations.add(row_name<Format, Wide>("scalef32_pk"), nearest_pair_writer<Format, Wide>());
    operations.add(row_name<Format, Wide>(Format.width() == 4 ? "scalef32_sr_pk" : "scalef32_sr"),
                   stochastic_writer<Format, Wide>());
  }
}

template <const NarrowFormat&... Formats>
void add_scaled_from_all_types(OperationSet& operations) {
  (add_scaled<Formats, f32>(operations), ...);
  (add_scaled<Formats, f16>(operations), ...);
  (add_scaled<Formats, bf16>(operations), ...);
}

template <const NarrowFormat& Format>
void add_stochastic_halves(OperationSet& operations, std::string_view type) {
  constexpr u32 traits = LaneOperation::inexact | LaneOperation::own_modifiers;
  operations.add(fmt::format("v_cvt_sr_{}_f32", type),
                 PartWriter{lanewise<stochastic_half<Format>>(traits), 16});
  operations.add(fmt::format("v_cvt_sr_pk_{}_f32", type),
                 lanewise<stochastic_halves<Format>>(traits));
}

}  // namespace

void add_narrowing_conversions(OperationSet& operations, const GpuTarget& target) {
  using namespace narrow;
  for_each_unscaled_pair(target, [&]<const NarrowFormat & Format, class Wide>() {
    operations.add(row_name<Format, Wide>("pk"), nearest_pair_writer<Format, Wide>());
    operations.add(row_name<Format, Wide>("sr"), stochastic_writer<Format, Wide>());
  });
  if (target.has("e5m3_conversions")) {
    operations.add("v_cvt_pk_fp8_f32",
                   or_e5m3(nearest_pair_writer<fp8, f32>(), nearest_pair_writer<e5m3, f32>()));
    operations.add("v_cvt_sr_fp8_f32",
                   or_e5m3(stochastic_writer<fp8, f32>(), stochastic_writer<e5m3, f32>()));
  }
  add_scaled_from_all_types<fp8, bf8, fp6, bf6, fp4>(operations);
  add_stochastic_halves<half>(operations, "f16");
  add_stochastic_halves<brain>(operations, "bf16");
  operations.add("v_prng_b32", lanewise<next_random>());
}

}  // namespace rasm::amdgpu

// Conversions from fp8, fp6 and fp4, with and without a scale.
#include <fmt/core.h>

#include <limits>

#include "lane_binding.hpp"
#include "matrix_operations.hpp"

namespace rasm::amdgpu {
namespace {

template <class Wide>
RASM_LANE u32 scaled_bits(f32 value, f32 scale, bool saturate) {
  const f32 product = value * scale;
  if constexpr (Float16<Wide>) {
    constexpr f32 largest = std::numeric_limits<f32>::max();
    const f32 limit = saturate && is_finite(value) ? largest : __builtin_inff();
    const Wide result = narrowed<Wide>(std::clamp(product, -limit, limit), saturate);
    return is_nan(product) ? FloatFormat<Wide>::default_nan : result.bits;
  } else {
    return is_nan(product) ? FloatFormat<f32>::default_nan : bits_of(product);
  }
}

/// Only the exponent of `scale` counts. Denormal results are kept in every mode.
template <const NarrowFormat& Format, class Wide, u32 Count>
RASM_LANE Packed<8 * sizeof(Wide) * Count> widen_all(FloatMode mode,
                                                     Packed<Format.width() * Count> codes,
                                                     u32 scale) {
  const f32 factor = widened_e8m0(scale >> 23);
  return pack_elements<8 * sizeof(Wide), Count>([&]<u32 Index>() __attribute__((always_inline)) {
    const f32 value = widened<Format>(element_of<Format.width(), Index>(codes));
    return scaled_bits<Wide>(value, factor, mode.saturates());
  });
}

template <class Wide, u32 Count>
using FewResults =
    std::conditional_t<sizeof(Wide) * Count == 2, u16, Packed<8 * sizeof(Wide) * Count>>;

/// One or two codes from a part of a register.
template <const NarrowFormat& Format, class Wide, u32 Count>
RASM_LANE FewResults<Wide, Count> widen_part(FloatMode mode, u32 codes, u32 scale, u32 first_bit) {
  return widen_all<Format, Wide, Count>(mode, codes >> first_bit, scale);
}

/// Reads the byte or the half that the instruction selects. SDWA's selection is the lane loop's.
struct PartReader {
  LaneOperation operation;
  u32 source_bits;

  void operator()(Binding& binding) const {
    Instruction& instruction = binding.instruction;
    const u32 op_sel = instruction.modifiers.get(Modifier::op_sel);
    const u32 byte = instruction.modifiers.get(Modifier::byte_sel) | (op_sel & 3);
    const bool high = instruction.src[0].has(Operand::high) || (op_sel & 1) != 0;
    const u32 half = high ? 16 : 0;
    instruction.src[0].flags = 0;
    if (!instruction.src[1].present()) instruction.src[1] = unit_scale;
    instruction.src[2] = Operand::literal(source_bits == 8 ? 8 * byte : half);
    if (operation.kernel->result.bytes == 2)
      select_half(instruction.dst[0], instruction.modifiers, 3);
    operation(binding);
  }
};

template <const NarrowFormat& Format, class Wide, u32 Count>
PartReader part_reader() {
  return {lanewise<widen_part<Format, Wide, Count>>(LaneOperation::own_modifiers),
          Format.width() * Count};
}

/// Both halves of the wave take their scales from the same sixteen lanes, a byte for each half.
struct SharedScales {
  ScalarSource<> uniform;
  RegisterOffset from = 0;  ///< If the scales are not uniform.
  RegisterOffset to = 0;
  std::array<u32, 2> bytes{};
};

void fetch_shared_scales(Wave& wave, const SharedScales& scales) {
  alignas(64) std::array<u32, row_lanes> row;
  if (scales.from != 0) {
    std::memcpy(row.data(), wave.at(scales.from), sizeof row);
  } else {
    row.fill(scales.uniform(wave));
  }
  for (u32 half = 0; half < scales.bytes.size(); ++half) {
    u32* to = wave.at(scales.to) + half * row_lanes;
    const u32 shift = 8 * scales.bytes[half];
    for (u32 lane = 0; lane < row_lanes; ++lane) to[lane] = (row[lane] >> shift & 0xff) << 23;
  }
}

/// The byte of the scale register for the lower and for the upper half of the wave.
std::array<u32, 2> scale_bytes(u32 scale_sel, u32 code_bits) {
  const auto bit = [&](u32 at) { return bit_field(scale_sel, at, 1); };
  if (code_bits == 8) {
    if (bit(3) != 0) return {2 * bit(1), 2 * bit(1) + 1};
    return {2 * bit(1) + bit(2), 2 * bit(1) + bit(2)};
  }
  if (bit(2) != 0) return {bit(1), bit(1) + 2};
  return {2 * bit(1), 2 * bit(1) + 1};
}

/// Takes E8M0 scales as they lie for a matrix instruction, in place of an f32 for each lane.
struct BlockScaled {
  LaneOperation operation;
  u32 code_bits;

  void operator()(Binding& binding) const {
    Binder& binder = binding.binder;
    Operand& scales = binding.instruction.src[1];
    const u32 scale_sel = binding.instruction.modifiers.get(Modifier::scale_sel);
    const Operand fetched = binder.temporary(OperandKind::vector);
    SharedScales args{.to = binder.destination(fetched),
                      .bytes = scale_bytes(scale_sel, code_bits)};
    if (scales.per_lane()) {
      args.from = binder.source(scales) + scale_sel % 2 * row_lanes * u32{sizeof(u32)};
    } else {
      args.uniform = binding.scalar(scales);
    }
    binder.emit<fetch_shared_scales>(args);
    scales = fetched;
    operation(binding);
  }
};

template <const NarrowFormat& Format, class Wide>
void add_scaled(OperationSet& operations) {
  const auto row = [](std::string_view kind) {
    return fmt::format("v_cvt_{}_{}_{}", kind, type_name<Wide>, format_name(Format));
  };
  constexpr u32 width = Format.width();
  constexpr u32 count = width == 6 ? 16 : 8;
  const LaneOperation block = lanewise<widen_all<Format, Wide, count>>();
  operations.add(row(fmt::format("scale_pk{}", count)), BlockScaled{block, width});
  if constexpr (width == 6) {
    operations.add(row("scalef32_pk32"), lanewise<widen_all<Format, Wide, 32>>());
  } else {
    operations.add(row("scalef32_pk"), part_reader<Format, Wide, 2>());
  }
  if constexpr (width == 8 && !std::same_as<Wide, bf16>)
    operations.add(row("scalef32"), part_reader<Format, Wide, 1>());
}

template <const NarrowFormat&... Formats>
void add_scaled_to_all_types(OperationSet& operations) {
  (add_scaled<Formats, f32>(operations), ...);
  (add_scaled<Formats, f16>(operations), ...);
  (add_scaled<Formats, bf16>(operations), ...);
}

}  // namespace

void add_widening_conversions(OperationSet& operations, const GpuTarget& target) {
  using namespace narrow;
  for_each_unscaled_pair(target, [&]<const NarrowFormat & Format, class Wide>() {
    const std::string types = fmt::format("{}_{}", type_name<Wide>, format_name(Format));
    operations.add("v_cvt_" + types, part_reader<Format, Wide, 1>());
    operations.add("v_cvt_pk_" + types, part_reader<Format, Wide, 2>());
  });
  if (target.has("e5m3_conversions"))
    operations.add("v_cvt_f32_fp8",
                   or_e5m3(part_reader<fp8, f32, 1>(), part_reader<e5m3, f32, 1>()));
  add_scaled_to_all_types<fp8, bf8, fp6, bf6, fp4>(operations);
}

}  // namespace rasm::amdgpu

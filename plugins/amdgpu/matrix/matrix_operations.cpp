// Binds a matrix instruction: steps for the modifiers that it uses, around one product.
#include "matrix_operations.hpp"

#include <fmt/core.h>

#include <mutex>

#include "kernels.hpp"
#include "rasm/amdgpu/constants.hpp"
#include "rasm/amdgpu/mode.hpp"
#include "rasm/amdgpu/modifiers.hpp"
#include "rasm/core/diagnostic.hpp"
#include "staging.hpp"

namespace rasm::amdgpu {
namespace matrix {
namespace {

/// A target's plans, each made when first needed and then shared by all code on all threads.
class Plans {
 public:
  const Plan& of(const MatrixInstruction& matrix, u32 lanes) {
    const std::scoped_lock lock(mutex_);
    return plans_.try_emplace(&matrix, matrix, lanes).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<const MatrixInstruction*, Plan> plans_;
};

constexpr bool is_16_bit(MatrixType type) { return bits_of(type) == 16; }

/// The sign bits of two dwords of such elements.
constexpr u64 sign_bits(MatrixType type) {
  return type == MatrixType::f64 ? 0x8000000000000000 : 0x8000000080000000;
}

/// How an inline constant is read as C. LLVM's text has some 16-bit ones as f64; hardware does not.
constexpr OperandType constant_type(MatrixType type) {
  if (is_16_bit(type)) return type == MatrixType::f16 ? OperandType::f16 : OperandType::bf16;
  return type == MatrixType::f64 ? OperandType::f64 : OperandType::f32;
}

class MatrixBinder {
 public:
  MatrixBinder(Binding& binding, const MatrixInstruction& matrix, const Plan& plan)
      : target_(binding.target),
        binder_(binding.binder),
        instruction_(binding.instruction),
        matrix_(matrix),
        plan_(plan) {}

  void bind() {
    const MatrixType type = matrix_.a.type;
    const bool is_integer = matrix_.d.type == MatrixType::i32;
    binder_.inexact = !is_integer && type != MatrixType::f32 && type != MatrixType::f64;

    Product product{.plan = &plan_, .a = factor(0).offset(), .b = factor(1).offset()};
    product.saturates = (is_integer && modifier(Modifier::clamp) != 0) ||
                        (mode::fp16_overflow.of(binder_.mode) != 0 &&
                         target_.has("matrix_saturates_with_fp16_overflow") &&
                         (type != MatrixType::f32 || has_broadcast_fields()));
    if (matrix_.sparse()) {
      product.selectors = binder_.source(per_lane_source(2));
      product.first_selector_bit = first_selector_bit();
    }
    if (matrix_.scaled()) {
      product.a_scales = scales(0, plan_.a).offset();
      product.b_scales = scales(1, plan_.b).offset();
    }
    product.c = addend().offset();

    const Operand& destination = instruction_.dst[0];
    const bool narrows = is_16_bit(matrix_.d.type);
    Staged result(
        binder_, narrows ? binder_.temporary(OperandKind::vector, matrix_.d.items()) : destination);
    result.claim();
    product.d = result.offset();
    emit_product(binder_, matrix_.d.type, product);
    if (flushes_sums(2)) result.flush_denormals(MatrixType::f32);
    if (narrows) result.narrow_into(destination, matrix_.d, uses_high_halves(), product.saturates);
  }

 private:
  u32 modifier(Modifier id) const { return instruction_.modifiers.get(id); }
  bool modifier_bit(Modifier id, u32 bit) const { return bit_field(modifier(id), bit, 1) != 0; }
  bool has_broadcast_fields() const { return target_.has("matrix_broadcast"); }
  bool uses_high_halves() const {
    return matrix_.d.pitch == 32 && modifier_bit(Modifier::op_sel, 2);
  }

  /// f64 MFMA has its negations in the field that is otherwise `blgp`.
  bool negates(u32 source) const {
    const bool in_blgp = matrix_.d.type == MatrixType::f64 && modifier_bit(Modifier::blgp, source);
    return in_blgp || modifier_bit(Modifier::neg, source) || modifier_bit(Modifier::neg_lo, source);
  }

  /// `keep` is the bit of MODE's field that keeps these denormals: 1 for inputs, 2 for results.
  bool mode_flushes(u32 keep) const {
    return matrix_.a.type == MatrixType::f32 && (mode::denorm_32.of(binder_.mode) & keep) == 0 &&
           target_.has("matrix_f32_follows_denormal_mode");
  }
  bool flushes_sums(u32 keep) const {
    return (is_16_bit(matrix_.a.type) || mode_flushes(keep)) &&
           target_.has("matrix_flushes_denormals");
  }

  /// The fields can name scalars too, but whole rows are read from there.
  const Operand& per_lane_source(u32 source) const {
    if (instruction_.src[source].per_lane()) return instruction_.src[source];
    throw Error("A, B and the sparse indices must be in vector registers");
  }

  /// A or B.
  Staged factor(u32 source) {
    const MatrixType type = source == 0 ? matrix_.a.type : matrix_.b.type;
    Staged staged(binder_, per_lane_source(source));
    if (const std::optional<QuadMap> map = source == 0 ? broadcast_of_a() : broadcast_of_b())
      staged.move_quads(*map);
    if (mode_flushes(1) || flushes_sums(1)) staged.flush_denormals(type);

    u64 flipped = 0;
    if (is_16_bit(type)) {
      if (negates(source)) flipped |= 0x0000800000008000;
      if (modifier_bit(Modifier::neg_hi, source)) flipped |= sign_bits(type);
    } else if (bits_of(type) >= 32 && negates(source)) {
      flipped = sign_bits(type);
    }
    if (flipped != 0 || (plan_.reads_registers && overlaps_result(staged)))
      staged.change_bits(0, flipped);
    return staged;
  }

  /// Whether `cbsz`, `abid` and `blgp` move lanes; some instructions give them other uses.
  bool broadcasts() const {
    return !matrix_.sparse() && matrix_.choice == MatrixInstruction::Choice::none &&
           matrix_.d.type != MatrixType::f64;
  }

  /// In each group of 2^cbsz blocks, all read block `abid`.
  std::optional<QuadMap> broadcast_of_a() const {
    const u32 group = std::min<u32>(1U << modifier(Modifier::cbsz), matrix_.blocks);
    if (!broadcasts() || group == 1) return std::nullopt;
    const u32 block_quads = matrix_.m / 4;
    QuadMap map;
    for (u32 quad = 0; quad < map.size(); ++quad) {
      const u32 block = quad / block_quads / group * group + modifier(Modifier::abid) % group;
      map[quad] = block * block_quads + quad % block_quads;
    }
    return map;
  }

  std::optional<QuadMap> broadcast_of_b() const {
    // For each `blgp`, the sixteen lanes that each sixteen read.
    static constexpr u8 sources[8][4] = {{0, 1, 2, 3}, {0, 1, 0, 1}, {2, 3, 2, 3}, {1, 2, 3, 0},
                                         {0, 0, 0, 0}, {1, 1, 1, 1}, {2, 2, 2, 2}, {3, 3, 3, 3}};
    const u32 pattern = modifier(Modifier::blgp) % 8;
    if (!broadcasts() || pattern == 0) return std::nullopt;
    QuadMap map;
    for (u32 quad = 0; quad < map.size(); ++quad)
      map[quad] = sources[pattern][quad / 4] * 4 + quad % 4;
    return map;
  }

  /// A register holds as many sets of selectors as fit.
  u32 first_selector_bit() const {
    const u32 set_bits = 2 * plan_.selectors.items;
    const u32 chosen = modifier(Modifier::cbsz) % 4 == 0 ? modifier(Modifier::abid) : 0;
    return (chosen | modifier(Modifier::index_key)) * set_bits % 32;
  }

  Staged scales(u32 side, const Factor& factor) {
    const Operand& operand = instruction_.src[3 + side];
    const Extent& extent = factor.scale_extent;
    // MFMA chooses a byte of each lane, and WMMA a half of the wave.
    const u32 byte = (modifier_bit(Modifier::op_sel, side) ? 1 : 0) +
                     (modifier_bit(Modifier::op_sel_hi, side) ? 2 : 0);
    const u32 first_bit = has_broadcast_fields() ? 8 * byte : 0;
    const u32 half = modifier(side == 0 ? Modifier::matrix_a_scale : Modifier::matrix_b_scale) % 2;
    const u32 format =
        modifier(side == 0 ? Modifier::matrix_a_scale_fmt : Modifier::matrix_b_scale_fmt);
    if (format > static_cast<u32>(ScaleFormat::e4m3))
      throw Error(fmt::format("{} is not a scale format", format));

    const u32 dwords = divide_up(extent.items, 4);
    Staged staged(binder_, operand);
    if (operand.is_number()) {
      staged = Staged::constant(binder_, constant_scale(operand) * 0x0101010101010101, dwords);
    } else if (!operand.per_lane()) {
      staged = Staged::scalar_byte(binder_, operand, first_bit, dwords);
    }
    staged.decode_scales(extent, static_cast<ScaleFormat>(format),
                         extent.groups == 1 ? half * strip_lanes : 0, first_bit);
    return staged;
  }

  /// MFMA takes a constant's exponent. WMMA takes its low byte, and reads 0 as a scale of one.
  u64 constant_scale(const Operand& constant) const {
    if (has_broadcast_fields()) return bit_field<u64>(constant.value, 23, 8);
    return constant.value == 0 ? 0x7f : constant.value & 0xff;
  }

  Staged addend_as_stored() {
    const Operand& operand = matrix_.sparse() ? instruction_.dst[0] : instruction_.src[2];
    if (operand.per_lane()) return {binder_, operand};
    if (operand.kind != OperandKind::constant)
      throw Error("C must be vector registers or an inline constant");
    const u32 width = bits_of(matrix_.c.type);
    const u64 bits =
        constant_value(operand.index, constant_type(matrix_.c.type)) & low_bits<u64>(width);
    return Staged::constant(binder_, bits * (~u64{0} / low_bits<u64>(width)), matrix_.c.dwords());
  }

  /// C, with 16-bit elements widened.
  Staged addend() {
    Staged staged = addend_as_stored();
    const MatrixType type = matrix_.c.type;
    if (is_16_bit(type)) staged.widen(matrix_.c, uses_high_halves());
    if (flushes_sums(1)) staged.flush_denormals(MatrixType::f32);
    const u64 signs = type == MatrixType::i32 || matrix_.sparse() ? 0 : sign_bits(type);
    const u64 cleared = modifier_bit(Modifier::neg_hi, 2) ? signs : 0;
    const u64 flipped = negates(2) ? signs : 0;
    // One tile's results must not overwrite another's addends.
    const bool straddles =
        overlaps_result(staged) && staged.offset() != binder_.destination(instruction_.dst[0]);
    if (cleared != 0 || flipped != 0 || straddles) staged.change_bits(cleared, flipped);
    return staged;
  }

  bool overlaps_result(const Staged& source) const {
    const Operand& result = instruction_.dst[0];
    const u32 row_bytes = binder_.layout.row_bytes();
    const RegisterOffset first = binder_.destination(result);
    return source.offset() < first + result.dwords * row_bytes &&
           first < source.offset() + source.operand().dwords * row_bytes;
  }

  const GpuTarget& target_;
  Binder& binder_;
  const Instruction& instruction_;
  const MatrixInstruction& matrix_;
  const Plan& plan_;
};

void add_products(OperationSet& operations, const GpuTarget& target) {
  const OperationSet::Bind bind = [plans = std::make_shared<Plans>()](Binding& binding) {
    const MatrixInstruction* matrix = find_matrix_instruction(binding.target, binding.instruction);
    if (matrix == nullptr) throw Error("A and B must each be fp8, bf8, fp6, bf6 or fp4 (0 to 4)");
    MatrixBinder(binding, *matrix, plans->of(*matrix, binding.target.wave_size())).bind();
  };
  for (const MatrixInstruction& matrix : target.matrix_instructions())
    if (matrix.codes == std::array<u8, 2>{}) operations.add(matrix.name, bind);

  for (const std::string_view row :
       {"v_mfma_ld_scale_b32", "v_wmma_ld_scale_paired_b32", "v_wmma_ld_scale16_paired_b64"})
    operations.refuse(row,
                      "it has a meaning only as the first half of a scaled matrix instruction");
}

}  // namespace
}  // namespace matrix

void add_matrix_operations(OperationSet& operations, const GpuTarget& target) {
  matrix::add_products(operations, target);
  add_dot_products(operations, target);
  add_widening_conversions(operations, target);
  add_narrowing_conversions(operations, target);
}

}  // namespace rasm::amdgpu

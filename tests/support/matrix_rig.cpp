#include "support/matrix_rig.hpp"

#include <fmt/core.h>

#include "rasm/core/codec.hpp"

namespace rasm::testing {
namespace {

bool has_accumulators(const WaveRig& rig) { return rig.target().capability("agprs") != 0; }

std::string type_modifiers(const Target& target, const MatrixInstruction& matrix) {
  const auto [a, b] = matrix.codes;
  if (matrix.choice == MatrixInstruction::Choice::none) return "";
  if (matrix.choice == MatrixInstruction::Choice::signedness)
    return fmt::format("neg_lo:[{},{},0]", a, b);
  if (target.has("matrix_broadcast")) return fmt::format("cbsz:{} blgp:{}", a, b);
  return fmt::format("matrix_a_fmt:{} matrix_b_fmt:{}", a, b);
}

}  // namespace

const MatrixInstruction& matrix_named(const Target& target, std::string_view row, MatrixType a,
                                      MatrixType b) {
  for (const MatrixInstruction& matrix : target.matrix_instructions())
    if (matrix.name == row && (a == MatrixType::none || (matrix.a.type == a && matrix.b.type == b)))
      return matrix;
  throw Error(fmt::format("{} has no {} of those types", target.name(), row));
}

std::string place_of(const MatrixLayout& layout, u32 row, u32 column, u32 block) {
  const MatrixPlace place = layout.locate(row, column, block);
  return fmt::format("lane {}, dword {}, bit {}", place.lane, place.dword, place.bit);
}

MatrixOperand MatrixOperand::moved(u32 lanes, u32 bits) const {
  MatrixOperand other = *this;
  other.lane_offset_ += lanes;
  other.bit_offset_ += bits;
  return other;
}

std::span<u32> MatrixOperand::dword(u32 index) const {
  return accumulators_ ? rig_->a(first_ + index) : rig_->v(first_ + index);
}

u64 MatrixOperand::get(u32 row, u32 column, u32 block) const {
  const MatrixPlace place = layout_.locate(row, column, block);
  const u32 lane = place.lane + lane_offset_;
  const u64 pair = dword(place.dword)[lane] | u64{dword(place.dword + 1)[lane]} << 32;
  return bit_field(pair, place.bit + bit_offset_, bits_of(layout_.type));
}

void MatrixOperand::set(u32 row, u32 column, u32 block, u64 bits) const {
  const MatrixPlace place = layout_.locate(row, column, block);
  const u32 copies = layout_.copy_mask();
  for (u32 copy = 0; copy <= copies; copy += 16) {
    u32& low = dword(place.dword)[place.lane + lane_offset_ + copy];
    u32& high = dword(place.dword + 1)[place.lane + lane_offset_ + copy];
    const u64 pair =
        with_bit_field(low | u64{high} << 32, place.bit + bit_offset_, bits_of(layout_.type), bits);
    low = static_cast<u32>(pair);
    high = static_cast<u32>(pair >> 32);
  }
}

std::string MatrixOperand::text() const {
  return fmt::format("{}[{}:{}]", accumulators_ ? 'a' : 'v', first_, first_ + layout_.dwords() - 1);
}

MatrixRig::MatrixRig(WaveRig& wave_rig, const MatrixInstruction& instruction)
    : rig(wave_rig),
      matrix(instruction),
      a(rig, matrix.a, 0),
      b(rig, matrix.b, 16),
      c(rig, matrix.c, matrix.sparse() ? 64 : 32, has_accumulators(rig)),
      d(rig, matrix.d, 64, has_accumulators(rig)),
      selectors(rig, matrix.selectors, 100),
      a_scales(rig, matrix.a_scales, 102),
      b_scales(rig, matrix.b_scales, 104) {}

std::string MatrixRig::text(std::string_view modifiers, std::string_view addend,
                            std::string_view scales) const {
  std::string line = fmt::format("{} {}, {}, {}, ", rig.target().codec().mnemonic(matrix.opcode),
                                 matrix.sparse() ? c.text() : d.text(), a.text(), b.text());
  line += addend.empty() ? (matrix.sparse() ? selectors : c).text() : addend;
  if (matrix.scaled()) {
    line += ", ";
    line += scales.empty() ? a_scales.text() + ", " + b_scales.text() : scales;
  }
  return fmt::format("{} {} {}", line, type_modifiers(rig.target(), matrix), modifiers);
}

}  // namespace rasm::testing

// Runs one matrix instruction on operands that a test sets and reads element by element.
#pragma once

#include <string>

#include "rasm/core/matrix.hpp"
#include "support/wave_rig.hpp"

namespace rasm::testing {

/// The target's instruction of this row. If modifiers choose its types, these are the ones wanted.
const MatrixInstruction& matrix_named(const Target& target, std::string_view row,
                                      MatrixType a = MatrixType::none,
                                      MatrixType b = MatrixType::none);

/// Such as "lane 19, dword 2, bit 16".
std::string place_of(const MatrixLayout& layout, u32 row, u32 column, u32 block = 0);

/// One operand's registers.
class MatrixOperand {
 public:
  MatrixOperand(WaveRig& rig, const MatrixLayout& layout, u32 first, bool accumulators = false)
      : rig_(&rig), layout_(layout), first_(first), accumulators_(accumulators) {}

  const MatrixLayout& layout() const { return layout_; }
  /// The same elements so many lanes and bits further on, where another set of them lies.
  MatrixOperand moved(u32 lanes, u32 bits) const;

  u64 get(u32 row, u32 column, u32 block = 0) const;
  /// Writes every copy of the element.
  void set(u32 row, u32 column, u32 block, u64 bits) const;
  /// `bits_at(row, column, block)` for each element.
  void fill(const auto& bits_at) const {
    for (u32 block = 0; block < layout_.blocks; ++block)
      for (u32 row = 0; row < layout_.rows; ++row)
        for (u32 column = 0; column < layout_.columns; ++column)
          set(row, column, block, bits_at(row, column, block));
  }
  void fill_with(u64 bits) const {
    fill([&](u32, u32, u32) { return bits; });
  }

  std::span<u32> dword(u32 index) const;
  std::string text() const;

 private:
  WaveRig* rig_;
  MatrixLayout layout_;
  u32 first_;
  bool accumulators_;
  u32 lane_offset_ = 0;
  u32 bit_offset_ = 0;
};

/// C is in D's registers for a sparse instruction, and in others for a dense one.
struct MatrixRig {
  MatrixRig(WaveRig& wave_rig, const MatrixInstruction& instruction);

  /// The statement, with whatever modifiers choose its types. Arguments that are not empty replace
  /// C, and the two scales.
  std::string text(std::string_view modifiers = "", std::string_view addend = "",
                   std::string_view scales = "") const;
  void run(std::string_view modifiers = "") const { rig.run(text(modifiers)); }

  WaveRig& rig;
  const MatrixInstruction& matrix;
  MatrixOperand a;
  MatrixOperand b;
  MatrixOperand c;
  MatrixOperand d;
  MatrixOperand selectors;
  MatrixOperand a_scales;
  MatrixOperand b_scales;
};

}  // namespace rasm::testing

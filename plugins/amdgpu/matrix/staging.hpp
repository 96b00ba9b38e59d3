// The steps before and after a matrix product, one for each modifier. They ignore EXEC, as it does.
#pragma once

#include "plan.hpp"
#include "rasm/core/micro_op.hpp"

namespace rasm::amdgpu::matrix {

/// The encodings of a block scale, by their numbers in an instruction.
enum class ScaleFormat : u8 { e8m0, e5m3, e4m3 };

/// For each four lanes of a wave64, the four that they read.
using QuadMap = std::array<u8, 16>;

/// The registers that a step reads and writes.
struct Move {
  RegisterOffset from;
  RegisterOffset to;
  u32 dwords;  ///< In each lane.
};

/// An operand on its way to a kernel. The first step that changes it moves it to temporaries.
class Staged {
 public:
  Staged(Binder& binder, const Operand& operand) : binder_(&binder), operand_(operand) {}

  /// `dwords` temporaries that hold `bits`: its low half in even ones, its high half in odd ones.
  static Staged constant(Binder& binder, u64 bits, u32 dwords);
  /// Temporaries with one byte of a scalar register in all their bytes.
  static Staged scalar_byte(Binder& binder, const Operand& scalar, u32 first_bit, u32 dwords);

  const Operand& operand() const { return operand_; }
  RegisterOffset offset() const { return binder_->source(operand_); }

  /// Clears some bits and then flips some. The masks span two dwords, as for `constant`.
  void change_bits(u64 cleared, u64 flipped);
  void flush_denormals(MatrixType type);
  void move_quads(const QuadMap& map);
  /// Makes each 16-bit item an f32. `high` chooses the half where a dword has only one.
  void widen(const MatrixLayout& layout, bool high);
  /// The reverse, into `destination`. With `saturate`, no finite number becomes an infinity.
  void narrow_into(const Operand& destination, const MatrixLayout& layout, bool high,
                   bool saturate) const;
  /// Makes strips of f32 from the scales that start at this lane and bit.
  void decode_scales(const Extent& extent, ScaleFormat format, u32 first_lane, u32 first_bit);

  /// Lets later steps change the registers where they are.
  void claim() { claimed_ = true; }

 private:
  Move move_to_temporaries(u32 dwords);
  Move in_place_if_possible();

  Binder* binder_;
  Operand operand_;
  bool claimed_ = false;
};

}  // namespace rasm::amdgpu::matrix

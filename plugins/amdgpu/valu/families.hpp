// The families of vector instructions, one to a source file, and what their tables share.
#pragma once

#include "rasm/amdgpu/lane_operation.hpp"
#include "valu/arithmetic.hpp"

namespace rasm::amdgpu::lane {

using enum LaneOperation::Trait;

/// Registers meanings by row name without its `v_`.
class Table {
 public:
  Table(OperationSet& operations, const GpuTarget& target);

  void add(std::string_view name, const LaneOperation& operation);
  void add_steps(std::string_view name, OperationSet::Bind bind);
  /// A 16-bit instruction from before `op_sel`: on some targets it clears the upper half.
  void add_legacy(std::string_view name, const LaneOperation& operation);

 private:
  OperationSet* operations_;
  u32 legacy_traits_;
};

void add_bit_operations(Table& table);
void add_byte_operations(Table& table);
void add_comparisons(Table& table);
void add_conversions(Table& table);
void add_cross_lane_operations(Table& table);
void add_division_steps(Table& table);
void add_float_arithmetic(Table& table);
void add_float_parts(Table& table);
void add_integer_arithmetic(Table& table);
void add_min_max(Table& table);
void add_moves(Table& table);
void add_transcendentals(Table& table);

/// `v_fma_f32`, for the instructions that are built on it.
LaneOperation fused_multiply_add();

/// A row that holds each lane's number.
Operand emit_lane_numbers(Binder& binder);

}  // namespace rasm::amdgpu::lane

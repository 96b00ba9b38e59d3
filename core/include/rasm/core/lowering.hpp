// What a target supplies so that the builder can turn values and memory ops into instructions.
#pragma once

#include <span>

#include "rasm/core/effects.hpp"
#include "rasm/core/kernel_descriptor.hpp"
#include "rasm/core/memory_op.hpp"

namespace rasm {

struct MatrixInstruction;

/// What every target does on one element, or on a pair of `f16`. The builder makes the rest of
/// these. Integers have 32 bits unless it says otherwise, and are scalar if the result is.
// clang-format off
enum class Operation : u8 {
  add, subtract,            ///< Also of 64 bits.
  multiply, multiply_high, minimum, maximum,
  divide, multiply_add, reciprocal, square_root,  ///< Of floats.
  bit_and, bit_or, bit_xor, and_not,              ///< Of any type.
  shift_left, shift_right,  ///< Also of 64 bits. The distance wraps at the width.
  extract_bits,             ///< A value, its first bit and a width below 32; the two are numbers.
  select,                   ///< A condition and two values of any type.
  convert,                  ///< Between `f32` or `f64` and the other, an integer, or a narrower float.
  first_lane,               ///< A scalar from the first active lane.
  narrow_lanes,             ///< Gives EXEC, then clears its bits that a mask does not have.
  equal, not_equal, less, less_equal, greater, greater_equal,  ///< Scalar ones of 32 bits only.
};
// clang-format on

constexpr bool is_comparison(Operation operation) { return operation >= Operation::equal; }

/// Where a lowering's instructions go.
class Emitter {
 public:
  virtual ~Emitter() = default;

  /// New registers, aligned for any instruction that takes them all.
  virtual RegisterValue temporary(Storage storage, Type type = Type::u32, u32 count = 1) = 0;
  /// Takes an instruction that resolves once its registers are placed. A branch's operand is an
  /// expression whose index is a label. `is_copy` says that it only moves `src[0]` to `dst[0]`.
  virtual void emit(const Instruction& instruction, bool is_copy) = 0;
};

/// What a kernel wants to know when a wave starts. Each value that is present is to be set.
struct WaveInputs {
  std::array<RegisterValue, 3> local_id{};
  std::array<RegisterValue, 3> group_id{};
  RegisterValue lane_id{};
  bool arguments = false;
  Dim3 block{};  ///< Zeros if it is not known.
};

/// A value is aligned to the first number if it has two dwords, and to the second if it has more.
struct RegisterLimits {
  u32 registers = 0;
  std::array<u32, 2> alignment{1, 1};
};

/// Stateless, and safe to share between threads. What the target lacks throws `Error`. Nothing
/// emitted changes a register of the caller's but the result, SCC, and M0 for `buffer_to_local`.
class Lowering {
 public:
  virtual ~Lowering() = default;

  /// Emits any instruction, with the copies that make its operands legal.
  virtual void instruction(Emitter& out, const Instruction& instruction) const = 0;
  /// Between any two storages but from lanes to a scalar. A number fills `to` with itself.
  virtual void copy(Emitter& out, const RegisterValue& to, const RegisterValue& from) const = 0;
  /// `result` may be an operand, but does not overlap one otherwise.
  virtual void compute(Emitter& out, Operation operation, const RegisterValue& result,
                       std::span<const RegisterValue> operands) const = 0;
  virtual void access(Emitter& out, const MemoryOp& op) const = 0;
  /// `operands` are D, A, B and C.
  virtual void multiply(Emitter& out, const MatrixInstruction& shape,
                        std::span<const RegisterValue, 4> operands) const = 0;

  virtual void jump(Emitter& out, u32 label) const = 0;
  /// On a comparison of two scalars or numbers.
  virtual void jump_if(Emitter& out, Operation comparison, const RegisterValue& left,
                       const RegisterValue& right, u32 label) const = 0;
  virtual void jump_if_no_lanes(Emitter& out, u32 label) const = 0;
  /// The workgroup's waves meet, and then see each other's earlier stores.
  virtual void barrier(Emitter& out) const = 0;
  virtual void save_scc(Emitter& out, const RegisterValue& to) const = 0;
  virtual void restore_scc(Emitter& out, const RegisterValue& from) const = 0;
  /// Sets what `descriptor` must say for these inputs. Gives the pointer to the arguments.
  virtual RegisterValue enter(Emitter& out, const WaveInputs& inputs,
                              KernelDescriptor& descriptor) const = 0;
  virtual void exit(Emitter& out) const = 0;

  /// Gives a resolved instruction.
  virtual Instruction switch_banks(Banks from, Banks to) const = 0;

  /// For a workgroup of this many work-items. Where accumulators share the vector file, the limit
  /// for vector registers is that of both together.
  virtual RegisterLimits limits(Storage file, u32 workgroup_size) const = 0;
  /// Where sums of matrix products are best kept.
  virtual Storage matrix_storage() const = 0;
  virtual TransposeWidth transpose_width(u32 element_bits) const = 0;
  virtual BufferFields buffer_fields() const = 0;
  virtual TensorFields tensor_fields() const = 0;
};

}  // namespace rasm

// How opcodes get their meanings: by row name, as functions that emit micro-ops.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/core/micro_op.hpp"

namespace rasm::amdgpu {

class InstructionSet;
class OperationSet;

/// For a step that needs only the wave.
struct NoArguments {};

/// A scalar register or a constant, read without a branch: one of the two parts is always zero.
template <class T = u32>
struct ScalarSource {
  RegisterOffset offset = Wave::scalar_offset(Wave::zero);
  T constant = 0;

  T operator()(const Wave& wave) const { return wave.read<T>(offset) | constant; }
};

/// One instruction on its way to micro-ops. By now register banks and indexing are applied, and
/// `special` operands have become constants or scalar temporaries. After the operation, EXEC is
/// expanded if a `dst` names it; an operation that writes it implicitly does that itself.
struct Binding {
  Instruction instruction;  ///< A copy, which a step may point at temporaries.
  Binder& binder;
  const GpuTarget& target;
  const OperationSet& operations;

  /// An absent operand reads as zero.
  template <class T = u32>
  ScalarSource<T> scalar(const Operand& operand) const {
    if (operand.is_register()) return {.offset = binder.source(operand)};
    return {.constant = static_cast<T>(operand.value)};
  }
};

/// Marks an instruction on which a wave may be spinning, so that other workgroups get their turn.
void emit_poll(Binder& binder);

class OperationSet {
 public:
  using Bind = std::function<void(Binding&)>;

  /// The name under which to add the meaning of any two instructions issued as a pair.
  static constexpr std::string_view pair = "pair";

  explicit OperationSet(const InstructionSet& instructions) : instructions_(&instructions) {}

  const InstructionSet& instructions() const { return *instructions_; }

  /// A later meaning replaces an earlier one. Rows that the target lacks do no harm.
  void add(std::string_view row, Bind bind);
  /// For what a compute kernel cannot use: privileged, trap-handler and graphics instructions.
  void refuse(std::string_view row, std::string_view reason);

  bool implements(Opcode opcode) const;
  std::string_view refusal(Opcode opcode) const;

  /// Runs the meaning of `binding.instruction.opcode`. Throws `Error` if there is none.
  void bind(Binding& binding) const;
  /// Runs another row's meaning on the instruction.
  void bind(Binding& binding, std::string_view row) const;

 private:
  struct Meaning {
    Bind bind;
    std::string_view refusal;
  };

  std::string_view operation(Opcode opcode) const;
  const Meaning& find(std::string_view row) const;

  const InstructionSet* instructions_;
  std::map<std::string, Meaning, std::less<>> meanings_;
};

}  // namespace rasm::amdgpu

// The lowering that every family derives from, and the shorthand in which lowerings are written.
#pragma once

#include <initializer_list>
#include <unordered_map>

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/amdgpu/instruction_set.hpp"
#include "rasm/core/lowering.hpp"

namespace rasm::amdgpu {

class Sequence;

/// A transposing LDS load of one element size.
struct TransposeLoad {
  u32 element_bits = 0;
  std::string_view name;
  TransposeWidth width;
};

class GpuLowering : public Lowering {
 public:
  explicit GpuLowering(const GpuTarget& target);

  void instruction(Emitter& out, const Instruction& instruction) const override;
  void copy(Emitter& out, const RegisterValue& to, const RegisterValue& from) const override;
  void compute(Emitter& out, Operation operation, const RegisterValue& result,
               std::span<const RegisterValue> operands) const override;
  void access(Emitter& out, const MemoryOp& op) const override;
  void multiply(Emitter& out, const MatrixInstruction& shape,
                std::span<const RegisterValue, 4> operands) const override;

  void jump(Emitter& out, u32 label) const override;
  void jump_if(Emitter& out, Operation comparison, const RegisterValue& left,
               const RegisterValue& right, u32 label) const override;
  void jump_if_no_lanes(Emitter& out, u32 label) const override;
  void barrier(Emitter& out) const override;
  void save_scc(Emitter& out, const RegisterValue& to) const override;
  void restore_scc(Emitter& out, const RegisterValue& from) const override;
  RegisterValue enter(Emitter& out, const WaveInputs& inputs,
                      KernelDescriptor& descriptor) const override;
  void exit(Emitter& out) const override;

  Instruction switch_banks(Banks from, Banks to) const override;

  RegisterLimits limits(Storage file, u32 workgroup_size) const override;
  Storage matrix_storage() const override;
  TransposeWidth transpose_width(u32 element_bits) const override;
  BufferFields buffer_fields() const override;
  TensorFields tensor_fields() const override;

  const GpuTarget& target() const { return *target_; }
  const Codec& codec() const { return *codec_; }
  const InstructionSet& instructions() const { return instructions_; }

  /// By row name; `no_opcode` if the target lacks it.
  Opcode find(std::string_view name) const;
  /// Throws an `Error` that says what needed the capability.
  void require(std::string_view capability, std::string_view what) const;
  const TransposeLoad& transpose_load(u32 element_bits) const;

 protected:
  virtual std::span<const TransposeLoad> transpose_loads() const { return {}; }
  /// For a target whose waves start with their workgroup's ids in trap temporaries.
  virtual void read_group_id(Sequence& code, const RegisterValue& id, u32 axis) const;

 private:
  const GpuTarget* target_;
  const Codec* codec_;
  InstructionSet instructions_;
  std::unordered_map<std::string_view, Opcode> rows_;
};

/// Emits instructions by their row names, with their operands made legal.
class Sequence {
 public:
  struct Argument : Operand {
    Argument(const Operand& operand) : Operand(operand) {}
    Argument(const RegisterValue& value) : Operand(value.operand()) {}
    Argument(u32 number) : Operand(Operand::literal(number)) {}
  };
  using Arguments = std::initializer_list<Argument>;

  Sequence(const GpuLowering& lowering, Emitter& out) : lowering_(&lowering), out_(&out) {}

  const GpuLowering& lowering() const { return *lowering_; }
  const GpuTarget& target() const { return lowering_->target(); }
  Emitter& out() const { return *out_; }
  bool has(std::string_view name) const { return lowering_->find(name) != no_opcode; }

  Instruction make(std::string_view name, Arguments results = {}, Arguments sources = {}) const;
  /// For instructions whose operands are best said in their own syntax.
  Instruction parse(std::string_view text) const;

  void emit(const Instruction& instruction) const { lowering_->instruction(*out_, instruction); }
  void emit(std::string_view name, Arguments results = {}, Arguments sources = {}) const {
    emit(make(name, results, sources));
  }
  /// These two emit into a new value, and give it.
  RegisterValue scalar(std::string_view name, Arguments sources) const;
  RegisterValue vector(std::string_view name, Arguments sources, Type type = Type::u32) const;

  void copy(const RegisterValue& to, const RegisterValue& from) const {
    lowering_->copy(*out_, to, from);
  }
  RegisterValue copy_to(Storage storage, const RegisterValue& from) const;
  /// `value` itself if it is there already.
  RegisterValue in(Storage storage, const RegisterValue& value) const {
    return value.storage == storage ? value : copy_to(storage, value);
  }
  RegisterValue new_mask() const {
    return out_->temporary(Storage::scalar, Type::mask, target().wave_size() / 32);
  }

 private:
  const GpuLowering* lowering_;
  Emitter* out_;
};

}  // namespace rasm::amdgpu

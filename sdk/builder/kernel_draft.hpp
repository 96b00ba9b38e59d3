// What a `KernelBuilder` and its values share: the program so far, and what it asks of a launch.
#pragma once

#include "builder/machine_code.hpp"
#include "rasm/builder/kernel_builder.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::builder {

/// How a value was computed, for an access or a branch that can do that work itself.
struct Origin {
  Operation operation = Operation::add;
  RegisterValue left;
  RegisterValue right;
  u32 time = 0;
};

/// An open branch or loop.
struct Region {
  bool is_loop = false;
  bool divergent = false;
  bool in_else = false;
  bool has_break = false;  ///< Some lanes may have left it for the end of the loop around it.
  u32 start = 0;           ///< A loop's label.
  u32 next = 0;            ///< The label to go to once no lane is left.
  u32 first_step = 0;
  u32 outer = 0;
  RegisterValue lanes_after{};
  RegisterValue else_lanes{};
};

struct Argument {
  KernelArgument about;
  RegisterValue value;
};

struct FinishedKernel {
  MachineCode code;
  KernelDescriptor descriptor;
  KernelMetadata metadata;
  u32 scalars = 0;  ///< Without VCC and the like.
};

class KernelDraft {
 public:
  using Group = Program::Group;

  KernelDraft(const Target& target, std::string name, const KernelOptions& options);
  static KernelDraft& of(KernelBuilder& builder) { return *builder.kernel_; }

  const Target& target() const { return program_.target(); }
  const Lowering& lowering() const { return program_.lowering(); }
  const KernelOptions& options() const { return options_; }
  const Program& program() const { return program_; }
  /// Throws `Error` once the kernel is finished.
  Program& edit();

  Value wrap(const RegisterValue& value) { return {this, value}; }
  /// Throws `Error` for an empty value, or one of another kernel.
  const RegisterValue& own(const Value& value) const;
  std::string describe(const RegisterValue& value) const;
  /// Throws `Error` if it is wider than any instruction's operand.
  Operand operand(const RegisterValue& value) const;
  bool is_variable(const RegisterValue& value) const;
  void require_variable(const RegisterValue& value) const;

  // Values and single operations.
  RegisterValue new_value(Storage storage, Type type, u64 count = 1);
  RegisterValue new_variable(Storage storage, Type type, u64 count, u32 alignment);
  void copy(const RegisterValue& to, const RegisterValue& from);
  RegisterValue copy_to(Storage storage, const RegisterValue& from);
  RegisterValue compute(Operation operation, Storage storage, Type type, u32 count,
                        std::span<const RegisterValue> operands);
  void remember(const RegisterValue& result, Operation operation, const RegisterValue& left,
                const RegisterValue& right);
  /// Null unless the operands still hold what they did.
  const Origin* origin(const RegisterValue& value) const;
  void native(const Instruction& instruction);
  void access(MemoryOp op);

  // Conditions and control flow.
  RegisterValue exec() const;
  RegisterValue as_mask(const RegisterValue& condition);
  void assign_mask(const RegisterValue& to, const RegisterValue& condition);
  void begin_if(const RegisterValue& condition);
  void begin_else();
  void end_if();
  void begin_loop();
  void break_if(const RegisterValue& condition);
  void end_loop();

  // What the launch supplies.
  Value add_argument(KernelArgument about, Type type, u32 count);
  Value add_lds(std::string_view name, u64 bytes, u32 alignment);
  Value local_id(u32 axis);
  Value group_id(u32 axis);
  Value global_id(u32 axis);
  Value group_size(u32 axis);
  Value group_count(u32 axis);
  Value lane_id();
  Value wave_id();
  /// The same value for each equal key, computed once at the kernel's start.
  template <class Compute>
  Value once(const std::array<u64, 4>& key, const Compute& compute) {
    if (const auto found = computed_once_.find(key); found != computed_once_.end())
      return found->second;
    Value value;
    edit().hoist([&] { value = compute(); });
    return computed_once_[key] = value;
  }

  const FinishedKernel& finish();

 private:
  Value entry_value(RegisterValue& slot, Storage storage, std::string_view name);
  Value hidden_argument(std::string_view kind, u32 offset, Type type);
  void jump_on(const RegisterValue& condition, bool when, u32 label);
  void change_lanes(Operation operation, const RegisterValue& mask, const RegisterValue& by);
  void skip_if_no_lanes();
  Region& innermost(bool is_loop, std::string_view what);
  void close_region();

  void emit_entry(FinishedKernel& result);
  void load_arguments(const RegisterValue& pointer);
  bool is_read(const RegisterValue& value) const;
  void place_registers(FinishedKernel& result);

  Program program_;
  std::string name_;
  KernelOptions options_;
  std::vector<Origin> origins_;
  std::vector<u32> origin_of_;  ///< By value; shorter than the values if the last ones have none.
  std::vector<Region> regions_;

  std::vector<Argument> arguments_;
  std::vector<Argument> hidden_;  ///< Their offsets count from the end of the others.
  u32 argument_bytes_ = 0;
  WaveInputs inputs_;
  std::vector<std::string> lds_names_;
  u32 lds_bytes_ = 0;
  std::map<std::array<u64, 4>, Value> computed_once_;

  bool ended_ = false;
  std::optional<FinishedKernel> finished_;
};

/// The kernel of the first value that has one; null if all are plain numbers.
KernelDraft* kernel_of(std::span<const Value> values);

/// Reads the `[i]` or `[i:j]` that may follow a value's name, and gives that view of it.
RegisterValue read_view(std::string_view& text, const RegisterValue& value, std::string_view name,
                        Scope& scope);

}  // namespace rasm::builder

// What a target supplies so that its kernels can run on the emulator.
#pragma once

#include <span>
#include <string_view>

#include "rasm/core/micro_op.hpp"

namespace rasm {

struct Effects;

/// What an instruction may get at, besides registers.
struct Reach {
  bool global = false;
  bool local = false;
  bool scratch = false;
  bool other_waves = false;  ///< They may run before it ends.

  bool any() const { return global || local || scratch; }
};

/// What is the same for every wave of a launch.
struct DispatchState {
  KernelDescriptor descriptor;
  RegisterLayout layout;
  Dim3 cluster_size{1, 1, 1};  ///< In workgroups.
  u64 dispatch_packet = 0;
  u64 queue = 0;
  u64 kernarg = 0;
  u64 dispatch_id = 0;
  u32 private_segment_bytes = 0;  ///< For each work-item, a dynamic stack included.
  std::span<const std::byte> kernarg_bytes;
};

/// Stateless, and safe to share between threads.
class Emulation {
 public:
  virtual ~Emulation() = default;

  virtual RegisterLayout register_layout(const KernelDescriptor& descriptor) const = 0;
  virtual u32 initial_mode(const KernelDescriptor& descriptor) const = 0;
  /// How many bytes past the kernel's entry a wave starts.
  virtual u32 entry_skip(const KernelDescriptor& descriptor) const = 0;

  /// Loads the zeroed registers of a workgroup's waves as the hardware would.
  virtual void start(const DispatchState& dispatch, Workgroup& workgroup) const = 0;

  /// Emits a decoded instruction's micro-ops. Throws `Error` where it has no meaning.
  virtual void bind(const Instruction& instruction, Binder& binder) const = 0;

  /// `Scheduling::describe`, with the banks, indexing and skipping that `mode` sets.
  virtual Reach describe(const Instruction& instruction, u32 mode, Effects& effects) const = 0;

  virtual bool implements(Opcode opcode) const = 0;
  /// Why the opcode is refused on purpose; empty if it is not.
  virtual std::string_view refusal(Opcode opcode) const = 0;
};

}  // namespace rasm

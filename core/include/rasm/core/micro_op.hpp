// The emulator's unit of work, and the binder through which a plugin makes it.
//
// An instruction is bound once to a few micro-ops: its operation, and steps before and after it
// for whichever modifiers it uses. Code is bound separately for each value of the MODE register
// that reaches it, so rounding, denormal and indexing modes are constants here.
#pragma once

#include <array>
#include <memory_resource>
#include <new>
#include <type_traits>

#include "rasm/core/kernel_descriptor.hpp"
#include "rasm/core/wave.hpp"

namespace rasm {

struct alignas(64) MicroOp {
  /// Gives the micro-op to run next, or null to stop the wave.
  using Handler = const MicroOp* (*)(Wave&, const MicroOp*);

  Handler run = nullptr;
  std::array<std::byte, 48> storage{};
  u64 address = 0;  ///< Of its instruction.

  template <class Args>
  static constexpr bool holds = sizeof(Args) <= sizeof storage && alignof(Args) <= 8;

  template <class Args>
  const Args& args() const {
    if constexpr (holds<Args>) {
      return *std::launder(reinterpret_cast<const Args*>(storage.data()));
    } else {
      return *args<const Args*>();
    }
  }
};

/// A destination of jumps. Its code is bound when a wave first gets there.
struct Block {
  const MicroOp* entry = nullptr;
};

/// Ends the wave's time slice. It goes on at `next` when its status allows.
inline const MicroOp* suspend(Wave& wave, Wave::Status status, const MicroOp* next) {
  wave.status = status;
  wave.next = next;
  return nullptr;
}

inline const MicroOp* jump(Wave& wave, const Block& block) {
  if (--wave.fuel > 0) [[likely]]
    return block.entry;
  return suspend(wave, Wave::Status::ready, block.entry);
}

/// A step is `void step(Wave&, const Args&)`. One that steers the wave is
/// `const MicroOp* step(Wave&, const Args&, const MicroOp* next)`.
/// A step reports a fault by throwing `MemoryFault` or `Error`; the emulator adds the place.
template <auto Step, class Args>
const MicroOp* run_step(Wave& wave, const MicroOp* op) {
  if constexpr (std::is_invocable_v<decltype(Step), Wave&, const Args&>) {
    Step(wave, op->args<Args>());
    return op + 1;
  } else {
    return Step(wave, op->args<Args>(), op + 1);
  }
}

/// An `Error` thrown while binding stops a wave that gets to the instruction, and no other.
class Binder {
 public:
  virtual ~Binder() = default;

  template <auto Step, class Args>
  void emit(const Args& args) {
    emit(&run_step<Step, Args>, args);
  }

  template <class Args>
  void emit(MicroOp::Handler handler, const Args& args) {
    static_assert(std::is_trivially_copyable_v<Args>);
    if constexpr (MicroOp::holds<Args>) {
      new (append(handler).storage.data()) Args(args);
    } else {
      emit(handler, keep(args));
    }
  }

  /// A copy that lasts as long as the micro-ops: a table, a constant row, a cache for one site.
  /// Bound code belongs to one thread, so a step may write to it.
  template <class T>
  T* keep(const T& value) {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (arena().allocate(sizeof(T), alignof(T))) T(value);
  }

  /// Where to read a register. `null` reads as zero.
  RegisterOffset source(const Operand& operand) const {
    return operand.is_null() ? Wave::scalar_offset(Wave::zero) : layout.offset(operand);
  }
  /// Where to write a register. Writes to `null` or to an absent operand are lost.
  RegisterOffset destination(const Operand& operand) const {
    const bool lost = operand.is_null() || !operand.present();
    return lost ? Wave::scalar_offset(Wave::sink) : layout.offset(operand);
  }

  /// Scalar or vector registers that are free until the instruction ends.
  Operand temporary(OperandKind file, u32 dwords = 1);

  /// The code at `target`, under the present `mode`.
  virtual const Block& block(u64 target) = 0;
  /// Says that the last micro-op never goes on to the next instruction.
  virtual void end_block() = 0;

  /// Whether accesses to this space are to be shown to `Dispatcher::observer`.
  virtual bool observed(Space space) const = 0;
  /// Whether global accesses are to go through `Dispatcher::cache`.
  virtual bool cached() const = 0;

  KernelDescriptor descriptor;
  RegisterLayout layout;
  u64 address = 0;       ///< Of the instruction being bound.
  u64 next_address = 0;  ///< Of the one after it.
  u32 mode = 0;          ///< The MODE register. A change holds from the next instruction on.
  bool inexact = false;  ///< Set by an operation whose last bits the manual leaves to the hardware.

 protected:
  virtual MicroOp& append(MicroOp::Handler handler) = 0;
  virtual std::pmr::memory_resource& arena() = 0;

  void begin_instruction(u64 first, u64 end);

 private:
  u32 scalar_temporaries_ = 0;
  u32 vector_temporaries_ = 0;
};

}  // namespace rasm

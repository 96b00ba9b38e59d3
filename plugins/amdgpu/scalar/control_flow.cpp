// Branches, calls, the end of a program, and the instructions that only pace the hardware.
#include <fmt/core.h>

#include "rasm/amdgpu/mode.hpp"
#include "rasm/core/diagnostic.hpp"
#include "scalar.hpp"

namespace rasm::amdgpu {
namespace {

u64 label_address(const Binding& binding, const Operand& label) {
  return binding.binder.next_address + 4 * static_cast<i16>(label.value);
}

const Block* label_block(const Binding& binding, const Operand& label) {
  return &binding.binder.block(label_address(binding, label));
}

const MicroOp* always(Wave& wave, const Block* const& block, const MicroOp* /*next*/) {
  return jump(wave, *block);
}

struct Conditional {
  const Block* block;
  RegisterOffset tested;
};

template <class T, bool IfZero>
const MicroOp* branch_if(Wave& wave, const Conditional& branch, const MicroOp* next) {
  return (wave.read<T>(branch.tested) == 0) == IfZero ? jump(wave, *branch.block) : next;
}

template <u32 Register, bool IfZero>
void bind_conditional(Binding& binding) {
  const Conditional branch{label_block(binding, binding.instruction.src[0]),
                           Wave::scalar_offset(Register)};
  if (Register != sreg::scc && binding.target.wave_size() == 64) {
    binding.binder.emit<branch_if<u64, IfZero>>(branch);
  } else {
    binding.binder.emit<branch_if<u32, IfZero>>(branch);
  }
}

void bind_branch(Binding& binding) {
  binding.binder.emit<always>(label_block(binding, binding.instruction.src[0]));
  binding.binder.end_block();
}

struct Constant64 {
  RegisterOffset result;
  u64 value;
};

void write_constant(Wave& wave, const Constant64& write) { wave.write(write.result, write.value); }

void bind_return_address(Binding& binding) {
  Binder& binder = binding.binder;
  binder.emit<write_constant>(
      Constant64{binder.destination(binding.instruction.dst[0]), binder.next_address});
}

/// Most sites go to one place again and again, so each remembers its last.
struct LastJump {
  u64 address = 0;
  const Block* block = nullptr;
};

struct Indirect {
  ScalarSource<u64> address;
  u64 base;
  u64 return_address;
  RegisterOffset result;
  u32 mode;
  LastJump* last;
};

const MicroOp* jump_indirect(Wave& wave, const Indirect& indirect, const MicroOp* /*next*/) {
  const u64 address = (indirect.base + indirect.address(wave)) & ~u64{3};
  wave.write(indirect.result, indirect.return_address);
  LastJump& last = *indirect.last;
  if (last.block == nullptr || last.address != address) {
    if (wave.dispatcher->find(address) == nullptr)
      throw Error(fmt::format("there is no code at {:#x}", address));
    last = {address, &wave.dispatcher->block(address, indirect.mode)};
  }
  return jump(wave, *last.block);
}

template <bool Relative>
void bind_indirect(Binding& binding) {
  Binder& binder = binding.binder;
  binder.emit<jump_indirect>(Indirect{.address = binding.scalar<u64>(binding.instruction.src[0]),
                                      .base = Relative ? binder.next_address : 0,
                                      .return_address = binder.next_address,
                                      .result = binder.destination(binding.instruction.dst[0]),
                                      .mode = binder.mode,
                                      .last = binder.keep(LastJump{})});
  binder.end_block();
}

/// The branch stack lies in the first scalar registers; MODE has its depth.
struct StackEntry {
  u64 exec;
  u64 address;
};
constexpr ModeField stack_depth{29, 3};

struct Fork {
  ScalarSource<u64> operand;  ///< The lanes that branch; for a join, the depth at the fork.
  ScalarSource<u64> destination;
  u64 next_address;
  u32 mode;
};

const MicroOp* take(Wave& wave, const StackEntry& path, u32 mode, u32 depth) {
  wave.write(Wave::scalar_offset(sreg::exec), path.exec);
  wave.expand_exec();
  return jump(wave, wave.dispatcher->block(path.address, stack_depth.in(mode, depth)));
}

const MicroOp* fork(Wave& wave, const Fork& fork, const MicroOp* /*next*/) {
  const u32 depth = stack_depth.of(fork.mode);
  const StackEntry pass{fork.operand(wave) & wave.exec(), fork.destination(wave)};
  const StackEntry fail{~fork.operand(wave) & wave.exec(), fork.next_address};
  if (fail.exec == 0) return take(wave, pass, fork.mode, depth);
  if (pass.exec == 0) return take(wave, fail, fork.mode, depth);
  const bool fail_first = std::popcount(fail.exec) < std::popcount(pass.exec);
  wave.write(Wave::scalar_offset(4 * depth), fail_first ? pass : fail);
  return take(wave, fail_first ? fail : pass, fork.mode, depth + 1);
}

const MicroOp* join(Wave& wave, const Fork& join, const MicroOp* next) {
  if (stack_depth.of(join.mode) == static_cast<u32>(join.operand(wave))) return next;
  const u32 depth = (stack_depth.of(join.mode) - 1) & low_bits(stack_depth.width);
  return take(wave, wave.read<StackEntry>(Wave::scalar_offset(4 * depth)), join.mode, depth);
}

template <auto Step>
void bind_stack_branch(Binding& binding) {
  Operand destination = binding.instruction.src[1];
  if (destination.kind == OperandKind::immediate)
    destination.value = static_cast<i64>(label_address(binding, destination));
  binding.binder.emit<Step>(Fork{binding.scalar<u64>(binding.instruction.src[0]),
                                 binding.scalar<u64>(destination), binding.binder.next_address,
                                 binding.binder.mode});
}

/// A wave64 loop that runs each half of the wave in turn; `tested` keeps the other half's EXEC.
const MicroOp* begin_halves(Wave& wave, const Conditional& loop, const MicroOp* next) {
  u32& low = wave.scalars[sreg::exec];
  u32& high = wave.scalars[sreg::exec + 1];
  if (low == 0 && high == 0) return jump(wave, *loop.block);
  wave.write<u32>(loop.tested, low == 0 ? 0 : std::exchange(high, 0));
  wave.expand_exec();
  return next;
}

const MicroOp* end_halves(Wave& wave, const Conditional& loop, const MicroOp* next) {
  u32& low = wave.scalars[sreg::exec];
  u32& high = wave.scalars[sreg::exec + 1];
  u32& kept = *wave.at(loop.tested);
  const bool again = high == 0 && kept != 0;
  if (high != 0) low = kept;
  if (again) high = std::exchange(kept, std::exchange(low, 0));
  wave.expand_exec();
  return again ? jump(wave, *loop.block) : next;
}

template <auto Step>
void bind_halves(Binding& binding) {
  binding.binder.emit<Step>(Conditional{label_block(binding, binding.instruction.src[0]),
                                        binding.binder.destination(binding.instruction.dst[0])});
}

const MicroOp* end_program(Wave& wave, const NoArguments& /*args*/, const MicroOp* /*next*/) {
  return suspend(wave, Wave::Status::ended, nullptr);
}

void bind_end(Binding& binding) {
  binding.binder.emit<end_program>(NoArguments{});
  binding.binder.end_block();
}

void bind_trap(Binding& binding) {
  // The runtime's handler returns at once from a debug trap, when no debugger is attached.
  constexpr i64 debug_trap = 3;
  if (binding.instruction.src[0].value != debug_trap) throw Error("the kernel trapped");
}

void bind_halt(Binding& binding) {
  if (binding.instruction.src[0].value != 0) throw Error("the wave halted itself");
}

void add_pacing(OperationSet& set) {
  // Everything completes as it is issued here; the `waits` and `hazards` checks judge these.
  for (const std::string_view row : {"s_nop",
                                     "s_waitcnt",
                                     "s_waitcnt_vscnt",
                                     "s_waitcnt_vmcnt",
                                     "s_waitcnt_expcnt",
                                     "s_waitcnt_lgkmcnt",
                                     "s_wait_alu",
                                     "s_wait_idle",
                                     "s_wait_event",
                                     "s_wait_loadcnt",
                                     "s_wait_storecnt",
                                     "s_wait_samplecnt",
                                     "s_wait_bvhcnt",
                                     "s_wait_expcnt",
                                     "s_wait_dscnt",
                                     "s_wait_kmcnt",
                                     "s_wait_loadcnt_dscnt",
                                     "s_wait_storecnt_dscnt",
                                     "s_wait_xcnt",
                                     "s_wait_asynccnt",
                                     "s_wait_tensorcnt",
                                     "s_delay_alu",
                                     "s_clause"})
    set.add(row, [](Binding&) {});
  // Scheduling, instruction fetch and profiling, none of which a kernel can see.
  for (const std::string_view row :
       {"s_setprio", "s_setprio_inc_wg", "s_wakeup", "s_wakeup_barrier", "s_icache_inv",
        "s_set_inst_prefetch_distance", "s_version", "s_incperflevel", "s_decperflevel",
        "s_ttracedata", "s_ttracedata_imm"})
    set.add(row, [](Binding&) {});
  // Never taken, since no debugger is attached.
  for (const std::string_view row : {"s_cbranch_cdbgsys", "s_cbranch_cdbguser",
                                     "s_cbranch_cdbgsys_or_user", "s_cbranch_cdbgsys_and_user"})
    set.add(row, [](Binding&) {});
  for (const std::string_view row : {"s_sleep", "s_sleep_var", "s_monitor_sleep"})
    set.add(row, [](Binding& binding) { emit_poll(binding.binder); });
}

}  // namespace

void add_control_flow(OperationSet& operations) {
  operations.add("s_branch", bind_branch);
  operations.add("s_cbranch_scc0", bind_conditional<sreg::scc, true>);
  operations.add("s_cbranch_scc1", bind_conditional<sreg::scc, false>);
  operations.add("s_cbranch_vccz", bind_conditional<sreg::vcc, true>);
  operations.add("s_cbranch_vccnz", bind_conditional<sreg::vcc, false>);
  operations.add("s_cbranch_execz", bind_conditional<sreg::exec, true>);
  operations.add("s_cbranch_execnz", bind_conditional<sreg::exec, false>);
  operations.add("s_cbranch_i_fork", bind_stack_branch<fork>);
  operations.add("s_cbranch_g_fork", bind_stack_branch<fork>);
  operations.add("s_cbranch_join", bind_stack_branch<join>);
  operations.add("s_subvector_loop_begin", bind_halves<begin_halves>);
  operations.add("s_subvector_loop_end", bind_halves<end_halves>);

  operations.add("s_get_pc_i64", bind_return_address);
  operations.add("s_set_pc_i64", bind_indirect<false>);
  operations.add("s_swap_pc_i64", bind_indirect<false>);
  operations.add("s_add_pc_i64", bind_indirect<true>);
  operations.add("s_call_i64", [](Binding& binding) {
    bind_return_address(binding);
    bind_branch(binding);
  });

  operations.add("s_endpgm", bind_end);
  operations.add("s_trap", bind_trap);
  operations.add("s_sethalt", bind_halt);
  operations.add("s_code_end", [](Binding&) {
    throw Error("the wave has run into the padding after the code; is an s_endpgm missing?");
  });
  for (const std::string_view row :
       {"s_endpgm_saved", "s_rfe_i64", "s_rfe_restore_b64", "s_setkill", "s_sendmsghalt"})
    operations.refuse(row, "it belongs to the trap handler");
  operations.refuse("s_endpgm_ordered_ps_done", "it is for graphics");
  add_pacing(operations);
}

}  // namespace rasm::amdgpu

// The MODE register, the other hardware registers, clocks and messages.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "rasm/amdgpu/hardware_state.hpp"
#include "rasm/amdgpu/mode.hpp"
#include "rasm/amdgpu/symbols.hpp"
#include "rasm/core/diagnostic.hpp"
#include "scalar.hpp"

namespace rasm::amdgpu {
namespace {

/// Reads a whole hardware register; the second parameter is MODE.
using Reader = u64 (*)(const Wave&, u32);

u64 zero(const Wave& /*wave*/, u32 /*mode*/) { return 0; }
u64 mode_register(const Wave& /*wave*/, u32 mode) { return mode; }
u64 wave_index(const Wave& wave, u32 /*mode*/) { return wave.index; }

template <hardware::Slot Slot>
u64 kept(const Wave& wave, u32 /*mode*/) {
  return wave.hardware[Slot];
}

u64 status(const Wave& wave, u32 /*mode*/) {
  constexpr u32 valid = 1 << 16;
  return u32{wave.scc()} | u32{wave.exec() == 0} << 9 | u32{wave.mask(sreg::vcc) == 0} << 10 |
         u32{wave.workgroup->waves.size() > 1} << 11 | valid;
}

u64 private_state(const Wave& wave, u32 /*mode*/) {
  return wave.hardware[hardware::named_barrier] << 4 | u32{wave.scc()} << 9 |
         u32{wave.scratch.size != 0} << 18;
}

u64 apertures(const Wave& /*wave*/, u32 /*mode*/) {
  return aperture::shared >> 48 << 16 | aperture::scratch >> 48;
}

u64 cluster_status(const Wave& wave, u32 /*mode*/) {
  const Workgroup& workgroup = *wave.workgroup;
  const u64 rank = &workgroup - workgroup.cluster.data();
  return rank << 21 | u32{workgroup.cluster.size() > 1} << 6;
}

u64 cluster_barrier_state(const Wave& wave, u32 /*mode*/) {
  const Barrier& barrier = *wave.workgroup->cluster_barrier;
  return wave.workgroup->cluster.size() > 1 ? barrier.signals << 16 | barrier.members << 4 | 1 : 0;
}

/// The shader clock runs at 1 GHz of the host's time, and the real-time clock at 100 MHz.
template <u64 NanosecondsPerTick, u32 Shift = 0>
u64 clock(const Wave& /*wave*/, u32 /*mode*/) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<u64>(now.count()) / NanosecondsPerTick >> Shift;
}

u64 short_clock(const Wave& wave, u32 mode) { return bit_field(clock<1>(wave, mode), 0, 20); }

struct Readable {
  std::string_view name;
  Reader read;
  bool exact = true;
  std::optional<hardware::Slot> slot{};  ///< Where a write goes.
};

template <hardware::Slot Slot>
constexpr Readable writable(std::string_view name) {
  return {name, kept<Slot>, Slot != hardware::exception_flags, Slot};
}

constexpr std::array hardware_registers{
    Readable{"MODE", mode_register},
    Readable{"STATUS", status},
    Readable{"STATE_PRIV", private_state},
    Readable{"SH_MEM_BASES", apertures},
    Readable{"IB_STS2", cluster_status},
    Readable{"SHADER_CYCLES", short_clock, false},
    Readable{"SHADER_CYCLES_LO", clock<1>, false},
    Readable{"SHADER_CYCLES_HI", clock<1, 32>, false},
    // Nothing is ever in flight, and every wave is on the first unit of the first die.
    Readable{"IB_STS", zero, false},
    Readable{"HW_ID", zero, false},
    Readable{"HW_ID1", zero, false},
    Readable{"HW_ID2", zero, false},
    Readable{"XCC_ID", zero, false},
    writable<hardware::flat_scratch_low>("FLAT_SCR_LO"),
    writable<hardware::flat_scratch_high>("FLAT_SCR_HI"),
    writable<hardware::flat_scratch_low>("SCRATCH_BASE_LO"),
    writable<hardware::flat_scratch_high>("SCRATCH_BASE_HI"),
    writable<hardware::scheduling_mode>("SCHED_MODE"),
    writable<hardware::exception_flags>("TRAPSTS"),
    writable<hardware::exception_flags>("EXCP_FLAG_USER"),
};

constexpr std::array answered_messages{
    Readable{"RTN_GET_REALTIME", clock<10>, false},
    Readable{"RTN_GET_DOORBELL", zero, false},
    Readable{"RTN_GET_SE_AID_ID", zero, false},
    Readable{"RTN_GET_CLUSTER_BARRIER_STATE", cluster_barrier_state},
};

/// The symbol's name with no `HW_REG_`, `HW_REG_WAVE_` or `MSG_`.
std::string_view bare_name(const Binding& binding, std::string_view group, u32 id) {
  std::string_view name = Symbols(binding.target, group).name_of(id);
  for (const std::string_view prefix : {"HW_REG_", "WAVE_", "MSG_"})
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  return name;
}

const Readable& find(std::span<const Readable> table, std::string_view name,
                     std::string_view what) {
  const auto found = std::ranges::find(table, name, &Readable::name);
  if (found == table.end()) throw Error(fmt::format("the emulator does not have this {}", what));
  return *found;
}

struct Read {
  Reader read;
  RegisterOffset result;
  u32 bytes;
  u32 mode;
  u32 offset;
  u32 size;
};

void read_field(Wave& wave, const Read& read) {
  const u64 value = bit_field(read.read(wave, read.mode), read.offset, read.size);
  std::memcpy(wave.at(read.result), &value, read.bytes);
}

void bind_read(Binding& binding, const Readable& source, u32 offset = 0, u32 size = 64) {
  Binder& binder = binding.binder;
  const Operand& result = binding.instruction.dst[0];
  binder.inexact = !source.exact;
  binder.emit<read_field>(
      Read{source.read, binder.destination(result), 4U * result.dwords, binder.mode, offset, size});
}

void bind_getreg(Binding& binding) {
  const auto field = HardwareField::decode(binding.instruction.src[0].value);
  bind_read(binding,
            find(hardware_registers, bare_name(binding, "hwreg", field.id), "hardware register"),
            field.offset, std::min(field.size, 32 - field.offset));
}

struct Write {
  ScalarSource<> value;
  ScalarSource<> shift;  ///< Of the value, to the right.
  ModeField field;
  u32 old;  ///< MODE, or the slot to write.
  u64 next_address;
};

void write_slot(Wave& wave, const Write& write) {
  u32& slot = wave.hardware.at(write.old);
  slot = write.field.in(slot, write.value(wave));
}

const MicroOp* write_mode(Wave& wave, const Write& write, const MicroOp* next) {
  const u32 mode = write.field.in(write.old, write.value(wave) >> write.shift(wave) % 32);
  return mode == write.old ? next : jump(wave, wave.dispatcher->block(write.next_address, mode));
}

void set_mode(Binding& binding, ModeField field, const Operand& value, const Operand& shift = {}) {
  Binder& binder = binding.binder;
  if (value.is_register() || shift.is_register()) {
    binder.emit<write_mode>(Write{binding.scalar(value), binding.scalar(shift), field, binder.mode,
                                  binder.next_address});
  } else {
    binder.mode = field.in(binder.mode, static_cast<u32>(value.value) >> (shift.value & 31));
  }
}

void bind_setreg(Binding& binding) {
  const auto target = HardwareField::decode(binding.instruction.src[0].value);
  const ModeField field{target.offset, target.size};
  const Operand& value = binding.instruction.src[1];
  const Readable& named =
      find(hardware_registers, bare_name(binding, "hwreg", target.id), "hardware register");
  if (named.slot) {
    binding.binder.emit<write_slot>(
        Write{.value = binding.scalar(value), .field = field, .old = *named.slot});
  } else if (named.name == "MODE") {
    set_mode(binding, field, value);
    if (!value.is_register() && binding.target.has("setreg_clobbers_vgpr_msb"))
      set_mode(binding, mode::vgpr_msb, Operand::immediate(mode::vgpr_msb.of(value.value)));
  } else {
    throw Error("a kernel cannot write this hardware register");
  }
}

void interrupt(Wave& wave, const NoArguments& /*args*/) { wave.dispatcher->interrupt(wave); }

void bind_message(Binding& binding) {
  const std::string_view name =
      bare_name(binding, "message", binding.instruction.src[0].value & 0xff);
  if (name == "INTERRUPT") {
    binding.binder.emit<interrupt>(NoArguments{});
  } else if (name != "DEALLOC_VGPRS") {
    throw Error("this message is for graphics or the trap handler");
  }
}

void bind_question(Binding& binding) {
  bind_read(binding, find(answered_messages,
                          bare_name(binding, "message", binding.instruction.src[0].value & 0xff),
                          "message"));
}

/// M0 has the index in its low byte, and the operands that it applies to from bit 12.
u32 with_index(u32 m0, u32 index) { return with_bit_field(m0, 0, 8, index); }
u32 with_indexed_operands(u32 m0, u32 operands) { return with_bit_field(m0, 12, 4, operands); }
u32 with_both(u32 m0, u32 index, u32 operands) {
  return with_indexed_operands(with_index(m0, index), operands);
}

template <auto Function>
void update_m0(Binding& binding) {
  binding.instruction.dst[0] = Operand::scalar(sreg::m0);
  bind_scalar_update<Function>(binding);
}

/// HSA kernels keep the allocation that they start with.
bool fits(u32 wanted, u32 allocated) { return bit_field(wanted, 0, 9) <= allocated; }

OperationSet::Bind sets(ModeField field) {
  return [field](Binding& binding) { set_mode(binding, field, binding.instruction.src[0]); };
}

OperationSet::Bind reads(Readable source) {
  return [source](Binding& binding) { bind_read(binding, source); };
}

}  // namespace

void add_wave_state(OperationSet& operations) {
  operations.add("s_getreg_b32", bind_getreg);
  operations.add("s_setreg_b32", bind_setreg);
  operations.add("s_setreg_imm32_b32", bind_setreg);
  operations.add("s_round_mode", sets({mode::round_32.first, 4}));
  operations.add("s_denorm_mode", sets({mode::denorm_32.first, 4}));
  operations.add("s_set_vgpr_msb", [](Binding& binding) {
    // The instruction has the destination's bits last, and MODE has them first.
    const auto banks = static_cast<u8>(binding.instruction.src[0].value);
    set_mode(binding, mode::vgpr_msb, Operand::immediate(std::rotl(banks, 2)));
  });
  operations.add("s_setvskip", [](Binding& binding) {
    set_mode(binding, mode::vskip, binding.instruction.src[0], binding.instruction.src[1]);
  });
  operations.add("s_set_gpr_idx_on", [](Binding& binding) {
    update_m0<with_both>(binding);
    set_mode(binding, mode::gpr_index, Operand::immediate(1));
  });
  operations.add("s_set_gpr_idx_off", [](Binding& binding) {
    set_mode(binding, mode::gpr_index, Operand::immediate(0));
  });
  operations.add("s_set_gpr_idx_idx", update_m0<with_index>);
  operations.add("s_set_gpr_idx_mode", update_m0<with_indexed_operands>);
  operations.add("s_alloc_vgpr", [](Binding& binding) {
    binding.instruction.src[1] = Operand::immediate(binding.binder.layout.vectors);
    bind_scalar<fits>(binding);
  });

  operations.add("s_memtime", reads({"", clock<1>, false}));
  operations.add("s_get_shader_cycles_u64", reads({"", clock<1>, false}));
  operations.add("s_memrealtime", reads({"", clock<10>, false}));
  operations.add("s_get_waveid_in_workgroup", reads({"", wave_index}));
  operations.add("s_sendmsg", bind_message);
  operations.add("s_sendmsg_rtn_b32", bind_question);
  operations.add("s_sendmsg_rtn_b64", bind_question);
}

}  // namespace rasm::amdgpu

// Workgroup, named and cluster barriers. `s_barrier` is a signal and then a wait.
#include "rasm/amdgpu/hardware_state.hpp"
#include "rasm/core/observer.hpp"
#include "scalar.hpp"

namespace rasm::amdgpu {
namespace {

constexpr i32 workgroup_barrier = -1;
constexpr i32 cluster_barrier = -3;

struct BarrierOperands {
  i32 id = 0;
  bool from_m0 = false;
  u32 named_barriers = 0;
  RegisterOffset result = 0;

  i32 id_in(const Wave& wave) const {
    return from_m0 ? bit_field(wave.scalars[sreg::m0], 0, 5) : id;
  }

  /// Null where the hardware ignores the instruction.
  Barrier* find(const Wave& wave, i32 number) const {
    Workgroup& workgroup = *wave.workgroup;
    if (number == cluster_barrier)
      return workgroup.cluster.size() > 1 ? workgroup.cluster_barrier : nullptr;
    if (workgroup.waves.size() == 1) return nullptr;
    if (number == workgroup_barrier) return &workgroup.barrier;
    const bool named = number > 0 && static_cast<u32>(number) <= named_barriers;
    return named ? &workgroup.named_barriers.at(number - 1) : nullptr;
  }
  Barrier* find(const Wave& wave) const { return find(wave, id_in(wave)); }

  void take_members(const Wave& wave, Barrier& barrier) const {
    const u32 members = bit_field(wave.scalars[sreg::m0], 16, 7);
    if (from_m0 && members != 0) barrier.members = members;
  }
};

void signal(Wave& wave, const BarrierOperands& operands) {
  Barrier* barrier = operands.find(wave);
  if (barrier == nullptr) return;
  operands.take_members(wave, *barrier);
  if (Observer* observer = wave.dispatcher->observer) observer->barrier_signalled(wave, *barrier);
  ++barrier->signals;
  barrier->settle();
}

/// Where there is no barrier SCC stays, and compilers set it beforehand.
void signal_is_first(Wave& wave, const BarrierOperands& operands) {
  if (const Barrier* barrier = operands.find(wave)) wave.set_scc(barrier->signals == 0);
  signal(wave, operands);
}

const MicroOp* wait(Wave& wave, const BarrierOperands& operands, const MicroOp* next) {
  const bool named = operands.id >= 0;
  const Barrier* barrier =
      operands.find(wave, named ? wave.hardware[hardware::named_barrier] : operands.id);
  if (barrier == nullptr) return next;
  const hardware::Slot unnamed = operands.id == cluster_barrier ? hardware::cluster_barrier_waits
                                                                : hardware::workgroup_barrier_waits;
  u32& waits = wave.hardware[named ? hardware::named_barrier_waits : unnamed];
  if (waits == barrier->phase) {
    wave.awaited = barrier;
    wave.awaited_phase = waits;
    return suspend(wave, Wave::Status::waiting, next - 1);
  }
  ++waits;
  if (Observer* observer = wave.dispatcher->observer) observer->barrier_passed(wave, *barrier);
  return next;
}

void initialise(Wave& wave, const BarrierOperands& operands) {
  Barrier* barrier = operands.find(wave);
  if (barrier == nullptr || operands.id_in(wave) < 0) return;
  operands.take_members(wave, *barrier);
  barrier->signals = 0;
}

void join(Wave& wave, const BarrierOperands& operands) {
  const i32 id = operands.id_in(wave);
  const Barrier* barrier = operands.find(wave);
  if (id < 0 || (id > 0 && barrier == nullptr)) return;
  wave.hardware[hardware::named_barrier] = id;
  if (barrier != nullptr) wave.hardware[hardware::named_barrier_waits] = barrier->phase;
}

void leave(Wave& wave, const BarrierOperands& operands) {
  Barrier* barrier = operands.find(wave, std::exchange(wave.hardware[hardware::named_barrier], 0));
  wave.set_scc(barrier != nullptr && --barrier->members == 0);
  if (barrier != nullptr) barrier->settle();
}

void read_state(Wave& wave, const BarrierOperands& operands) {
  const Barrier* barrier = operands.find(wave);
  const u32 counts = barrier == nullptr ? 0 : barrier->signals << 16 | barrier->members << 4 | 1;
  wave.write(operands.result, operands.named_barriers / 4 << 24 | counts);
}

template <auto Step>
void bind(Binding& binding) {
  const Operand& id = binding.instruction.src[0];
  binding.binder.emit<Step>(BarrierOperands{
      .id = static_cast<i16>(id.value),
      .from_m0 = id.is_register(),
      .named_barriers =
          std::min(binding.binder.descriptor.named_barriers, Workgroup::named_barrier_count),
      .result = binding.binder.destination(binding.instruction.dst[0]),
  });
}

}  // namespace

void add_barriers(OperationSet& operations) {
  operations.add("s_barrier", [](Binding& binding) {
    binding.instruction.src[0] = Operand::immediate(workgroup_barrier);
    bind<signal>(binding);
    bind<wait>(binding);
  });
  operations.add("s_barrier_signal", bind<signal>);
  operations.add("s_barrier_signal_isfirst", bind<signal_is_first>);
  operations.add("s_barrier_wait", bind<wait>);
  operations.add("s_barrier_init", bind<initialise>);
  operations.add("s_barrier_join", bind<join>);
  operations.add("s_barrier_leave", bind<leave>);
  operations.add("s_get_barrier_state", bind<read_state>);
}

}  // namespace rasm::amdgpu

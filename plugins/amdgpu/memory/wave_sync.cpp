// The barrier of the global wave sync unit (GWS), from which a grid-wide barrier is made.
#include "rasm/core/wave_sync.hpp"

#include <atomic>

#include "memory/access.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu::memory {
namespace {

struct State {
  u32 phase;
  /// The waves that are still to come. 0 until a count is given, by `ds_gws_init` or by the first
  /// to arrive, since a runtime initialises the barrier for a cooperative launch.
  u32 missing;
};

struct Operands {
  RegisterOffset count;
  u32 offset;

  std::atomic_ref<u64> resource(const Wave& wave) const {
    const Allocation* unit = wave.find(wave_sync::address);
    if (unit == nullptr) throw Error("global wave sync needs a launch");
    auto& resources = *reinterpret_cast<wave_sync::Resources*>(unit->host);
    const u32 base = bit_field(wave.scalars[sreg::m0], 16, 6);
    return std::atomic_ref(resources[(base + offset) % resources.size()]);
  }

  /// The first active lane has one less. These instructions also run with no lane active.
  u32 waves(const Wave& wave) const {
    return wave.at(count)[std::countr_zero(wave.exec()) % wave.lanes] + 1;
  }

  /// Gives the state as it was.
  State update(const Wave& wave, const auto& change) const {
    const std::atomic_ref<u64> word = resource(wave);
    u64 old = word;
    while (
        !word.compare_exchange_weak(old, std::bit_cast<u64>(change(std::bit_cast<State>(old))))) {
    }
    return std::bit_cast<State>(old);
  }
};

void initialise(Wave& wave, const Operands& operands) {
  operands.update(wave, [&](State state) { return State{state.phase, operands.waves(wave)}; });
}

/// The last to arrive gives the next phase's count.
void arrive(Wave& wave, const Operands& operands) {
  const u32 waves = operands.waves(wave);
  const auto count_down = [waves](State state) {
    const u32 missing = (state.missing != 0 ? state.missing : waves) - 1;
    return missing != 0 ? State{state.phase, missing} : State{state.phase + 1, waves};
  };
  wave.awaited_phase = operands.update(wave, count_down).phase;
}

/// The others may be on any thread or not yet started, so this waits as a polling loop does.
const MicroOp* await(Wave& wave, const Operands& operands, const MicroOp* next) {
  if (std::bit_cast<State>(operands.resource(wave).load()).phase != wave.awaited_phase) return next;
  wave.polled = true;
  wave.fuel = 0;
  return suspend(wave, Wave::Status::ready, next - 1);
}

Operands operands_of(Binding& binding) {
  return {rows(binding, operand(binding, memory_slot::address)),
          static_cast<u32>(modifier(binding, Modifier::offset))};
}

}  // namespace

void add_wave_sync(OperationSet& operations) {
  operations.add("ds_gws_init",
                 [](Binding& binding) { binding.binder.emit<initialise>(operands_of(binding)); });
  operations.add("ds_gws_barrier", [](Binding& binding) {
    binding.binder.emit<arrive>(operands_of(binding));
    binding.binder.emit<await>(operands_of(binding));
  });
}

}  // namespace rasm::amdgpu::memory

// The scalar unit's operations, and the one step that runs a function of scalar values.
#pragma once

#include <bit>
#include <utility>

#include "rasm/amdgpu/operations.hpp"

namespace rasm::amdgpu {

void add_scalar_alu(OperationSet& operations);
void add_scalar_float(OperationSet& operations);
void add_control_flow(OperationSet& operations);
void add_barriers(OperationSet& operations);
void add_wave_state(OperationSet& operations);

/// The result of an operation that also writes SCC. One that writes only SCC returns `bool`.
template <class T>
struct WithScc {
  T value;
  bool scc;
};

struct ScalarOperands {
  static constexpr u32 most = 3;

  RegisterOffset result = 0;
  std::array<RegisterOffset, most> offsets{};
  std::array<u64, most> constants{};

  template <class T>
  T source(const Wave& wave, std::size_t at) const {
    if constexpr (std::is_same_v<T, bool>) {
      return wave.scc();
    } else {
      using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;
      return std::bit_cast<T>(
          ScalarSource<Bits>{offsets[at], static_cast<Bits>(constants[at])}(wave));
    }
  }
};

/// Takes `dst[0]` and the sources in order.
ScalarOperands scalar_operands(const Binding& binding);

/// Makes the destination's old value the source at `position`, moving later ones along.
void read_destination(Binding& binding, u32 position = 0);

inline void store(Wave& wave, RegisterOffset /*result*/, bool scc) { wave.set_scc(scc); }

template <class T>
void store(Wave& wave, RegisterOffset result, T value) {
  wave.write(result, value);
}

template <class T>
void store(Wave& wave, RegisterOffset result, WithScc<T> outcome) {
  wave.write(result, outcome.value);
  wave.set_scc(outcome.scc);
}

template <auto Function, class Signature = decltype(Function)>
struct ScalarStep;

/// A `bool` parameter, which must come last, is SCC.
template <auto Function, class Result, class... Sources>
struct ScalarStep<Function, Result (*)(Sources...)> {
  static void run(Wave& wave, const ScalarOperands& operands) {
    [&]<std::size_t... At>(std::index_sequence<At...>) {
      store(wave, operands.result, Function(operands.source<Sources>(wave, At)...));
    }(std::index_sequence_for<Sources...>());
  }
};

template <auto Function>
void bind_scalar(Binding& binding) {
  binding.binder.emit<ScalarStep<Function>::run>(scalar_operands(binding));
}

/// For an operation whose first parameter is the destination's old value.
template <auto Function>
void bind_scalar_update(Binding& binding) {
  read_destination(binding);
  bind_scalar<Function>(binding);
}

}  // namespace rasm::amdgpu

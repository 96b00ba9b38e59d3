// A spare wave on which single instructions are tried out, with no effect on the launch.
#pragma once

#include <memory_resource>
#include <vector>

#include "emulator/cluster.hpp"
#include "rasm/core/cache_model.hpp"
#include "rasm/core/effects.hpp"
#include "rasm/core/observer.hpp"
#include "rasm/emulator/checks.hpp"

namespace rasm::emulator {

// NOLINTNEXTLINE(misc-multiple-inheritance): all three are interfaces, with defaults.
class Understudy final : Dispatcher, Observer, CacheModel {
 public:
  using Code = std::vector<MicroOp>;

  /// What an instruction did that can be seen from outside.
  struct Trace {
    struct Event {
      u32 lane;
      u64 value;
      bool operator==(const Event&) const = default;
    };

    std::vector<Event> addresses;
    std::vector<Event> stored;  ///< Hashes of what went to global memory.
    bool read_global = false;
    bool failed = false;
  };

  explicit Understudy(const RunContext& context);

  /// With `traced`, a run's trace has the addresses of every space.
  Code bind(const Site& site, const Effects& effects, bool traced);

  /// Takes over the scalars and EXEC of `model`, with the understudy's own LDS and scratch. The
  /// caller sets the vector registers, and may point it at other memory.
  Wave& imitate(const Wave& model);
  /// Reads global memory, and never writes it.
  const Trace& run(const Code& code);

 private:
  class CodeBinder;

  const Allocation* find(u64 address) const override { return context_->find(address); }
  const Block& block(u64 /*address*/, u32 /*mode*/) override { return nowhere_; }
  void out_of_range(const Wave& /*wave*/, const MemoryFault& /*fault*/) override {}
  void interrupt(const Wave& /*wave*/) override {}

  void access(const Wave& wave, const MemoryAccess& access) override;

  void load(const Wave& wave, const MemoryAccess& access, std::span<std::byte> data) override;
  void store(const Wave& wave, const MemoryAccess& access,
             std::span<const std::byte> data) override;
  void atomic(const Wave& wave, const MemoryAccess& access, const Update& update) override;
  void control(const Wave& /*wave*/, const CacheOperation& /*operation*/) override {}

  void note_stored(u32 lane, std::span<const std::byte> bytes);

  const RunContext* context_;
  std::pmr::monotonic_buffer_resource arena_;
  Block nowhere_;
  Plan plan_;
  Cluster cluster_;
  Wave* wave_;
  std::span<std::byte> lds_;
  std::byte* scratch_;
  Trace trace_;
};

}  // namespace rasm::emulator

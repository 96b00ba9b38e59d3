// One thread's way into a launch's caches, and the findings that come of it.
#pragma once

#include <set>

#include "hierarchy.hpp"
#include "rasm/core/observer.hpp"

namespace rasm::cache {

class Port final : public Observer, public CacheModel {
 public:
  using Receiver = std::function<void(const Counts&)>;

  /// `finished` is given the thread's counts at its end.
  Port(RunContext& context, std::shared_ptr<Hierarchy> hierarchy, Receiver finished);

  const CacheGeometry& geometry() const { return hierarchy_->geometry(); }
  /// What the accesses since the last call came to.
  Counts take_recent_counts();

  void bind_before(const Site& site, Binder& binder) override;
  void workgroup_started(const Workgroup& workgroup) override;
  void workgroup_ended(const Workgroup& workgroup) override;
  void finish() override;

  void load(const Wave& wave, const MemoryAccess& access, std::span<std::byte> data) override;
  void store(const Wave& wave, const MemoryAccess& access,
             std::span<const std::byte> data) override;
  void atomic(const Wave& wave, const MemoryAccess& access, const Update& update) override;
  void control(const Wave& wave, const CacheOperation& operation) override;

 private:
  /// Kept until its workgroup ends, since it may turn out to be a compare-and-swap's first guess.
  struct Suspect {
    const Wave* wave;
    u64 instruction;
    u32 lane;
    AccessKind kind;
    StaleRead read;
  };

  struct Resident {
    std::vector<ComputeUnit*> units;  ///< By wave.
    std::vector<Suspect> suspects;
  };

  ComputeUnit& unit_of(const Wave& wave) const;
  L1& begin(const Wave& wave, const MemoryAccess& access);
  void note_stale_read(const Wave& wave, const MemoryAccess& access);
  void note_guesses(const Wave& wave, const MemoryAccess& swap);
  void report(Resident& resident);
  Diagnostic describe(const Suspect& suspect) const;

  RunContext* context_;
  std::shared_ptr<Hierarchy> hierarchy_;
  Receiver finished_;
  Traffic traffic_;
  Counts earlier_counts_;
  std::vector<Resident> residents_;  ///< By slot.
  u64 stale_reads_ = 0;

  // Instructions, by address.
  std::set<u64> swaps_;
  std::set<u64> guesses_;
  std::set<u64> reported_;
};

}  // namespace rasm::cache

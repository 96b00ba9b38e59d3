// The workgroups that one thread runs together: a cluster, which most often is a single workgroup.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plan.hpp"

namespace rasm::emulator {

struct Profile;

/// Holds the registers, LDS and scratch for one cluster after another.
class Cluster {
 public:
  enum class Turn : u8 {
    finished,
    busy,
    polled,    ///< It may be waiting for another workgroup.
    circling,  ///< Its state repeats, so it goes nowhere until memory changes.
    blocked,   ///< Every wave waits at a barrier.
  };

  Cluster(const Plan& plan, Dispatcher& dispatcher, u32 slot);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  void start(u64 index, const Block& entry);
  /// Gives each wave one time slice. A wave's fault passes through; `running()` is that wave.
  Turn take_turn(Profile* profile);

  u64 index() const { return index_; }
  u64 bytes() const { return bytes_; }
  std::span<Workgroup> workgroups() { return workgroups_; }
  std::span<const Workgroup> workgroups() const { return workgroups_; }
  const Wave& running() const { return *running_; }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  /// Brent's cycle search over the states at the ends of turns.
  struct History {
    u64 scalars = 0;
    std::optional<u64> vectors;
    u32 age = 0;
    u32 window = 0;
    bool repeats = false;
  };

  void start_workgroup(Workgroup& workgroup, u32 rank, const Block& entry);
  bool run_waves(Workgroup& workgroup, Profile* profile);
  void retire(Wave& wave);
  bool state_repeats();
  u64 hash_scalars() const;
  u64 hash_vectors() const;

  const Plan* plan_;
  Dispatcher* dispatcher_;
  u64 bytes_ = 0;
  std::unique_ptr<Line[]> storage_;
  std::vector<Wave*> waves_;
  std::vector<Workgroup> workgroups_;
  Barrier barrier_;
  u64 index_ = 0;
  u32 live_waves_ = 0;
  bool polled_ = false;
  Wave* running_ = nullptr;
  History history_;
};

}  // namespace rasm::emulator

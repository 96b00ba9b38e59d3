// Watches a thread's rounds now and then, and has compiled what is expected to repay the time.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <optional>
#include <set>
#include <utility>

#include "patcher.hpp"
#include "profile.hpp"

namespace rasm::emulator {

/// Lasts for one launch, whose end waits for a compilation that it began.
class Scout {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  /// Without a spare thread, this one compiles while the launch's others carry on.
  Scout(Patcher& patcher, Clock::time_point now, std::function<bool()> has_spare_thread);

  /// For the next round; most often null.
  Profile* profile() { return profile_ ? &*profile_ : nullptr; }

  /// `progress` gives the share of the launch's workgroups that have ended.
  void end_round(Clock::time_point now, const auto& progress) {
    const Seconds round = now - std::exchange(round_start_, now);
    ++rounds_;
    if (profile_) study(round, progress());
    plan_next(round);
  }

 private:
  struct Candidate;

  void plan_next(Seconds round);
  void study(Seconds round, double progress);
  std::vector<Candidate> find_candidates();
  void judge(const MicroOp* entry, const Compiled& compiled, const Candidate& use);
  bool is_known(const Entrance& entrance, const jit::Region& region);
  void compile(CodeCache::Order order);

  Patcher* patcher_;
  std::function<bool()> has_spare_thread_;
  Clock::time_point start_;
  Clock::time_point round_start_;
  u64 rounds_ = 0;
  std::optional<Profile> profile_;
  std::set<const Compiled*> shelved_;
  std::set<const MicroOp*> distrusted_;  ///< Where code for full waves gave up.
  std::future<void> job_;
};

}  // namespace rasm::emulator

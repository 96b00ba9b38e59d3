#include "rasm/emulator/statistics.hpp"

#include <algorithm>
#include <bit>
#include <deque>

#include "cache/port.hpp"
#include "rasm/core/effects.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/emulator/launch.hpp"
#include "report/access_cost.hpp"

namespace rasm {

Statistics::Counts& Statistics::Counts::operator+=(const Counts& more) {
  executions += more.executions;
  active_lanes += more.active_lanes;
  transactions += more.transactions;
  fewest_transactions += more.fewest_transactions;
  lds_cycles += more.lds_cycles;
  lds_bank_conflicts += more.lds_bank_conflicts;
  cache += more.cache;
  return *this;
}

Statistics::Counts Statistics::Profile::total() const {
  Counts sum;
  for (const auto& [address, entry] : instructions) sum += entry;
  return sum;
}

class Statistics::Counter final : public Observer {
 public:
  Counter(Statistics& statistics, RunContext& context)
      : statistics_(&statistics),
        context_(&context),
        banks_(*context.kernel().target),
        scalar_line_(context.kernel().target->capability("scalar_l1_line_bytes")),
        vector_line_(context.kernel().target->capability("vector_l1_line_bytes")) {}

  void bind_before(const Site& site, Binder& binder) override {
    binder.emit<count>(Step{this, &tallies_.emplace_back(Tally{.site = &site})});
  }

  void bind_after(const Site& /*site*/, Binder& binder) override {
    tallies_.back().inexact = binder.inexact;
  }

  void workgroup_started(const Workgroup& workgroup) override {
    if (waves_ == 0) find_caches(*workgroup.waves.front()->dispatcher);
    waves_ += workgroup.waves.size();
    ran_first_workgroup_ |= workgroup.id == Dim3{};
  }

  bool watches(Space /*space*/) const override { return true; }

  void access(const Wave& /*wave*/, const MemoryAccess& access) override {
    Counts& counts = running_->counts;
    if (access.space == Space::local) {
      if (!running_->last_lds) begin_lds(*running_);
      if (!running_->by_lanes) return;
      const emulator::AccessCost cycles = banks_.count_cycles(access, *running_->last_lds);
      counts.lds_cycles += cycles.actual;
      counts.lds_bank_conflicts += cycles.actual - cycles.least;
      return;
    }
    const emulator::AccessCost lines =
        emulator::count_lines(access, access.scalar ? scalar_line_ : vector_line_);
    counts.transactions += lines.actual;
    counts.fewest_transactions += lines.least;
    collect_cache_counts();
    in_caches_ = &counts;
  }

  void finish() override {
    collect_cache_counts();
    const std::scoped_lock lock(statistics_->mutex_);
    Profile& profile = statistics_->profile_of(*context_);
    profile.waves += waves_;
    if (ran_first_workgroup_) note_launch(profile);
    for (const Tally& tally : tallies_) {
      if (tally.counts.executions == 0) continue;
      Entry& entry = profile.instructions[tally.site->address - context_->module().base()];
      entry.instruction = tally.site->instruction;
      entry.inexact |= tally.inexact;
      entry += tally.counts;
    }
  }

 private:
  struct Tally {
    const Site* site = nullptr;
    bool inexact = false;
    bool by_lanes = false;
    Counts counts;
    std::unique_ptr<emulator::LdsBanks::Memory> last_lds;
  };

  struct Step {
    Counter* counter;
    Tally* tally;
  };

  static void count(Wave& wave, const Step& step) {
    step.counter->running_ = step.tally;
    ++step.tally->counts.executions;
    step.tally->counts.active_lanes += std::popcount(wave.exec());
  }

  /// A transfer of a whole tile has no lanes, and the order in which it meets the banks is unknown.
  void begin_lds(Tally& tally) const {
    Effects effects;
    context_->kernel().target->emulation().describe(tally.site->instruction, tally.site->mode,
                                                    effects);
    tally.by_lanes = effects.per_lane || !effects.has(Effects::transfer);
    tally.last_lds = std::make_unique<emulator::LdsBanks::Memory>();
  }

  void find_caches(const Dispatcher& dispatcher) {
    port_ = dynamic_cast<cache::Port*>(dispatcher.cache);
    if (port_ == nullptr) return;
    scalar_line_ = port_->geometry().scalar_l1.line_bytes;
    vector_line_ = port_->geometry().vector_l1.line_bytes;
  }

  /// An access is shown before it is made, so the caches' counts are those of the one before.
  void collect_cache_counts() {
    if (port_ != nullptr && in_caches_ != nullptr) in_caches_->cache += port_->take_recent_counts();
  }

  void note_launch(Profile& profile) const {
    const Launch& launch = context_->launch();
    const auto size = [](const auto& shape) {
      return static_cast<f64>(volume(shape.grid)) * static_cast<f64>(volume(shape.block));
    };
    ++profile.launches;
    if (size(launch) > size(profile.largest_launch))
      profile.largest_launch = {launch.grid, launch.block, launch.dynamic_lds};
    if (port_ != nullptr) profile.caches = port_->geometry();
  }

  Statistics* statistics_;
  RunContext* context_;
  emulator::LdsBanks banks_;
  u32 scalar_line_;
  u32 vector_line_;
  cache::Port* port_ = nullptr;
  std::deque<Tally> tallies_;
  Tally* running_ = nullptr;
  Counts* in_caches_ = nullptr;
  u64 waves_ = 0;
  bool ran_first_workgroup_ = false;
};

std::unique_ptr<Observer> Statistics::observe(RunContext& context) {
  return std::make_unique<Counter>(*this, context);
}

void Statistics::found(const RunContext& context, u64 address, const Diagnostic& finding) {
  const std::string& message = finding.message;
  const std::string check = message.ends_with(']') ? message.substr(message.rfind(' ') + 1) : "";
  const u64 place = address != 0 ? address - context.module().base() : Profile::nowhere;
  const std::scoped_lock lock(mutex_);
  profile_of(context).findings.try_emplace({place, check}, finding);
}

/// Code that is loaded again is the same kernel, and other code of the same name is not.
Statistics::Profile& Statistics::profile_of(const RunContext& context) {
  const CodeObject& code = context.module().code();
  const Kernel& kernel = context.kernel();
  for (auto [at, end] = profiles_.equal_range(kernel.name); at != end; ++at) {
    Profile& profile = at->second;
    if (profile.code.bytes().data() == code.bytes().data()) return profile;
    if (as_text(profile.code.bytes()) != as_text(code.bytes())) continue;
    profile.code = code;
    return profile;
  }
  return profiles_.emplace(kernel.name, Profile{.code = code, .kernel = kernel})->second;
}

std::vector<Statistics::Profile> Statistics::profiles() const {
  const std::scoped_lock lock(mutex_);
  std::multimap<u64, const Profile*, std::greater<>> by_executions;
  for (const auto& [name, profile] : profiles_)
    by_executions.emplace(profile.total().executions, &profile);
  std::vector<Profile> sorted;
  sorted.reserve(by_executions.size());
  for (const auto& [executions, profile] : by_executions) sorted.push_back(*profile);
  return sorted;
}

}  // namespace rasm

// A worker holds one cluster at a time for as long as that makes progress. While all that it holds
// seem to wait for memory it admits more, up to the device's capacity, so that workgroups which
// wait for each other finish on any number of threads.
#include "worker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cluster.hpp"
#include "observer_group.hpp"
#include "program.hpp"
#include "run.hpp"
#include "tier/scout.hpp"

namespace rasm::emulator {
namespace {

using Turn = Cluster::Turn;
using Cause = KernelFault::Cause;

/// A launch that is over sooner than this is not worth starting a thread for.
constexpr std::chrono::microseconds time_before_recruiting{50};

/// Whether an address is in the module's padding or data, which may well decode as instructions.
bool is_past_the_code(const Module& module, u64 address) {
  const u64 offset = address - module.base();
  return offset < module.code().image_bytes() && std::ranges::none_of(
                                                     module.code().elf().sections,
                                                     [&](const elf::Section& section) {
                                                       return section.executable() &&
                                                              section.contains(offset);
                                                     });
}

std::string describe_access(const MemoryFault& fault) {
  constexpr std::array<std::string_view, 3> verbs{"load", "store", "atomic"};
  return fmt::format("{} {}-byte {}", fault.bytes == 8 ? "an" : "a", fault.bytes,
                     verbs.at(static_cast<u8>(fault.kind)));
}

std::string describe_overrun(const MemoryFault& fault, u64 start, u64 size, std::string_view name) {
  const auto offset = static_cast<i64>(fault.address - start);
  if (offset < 0)
    return fmt::format("{} begins {} bytes before {}", describe_access(fault), -offset, name);
  return fmt::format("{} at offset {} reaches {} bytes past the end of {}, which has {} bytes",
                     describe_access(fault), offset, offset + fault.bytes - size, name, size);
}

class Worker final : Dispatcher {
 public:
  Worker(Run& run, Run::Watchers watchers)
      : run_(&run),
        observers_(std::move(watchers.observers)),
        program_(*run.kernel().target, run.memory(), run.dispatch(), *this, run.options().jit) {
    if (!observers_.empty()) observer = &observers_;
    cache = watchers.cache;
    const Plan& plan = run.plan();
    entry_ = &program_.block_at(run.module().base() + run.kernel().entry +
                                    plan.emulation->entry_skip(plan.dispatch.descriptor),
                                plan.emulation->initial_mode(plan.dispatch.descriptor));
  }

  void work() {
    const Run::Clock::time_point start = Run::Clock::now();
    std::optional recruit_at = start + time_before_recruiting;
    Scout scout(program_.patcher(), start, [this] { return run_->has_spare_thread(); });
    while (resident_ > 0 || admit()) {
      if (!run_round(scout.profile())) break;
      const Run::Clock::time_point now = Run::Clock::now();
      if (recruit_at && now >= *recruit_at) {
        recruit();
        recruit_at.reset();
      }
      if (!run_->carry_on(now)) break;
      scout.end_round(now, [&] { return run_->share_before(claimed_.first - resident_); });
    }
    for (const auto& cluster : std::span(clusters_).first(resident_))
      run_->note_waves(cluster->workgroups());
    run_->stalls().leave(stall_);
    run_->finish(observers_);
  }

 private:
  const Allocation* find(u64 address) const override { return run_->find(address); }
  const Block& block(u64 address, u32 mode) override { return program_.block_at(address, mode); }

  void out_of_range(const Wave& wave, const MemoryFault& fault) override {
    const u64 place = wave.current->address;
    if (fault.space == Space::global) {
      if (!may_read_past_buffers(place)) throw MemoryFault(fault);
    } else if (run_->options().checks.bounds() && reported_.insert(place).second) {
      Diagnostic finding = run_->at(place, describe(wave, fault));
      if (fault.space == Space::scratch && run_->kernel().descriptor.dynamic_stack)
        finding.notes.push_back(
            {.severity = Severity::note,
             .message = "if the stack has run out, raise --stack, or in HIP hipLimitStackSize"});
      run_->report("bounds", place, wave, fault.lane, std::move(finding));
    }
  }

  bool may_read_past_buffers(u64 place) {
    if (!waived_.contains(place) &&
        !run_->options().waivers.cover("bounds", run_->at(place, "", Severity::note).location))
      return false;
    waived_.insert(place);
    return true;
  }

  void interrupt(const Wave& /*wave*/) override {
    if (run_->options().interrupt) run_->options().interrupt();
  }

  /// Each thread brings two more, so that many start in few steps.
  void recruit() {
    if (run_->recruit()) run_->recruit();
  }

  bool admit() {
    if (claimed_.first == claimed_.end) claimed_ = run_->claim();
    if (claimed_.first == claimed_.end || resident_ == run_->plan().capacity) return false;
    if (resident_ == clusters_.size()) {
      if (resident_ > 0 && !run_->grant(clusters_.front()->bytes())) return false;
      clusters_.push_back(
          std::make_unique<Cluster>(run_->plan(), *static_cast<Dispatcher*>(this), resident_));
    }
    clusters_[resident_++]->start(claimed_.first++, *entry_);
    return true;
  }

  /// Gives each resident cluster a turn. False after a fault.
  bool run_round(Profile* profile) {
    Turn liveliest = Turn::circling;
    for (u32 at = 0; at < resident_;) {
      const std::optional<Turn> turn = take_turn(*clusters_[at], profile);
      if (!turn) return false;
      liveliest = std::min(liveliest, *turn);
      if (*turn == Turn::finished) {
        std::swap(clusters_[at], clusters_[--resident_]);
      } else {
        ++at;
      }
    }
    polling_rounds_ = liveliest == Turn::polled ? polling_rounds_ + 1 : 0;
    const bool waiting = liveliest == Turn::circling || polling_rounds_ > polling_patience();
    const bool stalled = waiting && !admit_more() && liveliest == Turn::circling;
    const AddressMap* own_memory = run_->options().shares_memory ? nullptr : &run_->memory();
    if (run_->stalls().deadlocked(stall_, stalled, own_memory))
      run_->halt(Cause::deadlock, "deadlock: every wave is in a loop that nothing can end");
    return true;
  }

  /// Polling may be honest work, so it earns company slowly, and more slowly once that is costly.
  u32 polling_patience() const {
    constexpr u64 cheap_bytes = u64{32} << 20;
    return resident_ * clusters_.front()->bytes() < cheap_bytes ? 8 : 256;
  }

  bool admit_more() {
    polling_rounds_ = 0;
    const u32 before = resident_;
    while (resident_ <= before + before / 4 && admit()) {
    }
    return resident_ > before;
  }

  std::optional<Turn> take_turn(Cluster& cluster, Profile* profile) try {
    const Turn turn = cluster.take_turn(profile);
    if (turn != Turn::blocked) return turn;
    run_->fail(cluster.index(), Cause::deadlock,
               {{.message = "deadlock: every wave waits at a barrier that cannot complete"}});
    return std::nullopt;
  } catch (const MemoryFault& fault) {
    fail(cluster, Cause::memory, describe(cluster.running(), fault) + " [bounds]", fault.lane);
    return std::nullopt;
  } catch (const Error& error) {
    fail(cluster, Cause::instruction, error.diagnostics().front().message, MemoryFault::no_lane);
    return std::nullopt;
  }

  void fail(const Cluster& cluster, Cause cause, std::string message, u32 lane) {
    const u64 place = cluster.running().current->address;
    Diagnostic diagnostic = run_->at(place, std::move(message));
    if (is_past_the_code(run_->module(), place))
      diagnostic.notes.push_back(
          {.severity = Severity::note,
           .message = "this is in no code section; is an s_endpgm missing?"});
    diagnostic.notes.push_back(whereabouts(cluster.running(), lane));
    run_->fail(cluster.index(), cause, {std::move(diagnostic)}, place);
  }

  std::string describe(const Wave& wave, const MemoryFault& fault) const {
    if (fault.space == Space::local)
      return describe_overrun(fault, 0, wave.workgroup->lds.size(), "the workgroup's LDS");
    if (fault.space == Space::scratch)
      return describe_overrun(fault, 0, run_->dispatch().private_segment_bytes,
                              "the lane's scratch");
    const bool in_scratch = fault.address - wave.scratch.address < aperture::size;
    const Allocation* near = in_scratch ? &wave.scratch : run_->nearest(fault.address);
    if (near == nullptr)
      return fmt::format("{} at {:#x} is outside every buffer", describe_access(fault),
                         fault.address);
    if (!near->contains(fault.address, fault.bytes))
      return describe_overrun(fault, near->address, near->size, near->name);
    return fmt::format("{} at offset {} of {} {}", describe_access(fault),
                       fault.address - near->address, near->name,
                       near->writable ? "is misaligned" : "writes to read-only memory");
  }

  Run* run_;
  ObserverGroup observers_;
  Program program_;
  const Block* entry_ = nullptr;
  std::vector<std::unique_ptr<Cluster>> clusters_;  ///< The resident ones, then spare ones.
  u32 resident_ = 0;
  Run::Range claimed_;
  u32 polling_rounds_ = 0;
  StallWatch::Member stall_;
  std::set<u64> reported_;
  std::set<u64> waived_;
};

}  // namespace

void run_worker(Run& run) { Worker(run, run.make_watchers()).work(); }

}  // namespace rasm::emulator

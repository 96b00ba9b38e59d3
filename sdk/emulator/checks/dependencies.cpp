#include "dependencies.hpp"

#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "analysis/explainer.hpp"
#include "analysis/listing.hpp"
#include "emulator/observer_group.hpp"
#include "lds_completion.hpp"
#include "per_kernel.hpp"
#include "rasm/core/micro_op.hpp"
#include "rasm/emulator/checks.hpp"
#include "rasm/emulator/launch.hpp"
#include "rasm/emulator/module.hpp"

namespace rasm::emulator {
namespace {

using analysis::Need;
using analysis::Policy;
using analysis::Tracker;

/// Runs the tracker along each wave's own path, a straight stretch at a time. A wave holds the
/// number of its state, and a stretch remembers where it leads from each, so that the tracker runs
/// only for what is new.
class PathWatcher final : public Observer {
 public:
  PathWatcher(RunContext& context, std::string_view check, const Policy& policy)
      : context_(context),
        check_(check),
        waits_(policy.waits),
        explainer_(context.module().code(), *context.kernel().target, context.module().name()),
        tracker_(*context.kernel().target, policy) {
    number_of({});
  }

  void bind_before(const Site& site, Binder& binder) override {
    if (site.starts_block || branched_) binder.emit<enter>(Entry{this, &stretches_.emplace_back()});
    stretches_.back().sites.push_back(&site);
    Effects effects;
    context_.kernel().target->scheduling().describe(site.instruction, 0, effects);
    branched_ = effects.flow != Flow::next;
  }

  void workgroup_started(const Workgroup& workgroup) override {
    stride_ = std::max<u32>(stride_,
                            divide_up(volume(context_.launch().block), workgroup.waves[0]->lanes));
    const u32 first = workgroup.slot * stride_;
    waves_.resize(std::max<std::size_t>(waves_.size(), first + stride_));
    std::fill_n(waves_.begin() + first, stride_, 0);
  }

 private:
  /// Independent branches multiply states; past this many, those that no wave is in are dropped.
  static constexpr u32 most_states = 1 << 16;

  struct Stretch {
    u32 last_from = analysis::nowhere;
    u32 last_to = 0;
    std::vector<const Site*> sites;
    std::unordered_map<u32, u32> transitions;
  };

  struct Entry {
    PathWatcher* watcher;
    Stretch* stretch;
  };

  static void enter(Wave& wave, const Entry& entry) {
    PathWatcher& watcher = *entry.watcher;
    u32& state = watcher.waves_[wave.workgroup->slot * watcher.stride_ + wave.index];
    if (state != entry.stretch->last_from) watcher.look_up(wave, *entry.stretch, state);
    state = entry.stretch->last_to;
  }

  void look_up(const Wave& wave, Stretch& stretch, const u32& state) {
    if (states_.size() > most_states + waves_.size()) drop_states();
    const auto [transition, is_new] = stretch.transitions.try_emplace(state);
    if (is_new) transition->second = follow(wave, stretch, state);
    stretch.last_from = state;
    stretch.last_to = transition->second;
  }

  u32 follow(const Wave& wave, const Stretch& stretch, u32 from) {
    tracker_.resume(*states_[from]);
    for (const Site* site : stretch.sites) {
      tracker_.log.clear();
      const u32 position = (site->address - context_.module().base()) / 4;
      const Flow flow = tracker_.run(site->instruction, position).flow;
      // Compilers cure no hazard across a call or a return, but they do wait across them.
      if (!waits_ && (flow == Flow::call || flow == Flow::indirect_jump)) tracker_.forget();
      if (tracker_.log.needs.empty() || !reported_.insert(site->address).second) continue;
      const Operand& subject = tracker_.log.needs.front().subject;
      const bool has_lane = subject.per_lane() && wave.exec() != 0;
      context_.report(check_, site->address, wave,
                      has_lane ? std::countr_zero(wave.exec()) : MemoryFault::no_lane,
                      explainer_.explain(tracker_.log.needs));
    }
    return number_of(tracker_.save());
  }

  u32 number_of(Tracker::State state) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(state), states_.size());
    if (is_new) states_.push_back(&entry->first);
    return entry->second;
  }

  void drop_states() {
    const auto old_numbers = std::exchange(numbers_, {});
    const auto old_states = std::exchange(states_, {});
    number_of({});
    for (u32& state : waves_) state = number_of(*old_states[state]);
    for (Stretch& stretch : stretches_) {
      stretch.last_from = analysis::nowhere;
      stretch.transitions.clear();
    }
  }

  RunContext& context_;
  std::string_view check_;
  bool waits_;
  analysis::Explainer explainer_;
  Tracker tracker_;
  std::deque<Stretch> stretches_;
  bool branched_ = true;
  std::map<Tracker::State, u32> numbers_;
  std::vector<const Tracker::State*> states_;
  std::vector<u32> waves_;  ///< Each one's state, by its workgroup's slot.
  u32 stride_ = 0;
  std::set<u64> reported_;
};

/// What analysis leaves open about a kernel.
struct Doubts {
  bool registers = false;
  bool lds_stores = false;
  bool transfers = false;
};

Doubts find_doubts(const CodeObject& code, const Kernel& kernel, Policy policy) {
  policy.memory = analysis::MemoryOrder::possible;
  const analysis::Listing listing(code, {kernel.entry, kernel.code_bytes, &kernel});
  const analysis::FlowGraph graph = listing.graph();
  const analysis::Analysis analysis = analyse(*kernel.target, graph, policy);
  if (listing.incomplete(analysis, graph)) return {true, policy.waits, policy.waits};

  Doubts doubts{.registers = !analysis.log.needs.empty()};
  for (const Need& need : analysis.log.needs)
    doubts.lds_stores |=
        policy.waits && (listing.outlines()[need.position].memory & Effects::barrier) != 0;
  for (const analysis::Listing::Outline& outline : listing.outlines())
    doubts.transfers |= policy.waits && (outline.memory & Effects::transfer) != 0;
  return doubts;
}

class DependencyCheck final : public Instrument {
 public:
  DependencyCheck(std::string_view name, const Policy& policy) : name_(name), policy_(policy) {}

  std::unique_ptr<Observer> observe(RunContext& context) override {
    Policy policy = policy_;
    policy.accum_offset = context.kernel().descriptor.accum_offset;
    const CodeObject& code = context.module().code();
    const Doubts doubts = doubts_.find(code, context.kernel(),
                                       [&] { return find_doubts(code, context.kernel(), policy); });
    std::vector<std::unique_ptr<Observer>> observers;
    if (doubts.registers)
      observers.push_back(std::make_unique<PathWatcher>(context, name_, policy));
    if (doubts.lds_stores || doubts.transfers)
      observers.push_back(watch_lds_completion(context, name_, doubts.lds_stores));
    if (observers.size() < 2) return observers.empty() ? nullptr : std::move(observers.front());
    return std::make_unique<ObserverGroup>(std::move(observers));
  }

 private:
  std::string_view name_;
  Policy policy_;
  PerKernel<Doubts> doubts_;
};

}  // namespace

std::shared_ptr<Instrument> make_wait_check() {
  return std::make_shared<DependencyCheck>("waits", Policy{.hazards = false});
}

std::shared_ptr<Instrument> make_hazard_check() {
  return std::make_shared<DependencyCheck>("hazards", Policy{.waits = false});
}

}  // namespace rasm::emulator

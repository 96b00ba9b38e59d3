// Compiling pays if the time that it saves until the horizon is twice what it costs. The horizon is
// the launch's expected end, or a fifth of the time that the process has emulated without
// compiling. So where nothing can be foreseen, at most a tenth of the time goes on code that may
// never pay.
#include "scout.hpp"

#include <algorithm>

#include "jit/step_bitcode.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::emulator {
namespace {

using namespace std::chrono_literals;
using Seconds = Scout::Seconds;

constexpr Seconds shortest_interval = 2ms;
constexpr Seconds longest_interval = 500ms;

// Measured roughly; docs/jit.md has the method.
constexpr Seconds saved_by_inlining = 2.5ns;
constexpr Seconds cost_to_load = 8ms;
constexpr Seconds cost_of_region = 1ms;
constexpr Seconds cost_of_inlining = 180us;

/// A region reaches as far as one in this many of the waves that enter it.
constexpr u64 rarest_tail = 16;

thread_local Seconds unwatched{};
std::atomic<double> credit = 0;  ///< In seconds.
std::atomic<bool> compiling = false;

std::size_t instruction_end(std::span<const MicroOp> ops, std::size_t at) {
  return std::ranges::find_if(ops.subspan(at),
                              [&](const MicroOp& op) { return op.address != ops[at].address; }) -
         ops.begin();
}

/// For each length, how many of that many micro-ops are likely to be inlined.
std::vector<u32> count_inlined(std::span<const MicroOp> ops) {
  std::vector<u32> counts{0};
  for (std::size_t at = 0; at < ops.size();) {
    const std::span instruction = ops.subspan(at, instruction_end(ops, at) - at);
    const bool inlines = std::ranges::all_of(
        instruction, [](const MicroOp& op) { return jit::bitcode_of(op.run).has_value(); });
    for (at += instruction.size(); counts.size() <= at;)
      counts.push_back(counts.back() + (inlines ? 1 : 0));
  }
  return counts;
}

}  // namespace

/// The paths that come in at one place.
struct Scout::Candidate {
  const MicroOp* entry;
  std::vector<std::pair<Profile::Path, Profile::Tally>> paths;  ///< The shortest first.
  std::size_t size = 0;

  u64 count() const {
    u64 sum = 0;
    for (const auto& [path, tally] : paths) sum += tally.count;
    return sum;
  }

  std::size_t length(const Profile::Path& path) const { return path.last + 1 - entry; }

  std::size_t hot_length() const {
    u64 shorter = 0;
    const u64 all = count();
    for (const auto& [path, tally] : paths) {
      shorter += tally.count;
      if ((all - shorter) * rarest_tail < all) return length(path);
    }
    return 0;
  }
};

Scout::Scout(Patcher& patcher, Clock::time_point now, std::function<bool()> has_spare_thread)
    : patcher_(&patcher),
      has_spare_thread_(std::move(has_spare_thread)),
      start_(now),
      round_start_(now) {
  if (patcher.mode() == Jit::always) unwatched += shortest_interval;
  plan_next({});
}

void Scout::plan_next(Seconds round) {
  if (patcher_->mode() == Jit::off) return;
  patcher_->catch_up();
  unwatched += round;
  if (unwatched <
      std::clamp<Seconds>((round_start_ - start_) / 2, shortest_interval, longest_interval))
    return;
  credit += std::exchange(unwatched, {}).count();
  profile_.emplace();
}

std::vector<Scout::Candidate> Scout::find_candidates() {
  std::map<const MicroOp*, Candidate> by_entry;
  for (const auto& [path, tally] : profile_->paths) {
    const std::span rest = patcher_->rest_of_block(path.first);
    const MicroOp* entry = path.first;
    if (!patcher_->starts_block(entry) && patcher_->installed_at(entry) == nullptr) {
      // Checks expect to see each instruction of a stretch that they have begun to follow, so code
      // may begin only where they begin afresh.
      if (rest.empty() || !path.resumes) continue;
      entry += instruction_end(rest, 0);
    }
    if (entry <= path.last)
      by_entry.try_emplace(entry, entry).first->second.paths.emplace_back(path, tally);
  }

  std::vector<Candidate> candidates;
  for (auto at = by_entry.begin(); at != by_entry.end();) {
    auto& [entry, candidate] = *at++;
    if (const Compiled* compiled = patcher_->installed_at(entry)) {
      judge(entry, *compiled, candidate);
      continue;
    }
    std::ranges::sort(candidate.paths, {}, [](const auto& each) { return each.first.last; });
    candidate.size = instruction_end(patcher_->rest_of_block(entry), candidate.hot_length() - 1);
    if (at != by_entry.end() && at->first < entry + candidate.size)
      candidate.size = at->first - entry;
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

/// Code that gives up returns one of its own micro-ops.
void Scout::judge(const MicroOp* entry, const Compiled& compiled, const Candidate& use) {
  u64 given_up = 0;
  for (const auto& [path, tally] : use.paths) {
    if (path.last != entry || (path.next > entry && path.next < entry + compiled.region.ops.size()))
      given_up += tally.count;
  }
  if (2 * given_up <= use.count()) return;
  compiled.shelved = true;
  shelved_.insert(&compiled);
  distrusted_.insert(entry);
  patcher_->remove(entry);
}

/// What another launch shelved may suit this one's data.
bool Scout::is_known(const Entrance& entrance, const jit::Region& region) {
  const Compiled* same = CodeCache::instance().find_same(entrance, region);
  if (same != nullptr && !shelved_.contains(same)) CodeCache::instance().unshelve(*same);
  return same != nullptr;
}

void Scout::study(Seconds round, double progress) {
  const std::vector<Candidate> candidates = find_candidates();
  profile_.reset();
  CodeCache& cache = CodeCache::instance();
  if (!cache.open() || compiling) return;

  const bool eager = patcher_->mode() == Jit::always;
  const double left = progress > 0 ? static_cast<double>(rounds_) * (1 / progress - 1) : 0;
  const Seconds usual_round = std::max<Seconds>(round, (round_start_ - start_) / rounds_);
  const double rounds = std::max(left, Seconds(credit / 5) / usual_round);
  Seconds profit = cache.version() == 0 ? -2 * cost_to_load : Seconds{};
  CodeCache::Order order;
  for (const Candidate& candidate : candidates) {
    const Entrance entrance = patcher_->entrance(candidate.entry);
    const std::vector<u32> inlined = count_inlined(entrance.ops.first(candidate.size));
    jit::Region region = make_region(entrance, candidate.size, patcher_->layout());
    region.all_active = !distrusted_.contains(candidate.entry);
    Seconds gain = -2 * (cost_of_region + inlined.back() * cost_of_inlining);
    for (const auto& [path, tally] : candidate.paths) {
      const std::size_t length = candidate.length(path);
      gain += rounds * tally.count * inlined[std::min(length, candidate.size)] * saved_by_inlining;
      region.all_active &= !tally.partly_active;
      if (path.next == candidate.entry && length <= candidate.size)
        region.ops[length - 1].loops = true;
    }
    if (is_known(entrance, region) || (gain < 0s && !eager)) continue;
    profit += gain;
    order.regions.push_back(std::move(region));
    order.afters.push_back(entrance.after);
  }
  if (!order.regions.empty() && (profit > 0s || eager)) compile(std::move(order));
}

void Scout::compile(CodeCache::Order order) {
  if (compiling.exchange(true)) return;
  const auto job = [order = std::move(order)] {
    const Clock::time_point start = Clock::now();
    try {
      CodeCache::instance().compile(order);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the interpreter does the same work.
    }
    credit = std::max(0.0, credit - 10 * Seconds(Clock::now() - start).count());
    compiling = false;
  };
  const bool waits = !has_spare_thread_() || patcher_->mode() == Jit::always;
  job_ =
      std::async(waits ? std::launch::deferred : std::launch::async | std::launch::deferred, job);
  if (job_.wait_for(0s) == std::future_status::deferred) job_.get();
  round_start_ = Clock::now();
}

}  // namespace rasm::emulator

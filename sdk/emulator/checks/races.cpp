// Each wave has a vector clock, which barriers and atomics carry to other waves. Each line of LDS
// lists the accesses that some wave may not have been ordered after yet. A barrier that every wave
// meets at empties all the lists at once, so in ordinary kernels they stay short.
#include "races.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <set>
#include <utility>

#include "footprint.hpp"
#include "per_kernel.hpp"
#include "polling.hpp"
#include "quiet_loads.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/observer.hpp"
#include "rasm/emulator/launch.hpp"

namespace rasm::emulator {
namespace {

constexpr u32 most_waves = 32;

/// For each wave, the last of its times that is known to be over.
struct Clock {
  std::array<u32, most_waves> times{};

  void join(const Clock& other) {
    for (u32 wave = 0; wave < most_waves; ++wave)
      times[wave] = std::max(times[wave], other.times[wave]);
  }
};

struct Record {
  u64 bytes;
  u64 site;
  u32 time;
  u8 wave;
  AccessKind kind;

  auto origin() const { return std::tuple(site, wave, kind); }
};

struct alignas(64) Line {
  u32 epoch = 0;
  u32 tidy_at = 0;
  std::array<u64, 3> bytes{};  ///< Of all the records of each `AccessKind`.
  u64 latest_bytes = 0;        ///< Of the last records, if they differ only in their sites.
  std::vector<Record> records;

  u64 of(AccessKind kind) const { return bytes[static_cast<u8>(kind)]; }
};

struct WaveState {
  Clock clock;
  bool has_accessed = false;  ///< Since it last told others of its time.
};

/// What a barrier passes on: the clocks of the waves that signalled its completed phases.
struct Relay {
  u32 phase = 0;
  Clock gathering;
  Clock completed;
};

struct Shadow {
  u32 epoch = 0;
  std::vector<Line> lines;
  std::array<WaveState, most_waves> waves;
  std::map<const Barrier*, Relay> relays;
};

struct Conflict {
  Record earlier;
  u32 line;
  u32 lane;
};

class RaceDetector final : public Observer {
 public:
  RaceDetector(RunContext& context, std::vector<u64> quiet_loads)
      : context_(&context), quiet_loads_(std::move(quiet_loads)) {}

  void bind_before(const Site& site, Binder& /*binder*/) override {
    binding_quiet_load_ =
        std::ranges::binary_search(quiet_loads_, site.address - context_->module().base());
  }

  bool watches(Space space) const override { return space == Space::local && !binding_quiet_load_; }

  void workgroup_started(const Workgroup& workgroup) override {
    if (!footprints_) footprints_.emplace(workgroup.lds.size());
    shadows_.resize(std::max<std::size_t>(shadows_.size(), workgroup.slot + 1));
    Shadow& shadow = shadows_[workgroup.slot];
    shadow.lines.resize(divide_up(workgroup.lds.size(), lds_line_bytes));
    shadow.relays.clear();
    ++shadow.epoch;
    for (const Wave* wave : workgroup.waves) {
      shadow.waves[wave->index] = {};
      shadow.waves[wave->index].clock.times[wave->index] = 1;
    }
  }

  void workgroup_ended(const Workgroup& /*workgroup*/) override { settle_store(); }

  void barrier_signalled(const Wave& wave, const Barrier& barrier) override {
    settle_store();
    WaveState& state = shadows_[wave.workgroup->slot].waves[wave.index];
    relay(wave, barrier).gathering.join(state.clock);
    tick(state, wave.index);
  }

  void barrier_passed(const Wave& wave, const Barrier& barrier) override {
    shadows_[wave.workgroup->slot].waves[wave.index].clock.join(relay(wave, barrier).completed);
  }

  void access(const Wave& wave, const MemoryAccess& access) override {
    settle_store();
    Shadow& shadow = shadows_[wave.workgroup->slot];
    WaveState& state = shadow.waves[wave.index];
    Record record{0, wave.current->address, state.clock.times[wave.index],
                  static_cast<u8>(wave.index), access.kind};
    const bool is_load = access.kind == AccessKind::load;
    const bool only_adds_on = access.kind == AccessKind::atomic && !site(record.site).returns;
    for (const auto [index, bytes] : footprints_->of(access)) {
      Line& line = shadow.lines[index];
      if (line.epoch != shadow.epoch) clear(line, shadow.epoch);
      record.bytes = bytes;
      const u64 contested = line.of(AccessKind::store) | (is_load ? 0 : line.of(AccessKind::load)) |
                            (only_adds_on ? 0 : line.of(AccessKind::atomic));
      if ((bytes & contested) != 0) [[unlikely]]
        compare(wave, access, index, record, only_adds_on);
      add(line, record, wave);
    }
    // An atomic releases what came before it, and nothing that comes after.
    if (access.kind != AccessKind::atomic) {
      state.has_accessed = true;
    } else if (state.has_accessed) {
      tick(state, wave.index);
    }
  }

 private:
  /// A store over another wave's, held until it is seen whether it changes anything.
  struct PendingStore {
    const Wave* wave;
    u64 site;
    u32 line;
    u64 bytes;
    std::array<std::byte, lds_line_bytes> before;
    std::vector<Conflict> conflicts;
  };

  static void tick(WaveState& state, u32 wave) {
    ++state.clock.times[wave];
    state.has_accessed = false;
  }

  static void clear(Line& line, u32 epoch) {
    line.records.clear();
    line.epoch = epoch;
    line.bytes = {};
    line.tidy_at = 0;
  }

  const AccessSite& site(u64 address) {
    const auto [found, is_new] = sites_.try_emplace(address);
    if (is_new)
      found->second = inspect_access(*context_->kernel().target, context_->memory(), address);
    return found->second;
  }

  Relay& relay(const Wave& wave, const Barrier& barrier) {
    const Workgroup& workgroup = *wave.workgroup;
    Shadow& shadow = shadows_[workgroup.slot];
    Relay& relay = shadow.relays[&barrier];
    if (relay.phase == barrier.phase) return relay;

    // This is the first look since it completed. A wave that has ended counts as having arrived.
    bool all_met = &barrier == &workgroup.barrier;
    for (const Wave* member : workgroup.waves) {
      const WaveState& state = shadow.waves[member->index];
      if (member->status != Wave::Status::ended) {
        all_met &= !state.has_accessed && (member == &wave || waits_at(*member, barrier));
      } else if (&barrier == &workgroup.barrier) {
        relay.gathering.join(state.clock);
      }
    }
    relay.phase = barrier.phase;
    relay.completed = relay.gathering;
    if (all_met) ++shadow.epoch;
    return relay;
  }

  static bool waits_at(const Wave& wave, const Barrier& barrier) {
    return wave.status == Wave::Status::waiting && wave.awaited == &barrier;
  }

  void add(Line& line, const Record& record, const Wave& wave) {
    line.bytes[static_cast<u8>(record.kind)] |= record.bytes;
    Record* last = line.records.empty() ? nullptr : &line.records.back();
    const bool continues = last != nullptr && last->wave == record.wave &&
                           last->time == record.time && last->kind == record.kind;
    const u64 recorded = continues ? line.latest_bytes : 0;
    line.latest_bytes = recorded | record.bytes;
    if (line.latest_bytes == recorded) return;
    if (continues && last->site == record.site) {
      last->bytes |= record.bytes;
      return;
    }
    line.records.push_back(record);
    if (line.records.size() > line.tidy_at + 64) tidy(line, *wave.workgroup);
  }

  /// Drops what every wave is ordered after, and keeps each site's latest access to each byte.
  [[gnu::noinline]] void tidy(Line& line, const Workgroup& workgroup) {
    const Shadow& shadow = shadows_[workgroup.slot];
    std::vector<Record>& records = line.records;
    std::ranges::sort(records, {}, [](const Record& r) { return std::pair(r.origin(), ~r.time); });
    u64 covered = 0;
    for (std::size_t at = 0; at < records.size(); ++at) {
      if (at > 0 && records[at - 1].origin() != records[at].origin()) covered = 0;
      records[at].bytes &= ~std::exchange(covered, covered | records[at].bytes);
    }
    std::erase_if(records, [&](const Record& record) {
      return record.bytes == 0 || std::ranges::all_of(workgroup.waves, [&](const Wave* wave) {
               return shadow.waves[wave->index].clock.times[record.wave] >= record.time;
             });
    });
    line.tidy_at = 2 * records.size();
    line.latest_bytes = 0;
  }

  [[gnu::noinline]] void compare(const Wave& wave, const MemoryAccess& access, u32 index,
                                 const Record& now, bool only_adds_on) {
    Shadow& shadow = shadows_[wave.workgroup->slot];
    Clock& clock = shadow.waves[wave.index].clock;
    std::vector<Conflict> conflicts;
    u64 overwritten = 0;
    for (Record earlier : shadow.lines[index].records) {
      earlier.bytes &= now.bytes;
      if (earlier.bytes == 0 || clock.times[earlier.wave] >= earlier.time) continue;
      const bool same_kind = earlier.kind == now.kind;
      if (same_kind && (now.kind == AccessKind::load || only_adds_on)) continue;
      if ((same_kind && now.kind == AccessKind::atomic) || synchronises(now) ||
          synchronises(earlier)) {
        if (earlier.kind != AccessKind::load && site(now.site).returns)
          acquire(clock, shadow, earlier);
        continue;
      }
      if (same_kind) overwritten |= earlier.bytes;
      conflicts.push_back(
          {earlier, index, lane_touching(access, first_byte(index, earlier.bytes))});
    }
    if (overwritten == 0) {
      for (const Conflict& conflict : conflicts) report(wave, now.site, now.kind, conflict);
      return;
    }
    pending_.push_back(
        {&wave, now.site, index, overwritten, line_contents(wave, index), std::move(conflicts)});
  }

  /// A load polls a flag only if all its lanes read that one place.
  bool synchronises(const Record& record) {
    return record.kind != AccessKind::store && site(record.site).polls &&
           (record.kind == AccessKind::atomic || std::popcount(record.bytes) <= 8);
  }

  static void acquire(Clock& clock, const Shadow& shadow, const Record& release) {
    Clock released = shadow.waves[release.wave].clock;
    released.times[release.wave] = release.time;
    clock.join(released);
  }

  static u64 first_byte(u32 line, u64 bytes) {
    return u64{line} * lds_line_bytes + std::countr_zero(bytes);
  }

  static std::array<std::byte, lds_line_bytes> line_contents(const Wave& wave, u32 line) {
    const std::span lds = wave.workgroup->lds.subspan(line * lds_line_bytes);
    std::array<std::byte, lds_line_bytes> contents{};
    std::copy_n(lds.begin(), std::min(lds.size(), contents.size()), contents.begin());
    return contents;
  }

  /// Waves that all store one value to one place get that value in any order.
  void settle_store() {
    if (!pending_.empty()) [[unlikely]]
      judge_stores();
  }

  [[gnu::noinline]] void judge_stores() {
    for (const PendingStore& store : pending_) {
      const auto after = line_contents(*store.wave, store.line);
      u64 same = store.bytes;
      for (u32 at = 0; at < lds_line_bytes; ++at)
        if (after[at] != store.before[at]) same &= ~(u64{1} << at);
      for (Record& record : shadows_[store.wave->workgroup->slot].lines[store.line].records)
        if (record.wave != store.wave->index) record.bytes &= ~same;
      for (const Conflict& conflict : store.conflicts)
        if ((conflict.earlier.bytes & ~same) != 0)
          report(*store.wave, store.site, AccessKind::store, conflict);
    }
    pending_.clear();
  }

  void report(const Wave& wave, u64 place, AccessKind kind, const Conflict& conflict) {
    if (!reported_.insert(place).second) return;
    constexpr std::array<std::string_view, 3> present{"reads", "writes", "updates"};
    const Record& earlier = conflict.earlier;
    Diagnostic finding = context_->at(
        place, fmt::format("wave {} {} LDS byte {} with nothing to order it against wave {}",
                           wave.index, present.at(static_cast<u8>(kind)),
                           first_byte(conflict.line, earlier.bytes), earlier.wave));
    finding.notes.push_back(
        context_->at(earlier.site,
                     fmt::format("wave {} {} it here; put a barrier between the two", earlier.wave,
                                 present.at(static_cast<u8>(earlier.kind))),
                     Severity::note));
    context_->report("races", place, wave, conflict.lane, std::move(finding));
  }

  RunContext* context_;
  std::vector<u64> quiet_loads_;
  bool binding_quiet_load_ = false;
  std::optional<Footprints> footprints_;
  std::vector<Shadow> shadows_;  ///< By workgroup slot.
  boost::unordered_flat_map<u64, AccessSite> sites_;
  std::vector<PendingStore> pending_;
  std::set<u64> reported_;
};

class RaceCheck final : public Instrument {
 public:
  std::unique_ptr<Observer> observe(RunContext& context) override {
    const Launch& launch = context.launch();
    const bool has_lds = context.kernel().descriptor.group_segment_bytes + launch.dynamic_lds > 0;
    if (!has_lds || volume(launch.block) <= context.dispatch().layout.lanes) return nullptr;
    const CodeObject& code = context.module().code();
    return std::make_unique<RaceDetector>(context, quiet_loads_.find(code, context.kernel(), [&] {
      return find_quiet_loads(code, context.kernel());
    }));
  }

 private:
  PerKernel<std::vector<u64>> quiet_loads_;
};

}  // namespace

std::shared_ptr<Instrument> make_race_check() { return std::make_shared<RaceCheck>(); }

}  // namespace rasm::emulator

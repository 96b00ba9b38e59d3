#include "lds_completion.hpp"

#include <fmt/core.h>

#include <optional>
#include <set>
#include <utility>

#include "analysis/explainer.hpp"
#include "footprint.hpp"
#include "rasm/core/micro_op.hpp"
#include "rasm/core/observer.hpp"
#include "rasm/emulator/checks.hpp"
#include "rasm/emulator/module.hpp"

namespace rasm::emulator {
namespace {

using analysis::for_each_bit;
using analysis::nowhere;

/// A wave's operations of one event, numbered from 1.
struct Queue {
  u32 issued = 0;
  u32 done = 0;
  u32 issued_at_wait = 0;
  u32 wait = nowhere;  ///< The position of the last wait on its counter.
};

using Queues = std::vector<Queue>;

struct WaveRecord {
  Queues now;
  /// At its last two signals of the workgroup's barrier, since it may be one ahead of other waves.
  std::array<Queues, 2> at_barrier;
  u32 signalled = 0;
  u32 passed = 0;
};

struct Cell {
  u32 number = 0;
  u16 source = 0;
  u8 wave = 0;
  u8 bytes = 0;  ///< A bit for each.

  bool operator==(const Cell&) const = default;
};

/// The last operation on each dword. Most write whole lines, which then need only one cell.
class Line {
 public:
  static constexpr u32 dwords = lds_line_bytes / 4;

  void write(u64 bytes, Cell cell) {
    if (bytes == ~u64{0}) {
      whole_ = cell;
      whole_->bytes = 0xf;
      return;
    }
    if (whole_) cells_.fill(*std::exchange(whole_, std::nullopt));
    for_each_dword(bytes, [&](u32 dword, u8 own) {
      cell.bytes = own;
      cells_[dword] = cell;
    });
  }

  /// Calls `visit(cell, first_byte)` for the operations on these bytes.
  void for_each_cell(u64 bytes, const auto& visit) const {
    if (whole_) {
      if (whole_->bytes != 0) visit(*whole_, std::countr_zero(bytes));
      return;
    }
    for_each_dword(bytes, [&](u32 dword, u8 own) {
      if (const u32 common = cells_[dword].bytes & own; common != 0)
        visit(cells_[dword], 4 * dword + std::countr_zero(common));
    });
  }

 private:
  static void for_each_dword(u64 bytes, const auto& visit) {
    while (bytes != 0) {
      const u32 dword = std::countr_zero(bytes) / 4;
      visit(dword, bytes >> 4 * dword & 0xf);
      bytes &= ~(u64{0xf} << 4 * dword);
    }
  }

  std::optional<Cell> whole_ = Cell{};
  std::array<Cell, dwords> cells_;
};

/// Numbers go on rising from one workgroup to the next in a slot, so cells need no clearing.
struct GroupRecord {
  std::vector<WaveRecord> waves;
  std::vector<Line> lines;
};

/// An instruction whose access to LDS completes later.
struct Source {
  u64 address = 0;
  u8 event = 0;
  bool transfer = false;
  bool writes = false;
  bool atomic = false;
};

/// Whether it matters that `earlier` has completed. `own` is the access's source, if it has one.
bool depends_on(const Source& earlier, AccessKind kind, const Source* own) {
  if (kind == AccessKind::load) return earlier.writes;
  if (!earlier.transfer) return !earlier.atomic || kind != AccessKind::atomic;
  return own == nullptr || !own->transfer || !own->writes || !earlier.writes;
}

class LdsWatcher final : public Observer {
 public:
  LdsWatcher(RunContext& context, std::string_view check, bool with_stores)
      : context_(context),
        check_(check),
        scheduling_(context.kernel().target->scheduling()),
        rules_(scheduling_.rules()),
        with_stores_(with_stores) {
    for (u32 event = 0; event < rules_.events.size(); ++event)
      if (rules_.events[event].ordered && !rules_.events[event].holds_sources)
        events_ |= 1U << event;
  }

  bool watches(Space space) const override { return space == Space::local; }

  void bind_before(const Site& site, Binder& binder) override {
    Effects effects;
    scheduling_.describe(site.instruction, 0, effects);
    if (effects.waits) binder.emit<wait>(WaitStep{this, effects.wait, position_of(site.address)});
    const bool transfer = effects.has(Effects::transfer);
    const bool is_plain_lds =
        !transfer && effects.lds_reach != 0 && !effects.has(Effects::notifies);
    const u32 events = effects.events & events_;
    if (events == 0 || (is_plain_lds && !with_stores_)) return;

    const u8 event = std::countr_zero(events);
    u16 source = 0;
    if ((transfer || (is_plain_lds && effects.has(Effects::writes_lds))) &&
        sources_.size() <= 0xffff) {
      source = sources_.size();
      sources_.push_back({site.address, event, transfer, effects.has(Effects::writes_lds),
                          effects.has(Effects::fence)});
    }
    binder.emit<issue>(IssueStep{this, events, source, effects.has(Effects::notifies)});
  }

  void workgroup_started(const Workgroup& workgroup) override {
    groups_.resize(std::max<std::size_t>(groups_.size(), workgroup.slot + 1));
    GroupRecord& group = groups_[workgroup.slot];
    if (!footprints_) footprints_.emplace(workgroup.lds.size());
    group.lines.resize(divide_up(workgroup.lds.size(), lds_line_bytes));
    group.waves.resize(std::max(group.waves.size(), workgroup.waves.size()));
    for (WaveRecord& wave : group.waves) {
      wave.now.resize(rules_.events.size());
      for (Queue& queue : wave.now) queue = {.issued = queue.issued, .done = queue.issued};
      wave.at_barrier.fill(wave.now);
      wave.signalled = wave.passed = 0;
    }
  }

  void barrier_signalled(const Wave& wave, const Barrier& barrier) override {
    WaveRecord& record = record_of(wave);
    if (&barrier == &wave.workgroup->barrier) {
      record.at_barrier[++record.signalled % 2] = record.now;
      return;
    }
    for (u32 event = 0; event < record.now.size(); ++event) publish(record, event);
  }

  void barrier_passed(const Wave& wave, const Barrier& barrier) override {
    if (&barrier == &wave.workgroup->barrier) ++record_of(wave).passed;
  }

  void access(const Wave& wave, const MemoryAccess& access) override {
    const Source* own =
        sources_[current_].address == wave.current->address ? &sources_[current_] : nullptr;
    if (own != nullptr && own->transfer && access.kind == AccessKind::atomic) {
      notify(record_of(wave), own->event);
      return;
    }
    const std::span footprint = footprints_->of(access);
    check(wave, access, footprint, own);
    if (own == nullptr) return;
    const Cell cell{record_of(wave).now[own->event].issued, current_, static_cast<u8>(wave.index)};
    for (const auto [line, bytes] : footprint)
      groups_[wave.workgroup->slot].lines[line].write(bytes, cell);
  }

 private:
  struct WaitStep {
    LdsWatcher* watcher;
    Wait wait;
    u32 position;
  };

  struct IssueStep {
    LdsWatcher* watcher;
    u32 events;
    u16 source;
    bool notifies;
  };

  static void wait(Wave& wave, const WaitStep& step) {
    const LdsWatcher& watcher = *step.watcher;
    Queues& queues = step.watcher->record_of(wave).now;
    for_each_bit(watcher.events_, [&](u32 event) {
      const u32 count = step.wait.counts[watcher.rules_.events[event].counter];
      if (count == Wait::any) return;
      Queue& queue = queues[event];
      queue.done = queue.issued - std::min(count, queue.issued - queue.done);
      queue.issued_at_wait = queue.issued;
      queue.wait = step.position;
    });
  }

  static void issue(Wave& wave, const IssueStep& step) {
    LdsWatcher& watcher = *step.watcher;
    WaveRecord& record = watcher.record_of(wave);
    watcher.current_ = step.source;
    for_each_bit(step.events, [&](u32 event) {
      Queue& queue = record.now[event];
      const u32 most = watcher.rules_.counters[watcher.rules_.events[event].counter].most;
      if (++queue.issued - queue.done > most) ++queue.done;
      if (step.notifies) notify(record, event);
    });
  }

  /// Who takes part in other kinds of barrier is not followed, so every wave is taken to.
  static void publish(WaveRecord& record, u32 event) {
    for (Queues& queues : record.at_barrier) queues[event].done = record.now[event].done;
  }

  /// An arrival at a barrier in LDS comes after the queue's earlier operations.
  static void notify(WaveRecord& record, u32 event) {
    record.now[event].done = record.now[event].issued;
    publish(record, event);
  }

  WaveRecord& record_of(const Wave& wave) {
    return groups_[wave.workgroup->slot].waves[wave.index];
  }
  u32 position_of(u64 address) const { return (address - context_.module().base()) / 4; }

  /// The queue as the accessing wave knows it, if the cell's operation is still in it.
  const Queue* open_queue(const Wave& wave, const Cell& cell) {
    const Source& source = sources_[cell.source];
    const WaveRecord& issuer = groups_[wave.workgroup->slot].waves[cell.wave];
    const Queue* queue = &issuer.now[source.event];
    if (cell.wave != wave.index) {
      const Queue& known = issuer.at_barrier[record_of(wave).passed % 2][source.event];
      if (cell.number <= known.issued) return cell.number > known.done ? &known : nullptr;
      if (wave.workgroup->waves[cell.wave]->status == Wave::Status::ended) return nullptr;
    }
    return source.transfer && cell.number > queue->done ? queue : nullptr;
  }

  void check(const Wave& wave, const MemoryAccess& access, std::span<const LineMask> footprint,
             const Source* own) {
    const Line* lines = groups_[wave.workgroup->slot].lines.data();
    Cell harmless;
    for (const auto [line, bytes] : footprint) {
      lines[line].for_each_cell(bytes, [&](const Cell& cell, u32 byte) {
        if (std::exchange(harmless, cell) == cell ||
            !depends_on(sources_[cell.source], access.kind, own))
          return;
        if (const Queue* queue = open_queue(wave, cell))
          report(wave, access, lane_touching(access, u64{line} * lds_line_bytes + byte), cell,
                 *queue);
      });
    }
  }

  void report(const Wave& wave, const MemoryAccess& access, u32 lane, const Cell& cell,
              const Queue& queue) {
    const u64 address = wave.current->address;
    if (!reported_.insert(address).second) return;
    const Source& source = sources_[cell.source];
    const analysis::Need need{
        .rule = source.event,
        .distance = static_cast<u8>(queue.issued - cell.number),
        .required = static_cast<u8>(queue.issued_at_wait - cell.number),
        .writes = access.kind != AccessKind::load,
        .position = position_of(address),
        .producer = position_of(source.address),
        .weak_wait = queue.issued_at_wait >= cell.number ? queue.wait : nowhere};
    const Module& module = context_.module();
    Diagnostic finding =
        analysis::Explainer(module.code(), *context_.kernel().target, module.name())
            .explain({&need, 1});
    const std::string other =
        fmt::format("; wave {} issued it, and must wait for it before a barrier", cell.wave);
    finding.notes.push_back(
        {.severity = Severity::note,
         .message = fmt::format("at LDS address {:#x}{}", access.addresses[lane],
                                cell.wave == wave.index ? "" : other)});
    const bool has_lanes =
        (wave.exec() >> lane & 1) != 0 && (current_ == 0 || sources_[current_].address != address);
    context_.report(check_, address, wave, has_lanes ? lane : MemoryFault::no_lane,
                    std::move(finding));
  }

  RunContext& context_;
  std::string_view check_;
  const Scheduling& scheduling_;
  const SchedulingRules& rules_;
  bool with_stores_;
  u32 events_ = 0;
  std::vector<Source> sources_{Source{}};  ///< The first stands for none.
  u16 current_ = 0;                        ///< The source that was last issued.
  std::optional<Footprints> footprints_;
  std::vector<GroupRecord> groups_;
  std::set<u64> reported_;
};

}  // namespace

std::unique_ptr<Observer> watch_lds_completion(RunContext& context, std::string_view check,
                                               bool with_stores) {
  return std::make_unique<LdsWatcher>(context, check, with_stores);
}

}  // namespace rasm::emulator

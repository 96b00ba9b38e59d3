#include "transfers.hpp"

namespace rasm::analysis {
namespace {

bool fills_lds(const Listing::Outline& outline) {
  constexpr u8 both = Effects::transfer | Effects::writes_lds;
  return (outline.memory & both) == both;
}

class TransferSearch {
 public:
  TransferSearch(const Listing& listing, const FlowGraph& graph, Analysis& analysis, u32 event)
      : listing_(listing),
        blocks_(graph.blocks()),
        analysis_(analysis),
        event_(event),
        counter_(listing.target().scheduling().rules().events[event].counter),
        summaries_(blocks_.size()) {}

  void run() {
    bool ever_waits = false;
    for (u32 block = 0; block < blocks_.size(); ++block) ever_waits |= summarise(block).waits;
    if (!ever_waits) {
      report_reads(reached_from_transfers());
      return;
    }
    for (u32 latch = 0; latch < blocks_.size(); ++latch)
      if (blocks_[latch].destination <= latch) report_reads(loop_without_wait(latch));
  }

 private:
  struct Summary {
    bool waits = false;
    u32 transfer = nowhere;  ///< The last.
    u32 read = nowhere;      ///< The first.
    u32 read_after_transfer = nowhere;
  };

  /// A read, and a transfer that is in flight there.
  using Pairs = std::vector<std::pair<u32, u32>>;

  const Summary& summarise(u32 block) {
    Summary& summary = summaries_[block];
    for (u32 position = blocks_[block].first; position < analysis_.visits[block].end; ++position) {
      const Listing::Outline& outline = listing_.outlines()[position];
      summary.waits |= (outline.awaited >> counter_ & 1) != 0 || outline.flow == Flow::call;
      const bool first_read = summary.read_after_transfer == nowhere;
      if (fills_lds(outline) && (outline.events >> event_ & 1) != 0 && first_read)
        summary.transfer = position;
      if ((outline.memory & Effects::reads_lds) == 0) continue;
      summary.read = std::min(summary.read, position);
      if (summary.transfer != nowhere && first_read) summary.read_after_transfer = position;
    }
    return summary;
  }

  std::array<u32, 2> successors(u32 block) const {
    const Analysis::Visit& visit = analysis_.visits[block];
    const bool goes_on = visit.falls_through && block + 1 < blocks_.size();
    const bool jumps =
        visit.end == blocks_[block].end && blocks_[block].destination < blocks_.size();
    return {goes_on ? block + 1 : nowhere, jumps ? blocks_[block].destination : nowhere};
  }

  Pairs reached_from_transfers() const {
    Pairs pairs;
    std::vector<bool> seen(blocks_.size());
    for (u32 start = 0; start < blocks_.size(); ++start) {
      const u32 transfer = summaries_[start].transfer;
      if (transfer == nowhere) continue;
      if (summaries_[start].read_after_transfer != nowhere) {
        pairs.emplace_back(summaries_[start].read_after_transfer, transfer);
        continue;
      }
      for (std::vector<u32> open{start}; !open.empty();) {
        const std::array next = successors(open.back());
        open.pop_back();
        for (const u32 block : next) {
          if (block == nowhere || seen[block]) continue;
          seen[block] = true;
          if (summaries_[block].read == nowhere) {
            open.push_back(block);
          } else {
            pairs.emplace_back(summaries_[block].read, transfer);
          }
        }
      }
    }
    return pairs;
  }

  /// Loops are taken as they are laid out: from the block that `latch` jumps back to, up to it.
  Pairs loop_without_wait(u32 latch) const {
    u32 transfer = nowhere;
    u32 read = nowhere;
    for (u32 block = blocks_[latch].destination; block <= latch; ++block) {
      const Summary& summary = summaries_[block];
      if (summary.waits) return {};
      if (summary.transfer != nowhere) transfer = summary.transfer;
      read = std::min(read, summary.read);
      // It is no loop if its body leaves for good, or for code that lies elsewhere and may wait.
      const auto inside = [&](u32 next) {
        return next >= blocks_[latch].destination && next <= latch;
      };
      if (std::ranges::none_of(successors(block), inside)) return {};
    }
    return transfer != nowhere && read != nowhere ? Pairs{{read, transfer}} : Pairs{};
  }

  void report_reads(const Pairs& pairs) {
    Wait wait;
    wait.counts[counter_] = 0;
    const Instruction cure = *listing_.target().scheduling().take_wait(wait);
    Log& log = analysis_.log;
    for (const auto& [read, transfer] : pairs) {
      const auto place = std::ranges::lower_bound(log.needs, read, {}, &Need::position);
      if (place != log.needs.end() && place->position == read && place->rule == event_ &&
          place->kind == Need::Kind::wait)
        continue;
      log.needs.insert(place,
                       {.rule = static_cast<u8>(event_), .position = read, .producer = transfer});
      log.cures.insert(std::ranges::lower_bound(log.cures, read, {}, &Insertion::before),
                       {read, cure});
    }
  }

  const Listing& listing_;
  std::span<const FlowGraph::Block> blocks_;
  Analysis& analysis_;
  u32 event_;
  u32 counter_;
  std::vector<Summary> summaries_;
};

}  // namespace

void find_unawaited_transfers(const Listing& listing, const FlowGraph& graph, Analysis& analysis) {
  u32 events = 0;
  for (const Listing::Outline& outline : listing.outlines()) {
    // Transfers can also report to a barrier in LDS, which takes the place of a wait.
    if ((outline.memory & Effects::notifies) != 0) return;
    if (fills_lds(outline)) events |= outline.events;
  }
  const SchedulingRules& rules = listing.target().scheduling().rules();
  for_each_bit(events, [&](u32 event) {
    if (!rules.events[event].holds_sources) TransferSearch(listing, graph, analysis, event).run();
  });
}

}  // namespace rasm::analysis

#include "flow_graph.hpp"

#include <queue>
#include <utility>

namespace rasm::analysis {
namespace {

class Solver {
 public:
  Solver(const Target& target, const FlowGraph& graph, const Policy& policy)
      : graph_(graph),
        tracker_(target, policy),
        trusts_callees_(policy.memory != MemoryOrder::assured),
        nodes_(graph.blocks().size()),
        visits_(graph.blocks().size()) {}

  Analysis solve() {
    for (const u32 entry : graph_.entries()) {
      tracker_.resume({});
      if (entry != graph_.entries().front()) tracker_.forget();
      reach(entry, true);
      while (!waiting_.empty()) {
        const u32 block = waiting_.top();
        waiting_.pop();
        run(block);
      }
    }
    return {gather(), std::move(visits_)};
  }

 private:
  /// The sizes of the tracker's log.
  struct Mark {
    u32 needs = 0;
    u32 cures = 0;
    u32 reliances = 0;
  };

  struct Node {
    Tracker::State state;
    bool waiting = false;
    Mark first, end;  ///< What its last run logged.
  };

  Mark mark() const {
    const Log& log = tracker_.log;
    return {static_cast<u32>(log.needs.size()), static_cast<u32>(log.cures.size()),
            static_cast<u32>(log.reliances.size())};
  }

  void reach(u32 block, bool round_a_loop) {
    if (block >= nodes_.size()) return;
    Node& node = nodes_[block];
    if (!std::exchange(visits_[block].reached, true)) {
      node.state = tracker_.save();
    } else if (!tracker_.join_into(node.state, round_a_loop)) {
      return;
    }
    visits_[block].banks = node.state.banks;
    if (!std::exchange(node.waiting, true)) waiting_.push(block);
  }

  void run(u32 index) {
    const FlowGraph::Block& block = graph_.blocks()[index];
    Node& node = nodes_[index];
    const bool again = visits_[index].end != 0;
    node.waiting = false;
    node.first = mark();
    tracker_.resume(node.state);
    u32 position = block.first;
    bool goes_on = true;
    while (goes_on && position < block.end) {
      const Flow flow = tracker_.run(graph_.code()[position], position).flow;
      if (++position == block.end) reach(block.destination, block.destination <= index || again);
      if (flow == Flow::call && trusts_callees_) tracker_.forget();
      goes_on = flow == Flow::next || flow == Flow::branch || flow == Flow::call;
    }
    node.end = mark();
    visits_[index].end = position;
    visits_[index].falls_through = goes_on;
    if (goes_on) reach(index + 1, again);
    in_order_ = in_order_ && index >= next_in_order_;
    next_in_order_ = index + 1;
  }

  Log gather() {
    if (in_order_) return std::move(tracker_.log);
    Log log;
    const auto take = [&](auto list, u32 Mark::* size) {
      for (const Node& node : nodes_) {
        const auto all = (tracker_.log.*list).begin();
        (log.*list).insert((log.*list).end(), all + node.first.*size, all + node.end.*size);
      }
    };
    take(&Log::needs, &Mark::needs);
    take(&Log::cures, &Mark::cures);
    take(&Log::reliances, &Mark::reliances);
    return log;
  }

  const FlowGraph& graph_;
  Tracker tracker_;
  bool trusts_callees_;
  std::vector<Node> nodes_;
  std::vector<Analysis::Visit> visits_;
  std::priority_queue<u32, std::vector<u32>, std::greater<>> waiting_;
  bool in_order_ = true;  ///< No block has run twice or out of turn, so the log is final.
  u32 next_in_order_ = 0;
};

}  // namespace

FlowGraph::FlowGraph(std::span<const Instruction> code, std::span<const Jump> jumps,
                     std::span<const u32> entries)
    : code_(code) {
  std::vector<u32> leaders(entries.begin(), entries.end());
  leaders.insert(leaders.end(), {0, static_cast<u32>(code.size())});
  for (const Jump& jump : jumps) leaders.insert(leaders.end(), {jump.from + 1, jump.to});
  std::ranges::sort(leaders);
  leaders.erase(std::ranges::unique(leaders).begin(), leaders.end());

  const auto block_at = [&](u32 position) {
    return static_cast<u32>(std::ranges::lower_bound(leaders, position) - leaders.begin());
  };
  for (u32 index = 0; leaders[index] < code.size(); ++index)
    blocks_.push_back({leaders[index], leaders[index + 1]});
  for (const Jump& jump : jumps)
    blocks_.at(block_at(jump.from + 1) - 1).destination = block_at(jump.to);
  for (const u32 entry : entries) entries_.push_back(block_at(entry));
}

Analysis analyse(const Target& target, const FlowGraph& graph, const Policy& policy) {
  return Solver(target, graph, policy).solve();
}

}  // namespace rasm::analysis

namespace rasm {

std::vector<Insertion> schedule(const Target& target, std::span<const Instruction> code,
                                std::span<const Jump> jumps) {
  const analysis::FlowGraph graph(code, jumps, std::array{0U});
  const analysis::Policy policy{.precautions = true, .memory = analysis::MemoryOrder::assured};
  return analysis::analyse(target, graph, policy).log.cures;
}

}  // namespace rasm

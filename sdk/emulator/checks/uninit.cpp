// Code is cut into straight runs, each behind one guard. While nothing that a run touches differs
// in the twin, which soon holds for most loops, the guard is all that the check costs.
#include "uninit.hpp"

#include <bit>
#include <deque>

#include "rasm/emulator/launch.hpp"
#include "twin.hpp"

namespace rasm::emulator {
namespace {

constexpr std::size_t longest_segment = 64;

/// Without the branches of `std::bitset::any`, so that the loop compiler can inline the guard.
bool intersect(const RegisterSet& a, const RegisterSet& b) {
  using Words = std::array<u64, sizeof(RegisterSet) / sizeof(u64)>;
  u64 common = 0;
#pragma unroll
  for (const u64 word : std::bit_cast<Words>(a & b)) common |= word;
  return common != 0;
}

class UninitObserver final : public Observer {
 public:
  explicit UninitObserver(RunContext& context) : context_(&context), twin_(context) {}

  void workgroup_started(const Workgroup& workgroup) override { twin_.start(workgroup); }

  void barrier_passed(const Wave& wave, const Barrier& /*barrier*/) override {
    if (wave.index == 0) twin_.compare_lds(*wave.workgroup);
  }

  void bind_before(const Site& site, Binder& binder) override {
    TwinStep step(site, *context_->kernel().target, context_->dispatch());
    if (site.starts_block || closed_)
      binder.emit<guard>(&segments_.emplace_back(Segment{.twin = &twin_}));
    Segment& segment = segments_.back();
    for (const TwinStep::Use& use : step.uses) segment.registers.set(use.id);
    segment.local |= step.reach.local;
    segment.scratch |= step.reach.scratch;
    closed_ = step.effects.flow != Flow::next || step.reach.other_waves ||
              segment.steps.size() + 1 == longest_segment;
    if (!step.uses.empty()) segment.steps.push_back(std::move(step));
  }

 private:
  struct Segment {
    Twin* twin;
    bool local = false;
    bool scratch = false;
    RegisterSet registers;
    std::vector<TwinStep> steps;
  };

  static const MicroOp* guard(Wave& wave, Segment* const& segment, const MicroOp* next) {
    const Twin::GroupState& group = segment->twin->state(wave);
    const bool quiet =
        (segment->scratch | (segment->local & group.lds_differs) |
         intersect(group.waves[wave.index].registers.differing(), segment->registers)) == 0;
    return quiet ? next : follow(wave, *segment, next);
  }

  /// Runs the segment's micro-ops, with the twin beside each instruction.
  [[gnu::noinline, gnu::cold]] static const MicroOp* follow(Wave& wave, Segment& segment,
                                                            const MicroOp* op) {
    const auto run_while = [&](const auto& holds) {
      while (holds(op->address)) {
        const MicroOp* after = op + 1;
        wave.current = op;
        op = op->run(wave, op);
        if (op != after) return false;
      }
      return true;
    };
    for (TwinStep& step : segment.steps) {
      const u64 place = step.site->address;
      if (!run_while([&](u64 address) { return address < place; })) break;
      const bool tried = segment.twin->before(wave, step);
      const bool goes_on = run_while([&](u64 address) { return address == place; });
      if (tried) segment.twin->after(wave, step);
      if (!goes_on) break;
    }
    return op;
  }

  RunContext* context_;
  Twin twin_;
  std::deque<Segment> segments_;
  bool closed_ = true;
};

class UninitCheck final : public Instrument {
 public:
  std::unique_ptr<Observer> observe(RunContext& context) override {
    return std::make_unique<UninitObserver>(context);
  }
};

}  // namespace

std::shared_ptr<Instrument> make_uninit_check() { return std::make_shared<UninitCheck>(); }

}  // namespace rasm::emulator

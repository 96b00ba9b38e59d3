#include "rasm/analysis/schedule.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "rasm/core/codec.hpp"
#include "rasm/core/effects.hpp"
#include "rasm/core/registry.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;
using Lines = std::vector<std::string>;

std::vector<Insertion> insertions(const Target& target, const Lines& lines,
                                  const std::vector<Jump>& jumps) {
  std::vector<Instruction> code(lines.size());
  Scope scope;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    std::string_view text = lines[at];
    target.codec().parse(text, scope, code[at]);
  }
  return schedule(target, code, jumps);
}

Lines scheduled(std::string_view name, const Lines& lines, const std::vector<Jump>& jumps = {}) {
  const Target& target = find_target(name);
  Lines added;
  for (const Insertion& insertion : insertions(target, lines, jumps)) {
    added.push_back(
        fmt::format("{}: {}", insertion.before, to_string(target.codec(), insertion.instruction)));
  }
  return added;
}

TEST(Schedule, JoinsCountersInOneWait) {
  const Lines code{"global_load_b32 v1, v0, s[0:1]", "global_load_b32 v2, v0, s[0:1]",
                   "ds_load_b32 v3, v0", "v_add_f32 v4, v1, v3", "v_add_f32 v4, v2, v3"};
  EXPECT_THAT(scheduled("gfx1100", code),
              ElementsAre("3: s_waitcnt vmcnt(1) lgkmcnt(0)", "4: s_waitcnt vmcnt(0)"));
  EXPECT_THAT(scheduled("gfx1201", code),
              ElementsAre("3: s_wait_loadcnt_dscnt 0x100", "4: s_wait_loadcnt 0x0"));
}

TEST(Schedule, CountsAWaitAsAWaitState) {
  EXPECT_THAT(scheduled("gfx942", {"ds_read_b32 v1, v0", "v_readfirstlane_b32 s0, v0",
                                   "global_store_dword v0, v1, s[0:1]"}),
              ElementsAre("2: s_waitcnt lgkmcnt(0)", "2: s_nop 3"));
}

TEST(Schedule, SplitsALongNoOp) {
  EXPECT_THAT(scheduled("gfx90a", {"v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0",
                                   "v_accvgpr_read_b32 v0, a0"}),
              ElementsAre("1: s_nop 15", "1: s_nop 2"));
}

TEST(Schedule, OrdersTransfersAndBarriers) {
  EXPECT_THAT(scheduled("gfx1250", {"tensor_load_to_lds s[0:3], s[4:11]", "ds_load_b32 v1, v0",
                                    "tensor_load_to_lds s[0:3], s[4:11]",
                                    "global_store_b32 v0, v0, s[0:1]", "s_barrier_signal -1"}),
              ElementsAre("1: s_wait_tensorcnt 0x0", "2: s_wait_dscnt 0x0",
                          "4: s_wait_storecnt 0x0", "4: s_wait_tensorcnt 0x0"));
}

TEST(Schedule, TakesAnEmptyListAndAJumpToTheEnd) {
  EXPECT_THAT(scheduled("gfx942", {}), ElementsAre());
  EXPECT_THAT(scheduled("gfx942", {"s_branch 0"}, {{0, 1}}), ElementsAre());
}

/// Loads, stores, uses and branches on gfx942, with a model of its counters to walk them by.
class RandomProgram {
 public:
  explicit RandomProgram(u32 seed) : random_(seed) {
    constexpr u32 size = 14;
    for (u32 at = 0; at < size; ++at) {
      const Step& step = steps_.emplace_back(Step{static_cast<Kind>(random_() % 6),
                                                  static_cast<u32>(1 + random_() % 4),
                                                  static_cast<u32>(random_() % size)});
      constexpr std::array<std::string_view, 6> forms{
          "global_load_dword v{}, v0, s[0:1]", "ds_read_b32 v{}, v0",
          "s_load_dword s1{}, s[0:1]",         "global_store_dword v0, v0, s[0:1]",
          "v_add_f32 v9, s1{0}, v{0}",         "s_cbranch_scc1 0"};
      lines.push_back(fmt::format(fmt::runtime(forms[static_cast<u8>(step.kind)]), step.number));
      if (step.kind == Kind::branch) jumps.push_back({at, step.destination});
    }
  }

  /// Whether some path of at most `depth` branches uses a register too early.
  bool fails(const std::vector<Wait>& waits, u32 at = 0, u32 depth = 7,
             std::array<std::vector<u32>, 3> in_flight = {}) const {
    auto& [global, lds, scalar] = in_flight;
    const auto leave = [](std::vector<u32>& queue, u32 count) {
      if (queue.size() > count) queue.erase(queue.begin(), queue.end() - count);
    };
    for (; at < steps_.size(); ++at) {
      const auto [kind, number, destination] = steps_[at];
      const u32 vmcnt = waits[at].counts[0];
      const u32 lgkmcnt = waits[at].counts[2];
      leave(global, vmcnt);
      leave(lds, std::min(lgkmcnt, 15U));
      if (lgkmcnt == 0) scalar.clear();
      const auto holds = [&](const std::vector<u32>& queue) {
        return std::ranges::count(queue, number) != 0;
      };
      if ((kind == Kind::use || kind == Kind::lds) && holds(global)) return true;
      if ((kind == Kind::use || kind == Kind::global) && holds(lds)) return true;
      if ((kind == Kind::use || kind == Kind::scalar) && holds(scalar)) return true;
      if (kind <= Kind::scalar) in_flight[static_cast<u8>(kind)].push_back(number);
      if (kind == Kind::store) global.push_back(0);
      if (kind != Kind::branch) continue;
      if (depth-- == 0) return false;
      if (fails(waits, destination, depth, in_flight)) return true;
    }
    return false;
  }

  Lines lines;
  std::vector<Jump> jumps;

 private:
  enum class Kind : u8 { global, lds, scalar, store, use, branch };
  struct Step {
    Kind kind;
    u32 number;
    u32 destination;
  };

  std::mt19937 random_;
  std::vector<Step> steps_;
};

TEST(Schedule, MakesEveryPathSafeAndWithoutLoopsNoWaitCouldBeWeaker) {
  const Target& target = find_target("gfx942:xnack-");
  for (u32 seed = 0; seed < (long_mode() ? 50000 : 1000); ++seed) {
    const RandomProgram program(seed);
    std::vector<Wait> waits(program.lines.size());
    for (const Insertion& insertion : insertions(target, program.lines, program.jumps)) {
      Effects effects;
      target.scheduling().describe(insertion.instruction, 0, effects);
      waits[insertion.before] = effects.wait;
    }
    ASSERT_FALSE(program.fails(waits)) << seed;
    if (std::ranges::any_of(program.jumps, [](Jump jump) { return jump.to <= jump.from; }))
      continue;
    for (Wait& wait : waits) {
      for (u8& count : wait.counts) {
        if (count == Wait::any) continue;
        ++count;
        ASSERT_TRUE(program.fails(waits)) << seed;
        --count;
      }
    }
  }
}

}  // namespace
}  // namespace rasm::testing

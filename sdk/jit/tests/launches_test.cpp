// When launches get compiled code, and that nothing else about them changes.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <regex>

#include "support/kernel_rig.hpp"
#include "support/support.hpp"
#include "support/workloads.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;

/// The factor tells one test's code from another's.
std::string churn(u32 factor) {
  return fmt::format(R"(kernel void k(global uint* out, uint rounds) {{
    uint h = id(x);
    for (uint r = 0; r < rounds; ++r) h = (h ^ h >> 7) * {}u + r;
    out[id(x)] = h;
  }})",
                     factor);
}

u32 churned(u32 h, u32 factor, u32 rounds) {
  for (u32 r = 0; r < rounds; ++r) h = (h ^ h >> 7) * factor + r;
  return h;
}

struct Churn {
  Churn(u32 multiplier, u32 trips, Jit jit)
      : rig(KernelRig::from_opencl("gfx1100", churn(multiplier))),
        out(rig.buffer(64)),
        factor(multiplier),
        rounds(trips) {
    rig.arguments.push_back(Argument::of(trips));
    rig.options.jit = jit;
  }

  void run() {
    std::ranges::fill(out, 0);
    EXPECT_EQ(rig.run({.block = {64, 1, 1}}), "");
    EXPECT_EQ(out[37], churned(37, factor, rounds));
  }

  KernelRig rig;
  std::span<u32> out;
  u32 factor;
  u32 rounds;
};

TEST(Jit, CompilesNothingWhenOff) {
  const u64 before = compiled_regions();
  Churn(1001, 1'000'000, Jit::off).run();
  EXPECT_EQ(compiled_regions(), before);
}

TEST(Jit, CompilesWhatManyShortLaunchesMakeHot) {
  const u64 before = compiled_regions();
  Churn kernel(1003, 20'000, Jit::automatic);
  for (u32 launch = 0; launch < 50'000 && compiled_regions() == before; ++launch) kernel.run();
  EXPECT_GT(compiled_regions(), before);
  kernel.run();
}

TEST(Jit, UsesCodeAgainForLaterLaunchesAndModules) {
  Churn first(1005, 100, Jit::always);
  first.run();
  const u64 compiled = compiled_regions();
  first.run();
  Churn(1005, 77, Jit::always).run();
  EXPECT_EQ(compiled_regions(), compiled);
  Churn(1007, 77, Jit::always).run();
  EXPECT_GT(compiled_regions(), compiled);
}

std::string outcome_of(std::string_view source, Jit jit, double timeout = 60) try {
  KernelRig rig = KernelRig::from_opencl("gfx942", source);
  rig.buffer(1000);
  rig.options.jit = jit;
  rig.options.timeout_seconds = timeout;
  return rig.run({.block = {128, 1, 1}});
} catch (const KernelFault& fault) {
  return fault.what();
}

/// Without the name of the temporary file.
std::string placeless(const std::string& text) {
  return std::regex_replace(text, std::regex("/[^ :]*/"), "");
}

TEST(Jit, KeepsEachFaultAndFindingAsItWas) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"[bounds]", "for (uint i = id(x);; i = i * 3 / 2 + 1) out[i] += i;"},
      {"[races]", "local uint a[128]; a[id(x)] = id(x) * 3; out[id(x)] = a[127 - id(x)];"},
      {"[uninit]", "volatile local uint a[128]; out[id(x)] = a[id(x)] * 3 + 1;"},
      {"deadlock", "while (((volatile global uint*)out)[0] + 1 != 7) {}"},
  };
  for (const auto& [expected, body] : cases) {
    const std::string source = fmt::format("kernel void k(global uint* out) {{ {} }}", body);
    const std::string compiled = placeless(outcome_of(source, Jit::always));
    EXPECT_THAT(compiled, HasSubstr(expected));
    EXPECT_EQ(compiled, placeless(outcome_of(source, Jit::off)));
  }
}

TEST(Jit, LeavesAnEndlessLoopAtTheTimeout) {
  const std::string_view source = R"(kernel void k(global uint* out) {
    ulong n = out[0];
    do n = n * 5 + 1; while (n != out[1] + 0x123456789ul);
    out[2] = 1;
  })";
  EXPECT_THAT(outcome_of(source, Jit::always, 0.3), HasSubstr("did not finish in 0.3 s"));
}

/// The second half of each workgroup's launch breaks the pattern that the first half showed.
TEST(Jit, NoticesWhenAnLdsPatternChanges) {
  KernelRig rig = KernelRig::from_opencl("gfx942", R"(kernel void k(global uint* out, uint step) {
    local uint tile[1024];
    uint own = id(x), at = own % 16 * (group(x) < 24 ? step : group(x) % 5);
    for (uint i = own; i < 1024; i += 128) tile[i] = i * i;
    sync();
    uint sum = 0;
    for (uint k = 0; k < 8; ++k) sum = sum * 3 + tile[at + 64 * k] + tile[at + 64 * k + 1];
    out[group(x) * 128 + own] = sum;
  })");
  const std::span out = rig.buffer(48 * 128);
  rig.options = {.threads = 1, .jit = Jit::always, .checks = {}};
  for (const u32 step : {0, 2, 4}) {
    rig.arguments.resize(1);
    rig.arguments.push_back(Argument::of(step));
    ASSERT_EQ(rig.run({.grid = {48, 1, 1}, .block = {128, 1, 1}}), "");
    for (u32 item = 0; item < out.size(); ++item) {
      const u32 at = item % 16 * (item / 128 < 24 ? step : item / 128 % 5);
      u32 sum = 0;
      for (u32 i = at; i < at + 8 * 64; i += 64) sum = sum * 3 + i * i + (i + 1) * (i + 1);
      ASSERT_EQ(out[item], sum) << "item " << item << " with step " << step;
    }
  }
}

TEST(Jit, GivesTheNativeCodesBitsForTheWorkloads) {
  for (const std::string_view target : {"gfx942", "gfx1201"}) {
    for (const std::string_view name : workload_names) {
      const Workload workload(name, target, false);
      workload.run_native();
      workload.run_emulated({"--jit=always", "--check=none"});
      EXPECT_TRUE(workload.results_agree()) << name << " on " << target;
    }
  }
}

TEST(Jit, RefusesAnUnknownSetting) {
  const Outcome outcome = run_rasm({"run", source_path("examples/copy.s"), "--arch=gfx942",
                                    "--grid=1", "--block=64", "--jit=yes"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--jit: 'yes' is not off, auto or always"));
}

}  // namespace
}  // namespace rasm::testing

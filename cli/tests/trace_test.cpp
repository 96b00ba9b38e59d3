#include <gmock/gmock.h>

#include <set>
#include <sstream>
#include <utility>

#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view source = R"(.kernel k, block=128
.arg out, ptr
.lds tile, 512
.vreg id
.vreg at
.vreg x
.sreg trips
  local_id %id, x
  v_lshlrev_b32 %at, 2, %id
  v_cvt_f32_u32 %x, %id
  s_mov_b32 %trips, 3
again:
  v_mul_f32 %x, 0.5, %x
  s_sub_u32 %trips, %trips, 1
  s_cmp_lg_u32 %trips, 0
  s_cbranch_scc1 again
  store.local %tile, %at, %x
  barrier
  if.lt.u32 %id, 2
    store.global %out, %at, %x
  end_if
.end_kernel
)";

class Trace : public ::testing::Test {
 protected:
  Outcome run(const std::string& options, const std::string& arch = "gfx942") const {
    std::vector<std::string> command{"run",     path_, "--arch", arch,
                                     "--block", "128", "--arg",  "out:/dev/null:f32:2"};
    std::istringstream words(options.starts_with("--grid") ? options : "--grid 3 " + options);
    for (std::string word; words >> word;) command.push_back(word);
    return run_rasm(command);
  }

 private:
  TemporaryFolder folder_;
  std::string path_ = folder_.write("k.s", source);
};

TEST_F(Trace, ShowsWhatTheChosenLanesWrite) {
  for (const std::string_view arch : ten_targets) {
    const Outcome outcome = run("--trace --workgroup 2 --wave 0 --lane 1-2", std::string(arch));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, Not(ContainsRegex("workgroup [01]|wave [1-3]")));
    EXPECT_THAT(outcome.out, ContainsRegex("k.s:13 +v_mul_f32[^\n]*\n +v[0-9]+ = 0.125, 0.25 in"));
    EXPECT_THAT(outcome.out, HasSubstr("stores 4 bytes at LDS + 4, 8 in lanes 1-2\n"));
    EXPECT_THAT(outcome.out, HasSubstr(") + 4 in lane 1\n    [+0] = 0x3e000000 in lane 1\n"));
  }
}

TEST_F(Trace, KeepsEachWorkgroupTogetherOnManyThreads) {
  const auto workgroups = [&](const std::string& threads) {
    const std::string text = run("--grid 200 --trace --lane 3 --threads " + threads).out;
    std::vector<std::string> parts;
    std::istringstream lines(text);
    std::string current;
    for (std::string line; std::getline(lines, line); parts.back() += line) {
      const std::string name = line.substr(0, line.find(", wave"));
      if (line.starts_with("k, ") && std::exchange(current, name) != name) parts.emplace_back();
    }
    return std::multiset(parts.begin(), parts.end());
  };
  const std::multiset alone = workgroups("1");
  EXPECT_EQ(alone.size(), 200);
  EXPECT_TRUE(workgroups("8") == alone);
}

TEST_F(Trace, PrintsAtALabelOnTheChosenVisit) {
  const Outcome outcome =
      run("--print-at again --visit 3 --workgroup 0 --wave 1 --lane 0 --as f32");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("visit 3.*= 16 in lane 0\n"));
  EXPECT_THAT(outcome.out, Not(ContainsRegex("visit [12]")));
}

TEST_F(Trace, StopsAtALineAndPrintsInAnyType) {
  const Outcome outcome = run("--stop-at 20 --print exec,lds[32:39]:f32 --print lds[34]:bf16");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("k.s:20:.*--stop-at"));
  EXPECT_THAT(outcome.out, ContainsRegex("exec = 0x3\n +lds +32: +1 +1.125\n +lds +34: 1\n$"));
}

TEST_F(Trace, SaysWhyItShowsNothing) {
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"--trace --workgroup 3", 1, "no wave that ran"},
      {"--trace --in-kernel other", 1, "no wave that ran"},
      {"--print-at nowhere", 1, "no label or line"},
      {"--print-at again --visit 4", 1, "got to 'again' 4 times"},
      {"--print-at 20 --wave 1", 1, "got to '20'"},
      {"--print-at again --print v200", 1, "--print: v200"},
      {"--print-at again --print lds[512]", 1, "only 512 bytes"},
      {"--print-at again --print s[100:200]", 2, "past the last register"},
      {"--print-at again --print v0:f31", 2, "unknown type"},
      {"--print v0", 2, "needs --print-at"},
      {"--lane 0", 2, "needs --trace"},
      {"--trace --lane 64", 2, "0-63"},
      {"--trace --wave 3-1", 2, "ends before"},
  };
  for (const auto& [options, status, message] : cases) {
    const Outcome outcome = run(options);
    EXPECT_EQ(outcome.status, status) << options;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace rasm::testing

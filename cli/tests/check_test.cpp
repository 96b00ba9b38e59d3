#include <gmock/gmock.h>

#include "rasm/core/files.hpp"
#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Check : public ::testing::Test {
 protected:
  Check() {
    folder.write("a \"k\".s", kernel_source(find_target("gfx942"),
                                            "global_load_dword v1, v0, s[0:1]\n"
                                            "v_mov_b32 v2, v1"));
  }

  static Outcome check(const std::string& file, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"check", file, "--arch", "gfx942"});
    return run_rasm(options);
  }

  TemporaryFolder folder;
  std::string source = folder / "a \"k\".s";
};

TEST_F(Check, TakesAssemblyCodeObjectsAndBundles) {
  const Outcome text = check(source);
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.err, HasSubstr(".s:2:15: error: v1 is read"));
  for (const char* archs : {"gfx942", "gfx90a,gfx942"}) {
    ASSERT_EQ(run_rasm({"as", source, "--arch", archs, "-o", folder / "k.co"}).status, 0);
    EXPECT_THAT(check(folder / "k.co").err,
                AllOf(HasSubstr("k.co:k+0x8: error: v1"), HasSubstr("v_mov_b32_e32 v2, v1")));
    EXPECT_EQ(check(folder / "k.co", {"--allow", "waits@k+0x8"}).status, 0);
    EXPECT_THAT(check(folder / "k.co", {"--fix"}).err, HasSubstr("--fix takes assembly"));
  }
}

TEST_F(Check, ListsARegisterBeyondTheDescriptorAmongTheOtherFindings) {
  const std::string wide = folder.write(
      "wide.s",
      kernel_source(find_target("gfx942"), "global_load_dword v1, v0, s[0:1]\nv_mov_b32 v64, v1"));
  EXPECT_THAT(check(wide).err, AllOf(HasSubstr("[registers]"), HasSubstr("[waits]")));
}

TEST_F(Check, WritesSarif) {
  const Outcome outcome = check(source, {"--format", "sarif"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr(R"("version": "2.1.0")"), HasSubstr(R"("ruleId": "waits")"),
                    HasSubstr(R"(/a%20%22k%22.s")"), HasSubstr(R"("startLine": 2,)"),
                    HasSubstr(R"("startColumn": 15,)")));
}

TEST_F(Check, FixesAFileInPlace) {
  EXPECT_EQ(check(source, {"--fix", "-o", source}).status, 0);
  EXPECT_THAT(read_file(source), HasSubstr("s_waitcnt vmcnt(0)\nv_mov_b32 v2, v1"));
  const Outcome after = check(source, {"--strong-waits"});
  EXPECT_EQ(after.status, 0);
  EXPECT_EQ(after.err, "");
}

TEST_F(Check, FixesNothingThatWouldMoveABranchsDestination) {
  const auto fix = [&](const std::string& before, const std::string& after) {
    const std::string text = "top: global_load_dword v1, v0, s[0:1]\n" + before +
                             "\nv_mov_b32 v2, v1\nover: " + after + "\nend: s_endpgm\n";
    return check(folder.write("k.s", text), {"--fix"});
  };
  for (const Outcome& refused : {fix("s_cbranch_scc0 1", ""), fix("", "s_cbranch_scc0 -4")}) {
    EXPECT_EQ(refused.status, 1);
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, AllOf(HasSubstr("s_cbranch_scc0"), HasSubstr("give it a label")));
  }
  EXPECT_EQ(fix("s_cbranch_scc0 over", "s_cbranch_scc0 top").err, "");
  EXPECT_EQ(fix("s_cbranch_scc0 end", ".p2align 6").err, "");
  EXPECT_EQ(fix("", "s_cbranch_scc0 1\nv_mov_b32 v2, 0").err, "");
}

TEST_F(Check, RefusesBadInput) {
  EXPECT_EQ(check(source, {"--format", "xml"}).status, 2);
  EXPECT_EQ(check(source, {"--allow", "waits"}).status, 2);
  EXPECT_THAT(check(source, {"-o", source}).err, HasSubstr("would replace the input"));
  EXPECT_THAT(check(source, {"--kernel", "other"}).err, HasSubstr("other"));
  const Outcome missing = check(folder / "none.s", {source});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, AllOf(HasSubstr("none.s"), HasSubstr("[waits]")));
}

}  // namespace
}  // namespace rasm::testing

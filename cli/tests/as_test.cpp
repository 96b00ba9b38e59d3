#include <gmock/gmock.h>

#include "rasm/code_object/bundle.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;
using Flags = std::vector<std::string>;

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

constexpr std::string_view source = R"(
.include "part.inc"
k: v_cndmask_b32 v0, N, v1, vcc
  s_branch k
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 9
  .amdhsa_next_free_sgpr 0
.end_amdhsa_kernel
)";

TEST(AsCommand, TakesTheFlagsOfLlvmMcAndClang) {
  const TemporaryFolder folder;
  const TemporaryFolder includes;
  includes.write("part.inc", "s_nop 1\n");
  const Flags files{folder.write("k.s", source), "-I", includes.path(), "-o", "-"};
  const std::vector<std::pair<std::string, Flags>> calls{
      {"llvm-mc",
       {"-triple=amdgcn-amd-amdhsa", "-mcpu=gfx908", "-mattr=+xnack,-sramecc", "-filetype=obj",
        "--defsym", "N=0x10"}},
      {"llvm-mc",
       {"-triple", "amdgcn-amd-amdhsa", "--mcpu", "gfx1030", "--filetype=obj", "-defsym=N=-1",
        "-mattr=+wavefrontsize64,+cumode", "--amdhsa-code-object-version=4"}},
      {"clang",
       {"-x", "assembler", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-c",
        "-mwavefrontsize64", "-mcode-object-version=5", "-Wa,-defsym,N=2"}},
      {"clang", {"--target=amdgcn-amd-amdhsa", "-mcpu=gfx908:xnack-", "-c", "-Wa,-defsym,N=2"}},
      {"clang",
       {"--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-c", "-Wextra", "-mcode-object-version=4",
        '@' +
            folder.write("more", "-mcpu=gfx908 -c\r\n'-Wa,-defsym,N=2' -mcode-object-version=5")}},
      {"llvm-mc",
       {"-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-filetype=obj", "-defsym=N=1",
        "-mattr=+wavefrontsize64,-xnack"}},
  };
  for (const auto& [tool, flags] : calls) {
    const Outcome ours = run_rasm(Flags{"as"} + flags + files);
    EXPECT_EQ(ours.err, "");
    EXPECT_TRUE(ours.out == output_of(Flags{llvm_tool(tool)} + flags + files)) << flags[2];
  }
}

TEST(AsCommand, ShowsEncodingsAsLlvmMcDoes) {
  const Flags flags{"-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-show-encoding"};
  const char* text =
      "top:\nv_add_f32 v0, 1.5, v1\ns_branch top\n.long 4\ns_mov_b32 s0, x@rel32@lo\n";
  EXPECT_EQ(run_rasm(Flags{"as"} + flags, text).out,
            output_of(Flags{llvm_tool("llvm-mc")} + flags, text));
}

TEST(AsCommand, AssemblesManyFilesAndKeepsOldOutputOnFailure) {
  const TemporaryFolder folder;
  folder.write("bad.co", "old");
  const Outcome outcome = run_rasm({"as", "--arch", "gfx942", folder.write("a.s", "s_nop 0"),
                                    folder.write("bad.s", "s_nopp 0"),
                                    folder.write("b.s", "s_nop 1"), "-o", folder.path()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("bad.s:1:1: error:"));
  EXPECT_EQ(read_file(folder / "bad.co"), "old");
  EXPECT_THAT(run_rasm({"dis", folder / "a.co"}).out, HasSubstr("s_nop 0"));
  EXPECT_THAT(run_rasm({"dis", folder / "b.co"}).out, HasSubstr("s_nop 1"));
}

TEST(AsCommand, MakesTheOutputFolder) {
  const TemporaryFolder folder;
  run_rasm({"as", "--arch", "gfx942", folder.write("a.s", "s_nop 7"), "-o", folder / "new/"});
  EXPECT_THAT(run_rasm({"dis", folder / "new/a.co"}).out, HasSubstr("s_nop 7"));
}

TEST(DisCommand, KeepsItsInput) {
  const TemporaryFolder folder;
  const std::string file = folder.write("a.s", "s_nop 7");
  EXPECT_EQ(run_rasm({"dis", "--arch", "gfx942", file, "-o", file}).status, 2);
  EXPECT_EQ(read_file(file), "s_nop 7");
}

TEST(AsCommand, BundlesSeveralTargets) {
  const Outcome bundle =
      run_rasm({"as", "-", "--arch", "gfx90a:xnack-,gfx1100", "--arch", "gfx1250"}, "s_endpgm");
  EXPECT_EQ(read_bundle(as_bytes(bundle.out)).entries.size(), 3);
  EXPECT_THAT(run_rasm({"dis", "-", "--arch", "gfx1100", "--addresses"}, bundle.out).out,
              HasSubstr("bfb00000"));
}

TEST(AsCommand, WritesNothingAfterAFatalWarning) {
  const Outcome outcome = run_rasm({"as", "-", "--arch", "gfx942", "-Werror"}, ".warning \"w\"");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
}

TEST(AsCommand, EndsWithAMessageWhereLlvmTraps) {
  const Outcome outcome =
      run_rasm({"as", "-", "--arch", "gfx942"}, ".quad (1 << 63) / x\n.set x, -1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("error:"));
}

TEST(AsCommand, RefusesWrongUsage) {
  const TemporaryFolder folder;
  const std::string file = folder.write("a.s", "");
  for (const Flags& flags : std::vector<Flags>{{},
                                               {file, "-o", file},
                                               {file, folder / "b.s", "-o", folder / "one"},
                                               {file, "-D", "N=x"},
                                               {file, "-mattr=xnack"},
                                               {file, "-j", "-1"},
                                               {file, "-filetype=pdf"},
                                               {file, "-mcpu"}})
    EXPECT_EQ(run_rasm(Flags{"as"} + flags).status, 2) << ::testing::PrintToString(flags);
}

}  // namespace
}  // namespace rasm::testing

// What the commands do when memory, the disk or the user's patience runs out.
#include <gmock/gmock.h>

#include <filesystem>

#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view endless = "s_add_u32 s0, s0, 1\ns_addc_u32 s1, s1, 0\ns_branch k";

class Limits : public ::testing::Test {
 protected:
  Limits() { write_kernel(""); }

  void write_kernel(std::string_view body, std::string_view descriptor = "") const {
    folder.write("k.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n" +
                            kernel_source(find_target("gfx942"), body, descriptor));
  }

  /// `$rasm` is the program.
  Outcome shell(const std::string& script) const {
    return run_program(
        {"env", "-C", folder.path(), "rasm=" + build_path("bin/rasm"), "bash", "-c", script});
  }

  /// Also that no draft is left beside it.
  void expect_old_output() const {
    EXPECT_EQ(read_file(folder / "out"), "old");
    for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
      EXPECT_FALSE(entry.path().filename().string().starts_with('.')) << entry.path();
  }

  TemporaryFolder folder;
};

TEST_F(Limits, ARefusalNamesTheLimitEvenInLittleMemory) {
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
  GTEST_SKIP() << "sanitizers reserve terabytes of addresses";
#endif
  const std::vector<std::array<std::string, 3>> cases{
      {"", "--grid 4294967295 --block 2", "1 to 4294967295 work-items"},
      {"", "--grid 4000000000,4000000000,2 --block 1", "2^62 workgroups"},
      {"", "--grid 1 --block 1025", "1 to 1024 work-items"},
      {"", "--grid 1 --block 1 --lds 4294967295", "LDS, past the limit of 65536"},
      {"", "--grid 1 --block 1 --arg out:o:u8:2000000000000", "1 TiB"},
      {"", "--grid 1 --block 1 --arg out:o:u8:2000000000", "no room for the 2000000000 bytes"},
      {"", "--grid 1 --block 1 --arg @0xfffffff0=u32:1", "16 MiB"},
      {".amdhsa_uses_dynamic_stack 1", "--grid 1 --block 1 --stack 4294967295", "limit of 262144"},
      {".amdhsa_kernarg_size 0x7fffffff", "--grid 1 --block 1", "limit of 16777216"},
  };
  for (const auto& [descriptor, options, limit] : cases) {
    write_kernel("", descriptor);
    const Outcome outcome = shell("ulimit -v 400000; $rasm run k.s " + options);
    EXPECT_EQ(outcome.status, 1) << options;
    EXPECT_THAT(outcome.err, HasSubstr(limit));
  }
}

TEST_F(Limits, ALargeGridTakesNoMoreMemory) {
  const Outcome small = shell("$rasm run k.s --grid 100 --block 1 --threads 1");
  const Outcome large = shell("$rasm run k.s --grid 200000 --block 1 --threads 1 --jit off");
  ASSERT_EQ(small.status + large.status, 0) << small.err << large.err;
  EXPECT_LT(large.peak_bytes, small.peak_bytes + (1 << 20));
}

TEST_F(Limits, WaitingWorkgroupsDoNotFillTheHostWithScratch) {
  if (!long_mode()) GTEST_SKIP() << "it takes gigabytes";
  write_kernel("s_branch k", ".amdhsa_private_segment_fixed_size 262144");
  const Outcome outcome = shell("$rasm run k.s --grid 400 --block 64 --check none --timeout 30");
  EXPECT_THAT(outcome.err, HasSubstr("workgroup 0,0,0"));
  EXPECT_LT(outcome.peak_bytes, u64{3} << 30);
}

TEST_F(Limits, AFullDiskLeavesTheOldOutput) {
  write_kernel(".rept 2000\ns_nop 0\n.endr\n// " + std::string(5000, '-'));
  folder.write("k.toml", "launch_format = 1\n[[launch]]\nname = '" + std::string(5000, 'n') +
                             "'\nfile = 'k.s'\ngrid = 1\nblock = 1\nsmoke = true");
  for (const std::string command :
       {"run k.s --grid 1 --block 1 --arg out:out:u8:5000",
        "run k.s --grid 1 --block 1 --arg out:out:u8:4 --arg out:other:u8:5000",
        "run k.s --grid 1 --block 1 --stats out", "dis k.s -o out", "check k.s --fix -o out",
        "test k.toml --junit out"}) {
    folder.write("out", "old");
    const Outcome outcome = shell("ulimit -f 4; $rasm " + command + " > /dev/null");
    EXPECT_EQ(outcome.status, 1) << command;
    EXPECT_THAT(outcome.err, HasSubstr("cannot write")) << command;
    expect_old_output();
  }
  for (const std::string command :
       {"run k.s --grid 1 --block 1 --arg out:-:u8:4", "dis k.s", "check k.s --fix", "test k.toml"})
    EXPECT_EQ(shell("$rasm " + command + " > /dev/full").status, 1) << command;
}

TEST_F(Limits, AClosedPipeLeavesTheOldOutput) {
  folder.write("out", "old");
  const Outcome outcome = shell(
      "set -o pipefail; $rasm run k.s --grid 1 --block 1 --arg out:out:u8:4 "
      "--arg out:-:u8:4000000 | true");
  EXPECT_NE(outcome.status, 0);
  expect_old_output();
}

TEST_F(Limits, CtrlCLeavesTheOldOutput) {
  write_kernel(endless);
  folder.write(
      "k.toml",
      "launch_format = 1\n[[launch]]\nname = 'n'\nfile = 'k.s'\ngrid = 1\nblock = 1\nsmoke = true");
  for (const std::string command :
       {"run k.s --grid 1 --block 1 --arg out:out:u8:4", "run k.s --grid 1 --block 1 --stats out",
        "test k.toml --junit out", "check - --fix -o out < <(sleep 1)"}) {
    folder.write("out", "old");
    EXPECT_EQ(shell("timeout --foreground -sINT 0.5 $rasm " + command).status, 124) << command;
    expect_old_output();
  }
}

}  // namespace
}  // namespace rasm::testing

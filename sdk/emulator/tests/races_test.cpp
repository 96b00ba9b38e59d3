#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

struct Scenario {
  std::string_view name;
  bool races;
  std::string_view body;
};

constexpr auto scenarios = std::to_array<Scenario>({
    {"exchange", false, "a[i] = i; sync(); out[i] = a[255 - i];"},
    {"read_too_early", true, "a[i] = i; out[i] = a[255 - i];"},
    {"write_too_early", true, "a[i] = i; sync(); out[i] = a[255 - i]; a[i] = 0;"},
    {"two_writers", true, "a[i % 64] = i; sync(); out[i] = a[0];"},
    {"one_value_from_all", false, "a[0] = 7; out[i] = a[0];"},
    {"neighbouring_bytes", false,
     "((volatile local uchar*)a)[i % 64 * 4 + i / 64] = i; sync(); out[i] = a[i % 64];"},
    {"within_a_wave", false, "a[i] = i; out[i] = a[i ^ 1];"},
    {"second_barrier_missing", true,
     "for (uint t = 0; t < n; ++t) { a[i] = t + i; sync(); out[i] += a[255 - i]; }"},
    {"double_buffered", false,
     "for (uint t = 0; t < n; ++t) { a[t % 2 * 256 + i] = t + i; sync(); out[i] += a[t % 2 * 256 + "
     "255 - i]; }"},
    {"roles_with_their_own_barriers", true,
     "a[i] = 0; if (wave == 0) { sync(); a[n] = 1; sync(); } else { __builtin_amdgcn_s_sleep(1); "
     "sync(); out[i] = a[n]; sync(); __builtin_amdgcn_s_sleep(2); }"},
    {"atomics_alone", false, "a[i] = 0; sync(); add(&a[i % 7]); sync(); out[i] = a[i];"},
    {"atomics_then_reads", true, "a[i] = 0; sync(); add(&a[i % 7]); out[i] = a[i % 7];"},
    {"writer_has_ended", false, "if (wave == 0) { a[i] = i; return; } sync(); out[i] = a[i % 32];"},
    {"last_to_arrive_reads", false,
     "if (i == 0) a[300] = 0; sync(); a[i] = i; if (add(&a[300]) == 255) out[0] = a[0] + a[100] + "
     "a[200];"},
    {"flag", false,
     "if (i == 0) a[300] = 0; sync(); if (wave == n % 4) { a[i % 32] = 5; "
     "__atomic_store_n(&a[300], 1, __ATOMIC_RELEASE); }"
     "else { while (!__atomic_load_n(&a[300], __ATOMIC_ACQUIRE)); out[i] = a[i % 32]; }"},
    {"compare_and_swap_loop", false,
     "if (i == 0) a[0] = 1; sync(); uint old = a[0];"
     "while (!__atomic_compare_exchange_n(&a[0], &old, old * 3, 0, __ATOMIC_RELAXED, "
     "__ATOMIC_RELAXED));"
     "sync(); out[i] = a[0];"},
    {"broadcast_too_early", true,
     "if (i == 0) a[0] = n; uint sum = 0; _Pragma(\"nounroll\") for (uint t = 0; t < n; ++t) sum "
     "+= a[0] * t; out[i] = sum;"},
    {"serial_sum_too_early", true,
     "a[i] = i; uint sum = 0; _Pragma(\"nounroll\") for (uint t = 0; t < 50 * n; ++t) sum += a[t]; "
     "out[i] = sum;"},
});

TEST(Races, AreFoundWhereAndOnlyWhereAccessesAreUnordered) {
  std::string source = "#define add(p) __atomic_fetch_add(p, 1, __ATOMIC_ACQ_REL)\n";
  for (const Scenario& scenario : scenarios) {
    source += fmt::format(R"(kernel void {}(global uint* out, uint n) {{
      volatile local uint a[512];
      uint i = id(x), wave = __builtin_amdgcn_readfirstlane(i / __builtin_amdgcn_wavefrontsize());
      {}
    }})",
                          scenario.name, scenario.body);
  }
  for (const std::string_view target : ten_targets) {
    KernelRig rig = KernelRig::from_opencl(target, source);
    rig.options.checks = Checks::parse("races");
    rig.buffer(256);
    for (const u32 n : {4, 5}) {
      rig.arguments.resize(1);
      rig.arguments.push_back(Argument::of(n));
      for (const Scenario& scenario : scenarios) {
        const std::string findings =
            rig.run({.grid = {3, 1, 1}, .block = {256, 1, 1}}, scenario.name);
        EXPECT_EQ(!findings.empty(), scenario.races) << scenario.name << " on " << target << '\n'
                                                     << findings;
      }
    }
  }
}

TEST(Races, NameBothInstructions) {
  KernelRig rig = KernelRig::from_assembly("gfx1201", R"(v_lshlrev_b32 v1, 2, v0
      ds_store_b32 v1, v0
      s_wait_dscnt 0
      s_barrier_signal -1
      v_xor_b32 v1, 128, v1
      ds_load_b32 v2, v1
      s_barrier_wait -1)",
                                           ".amdhsa_group_segment_fixed_size 256");
  rig.options.checks = Checks::parse("races");
  EXPECT_THAT(rig.run({.block = {64, 1, 1}}),
              AllOf(HasSubstr("k.s:6"), HasSubstr("wave 1 reads LDS byte 0"), HasSubstr("[races]"),
                    HasSubstr("k.s:2"), HasSubstr("put a barrier"), HasSubstr("wave 1, lane 0")));
}

}  // namespace
}  // namespace rasm::testing

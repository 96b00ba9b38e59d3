// The results of atomics, alone and when host threads race.
#include <fmt/core.h>

#include "support/kernel_rig.hpp"
#include "support/matchers.hpp"
#include "support/memory_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

constexpr u64 minus_one = ~u64{0};
constexpr u32 one = 0x3f800000;
constexpr u32 two = 0x40000000;
constexpr u32 quiet_nan = 0x7fc00001;
constexpr u32 signaling_nan = 0x7f800001;

struct Case {
  std::string_view target, lds, memory;  ///< The LDS and the global instruction's name, if any.
  u64 old, data, expected;
  u64 data2 = 0;
};

constexpr Case cases[] = {
    {"gfx1201", "storexchg_rtn_b32", "swap_b32", 1, 2, 2},
    {"gfx1201", "add_rtn_u32", "add_u32", 0xffffffff, 2, 1},
    {"gfx1201", "add_rtn_u64", "add_u64", 0xffffffff, 2, 0x100000001},
    {"gfx1201", "sub_rtn_u64", "sub_u64", 1, 2, minus_one},
    {"gfx1201", "rsub_rtn_u32", "", 1, 5, 4},
    {"gfx1201", "min_rtn_i32", "min_i32", 1, 0xffffffff, 0xffffffff},
    {"gfx1201", "min_rtn_u32", "min_u32", 1, 0xffffffff, 1},
    {"gfx1201", "max_rtn_i64", "max_i64", 1, minus_one, 1},
    {"gfx1201", "max_rtn_u64", "max_u64", 1, minus_one, minus_one},
    {"gfx1201", "and_rtn_b32", "and_b32", 12, 10, 8},
    {"gfx1201", "or_rtn_b64", "or_b64", 12, 10, 14},
    {"gfx1201", "xor_rtn_b32", "xor_b32", 12, 10, 6},
    {"gfx1201", "inc_rtn_u32", "inc_u32", 4, 5, 5},
    {"gfx1201", "inc_rtn_u64", "inc_u64", 5, 5, 0},
    {"gfx1201", "dec_rtn_u32", "dec_u32", 0, 5, 5},
    {"gfx1201", "dec_rtn_u32", "dec_u32", 6, 5, 5},
    {"gfx1201", "dec_rtn_u64", "dec_u64", 5, 5, 4},
    {"gfx1201", "sub_clamp_rtn_u32", "sub_clamp_u32", 3, 5, 0},
    {"gfx1201", "cond_sub_rtn_u32", "cond_sub_u32", 3, 5, 3},
    {"gfx1201", "cond_sub_rtn_u32", "cond_sub_u32", 5, 5, 0},
    {"gfx1201", "condxchg32_rtn_b64", "", 0x100000002, 0x8000000500000006, 0x500000002},
    {"gfx1201", "mskor_rtn_b32", "", 0xff, 0x0f, 0x1f0, 0x100},
    {"gfx1100", "wrap_rtn_b32", "", 3, 5, 13, 10},
    {"gfx1201", "cmpstore_rtn_b32", "cmpswap_b32", 7, 9, 9, 7},
    {"gfx1201", "cmpstore_rtn_b64", "cmpswap_b64", 7, 9, 7, 0x100000007},
    {"gfx1030", "cmpst_rtn_b32", "", 7, 7, 9, 9},
    {"gfx1100", "cmpstore_rtn_f32", "cmpswap_f32", 0x80000000, one, one, 0x0},
    {"gfx1100", "cmpstore_rtn_f32", "cmpswap_f32", quiet_nan, one, quiet_nan, quiet_nan},
    {"gfx1201", "add_rtn_f32", "add_f32", one, one, two},
    {"gfx1201", "add_rtn_f32", "add_f32", 1, 2, 3},
    {"gfx1201", "add_rtn_f32", "add_f32", 0x7f800000, 0xff800000, 0xffc00000},
    {"gfx1201", "add_rtn_f32", "add_f32", one, signaling_nan, quiet_nan},
    {"gfx1250", "add_rtn_f64", "add_f64", 0x3ff0000000000000, 0x3ff0000000000000, u64{1} << 62},
    // Each half is a tie, which goes to the even number.
    {"gfx1201", "pk_add_rtn_f16", "pk_add_f16", 0x3c013c00, 0x10001000, 0x3c023c00},
    {"gfx1201", "pk_add_rtn_bf16", "pk_add_bf16", 0x3f813f80, 0x3b803b80, 0x3f823f80},
    {"gfx1100", "min_rtn_f32", "min_f32", 0, 0x80000000, 0x80000000},
    {"gfx1100", "max_rtn_f32", "max_f32", quiet_nan, one, one},
    {"gfx1100", "max_rtn_f32", "max_f32", one, signaling_nan, quiet_nan},
    {"gfx1201", "max_num_rtn_f32", "max_num_f32", one, signaling_nan, one},
    {"gfx1201", "min_num_rtn_f32", "min_num_f32", two, one, one},
    {"gfx1250", "max_num_rtn_f64", "max_num_f64", u64{3} << 62, u64{1} << 63, u64{1} << 63},
};

std::string registers(u32 first, u32 dwords) {
  return dwords == 1 ? fmt::format("v{}", first)
                     : fmt::format("v[{}:{}]", first, first + dwords - 1);
}

void check(MemoryRig& rig, const Case& row, const std::string& text, std::span<std::byte> memory) {
  const bool wide = row.lds.ends_with("64");
  poke(memory, 0, row.old);
  rig.set_v64(4, 0, wide ? row.data : row.data | row.data2 << 32);
  rig.set_v64(6, 0, row.data2);
  rig.run(text);
  const u32 result = text.starts_with("buffer") ? 4 : 2;
  EXPECT_EQ(peek<u64>(memory, 0), row.expected) << text;
  EXPECT_EQ(wide ? rig.v64(result, 0) : rig.v(result)[0], row.old) << text;
}

TEST(Atomics, GiveTheManualsResultsInEverySpace) {
  for (const Case& row : cases) {
    MemoryRig rig(row.target);
    rig.set_exec(1);
    rig.describe({.base = rig.base, .size = 8});
    rig.set_v64(8, 0, rig.base);
    const u32 dwords = row.lds.ends_with("64") ? 2 : 1;
    const bool two_values = row.data2 != 0 || row.lds.starts_with("cmp");
    const std::string result = registers(2, dwords);
    check(rig, row,
          fmt::format("ds_{} {}, v0, {}{}", row.lds, result, registers(4, dwords),
                      two_values ? ", " + registers(6, dwords) : ""),
          rig.lds());
    if (row.memory.empty()) continue;
    const std::string data = registers(4, two_values ? 2 * dwords : dwords);
    for (const char* text :
         {"global_atomic_{0} {1}, v0, {2}, s[0:1] {3}", "flat_atomic_{0} {1}, v[8:9], {2} {3}",
          "buffer_atomic_{0} {2}, off, s[4:7], null {3}"}) {
      const char* returning = rig.target().has("scope_in_field") ? "th:TH_ATOMIC_RETURN" : "glc";
      check(rig, row, fmt::format(fmt::runtime(text), row.memory, result, data, returning),
            rig.memory);
    }
  }
}

TEST(Atomics, LanesTakeTurnsAtOnePlace) {
  MemoryRig rig("gfx942");
  rig.fill(1, [](u32) { return 2; });
  poke(rig.memory, 0, 0U);
  rig.run("ds_add_rtn_u32 v2, v0, v1\n global_atomic_add v0, v1, s[0:1]");
  EXPECT_THAT(rig.first(2, 3), ElementsAre(0, 2, 4));
  EXPECT_EQ(peek(rig.lds(), 0), 128U);
  EXPECT_EQ(peek(rig.memory, 0), 128U);
}

TEST(Atomics, DenormalsFollowTheModeInLdsAndTheGenerationInMemory) {
  for (const auto& [target, in_memory] : {std::pair{"gfx90a", 0U}, {"gfx942", 3U}}) {
    MemoryRig rig(target);
    rig.set_exec(1);
    poke(rig.lds(), 0, 1U);
    poke(rig.memory, 0, 1U);
    rig.v(1)[0] = 2;
    rig.run(
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0\n ds_add_f32 v0, v1\n"
        "global_atomic_add_f32 v0, v1, s[0:1]");
    EXPECT_EQ(peek(rig.lds(), 0), 0U);
    EXPECT_EQ(peek(rig.memory, 0), in_memory);
  }
}

TEST(Atomics, ScalarOnesReturnInTheirData) {
  MemoryRig rig("gfx942");
  rig.describe({.base = rig.base, .size = 16});
  poke(rig.memory, 8, u64{5});
  rig.set_s64(8, 9);
  rig.set_s64(10, 5);
  rig.s(12) = ~0U;
  rig.s(13) = 1;
  rig.run(
      "s_atomic_cmpswap_x2 s[8:11], s[0:1], 8 glc\n s_buffer_atomic_smin s12, s[4:7], 12\n"
      "s_buffer_atomic_add s13, s[4:7], 16 glc");
  EXPECT_EQ(peek<u64>(rig.memory, 8), 0xffffffff00000009);
  EXPECT_EQ(peek(rig.memory, 16), mark(16));
  EXPECT_THAT((std::array{rig.s(8), rig.s(12), rig.s(13)}), ElementsAre(5, ~0U, 0));
}

TEST(Atomics, LoseNothingAcrossThreads) {
  constexpr u32 workgroups = 4000;
  constexpr u32 items = 64 * workgroups;
  KernelRig rig =
      KernelRig::from_assembly("gfx942", R"(
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_mov_b32 v0, 0
    v_mov_b32 v1, 1.0
    v_mov_b32 v2, 1
    v_mov_b32 v3, 1
    v_mov_b32 v4, -1
    s_mov_b32 s2, 1
    s_waitcnt lgkmcnt(0)
    global_atomic_add_x2 v0, v[2:3], s[0:1]
    global_atomic_add_f32 v0, v1, s[0:1] offset:8
    global_atomic_inc v0, v4, s[0:1] offset:12
    global_atomic_sub v0, v4, s[0:1] offset:16
    s_atomic_add s2, s[0:1], 20
  )",
                               ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 8");
  const std::span<u32> counts = rig.buffer(6);
  rig.options.threads = 4;
  EXPECT_EQ(rig.run({.grid = {workgroups, 1, 1}, .block = {64, 1, 1}}), "");
  EXPECT_THAT(counts,
              ElementsAre(items, items, std::bit_cast<u32>(f32{items}), items, items, workgroups));
}

}  // namespace
}  // namespace rasm::testing

// Whole kernels: what a launch supplies, control flow, registers, and the errors.

#include <fmt/core.h>

#include "on_each_target.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

RASM_ON_EACH_TARGET(Kernels);

TEST_P(Kernels, KnowTheirPlaceInThreeDimensions) {
  constexpr Dim3 grid{2, 3, 2};
  constexpr Dim3 block{20, 2, 3};
  for (const bool fixed : {false, true}) {
    KernelBuilder k = kernel({.block = fixed ? std::optional(block) : std::nullopt});
    Value place = 0U;
    for (u32 axis = 3; axis-- > 0;)
      place = place * (k.group_count(axis) * k.group_size(axis)) + k.global_id(axis);
    k.store_global(k.pointer("out") + place * 32,
                   pack({k.local_id(0), k.local_id(1), k.local_id(2), k.group_id(0), k.group_id(1),
                         k.group_id(2), k.lane_id(), k.wave_id()}));
    KernelRig rig = rig_for(k);
    const std::span out = rig.buffer(8 * volume(grid) * volume(block));
    EXPECT_EQ(rig.run({.grid = grid, .block = block}), "");
    for (u32 at = 0; at < out.size() / 8; ++at) {
      const Dim3 id{at % 40, at / 40 % 6, at / 240};
      const u32 flat = id[0] % 20 + id[1] % 2 * 20 + id[2] % 3 * 40;
      ASSERT_THAT(out.subspan(8 * at, 8),
                  ElementsAre(id[0] % 20, id[1] % 2, id[2] % 3, id[0] / 20, id[1] / 2, id[2] / 3,
                              flat % target().wave_size(), flat / target().wave_size()));
    }
  }
}

TEST_P(Kernels, CountWorkgroupsAndNotClusters) {
  if (target().capability("max_cluster_size") == 1) GTEST_SKIP();
  KernelBuilder k = kernel();
  k.store_global(k.pointer("out") + (k.group_id(1) * 4 + k.group_id(0)) * 4,
                 k.group_id(1) * 10 + k.group_id(0));
  KernelRig rig = rig_for(k);
  const std::span out = rig.buffer(8);
  EXPECT_EQ(rig.run({.grid = {4, 2, 1}, .cluster = Dim3{2, 2, 1}}), "");
  EXPECT_THAT(out, ElementsAre(0, 1, 2, 3, 10, 11, 12, 13));
}

TEST_P(Kernels, TakeArgumentsOfEverySizeAndDescribeThem) {
  KernelBuilder k = kernel();
  const Value byte = k.argument("byte", Type::i8);
  const Value half = k.argument("half", Type::u16);
  k.argument("unread", Type::f32);
  const Value out = k.pointer("out", ArgumentAccess::write_only);
  const Value single = k.argument("single", Type::u32);
  const Value pair = k.argument("pair", Type::u32, 2);
  k.store_global(out, pack({byte.to(Type::i32), half.to(Type::i32), single, pair}));
  std::vector<u32> offsets;
  for (const KernelArgument& argument : k.image().metadata.arguments)
    offsets.push_back(argument.offset);
  EXPECT_THAT(offsets, ElementsAre(0, 2, 4, 8, 16, 24));
  EXPECT_EQ(k.image().metadata.arguments[3].access, "write_only");
  KernelRig rig = rig_for(k);
  rig.arguments = {Argument::of<i8>(-3), Argument::of<u16>(60000), Argument::of(0.0F)};
  const std::span results = rig.buffer<i32>(5);
  rig.arguments.insert(rig.arguments.end(), {Argument::of(5), Argument::of(std::array{6, 7})});
  run(rig, 1);
  EXPECT_THAT(results, ElementsAre(-3, 60000, 5, 6, 7));
}

TEST_P(Kernels, LanesLeaveALoopEachInItsOwnTime) {
  KernelBuilder k = kernel();
  Variable number = k.vector(k.local_id(0) + 1);
  Variable steps = k.vector(0U);
  Variable saw_five = k.vector(Value(false));
  k.loop([&] {
    k.break_if(number == 1);
    saw_five = saw_five | (number == 5);
    k.when((number & 1) == 0, [&] { number = number / 2; }, [&] { number = 3 * number + 1; });
    steps += 1;
  });
  k.store_global(k.pointer("out") + k.local_id(0) * 4, select(saw_five, steps, steps + 1000));
  KernelRig rig = rig_for(k);
  const std::span out = rig.buffer(100);
  run(rig, 100);
  for (u32 id = 0; id < 100; ++id) {
    u32 expected = 1000;
    for (u32 n = id + 1; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) expected += n == 5 ? -999 : 1;
    ASSERT_EQ(out[id], expected) << id;
  }
}

TEST_P(Kernels, AUniformLoopIsAScalarCompareAndBranch) {
  KernelBuilder k = kernel();
  Variable sum = k.vector(0U);
  k.for_range(0U, k.argument("n", Type::u32), 1U, [&](const Value& i) { sum += i; });
  k.store_global(k.pointer("out"), sum);
  EXPECT_THAT(rows_of(k, "s_c"), ElementsAre("s_cmp_ge_u32", "s_cbranch_scc1"));
  EXPECT_THAT(k.assembly(), Not(HasSubstr("exec")));
}

TEST_P(Kernels, InactiveLanesKeepTheirValuesWhenTheAuthorSetsExec) {
  KernelBuilder k = kernel();
  const Value id = k.local_id(0);
  const Variable kept = k.vector(id + 100);
  const Variable saved = k.scalar(Type::mask);
  const bool wide = target().wave_size() == 64;
  // If the later write ended the first value's life, these would take its register.
  const Value crowd = (id * 3 ^ 5) + (id * 7 ^ 9) * (id + 11);
  k.emit(wide ? "s_and_saveexec_b64 %0, %1" : "s_and_saveexec_b32 %0, %1", {saved, id < 2});
  k.emit("v_mov_b32 %0, %1", {kept, crowd});
  k.emit(wide ? "s_mov_b64 exec, %0" : "s_mov_b32 exec_lo, %0", {saved});
  k.store_global(k.pointer("out") + id * 4, kept);
  KernelRig rig = rig_for(k);
  const std::span out = rig.buffer(4);
  run(rig, 4);
  EXPECT_THAT(out, ElementsAre(104, 174, 102, 103));
}

TEST_P(Kernels, KeepTheAuthorsSccOnlyWhereItIsRead) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  const Value seven = k.scalar(7U);
  const Variable chosen = k.scalar(Type::u32);
  k.emit("s_cmp_eq_u32 %0, 7", {seven});
  const Value between = seven & 8;
  k.emit("s_cselect_b32 %0, 1, 2", {chosen});
  k.store_global(out, pack({chosen, between, seven + 3}));
  EXPECT_THAT(rows_of(k, "s_cselect"), SizeIs(2));
  KernelRig rig = rig_for(k);
  const std::span results = rig.buffer(3);
  run(rig, 1);
  EXPECT_THAT(results, ElementsAre(1, 0, 10));
}

TEST_P(Kernels, CopyOperandsOnlyAsFarAsTheConstantBusNeeds) {
  KernelBuilder k = kernel();
  const Value out = k.vector(k.pointer("out"));
  const Variable sums = k.vector(Type::u32, 2);
  k.emit("v_add3_u32 %0[0], %1, %2, %3", {sums, k.scalar(1U), k.scalar(20U), k.scalar(300U)});
  k.emit("v_add3_u32 %0[1], 4000, 50000, %1", {sums, k.scalar(600000U)});
  k.store_global(out, sums);
  EXPECT_THAT(rows_of(k, "v_mov_b32"), SizeIs(2 + (target().has("wave32") ? 2 : 4)));
  KernelRig rig = rig_for(k);
  const std::span results = rig.buffer(2);
  run(rig, 1);
  EXPECT_THAT(results, ElementsAre(321, 654000));
}

TEST_P(Kernels, BranchesReachAcrossAnyAmountOfCode) {
  KernelBuilder k = kernel();
  const Value id = k.local_id(0);
  Variable value = k.vector(id);
  u32 total = 0;
  k.for_range(0U, 2U, 1U, [&](const Value&) {
    k.when(id < 2, [&] {
      for (u32 at = 1000; at < 18000; total += at++) value += at;
    });
  });
  k.store_global(k.pointer("out") + id * 4, value);
  EXPECT_GT(k.image().code.size(), 1 << 15);
  KernelRig rig = rig_for(k);
  const std::span out = rig.buffer(3);
  run(rig, 3);
  EXPECT_THAT(out, ElementsAre(2 * total, 2 * total + 1, 2));
}

TEST_P(Kernels, NoBranchHasTheDistanceThatRdna1GetsWrong) {
  KernelBuilder k = kernel();
  const Label end = k.label();
  k.branch("s_cbranch_execz", end);
  for (u32 at = 0; at < 63; ++at) k.emit("s_nop 0");
  k.place(end);
  EXPECT_THAT(
      lines_of(k, "s_cbranch"),
      ElementsAre(target().name() == "gfx1010" ? "s_cbranch_execz 64" : "s_cbranch_execz 63"));
}

TEST_P(Kernels, AlignAVariableAsAskedAndKeepClearOfNamedRegisters) {
  KernelBuilder k = kernel();
  k.emit("v_mov_b32 v0, 9");
  const Variable aligned = k.variable(Storage::vector, Type::u32, 2, 8) = 1;
  k.emit("v_add_nc_u32 %0[1], v0, %0[0]", {aligned});
  k.store_global(k.pointer("out"), aligned.named("aligned"));
  EXPECT_THAT(lines_of(k, "global_store").at(0), HasSubstr("v[8:9]"));
  EXPECT_THAT(k.assembly(), HasSubstr("// %aligned[1], %aligned[0]"));
  KernelRig rig = rig_for(k);
  const std::span out = rig.buffer(2);
  run(rig, 1);
  EXPECT_THAT(out, ElementsAre(1, 10));
}

TEST_P(Kernels, SwitchBanksOnlyAboveV255) {
  for (const u32 dwords : {200, 300}) {
    KernelBuilder k = kernel();
    const Value out = k.pointer("out");
    const Value in = k.pointer("in");
    if (dwords > target().capability("vgprs")) {
      EXPECT_THAT([&] { k.load_global(in, 4 * dwords); },
                  fails_with("300 vector registers", "limit of 256"));
      continue;
    }
    k.store_global(out, k.load_global(in, 4 * dwords));
    EXPECT_EQ(rows_of(k, "s_set_vgpr_msb").empty(), dwords < 256);
    EXPECT_LT(k.image().metadata.max_workgroup_size, 1024);
    expect_copy(k, 4 * dwords);
  }
}

TEST_P(Kernels, RunningOutOfRegistersNamesTheValuesAndTheLimit) {
  const auto overfill = [&](const KernelOptions& options, MemoryKind kind, u32 dwords) {
    KernelBuilder k = kernel(options);
    const Value in = k.pointer("in");
    const Value first = k.load(kind, in, 4 * dwords).named("first");
    k.store_global(in, k.load(kind, in, 4 * dwords).named("second"));
    k.store_global(in, first);
    k.finish();
  };
  EXPECT_THAT([&] { overfill({}, MemoryKind::scalar, 60); },
              fails_with("out of scalar registers", "%second", "%first (60)",
                         std::to_string(target().capability("sgprs"))));
  EXPECT_THAT([&] { overfill({.max_vgprs = 32}, MemoryKind::global, 20); },
              fails_with("%second", "limit is 32 by the kernel's options"));
  EXPECT_THAT([&] { overfill({.block = Dim3{1024, 1, 1}}, MemoryKind::global, 110); },
              fails_with("for a workgroup of 1024"));
}

TEST(KernelBuilder, RefusesMistakesByName) {
  using Mistake = void (*)(KernelBuilder&, const Value& id);
  const std::vector<std::pair<Mistake, std::string>> mistakes{
      {[](KernelBuilder& k, const Value& id) { k.scalar(Type::u32).named("s") = id; },
       "%s is scalar, but %local_id_x has a value for each lane"},
      {[](KernelBuilder&, const Value& id) { assign(id, 1); }, "not a variable"},
      {[](KernelBuilder& k, const Value& id) { k.emit("v_mov_b32 %0, 1", {id}); },
       "not a variable"},
      {[](KernelBuilder& k, const Value& id) { k.emit("v_mov_b32 %1, 1", {id}); },
       "one of the 1 operands"},
      {[](KernelBuilder& k, const Value&) { k.emit("s_setpc_b64 s[0:1]"); },
       "jump through a register"},
      {[](KernelBuilder&, const Value& id) { id + id.to(Type::f32); }, "mixes u32 and f32"},
      {[](KernelBuilder&, const Value& id) { id / 0; }, "division by zero"},
      {[](KernelBuilder&, const Value& id) { id.part(1); }, "has 1 dwords"},
      {[](KernelBuilder&, const Value& id) { id + Value(); }, "empty Value"},
      {[](KernelBuilder& k, const Value& id) { k.begin_if(id); }, "is not a condition"},
      {[](KernelBuilder& k, const Value& id) { k.break_if(id == 0); }, "no loop"},
      {[](KernelBuilder& k, const Value& id) { k.load_global(id, 4); }, "is not a pointer"},
      {[](KernelBuilder& k, const Value& id) { k.store_local(id, id, {8}); },
       "holds 4 bytes, not 8"},
      {[](KernelBuilder& k, const Value& id) { k.load_scalar({k.pointer("p"), id}, 4); },
       "not the same in every lane"},
      {[](KernelBuilder& k, const Value&) { k.load_scalar(k.pointer("p") + 2, 4); },
       "multiple of 4"},
      {[](KernelBuilder& k, const Value&) { k.buffer(k.pointer("p"), u64{1} << 32); },
       "a buffer's size has 32 bits"},
      {[](KernelBuilder& k, const Value&) { k.pointer("p") - k.pointer("p"); },
       "two arguments named 'p'"},
      {[](KernelBuilder& k, const Value&) { k.local_id(3); }, "0, 1 or 2"},
      {[](KernelBuilder& k, const Value&) { k.begin_loop(); }, "ends within a loop"},
      {[](KernelBuilder& k, const Value&) { k.branch("s_branch", k.label("lost")); },
       "label 'lost'"},
      {[](KernelBuilder& k, const Value& id) { KernelBuilder(k.target(), "other").vector(id); },
       "a value of kernel 'k'"},
      {[](KernelBuilder& k, const Value& id) {
         k.finish();
         id + 1;
       },
       "has ended"},
      {[](KernelBuilder& k, const Value& id) {
         Value sum = id;
         k.for_range(0U, 4U, 1U, [&](const Value& i) { sum = (sum + i).named("sum"); });
         k.store_local(id, sum);
       },
       "%sum is used after the branch or loop that made it"},
  };
  for (const auto& [mistake, message] : mistakes) {
    KernelBuilder k(find_target("gfx942"), "k");
    const auto build = [&] {
      mistake(k, k.local_id(0));
      k.finish();
    };
    EXPECT_THAT(build, fails_with(message));
  }
}

}  // namespace
}  // namespace rasm::testing

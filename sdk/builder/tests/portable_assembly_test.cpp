#include <fmt/core.h>

#include <numeric>

#include "../../code_object/tests/llvm_tools.hpp"
#include "rasm/assembler/assembler.hpp"
#include "support/kernel_rig.hpp"
#include "support/matchers.hpp"

namespace rasm::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view reverse = R"(.kernel reverse, block=64
.arg out, ptr
.arg in, ptr
.arg key, u32
.lds tile, 64 * 16                        // bytes, 16-byte aligned
.vreg at
.vreg data, 4                             // any number of dwords
  local_id %at, x
  v_lshlrev_b32 %at, 4, %at               // any instruction of the target, on named values
  load.global %data, %in, %at             // base, unsigned byte offset; offset=N adds any constant
  v_xor_b32 %data[0], %key, %data[0]
  store.local %tile, %at, %data
  barrier
  v_xor_b32 %at, 63 * 16, %at
  load.local %data, %tile, %at
  v_xor_b32 %at, 63 * 16, %at
  store.global %out, %at, %data, bytes=16 // the first N bytes; the whole value by default
.end_kernel
)";

class Portable : public ::testing::TestWithParam<std::string_view> {
 protected:
  static Assembly assembled(std::string_view text, AssemblerOptions::Output output = {}) {
    return assemble(std::string(text), {.arch = std::string(GetParam()),
                                        .output = output,
                                        .file_name = "k.s",
                                        .source_map = true});
  }

  /// Runs the body with `%out` and each work-item's `%id` declared. Gives `count` dwords of `%out`.
  static std::vector<u32> results_of(std::string_view body, u32 count, u32 block = 1) {
    KernelRig rig(
        assembled(
            fmt::format(".kernel k\n.arg out, ptr\n.vreg id\nlocal_id %id, x\n{}\n.end_kernel\n",
                        body))
            .code_object());
    const std::span out = rig.buffer(count);
    EXPECT_EQ(rig.run({.block = {block, 1, 1}}), "");
    return {out.begin(), out.end()};
  }
};

INSTANTIATE_TEST_SUITE_P(TenTargets, Portable, ::testing::ValuesIn(ten_targets),
                         [](const auto& about) { return std::string(about.param); });

TEST_P(Portable, ReversesThroughLds) {
  KernelRig rig(assembled(reverse).code_object());
  const std::span out = rig.buffer(256);
  const std::span in = rig.buffer(256);
  rig.arguments.push_back(Argument::of(0xabc000));
  std::iota(in.begin(), in.end(), 0);
  EXPECT_EQ(rig.run({.block = {64, 1, 1}}), "");
  for (u32 at = 0; at < 256; ++at) ASSERT_EQ(out[at], (at ^ 252) ^ (at % 4 == 0 ? 0xabc000 : 0));
}

TEST_P(Portable, LoweredTextNamesTheValuesAndIsWhatLlvmAssembles) {
  const std::string source = fmt::format("{}.kernel empty\n.end_kernel\n", reverse);
  const std::string text(as_text(assembled(source, AssemblerOptions::Output::text).bytes));
  EXPECT_THAT(text, ContainsRegex("v_xor_b32[^\n]* %data\\[0\\], %key"));
  const CodeObject ours = assembled(source).code_object();
  EXPECT_EQ(ours.kernels().size(), 2);
  expect_same_image(ours.bytes(), lld_shared(llvm_object(GetParam(), text)));
}

TEST_P(Portable, TakesEveryGenerationsNamesAndMakesOperandsLegal) {
  constexpr std::string_view body = R"(
.vreg v, 4
.sreg s, 2
  s_mov_b32 %s[0], 100
  s_add_co_u32 %s[1], %s[0], 1
  s_andn2_b32 %s[1], %s[1], 4
  v_add_u32 %v[0], %s[0], %s[1]
  v_add_nc_u32 %v[1], %v[0], 1000
  v_mad_u32_u24 %v[2], 300, 400, %s[0]
  v_mov_b32 %v[3], 1.0
  global_store_dwordx3 %id, %v[1:3], %out offset:4
  global_store_b32 %id, %s[1], %out)";
  EXPECT_THAT(results_of(body, 4), ElementsAre(97, 1197, 120100, 0x3f800000));
}

TEST_P(Portable, FollowsLabelsAndEvaluatesExpressionsWhereTheyAreWritten) {
  constexpr std::string_view body = R"(
.vreg sum
.vreg at
.sreg left
.macro add_three_times amount
  s_mov_b32 %left, 3
1: v_add_nc_u32 %sum, \amount, %sum
  s_sub_u32 %left, %left, 1
  s_cmp_eq_u32 %left, 0
  store.global %out, %at, %sum, offset=-0x1000000
  s_cbranch_scc0 1b
.endm
  copy %sum, 0
  copy %at, 0x1000000
.set step, 1
.rept 2
  add_three_times step
  .set step, step * 100
.endr
  s_branch .Lover
  v_mov_b32 %sum, 0
.Lover:
  s_branch 1f
  v_mov_b32 %sum, 0
1:
done:
  store.global %out, 4, %sum)";
  EXPECT_THAT(results_of(body, 2), ElementsAre(303, 303));
}

TEST_P(Portable, ComputesByTypeAndBranchesByLane) {
  constexpr std::string_view body = R"(
.vreg at
.vreg x
.vreg wide, 2
.vreg i
.mask odd
  and.b32 %x, %id, 1
  cmp.ne.u32 %odd, %x, 0
  if %odd
    convert.f32.u32 %x, %id
    fma.f32 %x, %x, 2.5, 1
    convert.i32.f32 %x, %x
  else
    copy %x, 0
    for %i, 0, 100, 2
      break.gt.u32 %i, %id
      add.u32 %x, %x, 10
    end_for
  end_if
  mul.u64 %wide, %x, 0x100000001
  select.u32 %x, %odd, %wide[1], %wide[0]
  pack.u16 %x, %x, 7
  shl.u32 %at, %id, 2
  store.global %out, %at, %x)";
  EXPECT_THAT(results_of(body, 4, 4), ElementsAre(0x7000a, 0x70003, 0x70014, 0x70008));
}

TEST_P(Portable, ChoosesByCapabilityAndGoesThroughDescriptors) {
  constexpr std::string_view body = R"(
.sreg four, 4
.vreg data, 3
.lds tile, 16
  buffer %four, %out, 8
  copy %data, 5
  store.buffer %four, %id, %data
  barrier
.if cap.tensor_data_mover
  .sreg twelve, 12
  tensor %twelve, %out, %tile, 4, 2, 2
  load.tensor %twelve
.elseif cap.buffer_to_lds_bytes
  load.buffer_to_local %tile, %four, offset=4
.else
  store.local %tile, 5
.endif
  barrier
  load.local %data[0], %tile
  store.global %out, %data, offset=12, bytes=1)";
  EXPECT_THAT(results_of(body, 4), ElementsAre(5, 5, 0, 5));
}

TEST_P(Portable, TakesEitherNameOfVccAndAnAtomicThatOnlyNamesItsResult) {
  constexpr std::string_view body = R"(
.vreg x
.vreg at
  v_cmp_lt_u32 vcc, 0, %id
  v_cndmask_b32 %x, 5, 7, vcc_lo
  shl.u32 %at, %id, 2
  store.global %out, %at, %x
  s_barrier
  global_atomic_add_u32 %x, %at, %x, %out
  store.global %out, %at, %x, offset=8)";
  EXPECT_THAT(results_of(body, 4, 2), ElementsAre(10, 14, 5, 7));
}

TEST_P(Portable, CountsDownAndKeepsFloatsInScalars) {
  constexpr std::string_view body = R"(
.sreg i
.sreg term
.sreg digits
  copy %digits, 0
  for %i, 7, 1, -2
    convert.f32.u32 %term, %i
    fma.f32 %digits, %digits, 10, %term
  end_for
  convert.u32.f32 %digits, %digits
  store.global %out, %digits)";
  EXPECT_THAT(results_of(body, 1), ElementsAre(753));
}

TEST_P(Portable, CountsThroughZeroInEitherDirection) {
  constexpr std::string_view body = R"(
.sreg i
.vreg trips, 2
  copy %trips, 0
  for %i, 3, 0, -2
    add.u32 %trips[0], %trips[0], 1
    break.eq.u32 %trips[0], 9
  end_for
  for %i, -2, 2
    add.u32 %trips[1], %trips[1], 1
  end_for
  store.global %out, %trips)";
  EXPECT_THAT(results_of(body, 2), ElementsAre(2, 4));
}

TEST_P(Portable, ReportsAFaultAtTheLineThatWasWritten) {
  KernelRig rig(assembled(reverse).code_object());
  rig.buffer(256);
  rig.buffer(255);
  rig.arguments.push_back(Argument::of(0));
  EXPECT_THAT([&] { return rig.run({.block = {64, 1, 1}}); }, fails_with("k.s:10:"));
}

TEST(PortableAssembly, SplitsADualIssuePairAndKnowsTheWaveSize) {
  constexpr const char* text = R"(.kernel k
.arg out, ptr
.vreg v, 3
  pack.u32 %v, 1, 2, cap.wave_size
  v_dual_mov_b32 %v[0], %v[1] :: v_dual_mov_b32 %v[1], %v[0]
  store.global %out, %v
.end_kernel)";
  KernelRig rig(assemble(text, {.arch = "gfx1100"}).code_object());
  const std::span out = rig.buffer(3);
  EXPECT_EQ(rig.run({}), "");
  EXPECT_THAT(out, ElementsAre(2, 1, 32));
}

TEST(PortableAssembly, FollowsTheFilesWaveSize) {
  constexpr const char* text = R"(.wave_size 64
.set LANES, cap.wave_size
.kernel k
.arg out, ptr
  store.global %out, LANES
.end_kernel)";
  KernelRig rig(assemble(text, {.arch = "gfx1100"}).code_object());
  const std::span out = rig.buffer(1);
  EXPECT_EQ(rig.run({}), "");
  EXPECT_THAT(out, ElementsAre(64));
  EXPECT_EQ(rig.module().code().kernel().descriptor.wave_size, 64);
}

TEST(PortableAssembly, RefusesMistakesAtTheirLine) {
  const std::vector<std::tuple<std::string, u32, std::string>> mistakes{
      {".vreg data\nv_mov_b32 %dta, 0", 3, "%dta is not declared; did you mean data?"},
      {".vreg x\nv_mov_b32 %x, x", 3, "as in %x"},
      {".vreg a\n.sreg a", 3, "%a is declared already"},
      {".vreg a, 2\nv_mov_b32 %a[2], 0", 3, "%a has dwords 0 to 1"},
      {".vreg a, 2\nv_mov_b32 %a, 0", 3, "%a[0:1] must be one register"},
      {".vreg a\nv_mov_b32 %a, later\n.set later, 1", 3, "'later' has no value here"},
      {".vreg big, 257\nv_mov_b32 %big[0], 0", 2,
       "%big: a value of 257 vector registers is past the limit of 256"},
      {".vreg a, 200\n.vreg b, 200\nload.local %a, 0\nload.local %b, 0\nstore.local 0, %a", 3,
       "no room for %b"},
      {".lds a, 65536\n.lds b, 4", 3, "no room for %b"},
      {".areg a", 2, "agprs"},
      {".arg n, u33", 2, "expected a type"},
      {".vreg a\n.sreg s\ncopy %s, %a", 4, "%s is scalar"},
      {".vreg a\ncopy %a, 0x100000000", 3, "must be from"},
      {".vreg a\nload.globl %a, 0", 3, "a kind of memory"},
      {".vreg a\nlod.global %a, 0", 3, "did you mean load"},
      {".vreg a\nload.local %a, 0, bytes=5", 3, "%a holds 4 bytes, not 5"},
      {".vreg a, 2\nload.transposed.b16 %a, 0", 3, "transposing_lds_loads"},
      {".vreg a\nlocal_id %a, w", 3, "x, y, z"},
      {"s_branch nowhere", 2, "label 'nowhere' is not in this kernel"},
      {"s_branch 5", 2, "label"},
      {"again:\nagain:", 3, "placed twice"},
      {"else", 2, "no if"},
      {"loop\nif %vcc\nend_loop\nend_if", 4, "the inner if must end first"},
      {"if.lt.u32 %none, 1\nelse\nend_if", 2, "%none is not declared"},
      {".sreg i\nfor %i, 0, 9, 0\nend_for", 3, "a step of 0"},
      {".end_kernel\n.kernel k", 3, "a kernel 'k' already"},
      {"loop", 3, "ends within a loop"},
      {".long 0", 2, "cannot be inside a .kernel"},
      {".kernel inner", 2, "cannot be inside another"},
  };
  for (const auto& [body, line, message] : mistakes) {
    const Assembly assembly =
        assemble(fmt::format(".kernel k\n{}\n.end_kernel\n", body), {.arch = "gfx1030"});
    ASSERT_EQ(assembly.diagnostics.size(), 1) << body;
    EXPECT_THAT(to_string(assembly.diagnostics[0]),
                AllOf(HasSubstr(fmt::format(":{}:", line)), HasSubstr(message)));
    EXPECT_TRUE(assembly.bytes.empty());
  }
  for (const auto& [text, message] :
       {std::pair{".kernel k\ns_nop 0\n", "no .end_kernel"},
        {".vreg a\n", "belongs in a .kernel"},
        {".kernel k, block=64,32, max_vgprs=8\nbarrier\n.end_kernel\n",
         "from 1 to 1024 work-items"}})
    EXPECT_THAT([&] { assemble(text, {.arch = "gfx1030"}).code_object(); }, fails_with(message));
}

}  // namespace
}  // namespace rasm::testing

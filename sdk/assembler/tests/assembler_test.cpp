#include <random>
#include <thread>

#include "assembling.hpp"
#include "rasm/code_object/bundle.hpp"
#include "rasm/core/codec.hpp"
#include "support/workloads.hpp"

namespace rasm::testing {
namespace {

TEST(Assembler, MakesOfCompilerOutputWhatLlvmAndLldMake) {
  for (const std::string_view name : ten_targets) {
    SCOPED_TRACE(name);
    const std::string source = clang_assembly(name, varied_kernels);
    const Bytes object = llvm_object(name, source);
    EXPECT_TRUE(relocatable(source, "") == object);
    expect_same_image(assembled(source, {}), lld_shared(object));
  }
}

TEST(Assembler, MakesOfTheWorkloadsWhatLlvmAndLldMakeAndTheyRun) {
  for (const std::string_view name : workload_names) {
    SCOPED_TRACE(name);
    const std::string source = output_of(
        {llvm_tool("clang"), "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942",
         "-nogpulib", "-O3", "-S", "-o-", source_path(fmt::format("tests/workloads/{}.cl", name))});
    const Bytes ours = assembled(source, {});
    expect_same_image(ours, lld_shared(llvm_object("gfx942", source)));

    const Workload workload(name, "gfx942", false);
    workload.use_code_object(as_text(ours));
    workload.run_native();
    workload.run_emulated({});
    EXPECT_TRUE(workload.results_agree());
  }
}

TEST(Assembler, KeepsTheCompilersDebugInformation) {
  const std::string source = clang_assembly("gfx1100", varied_kernels, {"-g"});
  EXPECT_TRUE(relocatable(source, "") == llvm_object("gfx1100", source));
}

TEST(Assembler, ReadsTheDirectiveLanguageAsLlvmDoes) {
  for (const char* source : {
           "a: b: s_nop 0 ; x\n  // y\n# z\n/* p\n q */ s_nop 1 /* r */\n1: s_branch 1b\ns_branch "
           "2f\n2:\n",
           ".set a, 3\nb = a * (2 + a) - 1\n.set a, b + a\nv_mov_b32 v[a], b\n.set c, 010 + "
           "0b11\n.long c\n",
           ".long a\n.set a, 1\n.long a\n.set a, 2\n.set b, a << 2 | 1\n.set d, -a\n.long a, b, "
           "d\n",
           ".long 7 / 2 * 3, 2 * 7 % 4, 1 << 4 >> 2, -8 / 2 + 1, ~1 * 2, max(1, 9) * 2, alignto(5, "
           "4)\n",
           ".macro m r, n=2 // c\n.rept \\n\nv_mov_b32 v\\r, \\@\n.endr\n.endm // d\nm 1 // e\nm "
           "2, 3\n",
           ".macro s_nop n\n.long \\n\n.endm\ns_endpgm\ns_nop 5\n.purgem s_nop\ns_nop 5\n",
           ".macro outer n\n.macro inner\\n\ns_nop \\n\n.endm\n.if \\n\n.exitm\n.endif\n.endm\n"
           "outer 0\nouter 1\ninner1\ninner0\n",
           ".irp r, 1, 2\ns_mov_b32 s\\r, 0\n.endr\n.irpc c, 34\ns_nop \\c\n.endr\n.rept "
           "0\nx\n.endr\n",
           "s_nop 0\n.if 0\nnonsense\n.set a, 1\n.else\ns_nop 1\n.set a, 2\n.endif\n.long a\n",
           "v_mov_b32 v9, s20\n.long .amdgcn.next_free_vgpr\n.set .amdgcn.next_free_vgpr, 0\n"
           "v_mov_b32 v3, vcc_lo\ns_movk_i32 s0, .amdgcn.next_free_vgpr\n.long "
           ".amdgcn.next_free_sgpr\n",
           "a: s_add_u32 s0, s0, b - a\ns_add_i32 s0, b, 4\ns_mov_b32 s0, (b - a) >> 2\nb:\n"
           "v_mov_b32 v0, x@abs32@lo\ns_add_u32 s0, s0, x@gotpcrel32@lo+4\n.globl y\ns_mov_b32 s0, "
           "y\n",
           ".set a, 2\n.byte 1, 0xff, 0 - a ; c\n.short a * 3\n.quad 0xffffffffffffffff, 1\n.long "
           "1, b\nb:\n",
           "s_nop 0\n.p2align 5\ns_endpgm\n.section .text.f, \"ax\"\n.globl f\nf: s_branch "
           "f\n.end\nx\n",
       }) {
    EXPECT_TRUE(relocatable(source) == llvm_object("gfx942", source)) << source;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
std::string random_expression(std::mt19937& random, u32 depth) {
  constexpr std::array leaves{"0",  "1",   "7",   "63",    "0xFF",    "a",      "b",
                              "-a", "010", "0b1", "alias", "1 << 63", "/**/ 2", "(max(a, 3))"};
  constexpr std::array infixes{"+",  "-",  "*",     "|",     "&",      "^",     "!",
                               "==", "!=", "<>",    "<",     "<=",     ">=",    ">",
                               "&&", "||", "/ 3 +", "% 5 |", "<< 3 -", ">> 2 *"};
  const auto inner = [&] { return random_expression(random, depth - 1); };
  const u32 kind = depth == 0 ? 0 : random() % 6;
  if (kind == 0) return leaves.at(random() % leaves.size());
  if (kind == 1) return '(' + inner() + ')';
  if (kind == 2) return std::string(1, "-~!+"[random() % 4]) + inner();
  return fmt::format("{} {} {}", inner(), infixes.at(random() % infixes.size()), inner());
}

TEST(Assembler, EvaluatesExpressionsAsLlvmDoes) {
  std::mt19937 random(5);
  std::string source = ".set alias, b\n.set a, 5\n.set b, 0 - 9\n";
  for (u32 round = 0; round < 2000; ++round) {
    source += fmt::format(
        ".quad {0}\nc = {0}\n.if {0}\n.quad c, x - x\n.endif\ns_mov_b32 s0, 0xffff & ({0})\n",
        random_expression(random, 3));
  }
  source += "x:\n";
  EXPECT_TRUE(relocatable(source) == llvm_object("gfx942", source));
}

TEST(Assembler, WritesDataAsLlvmDoes) {
  const char* source = R"(
    .int -1, 2 ; c
    .2byte -0x8000
    .4byte ~0
    .8byte -3
    .float 0.1, -0.0, 16777217.0, 1.5e3 /* c */, 3., 1.00000005960464477540
    .float 1.0e-45, 1.0e50, 2, inf
    .single 1.0e-60
    .double 0.1, -2.5e-300 // c
    .ascii "a;b//c" ; c
    .asciz ""
    .string "é"
    .ascii "a\"b\n"
    .asciz "a", "b"
    .file 1 "a.c"
    .loc 1 2 3
    s_nop 0
  )";
  EXPECT_TRUE(relocatable(source) == llvm_object("gfx942", source));
}

TEST(Assembler, LeavesGraphicsInstructionsToLlvm) {
  const char* source =
      ".set r, 4\ns_nop 0\nimage_load v[r:r+3], v[0:1], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D\n"
      "exp mrt0 v0, v1, v2, v3 done\nv_interp_p10_f32 v0, v1, v2, v3\nlds_direct_load "
      "v1\ns_endpgm\n";
  EXPECT_TRUE(relocatable(source, "gfx1100") == llvm_object("gfx1100", source));
  EXPECT_THAT(errors_of("image_load v0\ns_nop x y\n", "gfx1100"),
              AllOf(HasSubstr("t.s:1:"), HasSubstr("t.s:2:")));
  for (const char* open : {"image_load ] \"\n", "image_load ] /*\n"})
    EXPECT_THAT(errors_of(open, "gfx1100"), HasSubstr("t.s:1:14: error: unterminated"));
}

TEST(Assembler, NeverHandsLlvmAComputeInstruction) {
  // LLVM would take this, and cut the offset short.
  EXPECT_THAT(errors_of("buffer_load_dword v0, off, s[0:3], 0 offset:5000\n"), HasSubstr("t.s:1:"));
  Scope scope;
  for (const std::string_view name : ten_targets) {
    const Codec& codec = find_target(name).codec();
    for (const Opcode opcode : codec.opcodes()) {
      const std::string line = std::string(codec.mnemonic(opcode)) + '\n';
      std::string_view text = line;
      Instruction instruction;
      Reading reading = Reading::invalid;
      try {
        reading = codec.parse(text, scope, instruction);
      } catch (const SyntaxError&) {
        continue;
      }
      EXPECT_EQ(reading, Reading::instruction) << name << ' ' << line;
    }
  }
}

TEST(Assembler, TakesFilesAsEditorsSaveThem) {
  const Bytes clean = assembled(".macro m\ns_nop 1\n.endm\nm\nv_mov_b32 v1, s2\n");
  for (const char* source : {"\xef\xbb\xbf.macro m\r\ns_nop 1\r\n.endm\r\nm\r\nv_mov_b32 v1, s2",
                             ".macro m\r\ts_nop\t1 ; é\r.endm\rm\rV_MOV_B32 V1, S2 // end"})
    EXPECT_TRUE(assembled(source) == clean) << source;
  EXPECT_THAT(errors_of(std::string("\xff\xfes\0", 4)), HasSubstr("UTF-16"));
}

TEST(Assembler, IncludesFilesFromItsOwnAndGivenFolders) {
  const TemporaryFolder own;
  const TemporaryFolder given;
  own.write("near.inc", "\xef\xbb\xbfs_nop 1\r\n.include \"far.inc\"");
  given.write("far.inc", "s_nop N");
  given.write("data.bin", "\r\n\r\n");
  const Bytes bytes = assembled(".include \"near.inc\"\n.incbin \"data.bin\"\ns_endpgm\n",
                                {.arch = "gfx942",
                                 .file_name = own / "main.s",
                                 .include_folders = {given.path()},
                                 .symbols = {{"N", 2}}});
  EXPECT_TRUE(bytes == assembled(".set N, 2\ns_nop 1\ns_nop 2\n.long 0x0a0d0a0d\ns_endpgm\n"));
}

TEST(Assembler, GivesALaterSymbolItsValue) {
  const CodeObject code(assembled("s_mov_b32 s0, later\n.set later, 5\n"));
  const std::span<const std::byte> text = code.elf().find_section(".text")->bytes;
  EXPECT_EQ(as_text(text.subspan(4)), std::string_view("\5\0\0\0", 4));
}

TEST(Assembler, TakesTheTargetAndWaveSizeFromTheText) {
  EXPECT_EQ(
      CodeObject(assembled(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack-\"\n")).target().id(),
      "gfx942:xnack-");
  const std::string wave64 = clang_assembly("gfx1030", varied_kernels, {"-mwavefrontsize64"});
  EXPECT_TRUE(relocatable(wave64, "") ==
              llvm_object("gfx1030", wave64, {"-mattr=+wavefrontsize64"}));
}

TEST(Assembler, NamesTheCauseOfEachError) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"s_mov_b32 s0, vcc_l0\n",
       "t.s:1:15: error: 'vcc_l0' is neither a register nor a defined "
       "symbol; did you mean vcc_lo?"},
      {"s_branch nowhere\n", "t.s:1:10: error: there is no label 'nowhere'"},
      {"s_branch n\n.set n, 4\n", "a branch needs a label"},
      {"s_branch far\n.zero 200000\nfar:\n", "t.s:1:10: error: branch size exceeds"},
      {"s_mov_b32 s0, big\n.set big, 1 << 40\n", "does not fit in a 32-bit literal"},
      {"s_mov_b32 s0, 1 +\n", "t.s:1:18: error: expected"},
      {"v_mov_b32 v0,\u00a0v1\n", "t.s:1:14: error: the no-break space U+00A0 can only be in a"},
      {"v_mov_b32 v0, \u20131\n", "t.s:1:15: error: the character U+2013"},
      {"s_nop 0\n\ufeffs_nop 0\n", "t.s:2:1: error: the byte-order mark U+FEFF"},
      {"s_nop 0\f\n", "t.s:1:8: error: the control character U+000C"},
      {".long \xe9\n", "t.s:1:7: error: the byte 0xe9"},
      {"s_nop 0x\n", "t.s:1:7: error: invalid hexadecimal number"},
      {".long 1 /* open\n", "t.s:1:9: error:"},
      {".byte 1, 256\n", "t.s:1:10: error: out of range"},
      {"a:\na:\n", "t.s:2:1: error: symbol 'a' is already defined"},
      {"a:\n.set a, 1\n", "t.s:2:"},
      {".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n",
       "is for gfx90a, but is being assembled for"},
      {".wave_size 32\n", "t.s:1:1: error:"},
      {kernel_around("v_mov_b32 v200, 0"), "t.s:5:1: error: v200 is outside the 16"},
      {kernel_around("v_accvgpr_write_b32 a8, 0"), "raise its .amdhsa_next_free_vgpr to 17"},
      {".macro m r\n  s_nop 0\n  s_mov_b32 \\r, 0\n.endm\nm v0\n", "t.s:3:13: error:"},
      {".macro m r\n  s_mov_b32 \\r, 0\n.endm\nm v0\n", "t.s:4:1: note: expanded from here"},
      {".rept 2\n  s_nop 0\n  s_branch x\n.endr\n", "t.s:3:12: error: there is no label 'x'"},
  };
  for (const auto& [source, message] : cases) EXPECT_THAT(errors_of(source), HasSubstr(message));
  EXPECT_THAT(errors_of("s_nop 0\n", ""), HasSubstr("add --arch"));
}

TEST(Assembler, ReportsAllErrorsInOneRun) {
  const Assembly assembly = assemble(
      "s_nop 0\ns_nopp\n.bogus\nv_mov_b32 s0 /* x\n*/ v1\ns_branch gone\n", {.arch = "gfx942"});
  std::vector<u32> lines;
  lines.reserve(assembly.diagnostics.size());
  for (const Diagnostic& diagnostic : assembly.diagnostics)
    lines.push_back(diagnostic.location.line);
  EXPECT_THAT(lines, ::testing::ElementsAre(2, 3, 4, 6)) << messages(assembly);
}

TEST(Assembler, SaysWhatIsWrongWithMetadata) {
  const std::string good = clang_assembly("gfx942", "kernel void k(global int* p) {}");
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {".sgpr_count:", ".other:", "this kernel's metadata lacks .sgpr_count"},
           {".size:  ", ".other: ", "this argument's metadata lacks .size"},
           {"amdhsa.version", "other", "the metadata lacks amdhsa.version"},
           {"global_buffer", "global_bufer", "'global_bufer' is not a valid .value_kind"},
           {".vgpr_spill_count:", ".vgpr_count:", "is repeated"},
           {".name:   ", ".name: [ ", "not valid YAML"},
           {".end_amdgpu_metadata", "", "has no .end_amdgpu_metadata"}}) {
    std::string source = good;
    source.replace(source.find(from, source.find(".amdgpu_metadata")), from.size(), to);
    EXPECT_THAT(errors_of(source), AllOf(HasSubstr(message), HasSubstr("t.s:")));
  }
}

TEST(Assembler, MapsAddressesToWhereInstructionsAreWritten) {
  const CodeObject code =
      assemble(
          ".macro m\n  s_nop 0 ; why\n.endm\nstart: s_nop 1\nm\n.rept 2\ns_nop 2\n"
          "   s_mov_b32 s0, 1000\n.endr\n.section .text.b, \"ax\"\ns_endpgm\n",
          {.arch = "gfx942", .file_name = "t.s", .source_map = true})
          .code_object();
  const u64 start = code.find_symbol("start")->value;
  std::string places;
  for (u64 offset = 0; offset < 36; offset += 4) {
    const Location found = code.source_location(start + offset).value();
    places += fmt::format("{}:{} ", found.line, found.column);
  }
  EXPECT_EQ(places, "4:8 2:3 7:1 8:4 8:4 7:1 8:4 8:4 11:1 ");
  EXPECT_EQ(code.source_location(start + 4).value().text, "  s_nop 0 ; why");
  EXPECT_FALSE(code.source_location(start + 36));
}

TEST(Assembler, AddsLineTablesOnRequest) {
  const CodeObject code(assembled("f: s_nop 0\n\ns_nop 1\ns_endpgm\n",
                                  {.arch = "gfx942", .file_name = "t.s", .dwarf_version = 5}));
  EXPECT_EQ(code.source_location(code.find_symbol("f")->value + 4).value().line, 3);
}

TEST(Assembler, RunsOnManyThreadsAtOnce) {
  const std::string source = clang_assembly("gfx1201", varied_kernels);
  const Bytes expected = assembled(source, {});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (u32 i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (u32 round = 0; round < 10; ++round) {
        EXPECT_TRUE(assembled(source, {}) == expected);
        EXPECT_THAT(errors_of(".size k, gone\nk:\n"), HasSubstr("t.s:1:"));
      }
    });
  }
}

TEST(Loading, TakesEveryKindOfFile) {
  const TemporaryFolder folder;
  const std::string source = kernel_around("");
  const Bytes linked = assembled(source);
  const Bytes generic = assembled(source, {.arch = "gfx9-4-generic"});
  const Bytes bundle = write_bundle(std::array{bundle_entry(linked), bundle_entry(generic)}, true);
  for (const Bytes& file : {to_bytes(source), linked, relocatable(source), bundle})
    EXPECT_TRUE(std::ranges::equal(
        load(folder.write("f", as_text(file)), {.arch = "gfx942"}).bytes(), linked));
  EXPECT_EQ(load(folder / "f", {.arch = "gfx950"}).target().name(), "gfx9-4-generic");

  const auto refuses = [&](const std::string& arch, const std::string& message) {
    EXPECT_THAT([&] { load(folder / "f", {.arch = arch}); },
                ::testing::ThrowsMessage<Error>(HasSubstr(folder / "f: error: " + message)));
  };
  refuses("", "the file has code for gfx9-4-generic, gfx942; choose one with --arch");
  refuses("gfx1100", "the file has no code for gfx1100");
  folder.write("f", as_text(linked));
  refuses("gfx90a", "the code object is for gfx942, not gfx90a");
}

}  // namespace
}  // namespace rasm::testing

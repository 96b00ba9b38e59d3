#include <random>

#include "assembling.hpp"
#include "rasm/code_object/bundle.hpp"

namespace rasm::testing {
namespace {

std::string_view section_of(const Bytes& file, std::string_view name) {
  const elf::File read = elf::read(file);
  const elf::Section* section = read.find_section(name);
  return section != nullptr ? as_text(section->bytes) : "";
}

void expect_same_contents(const Bytes& ours, const Bytes& original) {
  for (const std::string_view name : {".text", ".rodata", ".data", ".note"})
    EXPECT_TRUE(section_of(ours, name) == section_of(original, name)) << name;
}

TEST(Listing, AssemblesToTheSameCodeObject) {
  for (const std::string_view name : ten_targets) {
    SCOPED_TRACE(name);
    const Bytes object = llvm_object(name, clang_assembly(name, varied_kernels));
    const Bytes linked = lld_shared(object);
    const std::string text = disassemble(linked, {.addresses = true});
    expect_same_contents(assembled(text, {}), linked);
    EXPECT_THAT(
        text, AllOf(HasSubstr("blend@rel"), HasSubstr("outside@gotpcrel"), HasSubstr(".quad total"),
                    HasSubstr(".amdhsa_kernel tally"), HasSubstr(".amdgpu_metadata")));
    expect_same_contents(assembled(disassemble(object), {}), linked);
    expect_same_contents(lld_shared(llvm_object(name, disassemble(linked, {.llvm_dialect = true}))),
                         linked);
  }
}

TEST(Listing, FollowsAnEdit) {
  const auto with_more_code = [](std::string text) {
    for (const std::string_view place : {"s_setpc_b64", "s_barrier", "s_cbranch", "s_endpgm"})
      text.insert(text.find(place), "v_nop\nv_nop\n");
    return text;
  };
  const std::string source = clang_assembly("gfx942", varied_kernels);
  const Bytes edited = assembled(with_more_code(disassemble(assembled(source))));
  const Bytes expected = assembled(with_more_code(source));
  for (const std::string_view name : {"reduce", "tally"}) {
    const auto code_of = [&](const Bytes& bytes) {
      const CodeObject code(bytes);
      const Kernel& kernel = code.kernel(name);
      return std::string(as_text(code.bytes_at(kernel.entry).first(kernel.code_bytes)));
    };
    EXPECT_TRUE(code_of(edited) == code_of(expected)) << name;
  }
}

TEST(Listing, KeepsAnyBytes) {
  std::mt19937 random(3);
  for (const std::string_view name : ten_targets) {
    Bytes code((long_mode() ? 4'000'000 : 20'000) + 3);
    for (std::byte& byte : code) byte = static_cast<std::byte>(random() % 3 == 0 ? 0 : random());
    const std::string text = disassemble(code, {.source = {.arch = std::string(name)}});
    EXPECT_TRUE(section_of(assembled(text, {}), ".text") == as_text(code)) << name;
  }
}

// These go to LLVM's decoder and parser, which trust their input.
TEST(Listing, KeepsAnyWordsOfTheGraphicsFormats) {
  constexpr std::array<u32, 10> formats{0xf0000000, 0xf8000000, 0xc4000000, 0xc8000000, 0xcd000000,
                                        0xce000000, 0xd0000000, 0xd2700000, 0xd7400000, 0xe4000000};
  std::mt19937 random(6);
  const auto sparse = [&]() -> u32 {
    const u32 bits = random();
    return bits & random() & (random() % 2 == 0 ? random() : ~0U);
  };
  for (const std::string_view name : ten_targets) {
    // A literal that is not there, and xnack_mask where it cannot be.
    std::vector<u32> words{0xd2700000, 0x0001fe00, 0xbf800000, 0xd2700040, 0x0000d008};
    for (u32 round = 0; round < (long_mode() ? 500'000 : 5'000); ++round) {
      words.insert(words.end(), {formats.at(random() % formats.size()) | sparse() >> 8, sparse(),
                                 sparse() | (random() % 8 == 0 ? 0xffU : 0), 0xbf800000});
    }
    const std::span<const std::byte> code = std::as_bytes(std::span(words));
    const std::string text = disassemble(code, {.source = {.arch = std::string(name)}});
    EXPECT_TRUE(section_of(assembled(text, {}), ".text") == as_text(code)) << name;
  }
}

TEST(Listing, KeepsWhatDirectivesAndRulesDoNotAllow) {
  const std::vector<std::string> sources{
      kernel_around("v_mov_b32 v200, 0 unchecked"),
      kernel_around("s_branch 1\ns_mov_b32 s0, 1000\ns_branch 3000\n\"v0\": s_branch \"v0\""),
      kernel_around(
          "s_branch t\n.type d,@object\nd: .long 1, 2\n.size d, 8\nt: .byte 1\nodd: .byte 2, 3, 4"),
      kernel_around("s_getpc_b64 s[0:1]\ns_add_i32 s2, far, 4\ns_nop 0\nfar:"),
      std::string(
          "k: s_endpgm\n.rodata\n.type k.kd,@object\nk.kd: .quad 1, 2, k - k.kd\n.fill 10, 4, -1\n"
          ".asciz \"a \\\"string\\\"\\n\"\n.data\n.quad k + 2, k.kd + 8\n"),
      ".section .note,\"a\",@note\n.long 7, 3, 32\n.asciz \"AMDGPU\"\n.byte 0, 0x81, 1, 2, 0\n",
  };
  for (const std::string& source : sources) {
    SCOPED_TRACE(source);
    const Bytes original = assembled(source);
    expect_same_contents(assembled(disassemble(original), {}), original);
    expect_same_contents(assembled(disassemble(relocatable(source)), {}), original);
  }
}

TEST(Listing, KeepsTheWaveSizeAndGraphicsInstructions) {
  const Bytes original =
      assembled(clang_assembly("gfx1100", varied_kernels, {"-mwavefrontsize64"}) +
                    ".text\nexp mrt0 v0, v1, v2, v3\n",
                {});
  const std::string text = disassemble(original);
  EXPECT_THAT(text, AllOf(HasSubstr(".wave_size 64"), HasSubstr("exp mrt0 v0")));
  expect_same_contents(assembled(text, {}), original);
}

TEST(Listing, FindsTheKernelsOfAHostProgram) {
  const TemporaryFolder folder;
  std::string bundles;
  for (const bool compress : {false, true}) {
    std::string source = kernel_around("");
    if (compress) source += ".text\nother: s_trap 2\n.rodata\nother.kd: .zero 64\n";
    bundles += as_text(write_bundle(std::array{bundle_entry(assembled(source))}, compress));
    bundles.resize(align_up(bundles.size(), 4096));
  }
  const std::string host = output_of(
      {llvm_tool("llvm-mc"), "-triple=x86_64-linux", "-filetype=obj"},
      fmt::format(".section .hip_fatbin,\"a\"\n.incbin \"{}\"\n", folder.write("fat", bundles)));
  EXPECT_THAT(disassemble(as_bytes(host)), HasSubstr("Code object 2 of 2"));
  EXPECT_THAT(disassemble(as_bytes(host), {.source = {.kernel = "other"}}),
              AllOf(HasSubstr("s_trap 2"), Not(HasSubstr("Code object"))));
}

TEST(Listing, WritesOrRefusesDamagedFiles) {
  std::mt19937 random(4);
  const std::string source = clang_assembly("gfx942", varied_kernels);
  u32 written = 0;
  for (const Bytes& original : {assembled(source), relocatable(source)}) {
    for (u32 round = 0; round < (long_mode() ? 100'000 : 1'000); ++round) {
      Bytes bytes = original;
      for (u32 i = 0; i < 6; ++i) bytes[random() % bytes.size()] = static_cast<std::byte>(random());
      try {
        written += !disassemble(bytes).empty();
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("<input>: error: "));
      }
    }
  }
  EXPECT_GT(written, 500);
}

}  // namespace
}  // namespace rasm::testing

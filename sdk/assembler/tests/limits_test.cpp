#include "assembling.hpp"

namespace rasm::testing {
namespace {

std::string repeated(std::string_view text, u32 times) {
  std::string all;
  for (u32 i = 0; i < times; ++i) all += text;
  return all;
}

/// One line for each number from 1 up, which is `{0}`; `{1}` is the one before.
std::string numbered(std::string_view pattern, u32 count) {
  std::string all;
  for (u32 i = 1; i <= count; ++i) all += fmt::format(fmt::runtime(pattern), i, i - 1);
  return all;
}

TEST(Limits, RefuseWhatWouldTakeLlvmDown) {
  const std::string metadata = ".amdgpu_metadata\na: ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {".long " + repeated("(", 100'000), "nests deeper than the limit of 200"},
      {".long " + repeated("- ", 100'000) + "1", "nests deeper than the limit of 200"},
      {".long " + repeated("max(", 100'000), "nests deeper than the limit of 200"},
      {".long x" + repeated("+x", 100'000), "limit of 2000 terms"},
      {".long x" + repeated("*x", 100'000), "limit of 2000 terms"},
      {"s_mov_b32 s0, " + repeated("(", 100'000), "limit"},
      {numbered(".set a{0}, a{1} + 1\n", 100'000), "limit of 2000 through its symbols"},
      {numbered(".set a{1}, a{0} + 1\n", 100'000), "limit of 2000 through its symbols"},
      {numbered(".set a{0}, a{1} + a{1}\n", 80), "evaluation takes more than the limit"},
      {numbered(".set a{1}, max(a{0}, a{0})\n", 80), "evaluation takes more than the limit"},
      {".set a, b\n.set b, a\n", "refers to itself"},
      {".quad (1 << 63) / -1", "the division overflows"},
      {".quad 1 * (1 << 63) % -1", "the division overflows"},
      {".long alignto(5, 0)", "cannot align to 0"},
      {".long extrasgprs(1)", "extrasgprs takes 3 arguments"},
      {".rept 1 << 40\n.endr", "expand to more than the limit"},
      {".rept 100000\n.rept 100000\ns_nop 0\n.endr\n.endr", "t.s:1:1: error: macros and repet"},
      {"n = 100000\n.rept n\n.rept n\n; " + repeated("x", 1000) + "\n.endr\n.endr",
       "expand to more"},
      {".irp a, " + repeated("x", 100'000) + "\n" + repeated("\\a", 100'000) + "\n.endr",
       "expand to more"},
      {".macro m a\n" + repeated("\\a", 100'000) + "\n.endm\nm " + repeated("x", 100'000),
       "t.s:4:1: error: macros and repetitions expand to more"},
      {".macro m\nm\nm\n.endm\nm", "macros nest deeper than the limit of 256"},
      {".zero n\n.set n, 1 << 40", "larger than the limit of 1 GiB"},
      {repeated(".byte 1\n.p2align 24\n", 1000), "larger than the limit of 1 GiB"},
      {".macro m0\n; " + repeated("x", 10'000) + "\n.endm\n" +
           numbered(".macro m{0}\nm{1}\nm{1}\nm{1}\nm{1}\nm{1}\n.endm\n", 18) + "m18",
       "expand to more than the limit"},
      {".macro m a\nm " + repeated("\\a", 100) + "\n.endm\nm x", "line longer than the limit"},
      {".fill 1 << 40, 8, 1", "larger than the limit of 1 GiB"},
      {".zero 1 << 40", "larger than the limit of 1 GiB"},
      {".org 1 << 40", "larger than the limit of 1 GiB"},
      {".dcb.l 1 << 40, 1", "larger than the limit of 1 GiB"},
      {".ds.b 1 << 40", "larger than the limit of 1 GiB"},
      {".bss\n.zero 1 << 60", "larger than the limit of 64 GiB"},
      {".p2align 31", "alignment is larger than the limit"},
      {".incbin \"/dev/zero\"", "not a regular file"},
      {".include \"/dev/zero\"", "not a regular file"},
      {"k:\n.size k, undefined", "t.s:2:10: error: a size must be a number"},
      {".amdhsa_code_object_version 3", "version 3 is not supported"},
      {".amdhsa_code_object_version 99", "version 99 is not supported"},
      {".file 4000000000 \"a.c\"", "larger than the limit"},
      {metadata + repeated("[", 100'000) + "\n.end_amdgpu_metadata", "nests deeper than the limit"},
      {repeated("bad\n", 100'000), "stopping after 1000 errors"},
  };
  for (const auto& [source, message] : cases)
    EXPECT_THAT(errors_of(source).substr(0, 200'000), HasSubstr(message)) << source.substr(0, 60);
}

TEST(Limits, StopAFileThatIncludesItself) {
  const TemporaryFolder folder;
  const std::string line = fmt::format(".include \"{}\"\n", folder / "loop.s");
  folder.write("loop.s", line);
  EXPECT_THAT(errors_of(line), HasSubstr("does a file include itself?"));
}

TEST(Limits, LeaveRoomForLargeHonestInput) {
  for (const std::string& source :
       {".set a0, 0\n" + numbered(".set a{0}, a{1} + 1\n", 20'000),
        ".byte 1" + repeated(", -1 + 2", 20'000), std::string(".bss\n.zero 1 << 32"),
        std::string(".macro m n\n.if \\n\nm \\n-1\n.endif\n.endm\nm 200"),
        std::string(".rept 100000\n.if 0\n.rept 100000\ns_nop 0\n.endr\n.endif\n.endr"),
        std::string(".byte 1\n.p2align 4\ns_endpgm\n.byte 1\n.p2align 1")})
    EXPECT_NO_THROW(assembled(source)) << source.substr(0, 60);
}

}  // namespace
}  // namespace rasm::testing

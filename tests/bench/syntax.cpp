// Text to words and back, one instruction at a time, on the mix of a matrix multiply's inner loop.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "rasm/core/codec.hpp"
#include "rasm/core/registry.hpp"

namespace rasm {
namespace {

constexpr i64 lines = 20000;

/// `{0}` and `{1}` bound four registers, `{2}` is one more, and `{3}` is an offset.
constexpr auto statements = std::to_array<std::string_view>({
    "v_mfma_f32_16x16x16_f16 a[{0}:{1}], v[8:9], v[12:13], a[{0}:{1}]",
    "v_mfma_f32_16x16x32_f16 v[{0}:{1}], a[16:19], a[32:35], v[{0}:{1}]",
    "ds_read_b128 v[{0}:{1}], v{2} offset:{3}",
    "buffer_load_dwordx4 a[{0}:{1}], v{2}, s[12:15], 0 offen offset:{3}",
    "v_add_u32 v{2}, s{2}, v{2}",
    "v_mul_f32_e32 v{2}, 0x3fb8aa3b, v{2}",
    "v_fma_f32 v{2}, -v{2}, s{2}, 1.0",
    "v_cndmask_b32 v{2}, v{2}, v7, s[40:41]",
    "s_add_u32 s{2}, s{2}, {3}",
    "s_waitcnt vmcnt(8) lgkmcnt(0)",
});

class ZeroSymbols final : public Scope {
 public:
  std::optional<i64> constant(std::string_view /*name*/) override { return 0; }
};

std::string source(bool with_symbols) {
  std::mt19937 random;
  std::string text;
  const std::string_view base = with_symbols ? "vgprValuC+" : "";
  for (i64 line = 0; line < lines; ++line) {
    const u32 first = random() % 60 * 4;
    const u32 single = random() % 100;
    text +=
        fmt::format(fmt::runtime(statements[random() % statements.size()]),
                    fmt::format("{}{}", base, first), fmt::format("{}{}", base, first + 3),
                    with_symbols ? fmt::format("[gprAddress+{}]", single) : std::to_string(single),
                    random() % 4096);
    text += '\n';
  }
  return text;
}

void assemble_lines(const Codec& codec, std::string_view text, std::vector<u32>& code) {
  ZeroSymbols scope;
  Instruction instruction;
  for (code.clear(); !text.empty(); text.remove_prefix(1)) {
    codec.parse(text, scope, instruction);
    std::ranges::copy(codec.encode(instruction).words(), std::back_inserter(code));
  }
}

void parse_and_encode(benchmark::State& state, bool with_symbols) {
  const Codec& codec = find_target("gfx950").codec();
  const std::string text = source(with_symbols);
  std::vector<u32> code;
  while (state.KeepRunningBatch(lines)) assemble_lines(codec, text, code);
}

void decode_and_print(benchmark::State& state) {
  const Codec& codec = find_target("gfx950").codec();
  std::vector<u32> code;
  assemble_lines(codec, source(false), code);
  Instruction instruction;
  std::string text;
  while (state.KeepRunningBatch(lines)) {
    text.clear();
    for (std::span<const u32> rest = code; !rest.empty();) {
      rest = rest.subspan(codec.decode(rest, instruction).size);
      codec.print(instruction, {}, text);
    }
  }
}

BENCHMARK_CAPTURE(parse_and_encode, plain, false);
BENCHMARK_CAPTURE(parse_and_encode, symbols, true);
BENCHMARK(decode_and_print);

}  // namespace
}  // namespace rasm

// Holds the checks against clang and the builder: what they write raises nothing, and the same with
// one wait, no-op or barrier less is found.
#include <fmt/core.h>

#include <regex>
#include <sstream>

#include "checking.hpp"
#include "rasm/core/files.hpp"
#include "rasm/core/registry.hpp"
#include "support/kernel_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::HasSubstr;

using Lines = std::vector<std::string>;

struct Mutant {
  std::string about;
  std::string source;
};

/// Without comments, and with instructions only in the kernel `only` if that is given. The
/// functions that stand for kernels when another calls them are emptied too: their waits are there
/// by convention.
Lines kernel_lines(const std::string& assembly, const std::string& only = "") {
  Lines lines;
  std::istringstream stream(assembly);
  bool kept = only.empty();
  for (std::string line; std::getline(stream, line);) {
    line = line.substr(0, line.find(" //"));
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.starts_with("__clang_ocl_kern_imp_")) kept = false;
    if (line.starts_with(".Lfunc_end")) kept = only.empty();
    if (line == only + ':') kept = true;
    const bool is_instruction = line.starts_with('\t') && std::isalpha(line[1]) != 0;
    if (kept || !is_instruction) lines.push_back(line);
  }
  return lines;
}

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

/// The line with one more operation left in flight or one wait state fewer, if it says how many.
std::optional<std::string> weakened(const std::string& line) {
  static const std::regex wait(
      R"(\t(s_waitcnt vmcnt\(|s_wait_loadcnt 0x|s_wait_dscnt 0x)([0-8])(\)?))");
  static const std::regex no_op(R"(\ts_nop ([1-9][0-9]*))");
  std::smatch parts;
  if (std::regex_match(line, parts, wait))
    return fmt::format("{}{}{}", parts.str(1), std::stoi(parts[2]) + 1, parts.str(3));
  if (std::regex_match(line, parts, no_op)) return fmt::format("s_nop {}", std::stoi(parts[1]) - 1);
  return std::nullopt;
}

/// Each line that matches `chosen` is taken out in turn, and weakened.
std::vector<Mutant> mutants_of(const Lines& lines, const std::string& chosen) {
  // Clang's wait for loads before a barrier is for a cache invalidation, which nothing here needs.
  const std::regex pattern("\t(?!s_wait_loadcnt 0x0\ts_barrier)(" + chosen + ").*");
  std::vector<Mutant> mutants;
  for (std::size_t at = 0; at + 1 < lines.size(); ++at) {
    if (!std::regex_match(lines[at] + lines[at + 1], pattern)) continue;
    for (const std::optional<std::string>& change :
         {std::optional<std::string>(""), weakened(lines[at])}) {
      if (!change) continue;
      Lines changed = lines;
      changed[at] = *change;
      if (lines[at].starts_with("\ts_barrier_signal"))
        std::find_if(changed.begin() + at, changed.end(), [](const std::string& line) {
          return line.starts_with("\ts_barrier_wait");
        })->clear();
      mutants.push_back({fmt::format("{} as '{}' before {}", lines[at], *change, lines[at + 1]),
                         joined(changed)});
    }
  }
  return mutants;
}

class Mutants : public ::testing::TestWithParam<std::string_view> {
 protected:
  static std::string compiled(const std::string& level) {
    return compile_opencl(GetParam(), read_file(source_path("sdk/analysis/tests/kernels.cl")),
                          {"-S", level, "-fno-verbose-asm"});
  }

  static std::string built(const std::string& path) {
    return std::string(
        as_text(assemble(read_file(source_path(path)), {.arch = std::string(GetParam()),
                                                        .output = AssemblerOptions::Output::text})
                    .bytes));
  }

  static void expect_found_and_fixed(const std::string& assembly, const std::string& chosen,
                                     u32 at_least) {
    const CheckOptions options{.name = "k.s", .strict = true};
    EXPECT_EQ(report(GetParam(), assembly, options), "");
    const auto assemble = [](std::string_view text) { return assembled(GetParam(), text); };
    const std::vector<Mutant> mutants = mutants_of(kernel_lines(assembly), chosen);
    EXPECT_GE(mutants.size(), at_least);
    for (const Mutant& mutant : mutants) {
      const FixedSource fixed = fix(mutant.source, assemble, options);
      EXPECT_TRUE(fixed.text != mutant.source) << mutant.about;
      EXPECT_EQ(text_of(fixed.remaining), "");
    }
  }

  static std::string run_relay(const std::string& source) {
    KernelRig rig(assembled(GetParam(), source));
    std::ranges::generate(rig.buffer<f32>(512), [next = 0.0F]() mutable { return ++next; });
    rig.arguments.push_back(Argument::of(2U));
    return rig.run({.block = {256, 1, 1}}, "relay");
  }

  /// A run does not ask for precautions: the waits on the ALU and on address translation.
  static void expect_found_by_a_run(const std::string& assembly) {
    const Lines lines = kernel_lines(assembly, "relay");
    EXPECT_EQ(run_relay(joined(lines)), "");
    for (const auto& [chosen, check, at_least] :
         {std::tuple{"s_wait(?!_xcnt|_alu|cnt_depctr|cnt_vscnt)", "[waits]", 5},
          {"s_nop|v_nop", "[hazards]", find_target(GetParam()).has("agprs") ? 1 : 0},
          {"s_barrier(?!_wait)", "[races]", 2}}) {
      const std::vector<Mutant> mutants = mutants_of(lines, chosen);
      EXPECT_GE(mutants.size(), at_least) << check;
      for (const Mutant& mutant : mutants)
        EXPECT_THAT(run_relay(mutant.source), HasSubstr(check)) << mutant.about;
    }
  }
};

TEST_P(Mutants, UnoptimisedCodeRaisesNothing) {
  const std::string assembly = compiled("-O0");
  EXPECT_EQ(report(GetParam(), assembly, {.strict = true}), "");
  EXPECT_EQ(run_relay(assembly), "");
}

TEST_P(Mutants, OfCompiledKernelsAreFoundAndFixed) {
  const std::string assembly = compiled("-O3");
  // Clang waits on xcnt more often than it has to.
  expect_found_and_fixed(assembly, "s_wait(?!_xcnt)|s_nop|v_nop", 20);
  expect_found_by_a_run(assembly);
}

TEST_P(Mutants, OfBuiltKernelsAreFoundAndFixed) {
  const std::string relay = built("sdk/analysis/tests/relay.s");
  expect_found_and_fixed(relay, "s_wait|s_nop|v_nop", 5);
  expect_found_by_a_run(relay);
  if (find_target(GetParam()).has("matrix_cores"))
    expect_found_and_fixed(built("examples/gemm.s"), "s_wait|s_nop|v_nop", 10);
}

INSTANTIATE_TEST_SUITE_P(, Mutants, ::testing::ValuesIn(ten_targets),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace rasm::testing

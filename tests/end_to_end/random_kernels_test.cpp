#include "random_kernels.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#define BOOST_DLL_USE_STD_FS
#include <algorithm>
#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <random>

#include "rasm/analysis/check.hpp"
#include "rasm/emulator/arguments.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using Values = std::vector<u64>;

void compile(const std::string& source, const std::string& output, std::vector<std::string> flags) {
  flags.insert(flags.begin(),
               {llvm_tool("clang"), source, "-o", output, "-w", "-fwrapv", "-fno-strict-aliasing",
                "-ffp-contract=off", "-fno-math-errno", "-Xclang",
                "-ffloat16-excess-precision=none", "-Xclang", "-fbfloat16-excess-precision=none"});
  output_of(flags);
}

Values inputs_for(u32 seed) {
  std::mt19937_64 random(seed);
  Values values(RandomKernels::inputs);
  for (u64& value : values) {
    const u32 shift = random() % 2 == 0 ? 0 : random() % 64;
    value = static_cast<i64>(random()) >> shift;
  }
  return values;
}

Values run_on_emulator(const CodeObject& code, const std::string& name, const Values& inputs) {
  DeviceMemory memory;
  const Module module(memory, code);
  const Kernel& kernel = code.kernel(name);
  const Allocation& in = memory.allocate(8 * inputs.size(), "in");
  const Allocation& out = memory.allocate(8 * RandomKernels::outputs, "out");
  std::memcpy(in.host, inputs.data(), in.size);
  Launch launch{.grid = {RandomKernels::groups, 1, 1}, .block = {RandomKernels::block, 1, 1}};
  set_arguments(launch, kernel, std::array{Argument::pointer(out), Argument::pointer(in)});
  for (const Diagnostic& finding : run(module, kernel, launch, {.timeout_seconds = 60}))
    ADD_FAILURE() << to_string(finding);
  Values outputs(RandomKernels::outputs);
  std::memcpy(outputs.data(), out.host, out.size);
  return outputs;
}

void compare(const boost::dll::shared_library& host, const CodeObject& code, u32 seed) try {
  const std::string name = fmt::format("kernel_{}", seed);
  const Values inputs = inputs_for(seed);
  Values expected(RandomKernels::outputs);
  host.get<void(u64*, const u64*)>(name)(expected.data(), inputs.data());
  const Values actual = run_on_emulator(code, name, inputs);
  const auto [wrong, right] = std::ranges::mismatch(actual, expected);
  if (wrong != actual.end()) {
    ADD_FAILURE() << fmt::format("{}: out[{}] is {:#x}, and on the host {:#x}", name,
                                 wrong - actual.begin(), *wrong, *right);
  }
} catch (const Error& error) {
  ADD_FAILURE() << "seed " << seed << ": " << error.what();
}

void check_batch(std::string_view target, u32 first_seed, u32 count) {
  const TemporaryFolder folder;
  const std::string source = folder.write("kernels.c", RandomKernels::source(first_seed, count));
  compile(source, folder / "host.so", {"-O0", "-shared", "-fPIC", "--rtlib=compiler-rt", "-lm"});
  const boost::dll::shared_library host(folder / "host.so");
  // Where there are both wave sizes, every other batch has the one that is not the default.
  const Target& processor = find_target(target);
  const bool wave64 = processor.has("wave64") && first_seed / count % 2 == 1;
  for (const std::string level : {"-O0", "-O3"}) {
    SCOPED_TRACE(level + (wave64 ? " -mwavefrontsize64" : ""));
    std::vector<std::string> flags{level, "--target=amdgcn-amd-amdhsa",
                                   fmt::format("-mcpu={}", target), "-nogpulib"};
    if (wave64) flags.emplace_back("-mwavefrontsize64");
    // LLVM 22 takes a d16 load from private memory for uniform. It makes none where there may be
    // ECC.
    if (level == "-O3")
      flags.insert(flags.end(), {"-Xclang", "-target-feature", "-Xclang", "+sramecc-support"});
    compile(source, folder / "gpu.co", flags);
    const std::string file = read_file(folder / "gpu.co");
    const CodeObject code(Bytes(as_bytes(file).begin(), as_bytes(file).end()));
    for (const Finding& finding : check(code)) ADD_FAILURE() << to_string(finding.diagnostic);
    for (u32 seed = first_seed; seed < first_seed + count; ++seed) compare(host, code, seed);
  }
}

class RandomKernelsTest : public ::testing::TestWithParam<std::size_t> {};

// In the long mode, read a failing kernel's assembly first: LLVM 22 can lose the sign of a zero.
TEST_P(RandomKernelsTest, GiveTheHostsResults) {
  const u32 batch = long_mode() ? 10 : 1;
  const u32 batches = long_mode() ? 20 : 2;
  for (u32 at = 0; at < batches; ++at)
    check_batch(ten_targets.at(GetParam()), 1000 * GetParam() + at * batch, batch);
}

INSTANTIATE_TEST_SUITE_P(TenTargets, RandomKernelsTest,
                         ::testing::Range<std::size_t>(0, ten_targets.size()),
                         [](const auto& test) { return std::string(ten_targets.at(test.param)); });

}  // namespace
}  // namespace rasm::testing

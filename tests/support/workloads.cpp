#include "support/workloads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "rasm/core/files.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::testing {
namespace {

constexpr u64 block = 256;

struct Shape {
  u64 size;
  u64 parameter;
  u64 groups;
  u64 output_words;
  std::vector<std::string> scalars;
  std::vector<std::string> inputs;
};

/// Floats are small integers, so that their sums are exact in any order.
template <class T>
std::string numbers(u64 count, u32 seed) {
  std::minstd_rand random(seed);
  std::string bytes(count * sizeof(T), '\0');
  for (u64 at = 0; at < count; ++at) {
    const auto drawn = static_cast<i32>(random() >> 4);
    const auto value = static_cast<T>(std::is_integral_v<T> ? drawn : drawn % 9 - 4);
    std::memcpy(&bytes[at * sizeof value], &value, sizeof value);
  }
  return bytes;
}

std::string count(u64 value) { return fmt::format("u32:{}", value); }

Shape further_shape(std::string_view name, const auto& pick) {
  if (name == "stencil") {
    const u64 n = pick(32, 2048);
    return {n, 0, n * n / block, n * n, {count(n)}, {numbers<f32>((n + 8) * (n + 8), 1)}};
  }
  if (name == "sort") {
    const u64 n = pick(1024, 1 << 22);
    return {n, 0, n / 512, n, {}, {numbers<u32>(n, 1)}};
  }
  if (name == "softmax") {
    const u64 n = pick(2048, 1 << 24);
    return {n, 0, n / 1024, n, {}, {numbers<f32>(n, 1)}};
  }
  if (name == "gather") {
    const u64 n = pick(512, 1 << 20);
    const u64 loads = pick(5, 64);
    return {n, loads, n / block, n, {count(n), count(loads)}, {numbers<u32>(n, 1)}};
  }
  const u64 n = pick(256, 1 << 16);
  const u64 trips = pick(32, 2048);
  if (name == "nbody") return {n, trips, n / block, 2 * n, {count(trips)}, {numbers<f64>(n, 1)}};
  if (name == "scratch")
    return {n, trips / 4, n / block, n, {count(trips / 4)}, {numbers<u32>(n, 1)}};
  return {n, trips / 2, n / block, 16 * n, {count(trips / 2)}, {numbers<f32>(16 * n, 1)}};
}

Shape shape_of(std::string_view name, u64 lanes, bool large) {
  const auto pick = [&](u64 small, u64 big) { return large ? big : small; };
  if (std::ranges::count(further_workload_names, name) != 0) return further_shape(name, pick);
  if (name == "saxpy") {
    const u64 n = pick(1024, 1 << 24);
    return {n, 3, n / block, n, {"f32:3"}, {numbers<f32>(n, 1), numbers<f32>(n, 2)}};
  }
  if (name == "hash") {
    const u64 n = pick(512, 1 << 18);
    const u64 rounds = pick(9, 4000);
    return {n, rounds, n / block, n, {count(rounds)}, {numbers<u32>(n, 1)}};
  }
  if (name == "mandelbrot") {
    const u64 n = pick(32, 1024);
    const u64 limit = pick(20, 1500);
    const std::string step = fmt::format("f32:{}", 2.5 / static_cast<f64>(n));
    return {n, limit, n * n / block, n * n, {count(n), step, count(limit)}, {}};
  }
  if (name == "histogram") {
    const u64 n = pick(2048, 1 << 26);
    const u64 each = pick(4, 256);
    return {n, 0, n / block / each, 256, {count(each)}, {numbers<u8>(n, 1)}};
  }
  const u64 n = pick(128, 1792);
  if (name == "sgemm")
    return {n,     0,          n * n / 4096,
            n * n, {count(n)}, {numbers<f32>(n * n, 1), numbers<f32>(n * n, 2)}};
  return {n,     0,          n * n / 1024 * lanes / block,
          n * n, {count(n)}, {numbers<_Float16>(n * n, 1), numbers<_Float16>(n * n, 2)}};
}

Outcome succeed(const std::vector<std::string>& command) {
  Outcome outcome = run_program(command);
  if (outcome.status != 0) throw Error(command.front() + " failed: " + outcome.err);
  return outcome;
}

}  // namespace

bool can_run_workload(std::string_view name, std::string_view target) {
  return name != "hgemm" || !find_target(target).matrix_instructions().empty();
}

Workload::Workload(std::string_view name, std::string_view target, bool large) {
  const Shape shape = shape_of(name, find_target(target).wave_size(), large);
  succeed({llvm_tool("clang"), "-xcl", "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa",
           fmt::format("-mcpu={}", target), "-nogpulib", "-O3", "-w",
           "-cl-fp32-correctly-rounded-divide-sqrt",
           source_path(fmt::format("tests/workloads/{}.cl", name)), "-o", folder_ / "kernel.co"});
  native_ = {build_path("tests/native-workloads"),
             std::string(name),
             folder_ / "native",
             std::to_string(shape.output_words),
             std::to_string(shape.size),
             std::to_string(shape.parameter)};
  emulated_ = {build_path("bin/rasm"),
               "run",
               folder_ / "kernel.co",
               fmt::format("--grid={}", shape.groups),
               fmt::format("--block={}", block),
               fmt::format("--arg=out:{}:u32:{}", folder_ / "emulated", shape.output_words)};
  for (const std::string& input : shape.inputs) {
    native_.push_back(folder_.write(fmt::format("in{}", native_.size()), input));
    emulated_.push_back("--arg=in:" + native_.back());
  }
  for (const std::string& scalar : shape.scalars) emulated_.push_back("--arg=" + scalar);
}

Outcome Workload::run_native() const { return succeed(native_); }

Outcome Workload::run_emulated(const std::vector<std::string>& options) const {
  std::vector<std::string> command = emulated_;
  command.insert(command.end(), options.begin(), options.end());
  return succeed(command);
}

bool Workload::results_agree() const {
  return read_file(folder_ / "native") == read_file(folder_ / "emulated");
}

}  // namespace rasm::testing

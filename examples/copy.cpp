// Copies a buffer, 16 bytes for each work-item.

#include <numeric>

#include "example.hpp"

namespace {

using namespace rasm;

CodeObject build(const Target& target) {
  KernelBuilder k(target, "copy");
  const Value out = k.pointer("out");
  const Value in = k.pointer("in");
  const Value offset = k.global_id(0) * 16;
  k.store_global(out + offset, k.load_global(in + offset, 16));
  return k.finish();
}

void test(example::Run& run) {
  constexpr u32 groups = 12;
  constexpr u32 block = 128;
  const std::span out = run.buffer<u32>("out", 4 * groups * block);
  const std::span in = run.buffer<u32>("in", out.size());
  std::iota(in.begin(), in.end(), 1);
  run.launch({groups, 1, 1}, {block, 1, 1});
  for (std::size_t at = 0; at < out.size(); ++at) run.check(at, out[at], in[at]);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, build, test); }

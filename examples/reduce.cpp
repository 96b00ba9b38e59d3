// Sums any number of integers: each work-item strides through them, each workgroup adds up its
// work-items' sums in LDS, and one atomic for each workgroup adds that to the total.

#include "example.hpp"

namespace {

using namespace rasm;

constexpr u32 block = 256;

CodeObject build(const Target& target) {
  KernelBuilder k(target, "reduce", {.block = Dim3{block, 1, 1}});
  const Value total = k.pointer("total");
  const Value in = k.pointer("in", ArgumentAccess::read_only);
  const Value count = k.argument("count", Type::u32);
  const Value id = k.local_id(0);
  const Value slot = k.lds("sums", 4 * block) + id * 4;

  Variable sum = k.vector(0U).named("sum");
  k.for_range(k.global_id(0), count, k.group_count(0) * block,
              [&](const Value& at) { sum += k.load_global(in + at * 4, Type::u32); });
  for (u32 half = block / 2; half > 0; half /= 2) {
    k.store_local(slot, sum);
    k.barrier();
    k.when(id < half, [&] { sum += k.load_local(slot + 4 * half, Type::u32); });
    k.barrier();
  }
  k.when(id == 0, [&] { k.emit("global_atomic_add_u32 %0, %1, %2", {id, sum, total}); });
  return k.finish();
}

void test(example::Run& run) {
  constexpr u32 count = 100'003;
  const std::span total = run.buffer<u32>("total", 1);
  const std::span in = run.buffer<u32>("in", count);
  run.number(count);
  u32 expected = 0;
  for (u32 at = 0; at < count; ++at) expected += in[at] = at * at % 1009;
  run.launch({7, 1, 1}, {block, 1, 1});
  run.check(0, total[0], expected);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, build, test); }

// C = A * transpose(B) on the matrix cores of any target that has them. A is M x K and B is N x K,
// of f16; C is M x N, of f32. A workgroup makes 64 x 64 of C, taking 32 of K at a time through LDS.

#include "example.hpp"

namespace {

using namespace rasm;

constexpr u32 block = 256;
constexpr u32 tile = 64;
constexpr MatrixShape shape{.m = 16, .n = 16, .k = 32, .a = Type::f16, .sums = Type::f32};
constexpr u32 row_bytes = 2 * shape.k;
constexpr u32 pitch = row_bytes + 16;  // The padding spreads a column over the LDS banks.

CodeObject build(const Target& target) {
  KernelBuilder k(target, "gemm", {.block = Dim3{block, 1, 1}});
  const Value c = k.pointer("c", ArgumentAccess::write_only);
  const Value a = k.pointer("a", ArgumentAccess::read_only);
  const Value b = k.pointer("b", ArgumentAccess::read_only);
  const Value c_stride = k.argument("n", Type::u32) * 4;
  const Value stride = k.argument("k", Type::u32) * 2;
  const Value a_tile = k.lds("a_tile", tile * pitch);
  const Value b_tile = k.lds("b_tile", tile * pitch);
  const Value top = k.group_id(1) * tile;
  const Value left = k.group_id(0) * tile;

  // Each work-item carries 16 bytes of each tile.
  const Value row = k.local_id(0) / 4;
  const Value within = k.local_id(0) % 4 * 16;
  const Value a_at = (top + row) * stride + within;
  const Value b_at = (left + row) * stride + within;
  const Value tile_at = row * pitch + within;

  // Four waves of 64 lanes each take a band of 16 rows; eight of 32 take half a band.
  const u32 products = 16 / (block / target.wave_size());
  const Value band = k.wave_id() % 4 * shape.m;
  const Value first = k.wave_id() / 4 * (products * shape.n);
  std::vector<Variable> sums;
  sums.reserve(products);
  for (u32 at = 0; at < products; ++at)
    sums.push_back(k.fragment(shape, MatrixRole::sums).named("sums") = 0);

  k.for_range(0U, stride, row_bytes, [&](const Value& done) {
    const Value from_a = k.load_global(a + done + a_at, 16);
    const Value from_b = k.load_global(b + done + b_at, 16);
    k.barrier();
    k.store_local(a_tile + tile_at, from_a);
    k.store_local(b_tile + tile_at, from_b);
    k.barrier();
    const Value rows =
        k.load_matrix(shape, MatrixRole::a, {MemoryKind::local, a_tile + band * pitch, pitch});
    const Value b_start = b_tile + first * pitch;
    for (u32 at = 0; at < products; ++at) {
      const MatrixAddress columns{MemoryKind::local, b_start + at * shape.n * pitch, pitch, true};
      k.multiply_accumulate(shape, sums[at], rows, k.load_matrix(shape, MatrixRole::b, columns));
    }
  });

  const Value corner = c + (top + band) * c_stride + (left + first) * 4;
  for (u32 at = 0; at < products; ++at)
    k.store_matrix(shape, {MemoryKind::global, corner + at * shape.n * 4, c_stride}, sums[at]);
  return k.finish();
}

void test(example::Run& run) {
  constexpr u32 m = 128;
  constexpr u32 n = 192;
  constexpr u32 depth = 96;
  const std::span c = run.buffer<f32>("c", m * n);
  const std::span a = run.buffer<_Float16>("a", m * depth);
  const std::span b = run.buffer<_Float16>("b", n * depth);
  run.number(n);
  run.number(depth);
  // Small integers, so that every order of summation gives the same bits.
  for (u32 at = 0; at < a.size(); ++at)
    a[at] = static_cast<_Float16>(static_cast<f32>(at * at % 17) - 8);
  for (u32 at = 0; at < b.size(); ++at)
    b[at] = static_cast<_Float16>(static_cast<f32>(at * 7 % 23) - 11);
  run.launch({n / tile, m / tile, 1}, {block, 1, 1});
  for (u32 at = 0; at < c.size(); ++at) {
    f32 sum = 0;
    for (u32 i = 0; i < depth; ++i)
      sum += static_cast<f32>(a[at / n * depth + i]) * b[at % n * depth + i];
    run.check(at, c[at], sum);
  }
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, build, test); }

// Transposes a matrix of 16-bit elements, one wave for each tile of 16 x 16. The tile goes through
// LDS, and comes back by one transposing load where the target has those.

#include <numeric>

#include "example.hpp"

namespace {

using namespace rasm;

constexpr u32 side = 16;

/// The `run` elements of the tile from `(row, column)` down.
Value read_column(KernelBuilder& k, const Value& tile, const Value& row, const Value& column,
                  u32 run) {
  const auto lanes = static_cast<u32>(k.target().capability("transposing_lanes"));
  if (lanes == 0) {
    const Value top = tile + (row * side + column) * 2;
    std::vector<Value> elements(run);
    for (u32 at = 0; at < run; ++at) elements[at] = k.load_local(top + at * side * 2, Type::u16);
    return pack(elements);
  }
  // Neighbouring lanes together point to `run` rows of `lanes` columns, and each gets one column.
  const Value place = column % lanes * run;
  const Value element = (row + place / lanes) * side + column / lanes * lanes + place % lanes;
  return k.load_transposed(tile + element * 2, Type::u16);
}

CodeObject build(const Target& target) {
  KernelBuilder k(target, "transpose", {.block = Dim3{target.wave_size(), 1, 1}});
  const Value out = k.pointer("out", ArgumentAccess::write_only);
  const Value in = k.pointer("in", ArgumentAccess::read_only);
  const Value rows = k.argument("rows", Type::u32);
  const Value columns = k.argument("columns", Type::u32);
  const Value tile = k.lds("tile", side * side * 2);
  const Value left = k.group_id(0) * side;
  const Value top = k.group_id(1) * side;

  const u32 run = side * side / target.wave_size();
  const Value first = k.local_id(0) * run;
  const Value from = (top + first / side) * columns + left + first % side;
  k.store_local(tile + first * 2, k.load_global(in + from * 2, Type::u16, run));
  k.barrier();

  const Value row = k.local_id(0) / side * run;
  const Value column = k.local_id(0) % side;
  k.store_global(out + ((left + column) * rows + top + row) * 2,
                 read_column(k, tile, row, column, run));
  return k.finish();
}

void test(example::Run& run) {
  constexpr u32 rows = 48;
  constexpr u32 columns = 80;
  const std::span out = run.buffer<u16>("out", rows * columns);
  const std::span in = run.buffer<u16>("in", rows * columns);
  run.number(rows);
  run.number(columns);
  std::iota(in.begin(), in.end(), 1);
  run.launch({columns / side, rows / side, 1}, {run.target().wave_size(), 1, 1});
  for (u32 at = 0; at < out.size(); ++at)
    run.check(at, out[at], in[at % rows * columns + at / rows]);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, build, test); }

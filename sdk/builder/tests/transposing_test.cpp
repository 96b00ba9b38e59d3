#include <fmt/core.h>

#include <random>

#include "on_each_target.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

struct Case {
  Type type;
  u32 columns;
  bool odd_registers = false;
};

/// Each load transposes squares of as many lanes as a lane has elements. The lanes that point to
/// the rows of `squares` neighbouring squares take turns, `run` at a time.
struct Pattern {
  std::string row;
  u32 squares;
  u32 run;
};

Pattern pattern_of(const Target& target, u32 bits) {
  if (target.name() == "gfx950")
    return {fmt::format("ds_read_b{}_tr_b{}", bits == 6 ? 96 : 64, bits), std::max(bits / 4, 1U),
            1};
  if (bits == 16) return {"ds_load_tr16_b128", 1, 8};
  return {fmt::format("ds_load_tr{}_b{}", bits, bits == 6 ? 96 : 64), 2, bits == 4 ? 8U : 4U};
}

u32 element_of(std::span<const u8> bytes, u32 bits, u32 index) {
  u32 value = 0;
  for (u32 bit = 0; bit < bits; ++bit)
    value |= (bytes[(index * bits + bit) / 8] >> (index * bits + bit) % 8 & 1) << bit;
  return value;
}

class Transposing : public OnEachTarget {
 protected:
  /// Puts a tile in LDS, and reads it back by two transposing loads from the pieces that a table
  /// names.
  KernelBuilder two_loads(const Case& tile) {
    const u32 lanes = target().wave_size();
    KernelBuilder k = kernel({.block = Dim3{lanes, 1, 1}});
    const auto [bytes, padded] = k.transpose_width(tile.type);
    const Value out = k.pointer("out");
    const Value in = k.pointer("in");
    const Value lane = k.local_id(0);
    const Value local = k.lds("tile", 2 * lanes * padded);
    for (u32 half = 0; half < 2; ++half)
      k.store_local({local, lane * (2 * padded), half * padded},
                    k.load_global({in, lane * (2 * bytes), half * bytes}, bytes));
    k.barrier();
    const Value piece = k.load_global(k.pointer("pieces") + lane * 4, 4);
    for (u32 half = 0; half < 2; ++half) {
      const Variable data =
          k.vector(Type::u32, 1 + bytes / 4).part(tile.odd_registers, bytes / 4).as(tile.type);
      k.load(MemoryKind::transposed, {local, piece * padded, half * tile.columns * padded}, data);
      k.store_global({out, lane * (2 * bytes), half * bytes}, data);
    }
    return k;
  }

  void check(const Case& tile) {
    KernelBuilder k = two_loads(tile);
    const u32 lanes = target().wave_size();
    const u32 bits = bits_of(tile.type);
    const u32 bytes = k.transpose_width(tile.type).bytes;
    const u32 side = 8 * bytes / bits;
    const Pattern pattern = pattern_of(target(), bits);
    const std::string load = fmt::format("global_load_b{}", 8 * bytes);
    const std::string store = fmt::format("ds_store_b{}", 8 * bytes);
    EXPECT_THAT(rows_of(k, "global_load"), ElementsAre(load, load, "global_load_b32"));
    EXPECT_THAT(rows_of(k, "ds_"), ElementsAre(store, store, pattern.row, pattern.row));
    if (tile.odd_registers && target().name() == "gfx950") {
      const std::string line = lines_of(k, pattern.row)[0];
      EXPECT_EQ(std::stoi(line.substr(line.find('[') + 1)) % 2, 1) << line;
    }

    KernelRig rig = rig_for(k);
    const std::span out = rig.buffer<u8>(2 * lanes * bytes);
    const std::span in = rig.buffer<u8>(out.size());
    const std::span pieces = rig.buffer(lanes);
    std::ranges::generate(in, std::minstd_rand(bits));
    const auto top_of = [&](u32 lane) { return lane / tile.columns * 2 * side; };
    for (u32 lane = 0; lane < lanes; ++lane) {
      const u32 group = pattern.squares * side;
      const u32 reader = lane / group * group + lane / pattern.run % pattern.squares * side;
      const u32 row =
          lane % group / (pattern.squares * pattern.run) * pattern.run + lane % pattern.run;
      pieces[lane] = ((top_of(reader) + row) * tile.columns + reader % tile.columns) / side;
    }
    run(rig, lanes);
    for (u32 lane = 0; lane < lanes; ++lane)
      for (u32 at = 0; at < 2 * side; ++at)
        ASSERT_EQ(element_of(out, bits, lane * 2 * side + at),
                  element_of(in, bits, (top_of(lane) + at) * tile.columns + lane % tile.columns))
            << name_of(tile.type) << ", lane " << lane << ", element " << at;
  }
};

INSTANTIATE_TEST_SUITE_P(Each, Transposing,
                         ::testing::Values("gfx950", "gfx950:xnack+", "gfx950:sramecc+", "gfx1250"),
                         OnEachTarget::name_of_case);

TEST_P(Transposing, EachLaneGetsAColumn) {
  for (const u32 columns : {16, 32}) {
    for (const Type type :
         {Type::f16, Type::bf16, Type::fp8, Type::bf8, Type::fp6, Type::bf6, Type::fp4})
      check({type, columns});
    for (const Type type : {Type::fp6, Type::bf6}) check({type, columns, true});
  }
}

TEST_P(Transposing, SeveralLoadsFollowAtThePaddedWidth) {
  KernelBuilder k = kernel();
  const Value tile = k.lds("tile", 4096);
  k.store_global(k.pointer("out"), k.load_transposed(tile + k.local_id(0) * 32, Type::fp6, 32));
  EXPECT_THAT(lines_of(k, "ds_").at(1),
              ::testing::EndsWith(target().name() == "gfx950" ? "offset:16" : "offset:12"));
}

TEST_P(Transposing, RefusesOtherSizesAndMisalignedOffsets) {
  KernelBuilder k = kernel();
  const Value tile = k.lds("tile", 4096);
  EXPECT_THAT([&] { k.load_transposed(tile, Type::f32); },
              fails_with("16, 8, 6 or 4 bits, not 32"));
  EXPECT_THAT([&] { k.load_transposed(tile, Type::fp8, 4); }, fails_with("multiple of 8 bytes"));
  EXPECT_THAT([&] { k.load_transposed(tile + 4, Type::fp4); },
              fails_with("multiple of 8; the offset is 4"));
}

TEST(TransposingLoads, AreRefusedByNameWhereTheyAreMissing) {
  KernelBuilder k(find_target("gfx942"), "k");
  EXPECT_THAT([&] { k.load_transposed(k.lds("tile", 64), Type::f16); },
              fails_with("transposing_lds_loads", "gfx942"));
}

}  // namespace
}  // namespace rasm::testing

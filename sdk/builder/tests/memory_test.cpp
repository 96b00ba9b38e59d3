#include <fmt/core.h>

#include <numeric>

#include "on_each_target.hpp"

namespace rasm::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::SizeIs;
using ::testing::StartsWith;

RASM_ON_EACH_TARGET(Memory);

constexpr std::array byte_counts{1U, 2U, 3U, 4U, 7U, 8U, 12U, 16U, 20U, 44U, 47U, 64U};

TEST_P(Memory, ScalarAccessesCopyWhatTheTargetCanAndNameWhatItLacks) {
  for (const u32 bytes : byte_counts) {
    KernelBuilder k = kernel();
    const Value out = k.pointer("out", ArgumentAccess::write_only);
    const Value in = k.pointer("in", ArgumentAccess::read_only);
    if (bytes % 4 != 0 && !target().has("scalar_subword_loads")) {
      EXPECT_THAT([&] { k.load_scalar(in, bytes); }, fails_with("scalar_subword_loads"));
      continue;
    }
    const Value data = k.load_scalar(in, bytes);
    if (target().has("scalar_stores")) {
      k.store_scalar(out, data);
      EXPECT_THAT(rows_of(k, "s_dcache_wb"), SizeIs(1));
    } else {
      EXPECT_THAT([&] { k.store_scalar(out, data); }, fails_with("scalar_stores", target().name()));
      k.store_global(out, data);
    }
    expect_copy(k, bytes);
  }
}

TEST_P(Memory, AScalarLoadTakesTheWidestAlignedPieces) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  k.store_global(out, k.load_scalar(k.pointer("in"), 104));
  EXPECT_THAT(rows_of(k, "s_load"),
              ElementsAre("s_load_b128", "s_load_b512", "s_load_b256", "s_load_b64"));
  expect_copy(k, 104);
}

TEST_P(Memory, GlobalAccessesCopyAnyNumberOfBytes) {
  for (const u32 bytes : byte_counts) {
    for (const Storage pointers : {Storage::scalar, Storage::vector}) {
      KernelBuilder k = kernel();
      const Value out = k.variable(pointers, Type::pointer) = k.pointer("out");
      const Value in = k.variable(pointers, Type::pointer) = k.pointer("in");
      k.store_global(out, k.load_global(in, bytes));
      expect_copy(k, bytes);
    }
  }
}

TEST_P(Memory, AnOddSizeIsSplitIntoTheWidestPieces) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  k.store_global(out, k.load_global(k.pointer("in"), 47));
  EXPECT_THAT(
      rows_of(k, "global_"),
      ElementsAre("global_load_b128", "global_load_b128", "global_load_b96", "global_load_u16",
                  "global_load_u8", "global_store_b128", "global_store_b128", "global_store_b96",
                  "global_store_b16", "global_store_d16_hi_b8"));
}

TEST_P(Memory, AnOffsetMayBeARegisterOfEitherFileAndWidth) {
  for (const Storage storage : {Storage::scalar, Storage::vector}) {
    for (const Type type : {Type::u32, Type::i32, Type::i64}) {
      KernelBuilder k = kernel();
      const i64 step = is_signed(type) ? -4 : 4;
      const Value out = k.pointer("out") - step;
      const Value in = k.pointer("in") - step;
      const Value offset = k.variable(storage, type) = step;
      k.store_global({out, offset}, k.load_global({in, offset}, 4));
      expect_copy(k, 4);
    }
  }
}

TEST_P(Memory, ConstantOffsetsMayPassEveryField) {
  for (const i64 offset : {2040LL, 4088LL, 65528LL, 0xffff8LL, 0x7ffff8LL, 0x1'2345'6780LL, -8LL,
                           -4100LL, -0x1'0000'0010LL}) {
    KernelBuilder k = kernel();
    const Value out = k.scalar(k.pointer("out") - offset);
    const Value in = k.scalar(k.pointer("in") - offset);
    const Value zero = k.local_id(0);
    k.store_global({out, zero, offset}, k.load_global({k.vector(in), {}, offset}, 44));
    k.store_global({k.vector(out), {}, offset + 44}, k.load_scalar({in, {}, offset + 44}, 24));
    expect_copy(k, 68);
  }
}

TEST_P(Memory, AVectorOffsetIsUnsigned) {
  KernelBuilder k = kernel();
  const Value far = k.local_id(0) + 0x9000'0000U;
  const Value out = k.scalar(k.pointer("out") - u64{0x9000'0000});
  const Value in = k.scalar(k.pointer("in") - u64{0x9000'0000});
  k.store_global(out + far, k.load_global(in + far, 8));
  expect_copy(k, 8);
}

TEST_P(Memory, ALoadMayOverwriteItsOwnAddress) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  const Variable data = k.vector(Type::u32, 12);
  data.part(0, 2).as(Type::pointer) = k.pointer("in");
  k.load(MemoryKind::global, data.part(0, 2), data);
  k.store_global(out, data);
  expect_copy(k, 48);
}

TEST_P(Memory, LocalAccessesCopyAnySizeThroughSeveralAllocations) {
  KernelBuilder k = kernel({.block = Dim3{1, 1, 1}});
  const Value out = k.pointer("out");
  const Value in = k.pointer("in");
  const std::array allocations{k.lds("small", 8, 4), k.lds("middle", 36, 4), k.lds("large", 47, 4)};
  const std::array<std::vector<u32>, 3> pieces{{{1, 1, 2, 4}, {8, 12, 16}, {47}}};
  const auto for_each_piece = [&](const auto& move) {
    u32 position = 0;
    for (u32 which = 0; which < allocations.size(); ++which) {
      const Value& start = allocations[which];
      u32 at = 0;
      for (const u32 bytes : pieces[which]) {
        // The address is a number, a register, or a number and a register.
        const std::array<Address, 3> ways{start + at, {k.vector(start), at}, {start, k.vector(at)}};
        move(ways[(position + which) / 2 % 3], position, bytes);
        at += bytes;
        position += bytes;
      }
    }
  };
  for_each_piece([&](const Address& local, u32 at, u32 bytes) {
    k.store_local(local, k.load_global(in + at, bytes));
  });
  for_each_piece([&](const Address& local, u32 at, u32 bytes) {
    const Value data = k.load_local(local, bytes);
    if (bytes != 4) {
      k.store_global(out + at, data);
      return;
    }
    k.store_global(out + at, data, {.bytes = 2});
    k.store_global(out + at + 2, data, {.bytes = 2, .high = true});
  });
  EXPECT_EQ(k.image().descriptor.group_segment_bytes, 91);
  expect_copy(k, 91);
}

TEST_P(Memory, LargeAllocationsHoldTheirDataOrRunOutByName) {
  struct Area {
    const char* name;
    u32 piece;
    u32 pieces;
  };
  KernelBuilder k = kernel();
  const Value out = k.vector(k.pointer("out"));
  const Value in = k.vector(k.pointer("in"));
  u32 used = 0;
  for (const Area area : {Area{"first", 256, 70}, {"second", 128, 128}, {"third", 64, 512}}) {
    u32 pieces = area.pieces;
    if (const i64 limit = target().capability("lds_bytes"); used + area.piece * pieces > limit) {
      EXPECT_THAT([&] { k.lds(area.name, area.piece * pieces); },
                  fails_with("%third", std::to_string(limit)));
      pieces = (limit - used) / area.piece;
    }
    const Value start = k.vector(k.lds(area.name, area.piece * pieces));
    for (u32 at = 0; at < pieces * area.piece; at += area.piece, used += area.piece) {
      k.store_local({start, at}, k.load_global(in + used, area.piece));
      k.barrier();
      k.store_global(out + used, k.load_local({start, at}, area.piece));
    }
  }
  expect_copy(k, used);
}

TEST_P(Memory, ABarrierShowsEachWorkItemItsNeighboursStore) {
  for (const u32 size : {64, 128, 256, 512, 1024}) {
    KernelBuilder k = kernel({.block = Dim3{size, 1, 1}});
    const Value id = k.local_id(0);
    const Value ring = k.lds("ring", 4 * size);
    k.store_local(ring + id * 4, id + 5);
    k.barrier();
    k.store_global(k.pointer("out") + id * 4, k.load_local(ring + (id + 1) % size * 4, 4));
    KernelRig rig = rig_for(k);
    const std::span out = rig.buffer(size);
    run(rig, size);
    for (u32 at = 0; at < size; ++at) ASSERT_EQ(out[at], (at + 1) % size + 5);
  }
}

TEST_P(Memory, OptionsCapEachWidth) {
  using Pieces = std::vector<std::pair<u32, u32>>;  // Bits, and the offset.
  const std::array<Pieces, 4> by_width{
      {{{32, 0}, {32, 4}, {32, 8}, {32, 12}}, {{64, 0}, {64, 8}}, {{96, 0}, {32, 12}}, {{128, 0}}}};
  const std::array<std::pair<u32 KernelOptions::*, std::string>, 6> capped{
      {{&KernelOptions::load_global_width, "global_load"},
       {&KernelOptions::store_global_width, "global_store"},
       {&KernelOptions::load_local_width, "ds_load"},
       {&KernelOptions::store_local_width, "ds_store"},
       {&KernelOptions::load_buffer_width, "buffer_load"},
       {&KernelOptions::store_buffer_width, "buffer_store"}}};
  for (const auto& [option, capped_stem] : capped) {
    for (u32 width = 1; width <= 4; ++width) {
      KernelOptions options;
      options.*option = width;
      KernelBuilder k = kernel(options);
      const Value out = k.vector(k.pointer("out"));
      const Value in = k.vector(k.pointer("in"));
      const Buffer staging = k.buffer(uniform(out), 16);
      const Value local = k.vector(k.lds("local", 16));
      k.store_buffer(staging, k.load_global(in, 16));
      k.store_local(local, k.load_buffer(staging, 16));
      k.store_global(out, k.load_local(local, 16));
      for (const auto& [other, stem] : capped) {
        const Pieces& pieces = by_width[other == option ? width - 1 : 3];
        const std::vector<std::string> lines = lines_of(k, stem);
        ASSERT_THAT(lines, SizeIs(pieces.size())) << stem;
        for (u32 at = 0; at < pieces.size(); ++at) {
          EXPECT_EQ(rows_of(k, stem)[at], fmt::format("{}_b{}", stem, pieces[at].first));
          EXPECT_EQ(lines[at].ends_with(fmt::format("offset:{}", pieces[at].second)), at != 0)
              << lines[at];
        }
      }
      expect_copy(k, 16);
    }
  }
}

TEST_P(Memory, OptionsWaitAfterEveryAccess) {
  for (const bool loads : {false, true}) {
    KernelBuilder k = kernel({.wait_after_load = loads, .wait_after_store = !loads});
    const Value out = k.pointer("out");
    k.store_global(out, k.load_global(k.pointer("in"), 48));
    const std::vector<std::string> rows = rows_of(k, "");
    std::vector<std::string> followers;
    for (u32 at = 0; at + 1 < rows.size(); ++at)
      if (rows[at].starts_with(loads ? "global_load" : "global_store"))
        followers.push_back(rows[at + 1]);
    EXPECT_THAT(followers,
                ElementsAre(StartsWith("s_wait"), StartsWith("s_wait"), StartsWith("s_wait")));
    expect_copy(k, 48);
  }
}

TEST_P(Memory, HighHalvesGoThroughEveryKindAndKeepTheLowHalf) {
  for (const u32 bytes : {1, 2}) {
    KernelBuilder k = kernel();
    const Value out = k.pointer("out");
    const Value in = k.pointer("in");
    const Value local = k.lds("local", 8);
    const std::array<std::tuple<MemoryKind, Address, Address>, 3> routes{
        {{MemoryKind::buffer, k.buffer(in, 4 * bytes), k.buffer(out, 2 * bytes)},
         {MemoryKind::local, local, local + 4},
         {MemoryKind::global, in + 4 * bytes, out + 4 * bytes}}};
    k.store_local(local, k.load_global(in + 2 * bytes, 2 * bytes));
    for (auto [kind, from, to] : routes) {
      const Variable data = k.vector(bytes == 1 ? Type::fp8 : Type::f16, 4 / bytes);
      k.load(kind, from, data, {bytes});
      k.load(kind, {from.base, bytes}, data, {bytes, true});
      k.store(kind, to, data, {bytes});
      k.store(kind, {to.base, bytes}, data, {bytes, true});
    }
    k.store_global(out + 2 * bytes, k.load_local(local + 4, 2 * bytes));
    if (bytes == 1) {
      EXPECT_THAT(rows_of(k, ""),
                  IsSupersetOf({"buffer_load_u8", "buffer_store_b8", "buffer_load_d16_hi_u8",
                                "buffer_store_d16_hi_b8", "ds_load_u8", "ds_store_b8",
                                "ds_load_u8_d16_hi", "ds_store_b8_d16_hi"}));
    }
    expect_copy(k, 6 * bytes);
  }
}

TEST_P(Memory, HalvesArePackedAsTheyAreLoadedAndStored) {
  KernelBuilder k = kernel();
  const Value out = k.pointer("out");
  const Value in = k.pointer("in");
  const Value swapped = k.load_and_pack(MemoryKind::global, in + 2, in, Type::f16);
  k.pack_and_store(MemoryKind::global, out, {swapped[1], swapped[0]});
  std::vector<Value> bytes;
  for (u32 at = 4; at < 12; ++at) bytes.push_back(k.load_global(in + at, Type::bf8));
  k.store_global(out + 4, pack(bytes));
  EXPECT_THAT(rows_of(k, "global_store"), ElementsAre("global_store_b32", "global_store_b64"));
  EXPECT_THAT(rows_of(k, "global_load"), Contains("global_load_d16_hi_b16"));
  expect_copy(k, 12);
}

TEST_P(Memory, AccumulatorsAndOddViewsAreLoadedAndStored) {
  for (const Storage storage : {Storage::vector, Storage::accumulator}) {
    KernelBuilder k = kernel();
    if (storage == Storage::accumulator && !target().has("agprs")) {
      EXPECT_THAT([&] { k.accumulator(Type::f32); }, fails_with("agprs"));
      continue;
    }
    const Value out = k.pointer("out");
    const Variable data = k.variable(storage, Type::u32, 8).part(1, 7);
    k.load(MemoryKind::global, k.pointer("in"), data, {27});
    k.store_global(out, data, {27});
    expect_copy(k, 27);
  }
}

TEST_P(Memory, ABufferDescriptorHasItsGenerationsLayout) {
  for (const bool at_run_time : {false, true}) {
    KernelBuilder k = kernel();
    const Value out = k.pointer("out");
    const Value one = at_run_time ? Value(k.scalar(1U)) : 1U;
    const Buffer buffer = k.buffer(u64{0}, 77).with_size(one).advanced(one);
    k.store_global(out, buffer.descriptor());
    k.store_global(out + 16, buffer.options());
    k.store_global(out + 20, buffer.with_options(0x20000).options());
    k.store_global(out + 24, buffer.size());
    KernelRig rig = rig_for(k);
    const std::span words = rig.buffer(8);
    run(rig, 1);
    // The size follows a base of 57 bits on gfx1250, and has the third word to itself elsewhere.
    const bool long_base = target().name() == "gfx1250";
    EXPECT_THAT(words, ElementsAre(1, long_base ? 1U << 25 : 0, long_base ? 0 : 1, words[4],
                                   words[3], 0x20000, 1, 0));
  }
}

TEST_P(Memory, BufferAccessesCopyAnyNumberOfBytes) {
  for (const u32 bytes : byte_counts) {
    KernelBuilder k = kernel();
    const Value out = k.pointer("out");
    const Buffer source = k.buffer(k.pointer("in"), bytes);
    const Value data = k.load_buffer({source, k.local_id(0)}, bytes);
    k.store_buffer({source.with_base(out), k.local_id(0)}, data);
    expect_copy(k, bytes);
  }
}

TEST_P(Memory, ABufferClipsAtItsSizeWhateverTheOffset) {
  constexpr u32 size = 8200;
  KernelBuilder k = kernel();
  const Buffer out = k.buffer(k.pointer("out"), size);
  const Buffer in = k.buffer(k.pointer("in"), k.scalar(size));
  for (u32 at = 0; at < size + 100; at += 100)
    k.store_buffer({out, k.scalar(at)}, k.load_buffer({in, at}, 100));
  expect_copy(k, size);
}

TEST_P(Memory, ABufferLoadsStraightToLdsInTheWidestPieces) {
  const i64 widest = target().capability("buffer_to_lds_bytes");
  for (const u32 bytes : {1, 2, 4, 8, 12, 16, 20, 32, 44, 64, 128}) {
    KernelBuilder k = kernel({.block = Dim3{1, 1, 1}});
    const Value out = k.pointer("out");
    const Buffer in = k.buffer(k.pointer("in"), bytes);
    k.lds("before", 32);
    const Value local = k.lds("local", bytes + 16);
    if (widest == 0) {
      EXPECT_THAT([&] { k.load_buffer_to_local(in, local, bytes); },
                  fails_with("buffer_to_lds_bytes"));
      return;
    }
    k.load_buffer_to_local({in, k.local_id(0)}, bytes % 8 == 0 ? Value(k.scalar(local)) : local,
                           bytes);
    k.barrier();
    k.store_global(out, k.load_local(local, bytes));

    std::vector<std::string> expected(widest == 16 ? bytes / 16 : 0, "buffer_load_b128");
    const u32 rest = bytes - 16 * expected.size();
    if (rest == 12 && widest == 16) {
      expected.emplace_back("buffer_load_b96");
    } else if (bytes < 4) {
      expected.push_back(fmt::format("buffer_load_u{}", 8 * bytes));
    } else {
      expected.resize(expected.size() + rest / 4, "buffer_load_b32");
    }
    EXPECT_THAT(rows_of(k, "buffer_load"), ElementsAreArray(expected));
    EXPECT_THAT(lines_of(k, "buffer_load"), Each(HasSubstr(" lds")));
    expect_copy(k, bytes);
  }
}

TEST_P(Memory, PiecesLoadedToLdsLieAWorkgroupApart) {
  if (!target().has("buffer_to_lds_bytes")) GTEST_SKIP();
  constexpr u32 size = 128;
  KernelBuilder k = kernel({.block = Dim3{size, 1, 1}, .load_buffer_width = 1});
  const Value out = k.pointer("out");
  const Value id = k.local_id(0);
  const Value local = k.lds("local", 8 * size);
  k.load_buffer_to_local({k.buffer(k.pointer("in"), 8 * size), id * 8},
                         local + k.wave_id() * (4 * target().wave_size()), 8);
  k.barrier();
  k.store_global(out + id * 8, k.load_local(local + id * 8, 8));
  KernelRig rig = rig_for(k);
  const std::span result = rig.buffer(2 * size);
  const std::span in = rig.buffer(2 * size);
  std::iota(in.begin(), in.end(), 0);
  run(rig, size);
  for (u32 at = 0; at < result.size(); ++at) ASSERT_EQ(result[at], at % size * 2 + at / size);
}

TEST_P(Memory, TensorsMoveWithTwoOrFourDescriptorGroups) {
  for (const u32 planes : {1, 3}) {
    KernelBuilder k = kernel({.block = Dim3{32, 1, 1}, .wait_after_store = true});
    const Value out = k.pointer("out");
    // Of a tensor of 3 x 6 x 10, a tile of planes x 4 x 5 that starts at row 1, column 2.
    TensorTile from{
        k.pointer("in") + 4 * 12, k.lds("tile", 240), 4, {{8, 5}, {5, k.scalar(4U), 10}}};
    TensorTile to{out, from.local, 4, {{5, 5}, {4, 4, k.scalar(5U)}}};
    if (planes > 1) {
      from.dimensions.push_back({3, planes, 60});
      to.dimensions.push_back({3, planes, 20});
    }
    if (!target().has("tensor_data_mover")) {
      EXPECT_THAT([&] { k.tensor(from); }, fails_with("tensor_data_mover"));
      return;
    }
    k.load_tensor(k.tensor(from));
    k.barrier();
    k.store_tensor(k.tensor(to));
    for (const std::string& line : lines_of(k, "tensor"))
      EXPECT_EQ(std::ranges::count(line, '['), planes > 1 ? 4 : 2) << line;
    EXPECT_THAT(rows_of(k, "tensor"), ElementsAre("tensor_load_to_lds", "tensor_store_from_lds"));
    KernelRig rig = rig_for(k);
    const std::span result = rig.buffer(20 * planes);
    const std::span in = rig.buffer(180);
    std::iota(in.begin(), in.end(), 0);
    run(rig, 32);
    for (u32 at = 0; at < result.size(); ++at)
      ASSERT_EQ(result[at], at / 20 * 60 + (at % 20 / 5 + 1) * 10 + at % 5 + 2);
  }
}

}  // namespace
}  // namespace rasm::testing

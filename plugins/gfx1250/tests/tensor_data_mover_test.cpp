// The tensor data mover, held against a copy made one element at a time.
#include <random>

#include "support/matchers.hpp"
#include "support/memory_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using ::testing::ElementsAre;

constexpr std::string_view load = "tensor_load_to_lds s[8:11], s[12:19], s[20:23], s[24:27]";
constexpr std::string_view store = "tensor_store_from_lds s[8:11], s[12:19], s[20:23], s[24:27]";

/// A field's group, first bit and width.
using Field = std::array<u32, 3>;

constexpr Field count{0, 0, 2};
constexpr Field wide_indices{0, 30, 1};
constexpr Field gather{0, 31, 1};
constexpr Field lds_address{0, 32, 32};
constexpr Field global_address{0, 64, 57};
constexpr Field data_size{1, 16, 2};
constexpr Field barrier{1, 18, 1};
constexpr Field iterate{1, 19, 1};
constexpr Field pad{1, 20, 1};
constexpr Field pad_interval{1, 22, 3};
constexpr Field pad_amount{1, 25, 7};
constexpr Field barrier_address{1, 32, 16};
constexpr Field tensor_dim[] = {{1, 48, 32}, {1, 80, 32}, {2, 0, 32}, {2, 32, 32}, {3, 48, 32}};
constexpr Field tile_dim[] = {{1, 112, 16}, {1, 128, 16}, {1, 144, 16}, {2, 112, 16}, {3, 80, 16}};
constexpr Field stride[] = {{1, 160, 48}, {1, 208, 48}, {2, 64, 48}, {3, 0, 48}};

class TensorRig : public MemoryRig {
 public:
  /// A tile of 2 x 2 dwords, in a tensor of 16 x 16.
  TensorRig() : MemoryRig("gfx1250", 32, 1 << 18) {
    set_exec(0);
    set(count, 1);
    set(global_address, base);
    set(data_size, 2);
    set(stride[0], 16);
    for (const u32 dimension : {0, 1}) {
      set(tensor_dim[dimension], 16);
      set(tile_dim[dimension], 2);
    }
  }

  void set(Field field, u64 value) {
    const auto [group, first, width] = field;
    for (u32 bit = 0; bit < width; ++bit) {
      u32& word = s(std::array{8, 12, 20, 24}[group] + (first + bit) / 32);
      word = with_bit_field(word, (first + bit) % 32, 1, value >> bit);
    }
  }

  template <u32 Count>
  std::array<u32, Count> lds_dwords() {
    return peek<std::array<u32, Count>>(lds(), 0);
  }
};

/// Gives the rig a random tile, and calls `copy` with the two places of each element.
void random_tile(TensorRig& rig, std::mt19937& random, bool padded, const auto& copy) {
  const u32 rank = 1 + random() % 5;
  const u32 bytes = 1U << random() % 4;
  const u32 interval = random() % 5;
  const u32 amount = random() % 3;
  rig.set(data_size, std::countr_zero(bytes));
  rig.set(lds_address, 64);
  rig.set(pad, 1);
  rig.set(pad_interval, interval);
  rig.set(pad_amount, amount);
  std::array<u32, 5> tile{};
  std::array<u32, 5> tensor{};
  std::array<u32, 6> steps{1};
  u32 elements = 1;
  for (u32 at = 0; at < 5; ++at) {
    tile[at] = at < rank ? 1 + random() % (at == 0 ? 70 : 3) : 0;
    tensor[at] = tile[at] - (tile[at] > 0 && random() % 4 == 0 ? random() % tile[at] : 0);
    steps[at + 1] = steps[at] * std::max(tile[at], 1U) + random() % 4;
    elements *= std::max(tile[at], 1U);
    rig.set(tile_dim[at], tile[at]);
    rig.set(tensor_dim[at], tensor[at]);
    if (at < 4) rig.set(stride[at], steps[at + 1]);
  }
  for (u32 element = 0; element < elements; ++element) {
    u32 place = 0;
    bool inside = true;
    for (u32 at = 0, rest = element; at < rank; rest /= tile[at++]) {
      place += rest % tile[at] * steps[at];
      inside &= rest % tile[at] < tensor[at];
    }
    const u32 padding = padded ? element * bytes / (8 << interval) * 4 * (amount + 1) : 0;
    copy(64 + element * bytes + padding, place * bytes, bytes, inside);
  }
}

TEST(TensorDataMover, LoadsClipToZerosAndSkipPadding) {
  TensorRig rig;
  std::mt19937 random(1);
  const std::span<std::byte> lds = rig.lds().first(1 << 17);
  for (u32 round = 0; round < (long_mode() ? 5000 : 100); ++round) {
    std::memset(lds.data(), 0x55, lds.size());
    std::vector<std::byte> expected(lds.begin(), lds.end());
    random_tile(rig, random, true, [&](u32 local, u32 global, u32 bytes, bool inside) {
      std::memset(&expected[local], 0, bytes);
      if (inside) std::memcpy(&expected[local], &rig.memory[global], bytes);
    });
    rig.run(load);
    ASSERT_EQ(std::memcmp(lds.data(), expected.data(), lds.size()), 0) << round;
  }
}

TEST(TensorDataMover, StoresDropWhatIsClippedAndKnowNoPadding) {
  TensorRig rig;
  std::mt19937 random(2);
  number_dwords(rig.lds());
  for (u32 round = 0; round < (long_mode() ? 5000 : 100); ++round) {
    std::vector<std::byte> expected(rig.memory.begin(), rig.memory.end());
    random_tile(rig, random, false, [&](u32 local, u32 global, u32 bytes, bool inside) {
      if (inside) std::memcpy(&expected[global], &rig.lds()[local], bytes);
    });
    rig.run(store);
    ASSERT_EQ(std::memcmp(rig.memory.data(), expected.data(), expected.size()), 0) << round;
  }
}

TEST(TensorDataMover, TwoGroupsAreEnoughForTwoDimensions) {
  TensorRig rig;
  rig.set(tile_dim[3], 9);
  rig.run("tensor_load_to_lds s[8:11], s[12:19]");
  EXPECT_THAT(rig.lds_dwords<5>(), ElementsAre(mark(0), mark(4), mark(64), mark(68), 0));
}

TEST(TensorDataMover, GathersRowsByIndex) {
  for (const u32 width : {16, 32}) {
    TensorRig rig;
    const u32 rows = 128 / width + 1;
    rig.set(gather, 1);
    rig.set(wide_indices, width == 32);
    rig.set(tile_dim[0], 1);
    rig.set(tile_dim[1], rows);
    rig.set({2, 0, width}, 5);
    rig.set({2, width, width}, 16);
    rig.set({3, 0, width}, 15);
    rig.run(load);
    EXPECT_THAT(rig.lds_dwords<3>(), ElementsAre(mark(5 * 64), 0, mark(0)));
    EXPECT_EQ(peek<u64>(rig.lds(), 4 * (rows - 1)), mark(15 * 64));
  }
}

TEST(TensorDataMover, IterationRepeatsTheTileFurtherOn) {
  TensorRig rig;
  rig.set(tile_dim[0], 1);
  rig.set(iterate, 1);
  rig.set(tile_dim[3], 1);
  rig.set(tensor_dim[3], 3);
  rig.set(stride[2], 5);
  rig.run(load);
  EXPECT_THAT(rig.lds_dwords<7>(), ElementsAre(mark(0), mark(64), 0, mark(20), mark(84), 0, 0));
}

TEST(TensorDataMover, ArrivesAtItsBarrier) {
  TensorRig rig;
  poke(rig.lds(), 800, u64{5});
  rig.set(barrier, 1);
  rig.set(barrier_address, 100);
  rig.run(load);
  EXPECT_EQ(peek<u64>(rig.lds(), 800), 4U);
}

TEST(TensorDataMover, ANullDescriptorMovesNothing) {
  TensorRig rig;
  rig.set(count, 0);
  rig.run(load);
  EXPECT_EQ(peek(rig.lds(), 0), 0U);
}

TEST(TensorDataMover, AWrongDescriptorIsStopped) {
  TensorRig rig;
  rig.set(lds_address, rig.lds().size() - 8);
  rig.run(load);
  EXPECT_EQ(rig.out_of_range.size(), 1U);
  rig.set(stride[0], 1 << 20);
  EXPECT_THROW(rig.run(load), MemoryFault);
  for (const Field field : tile_dim) rig.set(field, 0xffff);
  EXPECT_THAT([&] { rig.run(load); }, fails_with("tile has over 4 MiB"));
}

}  // namespace
}  // namespace rasm::testing

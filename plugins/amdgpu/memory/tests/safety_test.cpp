// Wrong kernels are stopped with the exact place, and reach nothing that is not theirs.
#include <random>

#include "rasm/core/emulation.hpp"
#include "support/instruction_words.hpp"
#include "support/matchers.hpp"
#include "support/memory_rig.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using amdgpu::Format;
using ::testing::ElementsAre;

MemoryFault fault_of(WaveRig& rig, std::string_view text) {
  try {
    rig.run(text);
  } catch (const MemoryFault& fault) {
    return fault;
  }
  ADD_FAILURE() << text << " did not fault";
  return {};
}

TEST(Safety, AFaultNamesTheFirstLaneOutside) {
  MemoryRig rig("gfx942", 64, 1000);
  rig.fill(0, [](u32 lane) { return 16 * lane; });
  const MemoryFault fault = fault_of(rig, "global_store_dwordx4 v0, v[4:7], s[0:1]");
  EXPECT_EQ(std::tie(fault.space, fault.kind, fault.address, fault.bytes, fault.lane),
            std::tuple(Space::global, AccessKind::store, rig.base + 992, 16, 62));

  rig.set_exec(low_bits<u64>(62));
  rig.run("global_store_dwordx4 v0, v[4:7], s[0:1]");
  EXPECT_EQ(fault_of(rig, "global_load_dword v1, v0, s[0:1] offset:-1").address, rig.base - 1);
  EXPECT_EQ(fault_of(rig, "s_load_dwordx4 s[8:11], s[0:1], 988").lane, MemoryFault::no_lane);
}

TEST(Safety, AnAddressDoesNotWrapIntoABuffer) {
  MemoryRig rig("gfx1100");
  for (const u64 stray : {rig.base + (u64{1} << 32), rig.base - (u64{1} << 32), ~u64{0}, u64{0}}) {
    rig.fill64(0, [&](u32 lane) { return lane == 9 ? stray : rig.base; });
    EXPECT_EQ(fault_of(rig, "global_load_b64 v[2:3], v[0:1], off").lane, 9U);
  }
}

TEST(Safety, ASiteFollowsItsAddressToAnotherBuffer) {
  MemoryRig rig("gfx1100");
  const Allocation& small = rig.allocate(4);
  rig.load("global_load_b32 v1, v0, s[0:1]\n s_load_b32 s8, s[0:1], 0");
  rig.run();
  EXPECT_EQ(rig.v(1)[0] & rig.s(8), mark(0));
  rig.set_s64(0, small.address);
  rig.run();
  EXPECT_EQ(rig.v(1)[0] | rig.s(8), 0U);
  rig.v(0)[5] = 4;
  EXPECT_THROW(rig.run(), MemoryFault);
}

TEST(Safety, AReadOnlyBufferIsNeverWritten) {
  MemoryRig rig("gfx942");
  const Allocation& constants = rig.allocate(256, false);
  rig.set_s64(0, constants.address);
  rig.describe({.base = constants.address, .size = 256});
  rig.fill(1, [](u32) { return 7; });
  rig.s(8) = 7;
  rig.run("global_load_dword v2, v0, s[0:1]");
  for (const char* text :
       {"global_store_dword v0, v1, s[0:1]", "global_atomic_add v0, v1, s[0:1]",
        "buffer_store_dword v1, off, s[4:7], 0", "s_store_dword s8, s[0:1], 0",
        "buffer_store_format_x v1, off, s[4:7], 0", "s_atomic_add s8, s[0:1], 0"})
    EXPECT_NE(fault_of(rig, text).kind, AccessKind::load);
  EXPECT_EQ(peek({constants.host, 4}, 0), 0U);
}

TEST(Safety, AMisalignedAtomicIsAnError) {
  MemoryRig rig("gfx942");
  rig.v(0)[3] = 4;
  rig.run("global_atomic_add v0, v2, s[0:1]");
  for (const char* text : {"global_atomic_add_x2 v0, v[2:3], s[0:1]", "ds_add_u64 v0, v[2:3]"})
    EXPECT_THAT([&] { rig.run(text); }, fails_with("lane 3", "8-byte atomic must be aligned"));
}

TEST(Safety, LdsOutOfRangeIsReportedAndKeepsWhatIsInRange) {
  MemoryRig rig("gfx1100");
  const u32 size = rig.lds().size();
  number_dwords(rig.lds());
  const u32 offsets[] = {size - 8, size - 4, size, ~0U - 3};
  rig.set_exec(0xf);
  rig.fill(0, [&](u32 lane) { return offsets[lane % 4]; });
  rig.fill64(2, [](u32) { return ~u64{0}; });
  rig.run("ds_load_b64 v[2:3], v0");
  EXPECT_THAT(rig.first(2, 4), ElementsAre(mark(size - 8), mark(size - 4), 0, 0));
  EXPECT_THAT(rig.first(3, 4), ElementsAre(mark(size - 4), 0, 0, 0));
  ASSERT_EQ(rig.out_of_range.size(), 3U);
  EXPECT_EQ(rig.out_of_range[0].lane, 1U);
  EXPECT_EQ(rig.out_of_range[0].space, Space::local);

  // The offset is added in 32 bits.
  rig.run("ds_load_b32 v2, v0 offset:12");
  EXPECT_EQ(rig.v(2)[3], mark(8));
}

TEST(Safety, RegularPatternsStopAtTheEndToo) {
  for (const u32 step : {0, 8, 16}) {
    for (const u32 period : {16, 64}) {
      MemoryRig rig("gfx942");
      const u32 start = rig.lds().size() - 8 - step * (period - 1);
      rig.fill(0, [&](u32 lane) { return start + lane % period * step; });
      rig.run("ds_read_b64 v[2:3], v0\n ds_write_b64 v0, v[2:3]");
      EXPECT_THAT(rig.out_of_range, ::testing::IsEmpty());
      rig.run("ds_read2_b32 v[2:3], v0 offset1:2");
      ASSERT_EQ(rig.out_of_range.size(), step == 0 ? 64 : 64 / period);
      EXPECT_EQ(rig.out_of_range.back().lane, 63U);
    }
  }
  MemoryRig rig("gfx942", 64, 256);
  rig.fill(0, [](u32 lane) { return 4 * lane; });
  rig.load("global_load_dword v1, v0, s[0:1]");
  rig.run();
  rig.set_s64(0, rig.base + 1);
  EXPECT_THROW(rig.run(), MemoryFault);
  rig.s(2) = WaveRig::scratch_bytes - 4;
  rig.run("scratch_store_dwordx2 off, v[0:1], s2");
  EXPECT_EQ(rig.out_of_range.size(), 64U);
}

TEST(Safety, ScratchOutOfRangeIsReportedByEveryPath) {
  MemoryRig rig("gfx908");
  rig.describe(amdgpu::scratch_descriptor(aperture::wave_scratch, rig.lanes()));
  rig.v(0)[7] = WaveRig::scratch_bytes;
  rig.fill64(2, [&](u32 lane) { return aperture::scratch + rig.v(0)[lane]; });
  rig.run(
      "scratch_store_dword v0, v1, off\n buffer_store_dword v1, v0, s[4:7], 0 offen\n"
      "flat_store_dword v[2:3], v1");
  ASSERT_EQ(rig.out_of_range.size(), 3U);
  for (const MemoryFault& fault : rig.out_of_range) {
    EXPECT_EQ(std::tie(fault.space, fault.address, fault.lane),
              std::tuple(Space::scratch, WaveRig::scratch_bytes, 7));
  }
}

TEST(Safety, APrefetchNeverFaults) {
  WaveRig rig("gfx1250");
  EXPECT_NO_THROW(
      rig.run("global_prefetch_b8 v[0:1], off\n flat_prefetch_b8 v[0:1]\n s_prefetch_data s[0:1], "
              "0, m0, 7"));
}

void for_each_memory_variant(const WaveRig& rig, const auto& visit) {
  const amdgpu::InstructionSet set = instruction_set(rig.target().name());
  for (u32 opcode = 0; opcode < set.tables().rows.size(); ++opcode) {
    const amdgpu::Variant* variant = set.find_variant(opcode, amdgpu::Form::plain);
    if (variant == nullptr) continue;
    const Format format = set.layout(*variant).format;
    if (format == Format::smem || (format >= Format::ds && format <= Format::tensor))
      visit(set, *variant);
  }
}

TEST(Safety, EveryMemoryOpcodeHasAMeaningOrAReason) {
  for (const std::string_view name : ten_targets) {
    const WaveRig rig(name);
    const Emulation& emulation = rig.target().emulation();
    u32 count = 0;
    for_each_memory_variant(rig, [&](const auto& set, const amdgpu::Variant& variant) {
      ++count;
      EXPECT_TRUE(emulation.implements(variant.row) || !emulation.refusal(variant.row).empty())
          << name << ' ' << set.name(variant.row);
    });
    EXPECT_GT(count, 300U) << name;
  }
}

/// Small numbers, pointers to the end of the buffer, and noise.
void scramble(MemoryRig& rig, std::mt19937_64& random) {
  const auto pair = [&]() -> u64 {
    const u64 choices[] = {random() % 256, rig.base + rig.memory.size() - random() % 64, random()};
    return choices[random() % std::size(choices)];
  };
  for (u32 index = 0; index < sreg::exec; index += 2) rig.set_s64(index, pair());
  for (u32 index = 0; index < 256; index += 2) {
    rig.set_v64(index, 0, pair());
    rig.set_v64(index, rig.lanes() - 1, pair());
  }
  rig.set_exec(random() % 2 == 0 ? 1 : low_bits<u64>(rig.lanes()));
}

TEST(Safety, RandomInstructionsLeaveAnotherBufferAlone) {
  std::mt19937_64 random(1);
  RandomWords random_words;
  for (const std::string_view name : {"gfx908", "gfx950", "gfx1010", "gfx1201", "gfx1250"}) {
    MemoryRig rig(name, 0, 256);
    const Allocation& neighbour = rig.allocate(256);
    u32 finished = 0;
    for_each_memory_variant(rig, [&](const auto& set, const amdgpu::Variant& variant) {
      for (u32 round = 0; round < (long_mode() ? 300 : 3); ++round) {
        const InstructionWords words = random_words.of(set, variant);
        scramble(rig, random);
        rig.load(std::span(words).first(set.layout(variant).dwords));
        try {
          rig.run();
          ++finished;
        } catch (const MemoryFault& fault) {
          ASSERT_EQ(fault.space, Space::global);
        } catch (const Error& error) {
          ASSERT_STRNE(error.what(), "");
        }
        rig.out_of_range.clear();
      }
    });
    EXPECT_GT(finished, 100U) << name;
    EXPECT_EQ(std::count(neighbour.host, neighbour.host + 256, std::byte{0}), 256);
  }
}

}  // namespace
}  // namespace rasm::testing

// Runs a few lines of assembly on one wave, whose registers and memory a test sets and reads.
//
//   WaveRig rig("gfx942");
//   rig.fill(0, [](u32 lane) { return lane; });
//   rig.run("v_add_u32 v1, 5, v0");
//   EXPECT_EQ(rig.v(1)[3], 8U);
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "rasm/core/kernel_descriptor.hpp"
#include "rasm/core/target.hpp"
#include "rasm/core/wave.hpp"

namespace rasm::testing {

/// Every register that the target has starts as zero, and EXEC full. State lasts from one run to
/// the next, but each starts in the MODE of `descriptor`. Faults pass through as they are thrown:
/// `MemoryFault` or `Error`.
class WaveRig {
 public:
  static constexpr u32 scratch_bytes = 4096;  ///< For each lane.

  explicit WaveRig(std::string_view target, u32 wave_size = 0);
  ~WaveRig();

  const Target& target() const;
  Wave& wave();
  u32 lanes() const { return target().wave_size(); }

  std::span<u32> v(u32 index);
  std::span<u32> a(u32 index);
  u32& s(u32 index) { return wave().scalars.at(index); }
  /// Register pairs.
  u64 v64(u32 index, u32 lane) { return u64{v(index + 1)[lane]} << 32 | v(index)[lane]; }
  void set_v64(u32 index, u32 lane, u64 value);
  u64 s64(u32 index) { return wave().read<u64>(Wave::scalar_offset(index)); }
  void set_s64(u32 index, u64 value) { wave().write(Wave::scalar_offset(index), value); }
  void set_exec(u64 mask);

  void fill(u32 index, const auto& value_of_lane) {
    for (u32 lane = 0; lane < lanes(); ++lane) v(index)[lane] = value_of_lane(lane);
  }

  /// All that the target has.
  std::span<std::byte> lds();
  /// Zero-filled global memory. Allocate before `load`.
  const Allocation& allocate(u64 bytes, bool writable = true);

  /// One instruction a line, with no labels or directives; the end of the program is added.
  void load(std::string_view text);
  void load(std::span<const Instruction> instructions);
  void load(std::span<const u32> words);
  /// Runs what was loaded, again.
  void run();
  void run(std::string_view text) {
    load(text);
    run();
  }

  /// The float modes keep denormals, with IEEE and DX10 clamp on. Change them before `load`.
  KernelDescriptor descriptor;
  /// The LDS and scratch accesses that were out of range.
  std::vector<MemoryFault> out_of_range;
  /// Set before `load`.
  Observer* observer = nullptr;
  CacheModel* cache = nullptr;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rasm::testing

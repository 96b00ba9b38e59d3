// The state of a running wave, and of the workgroup and dispatch around it.
#pragma once

#include <array>
#include <cstring>
#include <span>

#include "rasm/core/instruction.hpp"
#include "rasm/core/memory.hpp"

namespace rasm {

class CacheModel;
class Observer;
struct Block;
struct MicroOp;
struct Wave;

inline constexpr u32 max_lanes = 64;

/// The byte offset of a register from the start of its `Wave`.
using RegisterOffset = u32;

/// Completes a phase each time that `members` signals have come.
struct Barrier {
  u32 members = 0;
  u32 signals = 0;
  u32 phase = 0;

  void settle() {
    if (signals == 0 || signals < members) return;
    signals = 0;
    ++phase;
  }
};

struct Workgroup {
  static constexpr u32 named_barrier_count = 16;

  Dim3 id{};
  Dim3 size{};  ///< In work-items; smaller than the launch's in a partial workgroup.
  Dim3 cluster_id{};
  Dim3 id_in_cluster{};
  u32 slot = 0;  ///< Tells it from the other workgroups that its thread holds at the same time.
  u32 compute_unit = 0;
  std::span<std::byte> lds;
  std::span<Wave* const> waves;
  std::span<Workgroup> cluster;  ///< Itself and its peers, x fastest. One thread runs them all.
  Barrier barrier;
  Barrier* cluster_barrier = nullptr;
  std::array<Barrier, named_barrier_count> named_barriers{};
};

/// What the emulator does for the waves of one thread.
class Dispatcher {
 public:
  virtual ~Dispatcher() = default;

  /// The allocation that holds this byte, if any.
  virtual const Allocation* find(u64 address) const = 0;
  /// The code at an address that is known only at run time.
  virtual const Block& block(u64 address, u32 mode) = 0;
  /// An LDS or scratch access, or a global load, out of range. If this returns, what is out of
  /// range reads as zero and is not written. For a global store, throw the `MemoryFault` instead.
  virtual void out_of_range(const Wave& wave, const MemoryFault& fault) = 0;
  /// The wave asks for the host's attention, as device `printf` does.
  virtual void interrupt(const Wave& wave) = 0;

  Observer* observer = nullptr;
  CacheModel* cache = nullptr;
};

/// Its vector registers follow it in memory, one aligned row of `lanes` dwords each.
struct alignas(64) Wave {
  enum class Status : u8 { ready, waiting, ended };

  /// Scalar slots past the architected ones: two that stay zero, two that take writes to `null`,
  /// and temporaries for the steps of one instruction.
  static constexpr u32 zero = 130;
  static constexpr u32 sink = 132;
  static constexpr u32 first_temporary = 134;
  static constexpr u32 scalar_slots = 160;
  /// Vector rows for the steps of one instruction.
  static constexpr u32 temporary_rows = 48;

  std::array<u32, max_lanes> lane_mask{};  ///< EXEC, as all ones or zero for each lane.
  std::array<u32, scalar_slots> scalars{};
  u32 lanes = 0;
  bool all_active = false;
  Status status = Status::ready;
  bool polled = false;  ///< In this time slice it may have been waiting for memory to change.
  i32 fuel = 0;         ///< Jumps left in this time slice.
  const MicroOp* next = nullptr;     ///< Where to go on, once it has stopped.
  const MicroOp* current = nullptr;  ///< The micro-op that is running.
  const Barrier* awaited = nullptr;  ///< While waiting: until this leaves `awaited_phase`.
  u32 awaited_phase = 0;
  u32 index = 0;  ///< In its workgroup.
  Workgroup* workgroup = nullptr;
  Dispatcher* dispatcher = nullptr;
  Allocation scratch;              ///< At `aperture::wave_scratch`.
  std::array<u32, 32> hardware{};  ///< The plugin's own state; zero at the start.

  template <class T = u32>
  T* at(RegisterOffset offset) {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(this) + offset);
  }
  template <class T = u32>
  const T* at(RegisterOffset offset) const {
    return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(this) + offset);
  }

  /// A scalar register or pair.
  template <class T = u32>
  T read(RegisterOffset offset) const {
    T value;
    std::memcpy(&value, at(offset), sizeof value);
    return value;
  }
  template <class T>
  void write(RegisterOffset offset, T value) {
    std::memcpy(at(offset), &value, sizeof value);
  }

  bool scc() const { return scalars[sreg::scc] != 0; }
  void set_scc(bool value) { scalars[sreg::scc] = value ? 1 : 0; }

  /// A lane mask in the scalar file: one register in wave32, two in wave64.
  u64 mask(u32 first) const {
    return lanes == max_lanes ? read<u64>(scalar_offset(first)) : scalars[first];
  }
  u64 exec() const { return mask(sreg::exec); }

  /// Brings `lane_mask` and `all_active` up to date after a write to EXEC.
  void expand_exec() {
    all_active = exec() == low_bits<u64>(lanes);
    for (u32 half = 0; half < lanes / 32; ++half) {
      const u32 bits = scalars[sreg::exec + half];
      for (u32 lane = 0; lane < 32; ++lane)
        lane_mask[32 * half + lane] = (bits & (1U << lane)) != 0 ? ~0U : 0U;
    }
  }

  /// The allocation that holds this global address, the wave's scratch included.
  const Allocation* find(u64 address) const {
    return scratch.contains(address, 1) ? &scratch : dispatcher->find(address);
  }

  static constexpr RegisterOffset scalar_offset(u32 index) {
    return static_cast<RegisterOffset>(sizeof lane_mask + sizeof(u32) * index);
  }
};

/// Where a launch's registers are in each of its waves.
struct RegisterLayout {
  /// `OperandKind::vector` numbers from here on are the temporary rows.
  static constexpr u32 first_temporary = 1U << 16;

  u32 lanes = 0;
  u32 rows = 0;  ///< Vector and accumulator registers together.
  u32 vectors = 0;
  u32 first_accumulator = 0;  ///< Its row. In a unified file this is below `vectors`.

  u32 row_bytes() const { return lanes * 4; }
  RegisterOffset row(u32 index) const {
    return static_cast<RegisterOffset>(sizeof(Wave)) + index * row_bytes();
  }
  u32 wave_bytes() const { return row(rows + Wave::temporary_rows); }

  /// Throws `Error` for a register that the kernel's descriptor does not allocate.
  RegisterOffset offset(const Operand& operand) const;
};

}  // namespace rasm

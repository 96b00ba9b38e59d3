// What an instruction reads, writes and waits for: the one query behind allocation and checking.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "rasm/core/instruction.hpp"

namespace rasm {

struct SchedulingRules;

/// A run of registers that an instruction uses. `null` is never listed.
struct RegisterUse {
  enum Flag : u8 {
    read = 1,           ///< With `written`, a tied operand such as `v_fmac_f32`'s result.
    written = 2,        ///< Active lanes only, if the file is per-lane.
    partial = 4,        ///< The write may leave old bits or active lanes, so it ends no value.
    early_clobber = 8,  ///< The result must not overlap a source, but for an equal accumulator.
    unplaced = 16,      ///< `index` names a virtual register, used from dword `offset` on.
    low_half = 32,      ///< Only bits 0 to 15.
    high_half = 64,     ///< Only bits 16 to 31.
    indexed = 128,      ///< M0 is added to the register's number at run time.
  };

  /// What an operand is for, where a hazard depends on that.
  enum class Role : u8 { operand, implicit, addend, lane, mask, data };

  static constexpr u8 first_source = 2;  ///< Slots 0 and 1 are `dst`; `src` follows.
  static constexpr u8 implicit = 10;     ///< In no slot: EXEC, SCC, VCC or M0.

  u32 index;  ///< With its bank added.
  u16 offset;
  OperandKind file;
  u8 dwords;
  u8 flags;
  u8 slot;
  u8 bank_field;  ///< Which two bits of `Banks` choose the bank of a vector register: 0 to 3.
  Role role;

  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool per_lane() const { return file != OperandKind::scalar; }
};

/// The low byte of `s_set_vgpr_msb`: two bits each for three sources and the destination.
using Banks = u8;

enum class Flow : u8 {
  next,
  branch,         ///< To its destination, or on.
  jump,           ///< To its destination.
  call,           ///< Comes back to the next instruction.
  indirect_jump,  ///< To an address in registers; a function's return is one.
  end,
};

/// For each of the target's counters, how many operations may still be in flight.
struct Wait {
  static constexpr u32 max_counters = 16;
  static constexpr u8 any = 0xff;

  std::array<u8, max_counters> counts = {any, any, any, any, any, any, any, any,
                                         any, any, any, any, any, any, any, any};

  constexpr bool operator==(const Wait&) const = default;
};

/// The kinds of instruction that a target's rules tell apart, one bit each.
using Classes = u64;

struct Effects {
  enum Memory : u8 {
    reads_lds = 1,
    writes_lds = 2,
    stores = 4,     ///< To memory that other waves can read, LDS aside.
    transfer = 8,   ///< Between LDS and memory, past the registers.
    barrier = 16,   ///< Tells the workgroup that the wave has arrived.
    fence = 32,     ///< An atomic or a cache operation, which a wait before it may be meant for.
    notifies = 64,  ///< Arrives at a barrier that is kept in LDS.
  };

  static constexpr u32 capacity = 16;

  std::array<RegisterUse, capacity> storage;
  u8 size = 0;
  Flow flow = Flow::next;
  bool per_lane = false;       ///< EXEC chooses the lanes that it works on.
  bool crosses_lanes = false;  ///< A lane may read or write another lane's registers.
  bool side_effects = false;   ///< It matters even if no register that it writes is read.
  bool waits = false;          ///< `wait` asks for something.
  u8 wait_states = 1;          ///< How far it moves later instructions from earlier ones.
  u8 passes = 0;               ///< How long a matrix instruction keeps its pipeline.
  u8 memory = 0;               ///< A set of `Memory`.
  u16 key = 0;                 ///< The hardware register that it names, or else its opcode.
  std::optional<Banks> banks;  ///< What it sets them to.
  u32 lds_reach = 0;  ///< An LDS access touches no less than this many bytes past its address.
  u32 events = 0;     ///< A set of `SchedulingRules::events`, one bit each.
  Classes classes = 0;
  Wait wait;

  std::span<const RegisterUse> registers() const { return {storage.data(), size}; }
  bool has(Memory trait) const { return (memory & trait) != 0; }
};

/// Stateless, and safe to share between threads.
class Scheduling {
 public:
  virtual ~Scheduling() = default;

  /// Overwrites `effects`, and allocates nothing. The instruction may have unplaced registers and
  /// an open form. `banks` are added to placed vector registers below 256.
  virtual void describe(const Instruction& instruction, Banks banks, Effects& effects) const = 0;

  /// The target's wait counters and hazards.
  virtual const SchedulingRules& rules() const = 0;

  /// A resolved instruction that waits for as much of `wait` as one can; that part is taken out of
  /// `wait`. Nothing once `wait` is empty.
  virtual std::optional<Instruction> take_wait(Wait& wait) const = 0;

  /// A resolved no-op that gives as many of `wait_states` as one can; they are subtracted.
  virtual Instruction take_no_op(u32& wait_states) const = 0;
};

}  // namespace rasm

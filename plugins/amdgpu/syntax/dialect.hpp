// Everything that the parser, the printer and the operand rules know about one target.
#pragma once

#include "rasm/amdgpu/instruction_set.hpp"
#include "rasm/amdgpu/symbols.hpp"
#include "syntax/name_table.hpp"

namespace rasm::amdgpu {

/// What sets a few rows apart. arch-db/symbols/quirks.toml lists them, and says what each means.
// clang-format off
enum class Quirk : u8 {
  unsigned_immediate,  swizzle,
  one_scalar_source, free_m0, unaligned_result, even_source, null_source,
  whole_accumulator, no_constant_accumulator, idle_op_sel, no_source_op_sel, broadcast_scalar,
  wide_dpp, second_move_port, unsigned_offset,
  wide_index, reversed, repeated_constant, vector_source, once_short, 
};
// clang-format on

/// A word with a meaning of its own among the operands.
struct Keyword {
  // clang-format off
  enum Kind : u8 {
    scalar, scalar_pair, special, off,
    absent,  // A register of other targets.
    flag, cleared_flag, dpp_control, unchecked, vopd3,
    // A colon follows these.
    modifier, quad_perm, multiply, divide, data_format, number_format, flip,
  };
  // clang-format on

  Kind kind = off;
  u8 value = 0;  ///< A register's number or code, or a `Modifier`.
};

/// A field of a wait's or a delay's immediate.
struct CounterField {
  std::string_view name;
  u32 mask = 0;
  Symbols values;  ///< Empty if they are numbers.
};

inline constexpr u32 ttmp_count = 16;
inline constexpr u32 first_named_dpp_control = 0x100;  ///< Those below are `quad_perm`.

struct Dialect {
  explicit Dialect(const GpuTarget& gpu);

  bool has(Opcode opcode, Quirk quirk) const {
    return bit_field(quirks[opcode], static_cast<u32>(quirk), 1) != 0;
  }
  /// A number that stands for a lane mask is as wide as the wave.
  OperandSpec for_number(OperandSpec spec) const {
    if (spec.type == OperandType::mask && set.wave_size() == 64) spec.type = OperandType::b64;
    return spec;
  }
  /// Whether the modifier is a bare word.
  bool is_flag(Modifier id) const { return bit_field(flag_modifiers, static_cast<u8>(id), 1) != 0; }
  std::vector<std::string_view> modifier_words() const;
  /// Of `th`, for this row.
  const Symbols& temporal_hints(Opcode opcode) const;
  /// The row that has this name or has ever been spelt so, whether the target has it or not.
  std::optional<Opcode> find_anywhere(std::string_view name) const;

  const GpuTarget* target;
  InstructionSet set;

  u32 sgprs;
  u32 constant_bus;
  bool aligned_vgprs;
  bool vgpr_banks;
  bool prints_halves;
  bool bound_ctrl_zero_sets;
  bool dual_shares_sources;
  bool message_operations;
  bool prints_zero_smem_offset;

  NameTable<Opcode> mnemonics;
  NameTable<Keyword> keywords;
  std::vector<u32> quirks;
  u64 flag_modifiers = 0;

  std::array<std::string_view, sreg::count> scalar_names{};
  std::array<std::string_view, sreg::count> pair_names{};
  Symbols special_sources;

  std::vector<CounterField> waitcnt, depctr, delay;
  Symbols hwregs, messages, gpr_idx, versions, version_bits;
  std::array<Symbols, 16> operations;  ///< Of each message.

  std::array<Symbols, modifier_names.size()> named_values;
  Symbols dpp_controls, load_hints, store_hints, atomic_hints;
  Symbols data_formats, number_formats, buffer_formats;
};

}  // namespace rasm::amdgpu

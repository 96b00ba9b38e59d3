// What arch-db's formats and opcodes become at run time: plain data with no pointers in its rows.
//
// A `Row` is one meaning. In a generation it has a `Variant` for each form, and a variant's
// `Layout`, which many variants share, says where each operand and modifier lies.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "rasm/amdgpu/modifiers.hpp"

namespace rasm::amdgpu {

/// An opcode space. `vop2` in `Form::e64` is laid out as VOP3; `vop3` is what has no shorter form.
// clang-format off
enum class Format : u8 {
  sop1, sop2, sopk, sopc, sopp, smem,
  vop1, vop2, vopc, vop3, vop3p, mfma_scale, wmma_scale, vopd,
  ds, mubuf, mtbuf, flat, global, scratch, tensor,
  image, sample, exp, interp, lds_direct,
};
// clang-format on

/// `Instruction::form`. Instructions outside the vector ALU are `plain`; VOP3P is `e64`.
enum class Form : u8 { plain, e32, e64, sdwa, dpp, dpp8, e64_dpp, e64_dpp8, vopd, vopd3 };

/// What an operand holds, as far as that decides how its constants and its text are read.
// clang-format off
enum class OperandType : u8 {
  b16, f16, bf16, b32, f32, b64, i64, f64, b16x2, f16x2, bf16x2, b32x2, f32x2,
  mask,  ///< A bit for each lane.
  // Numbers in a field of their own (`OperandKind::immediate`).
  number, label, hwreg, sendmsg, waitcnt, depctr, delay, gpr_idx, version,
};
// clang-format on

constexpr bool is_immediate(OperandType type) { return type >= OperandType::number; }

/// Bits of `OperandSpec::accepts`.
namespace accept {
inline constexpr u16 vgpr = 1;
inline constexpr u16 agpr = 2;
inline constexpr u16 sgpr = 4;  ///< With vcc, ttmp and the like, but not the three below.
inline constexpr u16 m0 = 8;
inline constexpr u16 exec = 16;
inline constexpr u16 null = 32;
inline constexpr u16 special = 64;  ///< `OperandKind::special`, but not `lds_direct`.
inline constexpr u16 lds_direct = 128;
inline constexpr u16 constant = 256;
inline constexpr u16 literal = 512;
inline constexpr u16 scalar = sgpr | m0 | exec | null;
}  // namespace accept

/// A field within one dword. `first` counts from bit 0 of the instruction; no width is no field.
struct Bits {
  u8 first = 0;
  u8 width = 0;

  constexpr explicit operator bool() const { return width != 0; }
  constexpr auto operator<=>(const Bits&) const = default;
};

/// A number in up to three fields, low bits first.
using SplitBits = std::array<Bits, 3>;

/// How an operand is stored.
enum class Coding : u8 {
  source,         ///< An operand code: a scalar, a constant, the literal, or 256 plus a register.
  vector,         ///< A register's number; an accumulator's if `mode` is set.
  scalar,         ///< A scalar's code, shifted right by `shift`; `off_code` if it is absent.
  sdwa_source,    ///< `vector`, or a scalar or constant's code if `mode` is set.
  sdwa_mask,      ///< vcc, or a scalar's code if `mode` is set.
  smem_offset,    ///< `scalar` if `mode` is set, else in place of the offset if that is absent.
  second_result,  ///< VOPD: half a register's number, whose parity is not that of `other`.
  vcc,            ///< Not stored; it can only be vcc.
  literal,        ///< Always the literal, as in `v_fmaak_f32`.
  immediate,
};

/// What decides how many registers an operand has; see `operand_dwords`.
enum class Extent : u8 {
  fixed,
  data,             ///< One more with `tfe`, and none with `lds`.
  returned,         ///< None unless the atomic returns the old value.
  buffer_address,   ///< One each for `idxen` and `offen`.
  flat_address,     ///< One with a scalar base, else two.
  scratch_address,  ///< One, or none if there is a scalar base.
  optional,         ///< May be absent. If it has a `mode` bit, that says it is there.
  matrix_a,         ///< Fewer for 6-bit and 4-bit elements (`cbsz` or `matrix_a_fmt`).
  matrix_b,         ///< Likewise (`blgp` or `matrix_b_fmt`).
};

struct OperandSpec {
  enum Flag : u8 {
    half = 1,            ///< A 16-bit register, `v0.l` or `v0.h` in true16 text.
    low_128 = 2,         ///< The register's bit 7 is taken for the half, so it must be below v128.
    omitted = 4,         ///< When absent it is left out of the text, and not written `off`.
    unwritten = 8,       ///< Never in the text (the vcc of `v_dual_cndmask_b32`).
    is_signed = 16,      ///< Of an immediate.
    hex = 32,            ///< A `number` that is printed in hexadecimal.
    f16_constants = 64,  ///< Its text is read as an integer's, but it sees `1.0` as an f16.
  };

  u8 slot = 0;  ///< 0 and 1 are `dst`, 2 to 7 are `src`; see `operand_in`.
  OperandType type = OperandType::b32;
  std::array<u8, 2> dwords{};  ///< In wave32 and in wave64, before `extent` is applied.
  u16 accepts = 0;
  Extent extent = Extent::fixed;
  u8 flags = 0;
  Bits neg, abs, sext;  ///< Those that the operand takes.

  Coding coding = Coding::source;
  Bits field;
  Bits mode;
  Bits other;
  Bits high;  ///< The `op_sel` bit of a `half`.
  u8 shift = 0;
  u8 off_code = 0;        ///< 0 if the operand cannot be absent.
  u8 off_code_alone = 0;  ///< Instead of `off_code` when the vector address is absent too.

  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool takes(u16 kinds) const { return (accepts & kinds) != 0; }
  constexpr bool is_result() const { return slot < 2; }
  constexpr auto operator<=>(const OperandSpec&) const = default;
};

constexpr Operand& operand_in(Instruction& instruction, u32 slot) {
  return slot < 2 ? instruction.dst[slot] : instruction.src[slot - 2];
}
constexpr const Operand& operand_in(const Instruction& instruction, u32 slot) {
  return slot < 2 ? instruction.dst[slot] : instruction.src[slot - 2];
}

/// The decoder sets a modifier unless both it and its default are 0. The encoder reads an absent
/// one as its default.
struct ModifierSpec {
  enum Flag : u8 {
    is_signed = 1,
    required = 2,  ///< The text must have it. One of a single bit is always 1.
  };

  Modifier id = Modifier::offset;
  u8 flags = 0;
  u8 width = 0;
  u8 elements = 0;  ///< Of a list such as `op_sel:[0,1,0]`. If `mask` has bit 3, that is the last.
  u8 bias = 0;      ///< Added to the value to give the field.
  SplitBits field;
  Bits present;  ///< A bit that says whether there is a value at all (CDNA's SMEM offset).
  u32 mask = 0;  ///< The bits that a value may have.
  u32 highest = 0;
  u32 default_value = 0;

  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr auto operator<=>(const ModifierSpec&) const = default;
};

using Words = std::array<u32, 4>;

struct Layout {
  Format format = Format::sop1;
  Form form = Form::plain;
  bool second = false;    ///< The Y half of a pair, whose slots are `dst[1]` and `src[3]` onwards.
  u8 dwords = 0;          ///< Without the literal.
  u8 literal_dwords = 0;  ///< The largest literal that can follow.
  u8 operand_count = 0;
  u8 modifier_count = 0;
  Bits extra_dwords;  ///< Counts an image instruction's further address words.
  SplitBits opcode;
  u16 first_operand = 0;
  u16 first_modifier = 0;
  Words fixed_mask{};  ///< The bits that tell the format.
  Words blank{};       ///< Those bits' values, and what we write where the hardware does not look.

  constexpr auto operator<=>(const Layout&) const = default;
};

struct Variant {
  enum Flag : u8 {
    suffixed = 1,  ///< Printed with its form's suffix, such as `_e32`.
    wave32_only = 2,
  };

  Opcode row = no_opcode;
  u16 layout = 0;
  u16 code = 0;       ///< The number in the opcode field.
  u8 capability = 0;  ///< An index into `InstructionTables::capabilities`; 0 needs none.
  u8 flags = 0;

  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
};

/// A part of `InstructionTables::text`.
struct Name {
  u32 start : 24 = 0;
  u32 size : 8 = 0;
};

struct Row {
  /// What an instruction does besides reading its sources and writing its results. Vector
  /// instructions read EXEC without saying so, and a vcc that has a slot is not counted here.
  enum Trait : u32 {
    graphics = 1U << 0,  ///< Only recognised; LLVM encodes and prints it.
    loads = 1U << 1,
    stores = 1U << 2,
    branches = 1U << 3,
    calls = 1U << 4,
    no_fall_through = 1U << 5,
    transcendental = 1U << 6,
    reads_result = 1U << 7,  ///< `dst[0]` is also a source, as in `v_fmac_f32`.
    reads_scc = 1U << 8,
    writes_scc = 1U << 9,
    reads_vcc = 1U << 10,
    reads_exec = 1U << 11,
    writes_exec = 1U << 12,
    reads_m0 = 1U << 13,
    writes_m0 = 1U << 14,
    writes_source = 1U << 15,  ///< `src[0]` is also a result, as in `v_swap_b32`.
  };

  Name name;
  Name operation;  ///< The row whose meaning it has: itself, unless the table says otherwise.
  u32 traits = 0;

  constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// A spelling that some generation has for a row of another name.
struct FormerName {
  Name name;
  Opcode row = no_opcode;
};

/// For the top nine bits of a first word: the field that chooses among its buckets.
struct DecodeGroup {
  Bits field;
  u16 first_bucket = 0;
};

/// The `Operand` that a source code below 256 stands for; `OperandKind::none` if it is reserved.
struct SourceCode {
  OperandKind kind = OperandKind::none;
  u8 index = 0;
};

struct GenerationTables {
  std::string_view name;
  std::span<const Variant> variants;   ///< By row, and within a row the shortest first.
  std::span<const u16> first_variant;  ///< For each row, and one more.
  std::span<const Name> spellings;     ///< For each row; empty if the generation lacks it.
  std::span<const SourceCode> sources;
  std::span<const DecodeGroup> groups;
  std::span<const u16> first_candidate;  ///< For each bucket, and one more.
  std::span<const u16> candidates;       ///< Variants; in a bucket, the most specific first.
};

struct InstructionTables {
  std::string_view text;
  std::span<const Row> rows;  ///< Sorted by name; with those of other families.
  std::span<const FormerName> former_names;
  std::span<const Name> capabilities;
  std::span<const Layout> layouts;
  std::span<const OperandSpec> operands;
  std::span<const ModifierSpec> modifiers;
  std::span<const GenerationTables> generations;
};

}  // namespace rasm::amdgpu

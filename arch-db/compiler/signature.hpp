// A row's `operands` and `modifiers` strings, and what they come to in one shape.
#pragma once

#include <optional>
#include <string>

#include "formats.hpp"

namespace rasm::tables {

/// In the order of `amdgpu::OperandType`.
inline constexpr auto type_names = std::to_array<std::string_view>(
    {"b16",   "f16",     "bf16",    "b32",    "f32",   "b64",     "i64",    "f64",
     "b16x2", "f16x2",   "bf16x2",  "b32x2",  "f32x2", "mask",    "number", "label",
     "hwreg", "sendmsg", "waitcnt", "depctr", "delay", "gpr_idx", "version"});

/// A word for some bits of `OperandSpec::accepts`.
struct KindName {
  std::string_view name;
  u16 kinds = 0;
};

inline constexpr auto kind_names = std::to_array<KindName>({
    {"vgpr", amdgpu::accept::vgpr | amdgpu::accept::lds_direct},
    {"agpr", amdgpu::accept::agpr},
    {"scalar", amdgpu::accept::scalar | amdgpu::accept::special},
    {"m0", amdgpu::accept::m0},
    {"exec", amdgpu::accept::exec},
    {"null", amdgpu::accept::null},
    {"constant", amdgpu::accept::constant},
    {"literal", amdgpu::accept::literal},
    {"sgpr", amdgpu::accept::sgpr},
});

struct OperandUse {
  std::string_view field;
  bool result = false;
  bool typed = false;
  amdgpu::OperandType type = amdgpu::OperandType::b32;
  std::array<u8, 2> dwords{};
  u16 granted = 0;  ///< Kinds that it asks of those the field only `allows`.
  u16 refused = 0;
  bool whole = false;      ///< A 16-bit value in a register that is not written as a half.
  bool by_format = false;  ///< A matrix that is smaller for narrower elements.
  bool optional = false;
  bool hex = false;
  bool f16_constants = false;
};

struct ModifierUse {
  std::string_view name;  ///< A modifier field's, or `neg`, `abs` or `sext`.
  bool refused = false;   ///< `no_NAME`
  bool required = false;  ///< `NAME!`
  u32 mask = 0;           ///< `NAME[01d]`; 0 stands for every operand.
  u32 elements = 0;
  std::optional<u32> default_value;  ///< `NAME=0`
};

/// How many dwords one value of the type has, in wave32 and in wave64.
std::array<u8, 2> dwords_of(amdgpu::OperandType type);

OperandUse parse_type(std::string_view text, const Node& where);
/// The mask that a string of kinds such as "scalar no_m0" stands for.
u16 kinds_in(const Node& text);
std::vector<OperandUse> parse_operands(std::string_view text, const Node& where);
std::vector<ModifierUse> parse_modifiers(std::string_view text, const Node& where);

/// A row's operands and modifiers in one shape.
struct Placed {
  std::vector<amdgpu::OperandSpec> operands;
  std::vector<amdgpu::ModifierSpec> modifiers;
  std::string problem;  ///< Why the operands do not fit, if they do not.

  /// The bits that these use, with those of the format and the opcode.
  amdgpu::Words used_bits(const Shape& shape) const;
};

/// Modifiers for which the shape has no field are left out.
Placed place(std::span<const OperandUse> operands, std::span<const ModifierUse> modifiers,
             const Shape& shape);

}  // namespace rasm::tables

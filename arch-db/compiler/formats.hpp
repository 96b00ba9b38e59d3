// The encoding formats of arch-db/formats, as one `Shape` for each format and form of a generation.
#pragma once

#include <string_view>
#include <vector>

#include "database.hpp"
#include "rasm/amdgpu/instruction_tables.hpp"

namespace rasm::tables {

/// In the order of `amdgpu::Format`.
inline constexpr auto format_names = std::to_array<std::string_view>(
    {"sop1",  "sop2",   "sopk",  "sopc",   "sopp",       "smem",       "vop1",
     "vop2",  "vopc",   "vop3",  "vop3p",  "mfma_scale", "wmma_scale", "vopd",
     "ds",    "mubuf",  "mtbuf", "flat",   "global",     "scratch",    "tensor",
     "image", "sample", "exp",   "interp", "lds_direct"});

/// In the order of `amdgpu::Form`, but with a name for each half of a pair.
inline constexpr auto form_names =
    std::to_array<std::string_view>({"plain", "e32", "e64", "sdwa", "dpp", "dpp8", "e64_dpp",
                                     "e64_dpp8", "dual_x", "dual_y", "dual3_x", "dual3_y"});

struct OperandField {
  std::string_view name;
  amdgpu::OperandSpec spec;  ///< Its slot is 0 where text order decides.
  u16 allows = 0;            ///< What it can hold besides `spec.accepts`, for a row that asks.
  bool typed = false;        ///< Rows give no type, because it is always the same.
  bool result = false;
  bool or_immediate = false;  ///< Some rows keep a plain number in it.
};

struct ModifierField {
  std::string_view name;
  amdgpu::ModifierSpec spec;
  bool always = false;   ///< Every row has it.
  bool usual = false;    ///< A row has it unless it says `no_NAME`.
  bool list = false;     ///< Written with an element for each operand.
  bool bitwise = false;  ///< A row may have only some of its bits.
};

struct Shape {
  std::string_view format;
  std::string_view form;
  amdgpu::Layout layout;  ///< With no operands or modifiers, and no filler in `blank`.
  amdgpu::Words filler{};
  u32 opcode_base = 0;
  u32 opcodes = 0;  ///< How many there can be.
  std::vector<OperandField> operands;
  std::vector<ModifierField> modifiers;  ///< In print order.

  const OperandField* find_operand(std::string_view name) const;
  bool is_pair() const { return layout.format == amdgpu::Format::vopd; }
  /// Where shapes overlap, the one for which this is larger is meant.
  u32 specificity() const;
};

struct GenerationFormats {
  std::vector<Shape> shapes;  ///< In the order of `form_names`, so the shortest first.
  std::array<amdgpu::SourceCode, 256> sources{};

  const Shape* find(std::string_view format, std::string_view form) const;
};

GenerationFormats read_formats(const Database& database, const Generation& generation);

/// The generations that text such as "cdna1 rdna1-rdna4" names. Fails at `where`.
std::vector<std::string_view> generations_in(const Database& database, std::string_view text,
                                             const Node& where);

}  // namespace rasm::tables

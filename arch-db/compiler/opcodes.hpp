// The rows of arch-db/opcodes, and what each is in one generation.
#pragma once

#include <map>

#include "signature.hpp"

namespace rasm::tables {

/// In the order of the bits of `amdgpu::Row::Trait`.
inline constexpr auto trait_names = std::to_array<std::string_view>(
    {"graphics", "loads", "stores", "branches", "calls", "no_fall_through", "transcendental",
     "reads_result", "reads_scc", "writes_scc", "reads_vcc", "reads_exec", "writes_exec",
     "reads_m0", "writes_m0", "writes_source"});

struct OpcodeRow {
  Node table;  ///< Where it is first defined. A plugin's folder may add entries to it.
  u32 traits = 0;
  /// By generation: a table, or `false` where a generation drops what it would inherit.
  std::map<std::string_view, Node> entries;

  std::string_view name() const { return table.key(); }
  /// The generation's own entry or an inherited one.
  std::optional<Node> entry(const Generation& generation) const;
  std::string_view spelling(const Node& entry) const;
};

using OpcodeRows = std::map<std::string_view, OpcodeRow>;

OpcodeRows read_opcodes(const Database& database);

/// One form of a row in one generation.
struct FormOfRow {
  const Shape* shape = nullptr;
  u32 code = 0;  ///< In the opcode field.
  Placed placed;
  amdgpu::Words blank{};
  std::string_view capability;
  u8 flags = 0;  ///< Of `amdgpu::Variant`.
};

/// Shortest first.
std::vector<FormOfRow> forms_of(const Database& database, const OpcodeRow& row, const Node& entry,
                                const GenerationFormats& formats);

/// Whether a form is printed with its suffix, where its entry does not say.
bool usually_suffixed(const Shape& shape);

}  // namespace rasm::tables

// Compiles arch-db/symbols: groups of names, each name with the processors that have it.
#include <fmt/core.h>

#include <algorithm>

#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

/// The printer's buffer counts on this.
constexpr std::size_t longest_name = 64;

/// A bit for each of the plugin's processors that a block's `on` list covers.
u64 processors_of(const Database& database, const Node& block) {
  const std::vector<Node> names = block.list("on");
  for (const Node& name : names) database.require_known(name.string(), name);
  const auto listed = [&](std::string_view name) {
    return std::ranges::any_of(names, [&](const Node& entry) { return entry.string() == name; });
  };
  u64 processors = 0;
  u64 bit = 1;
  for (const Generation* generation : database.chosen()) {
    for (const ProcessorRow& processor : generation->processors) {
      if (bit == 0) processor.node.fail("a plugin can have at most 64 processors");
      if (names.empty() || listed(processor.name) ||
          std::ranges::any_of(generation->lineage, listed))
        processors |= bit;
      bit <<= 1;
    }
  }
  return processors;
}

/// The initialisers of `Symbol::text`, `value`, `lowest` and `highest`.
std::string meaning_of(const Node& value) {
  if (value.is_string()) return fmt::format("{}, 0, 0, 0", quoted(value.string()));
  if (!value.is_array()) return fmt::format("{{}}, {}, 0, 0", value.integer(0, 0xffffffff));
  const std::vector<Node> parts = value.elements();
  if (parts.size() != 3) value.fail("expected [value, lowest argument, highest argument]");
  const i64 lowest = parts[1].integer(0, 255);
  return fmt::format("{{}}, {}, {}, {}", parts[0].integer(0, 0xffff), lowest,
                     parts[2].integer(lowest, 255));
}

std::string compile_block(const Database& database, const Node& block) {
  block.allow({"on", "prefix", "first", "names"});
  const u64 processors = processors_of(database, block);
  std::string rows;
  const auto add = [&](const Node& where, std::string_view rest, const std::string& meaning) {
    const std::string name = fmt::format("{}{}", block.string_or("prefix", ""), rest);
    if (name.size() > longest_name) where.fail("the name is too long");
    rows += fmt::format("  {{{}, {}, {:#x}}},\n", quoted(name), meaning, processors);
  };

  const Node names = block["names"];
  if (names.is_table()) {
    for (const Node& member : names.members()) add(member, member.key(), meaning_of(member));
    return rows;
  }
  i64 value = block.find("first") ? block["first"].integer(0, 0xffff) : 0;
  for (const Node& name : names.elements())
    add(name, name.string(), fmt::format("{{}}, {}, 0, 0", value++));
  return rows;
}

}  // namespace

std::string compile_symbols(const Database& database) {
  std::map<std::string_view, std::string> groups;
  for (const Node& file : database.files("symbols"))
    for (const Node& group : file.members())
      for (const Node& block : group.elements())
        groups[group.key()] += compile_block(database, block);

  std::string arrays;
  std::string list;
  u32 count = 0;
  for (const auto& [name, rows] : groups) {
    if (rows.empty()) continue;
    arrays += fmt::format("constexpr amdgpu::Symbol group{}[] = {{\n{}}};\n", count, rows);
    list += fmt::format("  {{{}, group{}}},\n", quoted(name), count++);
  }
  return fmt::format(R"(#include "rasm/amdgpu/family_tables.hpp"
namespace rasm::generated {{
{}constexpr amdgpu::SymbolGroup groups[] = {{
{}}};
std::span<const amdgpu::SymbolGroup> symbols() {{ return groups; }}
}}
)",
                     arrays, list);
}

}  // namespace rasm::tables

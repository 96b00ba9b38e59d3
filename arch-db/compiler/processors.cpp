#include <fmt/format.h>

#include <algorithm>

#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

std::optional<i64> stated_for(const Node& capability, std::string_view name) {
  const auto lists = [&](std::string_view key) {
    return std::ranges::any_of(capability.list(key),
                               [&](const Node& entry) { return entry.string() == name; });
  };
  if (const std::optional<Node> value = capability.find(name)) return value->integer();
  if (lists("off")) return 0;
  if (lists("on")) return 1;
  return std::nullopt;
}

ProcessorRow container_of(const Database& database, const ProcessorRow& processor) {
  const std::optional<Node> name = processor.node.find("container");
  const std::optional<Node> machine = processor.node.find("elf_machine");
  if (name.has_value() == machine.has_value())
    processor.node.fail("give its elf_machine if LLVM knows it, and else a container");
  for (const Generation& generation : database.generations()) {
    for (const ProcessorRow& known : generation.processors) {
      const std::optional<Node> number = known.node.find("elf_machine");
      if (!number ||
          (name ? known.name != name->string() : number->integer() != machine->integer()))
        continue;
      if (machine && known.name != processor.name)
        machine->fail(fmt::format("this is {0}'s number; write container = \"{0}\"", known.name));
      return known;
    }
  }
  name->fail(fmt::format("'{}' is not a processor that LLVM knows", name->string()));
}

void check_references(const Database& database, const Node& processor) {
  if (const std::optional<Node> generic = processor.find("generic"))
    database.require_known(generic->string(), *generic);
  if (const std::optional<Node> own = processor.find("capabilities")) {
    for (const Node& value : own->members())
      if (!database.capabilities().contains(value.key()))
        value.fail(fmt::format("unknown capability '{}'", value.key()));
  }
}

}  // namespace

i64 capability_value(const Node& capability, const Generation& generation,
                     const ProcessorRow& processor) {
  // A plugin's own processor states its differences itself, since it cannot edit shipped tables.
  if (const std::optional<Node> own = processor.node.find("capabilities"))
    if (const std::optional<Node> value = own->find(capability.key())) return value->integer();
  if (const std::optional<i64> value = stated_for(capability, processor.name)) return *value;
  for (const std::string_view name : generation.lineage)
    if (const std::optional<i64> value = stated_for(capability, name)) return *value;
  return stated_for(capability, "default").value_or(0);
}

std::string quoted(std::string_view text) { return fmt::format("{:?}", text); }

std::string compile_processors(const Database& database) {
  std::string capabilities;
  for (const auto& [name, table] : database.capabilities())
    capabilities += fmt::format("  {{{}, {}}},\n", quoted(name), quoted(table["about"].string()));

  std::string values;
  std::string processors;
  u32 count = 0;
  for (const Generation* generation : database.chosen()) {
    for (const ProcessorRow& processor : generation->processors) {
      check_references(database, processor.node);
      std::vector<i64> row;
      for (const auto& [name, table] : database.capabilities())
        row.push_back(capability_value(table, *generation, processor));
      values += fmt::format("  {{{}}},\n", fmt::join(row, ", "));
      const ProcessorRow container = container_of(database, processor);
      processors += fmt::format(
          "  {{{}, {}, {}, {}, {}, {:#x}, capabilities, values[{}]}},\n", quoted(processor.name),
          quoted(generation->name), quoted(container.name),
          quoted(processor.node.string_or("generic", "")), quoted(processor.node["about"].string()),
          container.node["elf_machine"].integer(1, 0xff), count++);
    }
  }
  return fmt::format(R"(#include "rasm/amdgpu/family_tables.hpp"
namespace rasm::generated {{
constexpr Capability capabilities[] = {{
{}}};
constexpr i64 values[][{}] = {{
{}}};
constexpr Processor rows[] = {{
{}}};
std::span<const Processor> processors() {{ return rows; }}
}}
)",
                     capabilities, database.capabilities().size(), values, processors);
}

}  // namespace rasm::tables

#include <fmt/core.h>

#include <bitset>

#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

constexpr i64 descriptor_bits = 512;
using Occupied = std::bitset<descriptor_bits>;

bool is_on(const Database& database, const Node& field, const Generation& generation) {
  for (const Node& name : field.list("on"))
    if (database.find_generation(name.string()) == nullptr)
      name.fail(fmt::format("'{}' is not a generation", name.string()));
  return !field.find("on") || capability_value(field, generation, generation.processors.at(0)) != 0;
}

std::string compile_field(const Node& field, i64 group_offset, Occupied& occupied) {
  field.allow({"name", "bits", "on", "initial", "derived"});
  const std::vector<Node> bits = field["bits"].elements();
  if (bits.size() != 2) field["bits"].fail("expected the first bit and the width");
  const i64 first = 8 * group_offset + bits[0].integer(0, descriptor_bits - 1 - 8 * group_offset);
  const i64 width = bits[1].integer(1, 64 - first % 64);
  for (i64 bit = first; bit < first + width; ++bit) {
    if (occupied[bit]) field.fail("this field overlaps an earlier one");
    occupied.set(bit);
  }
  const std::optional<Node> initial = field.find("initial");
  const std::optional<Node> derived = field.find("derived");
  return fmt::format("  {{{}, {}, {}, {}, {}}},\n", quoted(field["name"].string()), first, width,
                     initial ? initial->integer(0, low_bits<u8>(width)) : 0,
                     derived && derived->boolean());
}

std::string compile_fields(const Database& database, const Generation& generation) {
  std::string rows;
  Occupied occupied;
  for (const Node& file : database.files("descriptor")) {
    for (const Node& group : file.members()) {
      group.allow({"offset", "fields"});
      const i64 offset = group["offset"].integer(0, descriptor_bits / 8 - 1);
      for (const Node& field : group["fields"].elements())
        if (is_on(database, field, generation)) rows += compile_field(field, offset, occupied);
    }
  }
  return rows;
}

}  // namespace

std::string compile_descriptor(const Database& database) {
  std::string tables;
  std::string choices;
  u32 count = 0;
  for (const Generation* generation : database.chosen()) {
    tables += fmt::format("constexpr DescriptorField fields_{}[] = {{\n{}}};\n", count,
                          compile_fields(database, *generation));
    choices += fmt::format("  if (generation == {}) return fields_{};\n", quoted(generation->name),
                           count++);
  }
  return fmt::format(R"(#include "rasm/amdgpu/family_tables.hpp"
namespace rasm::generated {{
{}std::span<const DescriptorField> descriptor_fields(std::string_view generation) {{
{}  return {{}};
}}
}}
)",
                     tables, choices);
}

}  // namespace rasm::tables

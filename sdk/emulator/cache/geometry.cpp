#include "rasm/emulator/cache/geometry.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <bit>

#include "rasm/core/files.hpp"
#include "rasm/core/target.hpp"

namespace rasm {
namespace {

/// With `_` for the dot, a key is the name of the capability that it replaces.
struct Key {
  std::string_view name;
  u32 least;
  u32 most;
};

constexpr u32 shortest_line = CacheShape::shortest_line;
constexpr u32 largest_l1 = 1 << 20;
constexpr u32 largest_l2 = 1 << 28;

constexpr auto known_keys = std::to_array<Key>({
    {"dies", 1, CacheGeometry::most_dies},
    {"compute_units", 1, 1024},
    {"scalar_l1.bytes", shortest_line, largest_l1},
    {"scalar_l1.line_bytes", shortest_line, CacheShape::longest_line},
    {"scalar_l1.ways", 1, CacheShape::most_ways},
    {"vector_l1.bytes", shortest_line, largest_l1},
    {"vector_l1.line_bytes", shortest_line, CacheShape::longest_line},
    {"vector_l1.ways", 1, CacheShape::most_ways},
    {"l2.bytes", shortest_line, largest_l2},
    {"l2.line_bytes", shortest_line, CacheShape::longest_line},
    {"l2.ways", 1, CacheShape::most_ways},
});

[[noreturn]] void fail(const Location& location, std::string message) {
  throw Error(Diagnostic{.message = std::move(message), .location = location});
}

const Key& key_named(const std::string& name, const Location& location) {
  const auto* key = std::ranges::find(known_keys, name, &Key::name);
  if (key != known_keys.end()) return *key;
  fail(location, fmt::format("unknown key '{}'; there are dies and compute_units, and bytes, "
                             "line_bytes and ways in [scalar_l1], [vector_l1] and [l2]",
                             name));
}

struct Document {
  std::string path;
  std::string text;

  Location at(const toml::source_region& region) const {
    std::string_view rest = text;
    for (u32 line = 1; line < region.begin.line; ++line)
      rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
    return {.file = path,
            .line = region.begin.line,
            .column = region.begin.column,
            .text = std::string(rest.substr(0, rest.find_first_of("\r\n")))};
  }

  void read(const toml::table& table, const std::string& prefix, GeometryChanges& changes) const {
    for (const auto& [key, node] : table) {
      const std::string name = prefix + std::string(key.str());
      if (prefix.empty() && node.is_table()) {
        read(*node.as_table(), name + '.', changes);
        continue;
      }
      key_named(name, at(key.source()));
      if (!node.is_integer()) fail(at(node.source()), name + " must be a whole number");
      changes.set(name, node.as_integer()->get(), at(node.source()));
    }
  }
};

}  // namespace

GeometryChanges GeometryChanges::read(const std::string& path) {
  // The parser recurses for each part of a dotted key.
  constexpr std::size_t longest_file = 16384;
  const Document document{path, read_file(path)};
  if (document.text.size() > longest_file)
    fail({.file = path}, "a cache geometry is limited to 16 KiB of text");
  GeometryChanges changes;
  try {
    document.read(toml::parse(document.text), "", changes);
  } catch (const toml::parse_error& error) {
    fail(document.at(error.source()), std::string(error.description()));
  }
  return changes;
}

void GeometryChanges::set(const std::string& key, i64 value, const Location& location) {
  const Key& known = key_named(key, location);
  if (value < known.least || value > known.most)
    fail(location, fmt::format("{} must be {} to {}, not {}", key, known.least, known.most, value));
  if (key.ends_with("line_bytes") && !std::has_single_bit(static_cast<u64>(value)))
    fail(location, fmt::format("{} must be a power of two, not {}", key, value));
  changes_[key] = {static_cast<u32>(value), location};
}

CacheGeometry GeometryChanges::applied_to(const Target& target) const {
  const auto figure = [&](std::string key) -> u32 {
    if (const auto found = changes_.find(key); found != changes_.end()) return found->second.value;
    std::ranges::replace(key, '.', '_');
    return target.capability(key);
  };
  const auto shape = [&](const std::string& cache) {
    const std::string line = cache + ".line_bytes";
    const CacheShape made{figure(cache + ".bytes"), figure(line), figure(cache + ".ways")};
    if (made.bytes % (made.line_bytes * made.ways) != 0) {
      refuse({cache + ".bytes", cache + ".ways", line},
             fmt::format("{} has {} bytes, which is no multiple of its {} ways of {}-byte lines",
                         cache, made.bytes, made.ways, made.line_bytes));
    }
    if (made.line_bytes > figure("l2.line_bytes")) {
      refuse({line, "l2.line_bytes"},
             fmt::format("{} has lines of {} bytes, so l2.line_bytes must be at least that", cache,
                         made.line_bytes));
    }
    return made;
  };
  const CacheGeometry geometry{shape("scalar_l1"), shape("vector_l1"), shape("l2"), figure("dies"),
                               figure("compute_units")};
  if (geometry.compute_units % geometry.dies != 0) {
    refuse({"dies", "compute_units"},
           fmt::format("{} compute_units cannot be shared equally by {} dies",
                       geometry.compute_units, geometry.dies));
  }
  return geometry;
}

void GeometryChanges::refuse(std::initializer_list<std::string> keys, std::string message) const {
  const auto* changed =
      std::ranges::find_if(keys, [&](const std::string& key) { return changes_.contains(key); });
  fail(changed != keys.end() ? changes_.at(*changed).location : Location{}, std::move(message));
}

}  // namespace rasm

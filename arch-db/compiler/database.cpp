#include "database.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace rasm::tables {

namespace fs = std::filesystem;

namespace {

/// Raised when tables that are written for the last one would be read differently.
constexpr i64 newest_format = 1;

void require_known_format(const Node& file) {
  if (const std::optional<Node> format = file.find("format");
      format && format->integer(1) > newest_format) {
    format->fail(fmt::format("these tables need a later rasm; this one reads up to format {}",
                             newest_format));
  }
}

}  // namespace

Database::Database(std::vector<std::string> folders, std::span<const std::string> chosen)
    : folders_(std::move(folders)) {
  for (const std::string& folder : folders_)
    if (!fs::is_directory(folder)) throw Error(fmt::format("there is no folder '{}'", folder));
  for (const Node& file : files("processors")) {
    require_known_format(file);
    file.allow({"format", "generation"});
    for (const Node& row : file.list("generation")) read_generation(row);
  }
  for (const std::string& name : chosen) {
    chosen_.push_back(find_generation(name));
    if (chosen_.back() == nullptr)
      throw Error(fmt::format("unknown generation '{}'{}", name, did_you_mean(name, known_names_)));
  }
  read_capabilities();
}

void Database::choose_added_generations() {
  const std::string shipped = fs::path(folders_.front()) / "processors";
  for (const Generation& generation : generations_)
    if (!generation.processors.front().node.location().file.starts_with(shipped))
      chosen_.push_back(&generation);
  if (chosen_.empty()) throw Error("the plugin's processors.toml defines no generation");
}

void Database::require_all_read() const {
  for (const std::string& folder : std::span(folders_).subspan(1)) {
    for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
      if (path.extension() != ".toml" || documents_.contains(path)) continue;
      throw Error(fmt::format("{}: a table is KIND.toml or KIND/NAME.toml, where KIND is one of {}",
                              path.string(), fmt::join(kinds_, ", ")));
    }
  }
}

std::vector<Node> Database::files(std::string_view name) const {
  kinds_.emplace(name);
  std::vector<Node> roots;
  for (const std::string& folder : folders_) {
    const fs::path base = fs::path(folder) / name;
    std::vector<std::string> paths;
    if (fs::is_directory(base)) {
      for (const fs::directory_entry& entry : fs::directory_iterator(base))
        if (entry.path().extension() == ".toml") paths.push_back(entry.path());
    }
    if (const std::string single = base.string() + ".toml"; fs::exists(single))
      paths.push_back(single);
    std::ranges::sort(paths);
    for (const std::string& path : paths)
      roots.push_back(documents_.try_emplace(path, path).first->second.root());
  }
  return roots;
}

const Generation* Database::find_generation(std::string_view name) const {
  const auto found = std::ranges::find(generations_, name, &Generation::name);
  return found == generations_.end() ? nullptr : &*found;
}

void Database::require_known(std::string_view name, const Node& where) const {
  if (std::ranges::count(known_names_, name) == 0) {
    where.fail(fmt::format("'{}' is not a generation or a processor{}", name,
                           did_you_mean(name, known_names_)));
  }
}

std::string_view Database::capability(const Node& name) const {
  if (capabilities_.contains(name.string())) return name.string();
  std::vector<std::string_view> declared;
  declared.reserve(capabilities_.size());
  for (const auto& [known, table] : capabilities_) declared.push_back(known);
  name.fail(fmt::format("unknown capability '{}'{}", name.string(),
                        did_you_mean(name.string(), declared)));
}

void Database::read_generation(const Node& row) {
  const auto declare = [&](const Node& name, std::string_view marks) {
    const auto fits = [&](unsigned char c) {
      return std::isalnum(c) != 0 || marks.find(c) != std::string_view::npos;
    };
    if (name.string().empty() || !std::ranges::all_of(name.string(), fits))
      name.fail(fmt::format("this name may have letters, digits and {}", fmt::join(marks, " or ")));
    if (std::ranges::count(known_names_, name.string()) != 0)
      name.fail(fmt::format("'{}' is defined twice", name.string()));
    return known_names_.emplace_back(name.string());
  };

  row.allow({"name", "inherits", "processors"});
  Generation generation{.name = declare(row["name"], "_")};
  if (const std::optional<Node> parent = row.find("inherits")) {
    const Generation* inherited = find_generation(parent->string());
    if (inherited == nullptr)
      parent->fail(fmt::format("'{}' is not an earlier generation", parent->string()));
    generation.lineage = inherited->lineage;
  }
  generation.lineage.insert(generation.lineage.begin(), generation.name);
  for (const Node& processor : row["processors"].elements()) {
    processor.allow({"name", "about", "elf_machine", "generic", "container", "capabilities"});
    generation.processors.push_back({declare(processor["name"], "_-"), processor});
  }
  if (generation.processors.empty()) row.fail("a generation needs a processor");
  generations_.push_back(std::move(generation));
}

void Database::read_capabilities() {
  for (const Node& file : files("capabilities")) {
    for (const Node& table : file.members()) {
      if (!capabilities_.emplace(table.key(), table).second)
        table.fail(fmt::format("capability '{}' is declared twice", table.key()));
      for (const Node& member : table.members()) {
        if (member.key() == "on" || member.key() == "off") {
          for (const Node& name : member.elements()) require_known(name.string(), name);
        } else if (member.key() != "about") {
          if (member.key() != "default") require_known(member.key(), member);
          member.integer();
        }
      }
    }
  }
}

}  // namespace rasm::tables

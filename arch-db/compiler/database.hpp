// The TOML folders of arch-db, and the generations and processors that every table refers to.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "node.hpp"

namespace rasm::tables {

struct ProcessorRow {
  std::string_view name;
  Node node;
};

struct Generation {
  std::string_view name;
  /// Its own name, then those it inherits from: the order in which to look for a fact.
  std::vector<std::string_view> lineage;
  std::vector<ProcessorRow> processors;
};

class Database {
 public:
  /// `chosen` names the generations of the plugin that is being built.
  Database(std::vector<std::string> folders, std::span<const std::string> chosen);

  /// Adds to the chosen those that the folders after the first define.
  void choose_added_generations();
  /// Fails on a file in those folders that nothing has asked for, such as a misnamed one.
  void require_all_read() const;

  /// The root tables of `NAME.toml` and `NAME/*.toml`, folder by folder.
  std::vector<Node> files(std::string_view name) const;

  std::span<const Generation> generations() const { return generations_; }
  std::span<const Generation* const> chosen() const { return chosen_; }
  const Generation* find_generation(std::string_view name) const;

  /// Fails at `where` unless `name` is a generation or a processor.
  void require_known(std::string_view name, const Node& where) const;

  /// Every capability's table, by name.
  const std::map<std::string_view, Node>& capabilities() const { return capabilities_; }
  /// Fails unless the string `name` is a declared capability.
  std::string_view capability(const Node& name) const;

 private:
  void read_generation(const Node& row);
  void read_capabilities();

  std::vector<std::string> folders_;
  mutable std::map<std::string, Document> documents_;
  mutable std::set<std::string> kinds_;
  std::vector<Generation> generations_;
  std::vector<const Generation*> chosen_;
  std::vector<std::string_view> known_names_;
  std::map<std::string_view, Node> capabilities_;
};

}  // namespace rasm::tables

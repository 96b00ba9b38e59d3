#include "node.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "rasm/core/files.hpp"

namespace rasm::tables {
namespace {

const toml::node& toml_of(const void* node) { return *static_cast<const toml::node*>(node); }

Location location_of(const toml::source_region& region) {
  return {.file = *region.path, .line = region.begin.line, .column = region.begin.column};
}

template <class T>
const auto& expect(const Node& node, const toml::node& value, std::string_view what) {
  if (const auto* typed = value.as<T>()) return *typed;
  node.fail(node.key().empty() ? fmt::format("expected {}", what)
                               : fmt::format("'{}' must be {}", node.key(), what));
}

}  // namespace

Location Node::location() const { return location_of(toml_of(node_).source()); }

void Node::fail(const std::string& message) const {
  throw Error(Diagnostic{.message = message, .location = location()});
}

bool Node::is_string() const { return toml_of(node_).is_string(); }
bool Node::is_integer() const { return toml_of(node_).is_integer(); }
bool Node::is_array() const { return toml_of(node_).is_array(); }
bool Node::is_table() const { return toml_of(node_).is_table(); }

std::string_view Node::string() const {
  return expect<std::string>(*this, toml_of(node_), "a string").get();
}

bool Node::boolean() const { return expect<bool>(*this, toml_of(node_), "true or false").get(); }

i64 Node::integer(i64 lowest, i64 highest) const {
  const i64 value = expect<i64>(*this, toml_of(node_), "an integer").get();
  if (value < lowest || value > highest)
    fail(fmt::format("{} is not between {} and {}", value, lowest, highest));
  return value;
}

std::size_t Node::one_of(std::span<const std::string_view> choices) const {
  const auto found = std::ranges::find(choices, string());
  if (found == choices.end()) {
    const std::string hint = did_you_mean(string(), choices);
    fail(fmt::format("'{}' is not known here{}", string(),
                     hint.empty() ? fmt::format("; use {}", fmt::join(choices, ", ")) : hint));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

std::vector<Node> Node::elements() const {
  std::vector<Node> nodes;
  for (const toml::node& element : expect<toml::array>(*this, toml_of(node_), "an array"))
    nodes.push_back({&element, ""});
  return nodes;
}

std::vector<Node> Node::members() const {
  std::vector<Node> nodes;
  for (const auto& [key, value] : expect<toml::table>(*this, toml_of(node_), "a table"))
    nodes.push_back({&value, key.str()});
  std::ranges::stable_sort(nodes, [](const Node& a, const Node& b) {
    return toml_of(a.node_).source().begin < toml_of(b.node_).source().begin;
  });
  return nodes;
}

std::optional<Node> Node::find(std::string_view key) const {
  const toml::table& table = expect<toml::table>(*this, toml_of(node_), "a table");
  const auto found = table.find(key);
  if (found == table.end()) return std::nullopt;
  return Node(&found->second, found->first.str());
}

Node Node::operator[](std::string_view key) const {
  if (const std::optional<Node> member = find(key)) return *member;
  fail(fmt::format("'{}' is missing", key));
}

std::vector<Node> Node::list(std::string_view key) const {
  const std::optional<Node> member = find(key);
  return member ? member->elements() : std::vector<Node>();
}

std::string_view Node::string_or(std::string_view key, std::string_view absent) const {
  const std::optional<Node> member = find(key);
  return member ? member->string() : absent;
}

void Node::allow(std::initializer_list<std::string_view> keys) const {
  for (const Node& member : members()) {
    if (std::ranges::find(keys, member.key()) == keys.end())
      member.fail(
          fmt::format("unknown key '{}'{}", member.key(), did_you_mean(member.key(), keys)));
  }
}

Document::Document(const std::string& path) {
  try {
    table_ = std::shared_ptr<const toml::node>(
        std::make_shared<toml::table>(toml::parse(read_file(path), path)));
  } catch (const toml::parse_error& error) {
    throw Error(Diagnostic{.message = std::string(error.description()),
                           .location = location_of(error.source())});
  }
}

}  // namespace rasm::tables

// A checked view of TOML: every mistake is an `Error` with its file and line.
#pragma once

#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rasm/core/diagnostic.hpp"

namespace rasm::tables {

/// A value, with its key if it is in a table. It lives as long as its `Document`.
class Node {
 public:
  std::string_view key() const { return key_; }
  Location location() const;
  [[noreturn]] void fail(const std::string& message) const;

  bool is_string() const;
  bool is_integer() const;
  bool is_array() const;
  bool is_table() const;

  std::string_view string() const;
  bool boolean() const;
  i64 integer(i64 lowest = std::numeric_limits<i64>::min(),
              i64 highest = std::numeric_limits<i64>::max()) const;
  /// The position of this string among `choices`.
  std::size_t one_of(std::span<const std::string_view> choices) const;

  /// An array's elements.
  std::vector<Node> elements() const;
  /// A table's values, in the file's order.
  std::vector<Node> members() const;
  std::optional<Node> find(std::string_view key) const;
  /// A member that must be there.
  Node operator[](std::string_view key) const;
  /// The elements of an array member, which may be absent.
  std::vector<Node> list(std::string_view key) const;
  std::string_view string_or(std::string_view key, std::string_view absent) const;
  /// Fails on any other key.
  void allow(std::initializer_list<std::string_view> keys) const;

 private:
  friend class Document;
  Node(const void* node, std::string_view key) : node_(node), key_(key) {}

  const void* node_;  // TOML++'s, whose header is slow to compile.
  std::string_view key_;
};

class Document {
 public:
  explicit Document(const std::string& path);
  Node root() const { return {table_.get(), ""}; }

 private:
  std::shared_ptr<const void> table_;
};

}  // namespace rasm::tables

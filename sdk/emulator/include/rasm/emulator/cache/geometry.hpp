// How many caches a device has and how large they are: from its target, or from a user's file.
#pragma once

#include <map>
#include <string>

#include "rasm/core/diagnostic.hpp"

namespace rasm {

class Target;

struct CacheShape {
  static constexpr u32 shortest_line = 16;
  static constexpr u32 longest_line = 1024;
  static constexpr u32 most_ways = 1024;

  u32 bytes = 0;
  u32 line_bytes = 0;  ///< A power of two.
  u32 ways = 0;

  u32 lines() const { return bytes / line_bytes; }
  u32 sets() const { return lines() / ways; }
};

struct CacheGeometry {
  static constexpr u32 most_dies = 32;

  CacheShape scalar_l1;
  CacheShape vector_l1;
  CacheShape l2;
  u32 dies = 1;
  u32 compute_units = 1;  ///< Of all dies together.
};

/// Figures that replace a target's own.
class GeometryChanges {
 public:
  /// From a TOML file. Throws an `Error` with the line at fault.
  static GeometryChanges read(const std::string& path);

  /// Takes a key such as `dies` or `l2.ways`. Throws `Error`.
  void set(const std::string& key, i64 value, const Location& location = {});

  /// Throws `Error` if the figures do not go together.
  CacheGeometry applied_to(const Target& target) const;

 private:
  struct Change {
    u32 value = 0;
    Location location;
  };

  [[noreturn]] void refuse(std::initializer_list<std::string> keys, std::string message) const;

  std::map<std::string, Change> changes_;
};

}  // namespace rasm

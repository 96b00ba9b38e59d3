// Launch files: kernels to run, with their data and the results that are expected, in TOML.
#pragma once

#include "rasm/assembler/load.hpp"
#include "rasm/emulator/arguments.hpp"

namespace rasm {

/// The newest `launch_format` that this release reads. It reads every older one too.
inline constexpr i64 newest_launch_format = 1;

/// What a buffer holds before a launch, or should hold after it.
struct Contents {
  /// In the order of their keys in `keys`.
  enum class Kind : u8 { fill, values, ramp, random, file, same_as };
  static constexpr std::array<std::string_view, 6> keys{"fill",   "values", "ramp",
                                                        "random", "file",   "same_as"};

  Kind kind = Kind::fill;
  Location location;
  std::vector<std::string> numbers;  ///< As text, since a file may yet say their type.
  std::vector<u64> extents;          ///< Of `values`.
  u64 seed = 0;
  std::string path;
  std::size_t other = 0;  ///< The argument whose first contents `same_as` stands for.
};

struct Expectation {
  Contents contents;
  /// With neither, the bits must be equal.
  std::optional<f64> atol;
  std::optional<f64> rtol;
  bool equal_nan = false;
};

struct LaunchArgument {
  Location location;
  Argument argument;  ///< A buffer's is a null pointer.

  // Of a buffer.
  const ElementType* type = nullptr;
  std::optional<std::vector<u64>> shape;
  std::optional<Contents> contents;
  std::optional<Expectation> expectation;
};

struct LaunchTest {
  std::string name;
  Location location;
  std::string path;                             ///< Of the kernel's file.
  LoadOptions load;                             ///< With no `arch`.
  std::vector<std::string> targets;             ///< Target ids; none if the file leaves them open.
  std::vector<std::string> needs;               ///< Capabilities.
  Launch launch;                                ///< With no arguments.
  bool has_block = false;                       ///< If not, the metadata says it.
  std::map<std::string, std::string> settings;  ///< For a `Watch`.
  std::vector<LaunchArgument> arguments;
};

/// Nothing if the file is TOML of another kind. Throws `Error`.
std::optional<std::vector<LaunchTest>> read_launch_file(const std::string& path);

/// The target ids that a name stands for: itself, `all`, or a pattern such as `gfx9*`. Throws an
/// `Error` if there are none.
std::vector<std::string> targets_named(const std::string& pattern);

}  // namespace rasm

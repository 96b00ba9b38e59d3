// Writes the example plugin under another name, so that the skeleton is one that the tests build.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>

#include "command.hpp"
#include "rasm/core/files.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::cli {
namespace {

namespace fs = std::filesystem;

struct SkeletonFile {
  std::string_view path;
  std::string_view text;
};

constexpr SkeletonFile skeleton[] = {
#include "skeleton.inc"
};

/// The first processor of a generation that comes with rasm.
const Processor& shipped_processor_of(const std::string& generation, const Registry& registry) {
  constexpr std::string_view families[] = {RASM_FAMILIES};
  std::vector<std::string_view> generations;
  for (const Processor* processor : registry.processors()) {
    if (std::ranges::count(families, registry.plugin_of(*processor)) == 0) continue;
    if (processor->generation == generation) return *processor;
    if (std::ranges::count(generations, processor->generation) == 0)
      generations.push_back(processor->generation);
  }
  throw UsageError(fmt::format("--inherits takes one of {}", fmt::join(generations, ", ")));
}

void require_free_name(const std::string& name, const Registry& registry) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto fits = [&](char c) {
    return is_lower(c) || (c >= '0' && c <= '9') || c == '-' || c == '_';
  };
  if (name.empty() || !is_lower(name.front()) || !std::ranges::all_of(name, fits)) {
    throw UsageError(fmt::format(
        "'{}' cannot name a processor: use a to z, and after the first letter digits, - and _",
        name));
  }
  for (const Processor* processor : registry.processors()) {
    const std::string_view plugin = registry.plugin_of(*processor);
    if (name == processor->name || name == processor->generation || name == plugin)
      throw Error(fmt::format("the name '{}' is taken by the plugin {}", name, plugin));
  }
}

}  // namespace

int new_plugin(const Arguments& arguments) {
  Arguments names;
  std::string inherits = "cdna3";
  Options options(R"(rasm new-plugin NAME [OPTION]...

Makes the folder NAME, with a plugin for a processor of that name: its tables, one new instruction
and its tests.)");
  options.files(names, 0, 1);
  options.value("inherits", "GENERATION", inherits, "as 'rasm archs' lists them; by default cdna3");
  options.parse(arguments);
  if (names.empty()) throw UsageError("name the plugin: rasm new-plugin NAME");

  const fs::path folder = (fs::path(names.front()) / "").parent_path();
  const std::string name = folder.filename();
  const Registry& registry = Registry::standard();
  require_free_name(name, registry);
  const Processor& parent = shipped_processor_of(inherits, registry);
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw Error(fmt::format("'{}' already exists", folder.string()));

  for (const SkeletonFile& file : skeleton) {
    std::string text(file.text);
    boost::replace_all(text, "cdna3", inherits);
    boost::replace_all(text, "cdna", registry.plugin_of(parent));
    boost::replace_all(text, "gfx942", parent.name);
    // In a generation's name, a dash would make a range.
    boost::replace_all(text, "kestrel_gen", "@gen");
    boost::replace_all(text, "kestrel", name);
    boost::replace_all(text, "@gen", boost::replace_all_copy(name, "-", "_") + "_gen");
    const fs::path path = folder / file.path;
    std::error_code unheeded;  // Writing the file reports it.
    fs::create_directories(path.parent_path(), unheeded);
    write_file(path, as_bytes(text));
  }
  fmt::print(
      "Wrote {}. In that folder, build and test it with:\n"
      "  cmake -S . -B build && cmake --build build && ctest --test-dir build\n",
      folder.string());
  return 0;
}

}  // namespace rasm::cli

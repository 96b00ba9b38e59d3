#include "assembly_options.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/split.hpp>
#include <cerrno>
#include <filesystem>

namespace rasm::cli {
namespace {

i64 parse_integer(const std::string& text, std::string_view what) {
  const bool binary = text.starts_with("0b");
  char* end = nullptr;
  errno = 0;
  const u64 value = std::strtoull(text.c_str() + (binary ? 2 : 0), &end, binary ? 2 : 0);
  if (text.empty() || *end != '\0' || errno != 0)
    throw UsageError(fmt::format("{} must be an integer, not '{}'", what, text));
  return static_cast<i64>(value);
}

void add_feature(const std::string& feature, AssemblerOptions& options) {
  if (!feature.starts_with('+') && !feature.starts_with('-'))
    throw UsageError(fmt::format("feature '{}' must start with + or -", feature));
  const bool on = feature.starts_with('+');
  const Setting setting = on ? Setting::on : Setting::off;
  const std::string name = feature.substr(1);
  if (name == "wavefrontsize64" || name == "wavefrontsize32") {
    const u32 size = name.ends_with("64") ? 64 : 32;
    if (on) options.features.wave_size = size;
    if (!on && options.features.wave_size == size) options.features.wave_size = 0;
  } else if (name == "xnack") {
    options.features.xnack = setting;
  } else if (name == "sramecc") {
    options.features.sramecc = setting;
  } else if (name == "real-true16") {
    options.features.true16 = setting;
  } else {
    options.llvm_features += feature + ',';
  }
}

}  // namespace

AssemblyOptions::AssemblyOptions(Options& options) {
  options.values("include,I", "DIR", include_folders_, "search DIR for .include and .incbin");
  options.values("define,D", "NAME=VALUE", definitions_, "define a symbol; 1 if there is no value");
  options.values("features", "LIST", features_,
                 "such as +wavefrontsize64, -xnack, +real-true16 or +cumode");
}

AssemblerOptions AssemblyOptions::get() const {
  AssemblerOptions options{.include_folders = include_folders_};
  for (const std::string& definition : definitions_) {
    const std::size_t equals = definition.find('=');
    const std::string name = definition.substr(0, equals);
    options.symbols.emplace_back(
        name, equals == std::string::npos ? 1 : parse_integer(definition.substr(equals + 1), name));
  }
  for (const std::string& feature : split_lists(features_)) add_feature(feature, options);
  return options;
}

Arguments split_lists(const Arguments& lists) {
  Arguments items;
  for (const std::string& list : lists) {
    Arguments parts;
    boost::split(parts, list, [](char c) { return c == ','; });
    std::erase(parts, "");
    items.insert(items.end(), parts.begin(), parts.end());
  }
  return items;
}

void keep_input(const std::string& input, const std::string& output) {
  std::error_code missing;
  if (output != "-" && std::filesystem::equivalent(input, output, missing))
    throw UsageError(fmt::format("the output would replace the input '{}'", input));
}

}  // namespace rasm::cli

#include "rasm/suite/launch_file.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "assembler/source_files.hpp"
#include "rasm/emulator/watch.hpp"

namespace rasm {
namespace {

using Keys = std::vector<std::string_view>;
using Kind = Contents::Kind;

const Keys launch_keys{"file",    "kernel", "targets", "needs",   "wave_size", "defines",
                       "include", "grid",   "block",   "cluster", "lds",       "stack",
                       "check",   "allow",  "cache",   "timeout", "smoke",     "args"};
const Keys source_keys{"fill", "values", "ramp", "random", "seed", "file"};
/// Each makes an argument something other than a buffer.
const Keys value_keys{"value", "local", "bytes"};

Keys operator+(Keys some, const Keys& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

class Reader {
 public:
  explicit Reader(const std::string& path) : file_(assembler::clean_source(path, read_file(path))) {
    for (std::size_t at = 0; at < file_.text.size(); at = file_.text.find('\n', at) + 1)
      line_starts_.push_back(at);
  }

  std::optional<std::vector<LaunchTest>> read() {
    try {
      top_ = toml::parse(file_.text);
    } catch (const toml::parse_error& error) {
      fail(error.source(), std::string(error.description()));
    }
    if (!top_.contains("launch_format") && !top_.contains("launch")) return std::nullopt;
    check_format();
    check_keys(top_, launch_keys + Keys{"launch_format", "launch"});

    std::vector<LaunchTest> launches;
    std::set<std::string> names;
    for (const toml::node* node : list(top_.get("launch"))) {
      launches.push_back(read_launch(table(*node)));
      if (!names.insert(launches.back().name).second)
        fail(*node, fmt::format("another launch is named '{}'", launches.back().name));
    }
    if (launches.empty()) fail(*top_.get("launch_format"), "the file has no [[launch]]");
    return launches;
  }

 private:
  Location locate(const toml::source_region& region) const {
    constexpr std::size_t longest_shown = 200;
    Location location{.file = file_.name, .line = region.begin.line, .column = region.begin.column};
    if (location.line == 0 || location.line > line_starts_.size()) return location;
    const std::size_t start = line_starts_[location.line - 1];
    const std::size_t size = std::string_view(file_.text).substr(start, longest_shown).find('\n');
    if (size != std::string_view::npos) location.text = file_.text.substr(start, size);
    if (region.end.line == region.begin.line) location.width = region.end.column - location.column;
    return location;
  }

  [[noreturn]] void fail(const toml::source_region& region, std::string message) const {
    throw Error(Diagnostic{.message = std::move(message), .location = locate(region)});
  }
  [[noreturn]] void fail(const toml::node& node, std::string message) const {
    fail(node.source(), std::move(message));
  }

  /// Gives an `Error` of `read` the node's place.
  auto at(const toml::node& node, const auto& read) const try {
    return read();
  } catch (const Error& error) {
    fail(node, error.diagnostics().front().message);
  }

  template <class T>
  const auto& as(const toml::node& node, std::string_view what) const {
    const auto* value = node.as<T>();
    if (value == nullptr) fail(node, fmt::format("expected {}", what));
    return *value;
  }
  const toml::table& table(const toml::node& node) const {
    return as<toml::table>(node, "a table, such as { key = value }");
  }
  const std::string& text(const toml::node& node) const {
    return as<std::string>(node, "text in quotes").get();
  }
  bool flag(const toml::node* node) const {
    return node != nullptr && as<bool>(*node, "true or false").get();
  }
  std::string path(const toml::node& node) const {
    const std::filesystem::path folder = std::filesystem::path(file_.name).parent_path();
    const std::string joined = folder / text(node);
    return joined == "-" ? "./-" : joined;
  }

  /// Text in quotes serves for what TOML has no number for, such as a large u64.
  std::string numeral(const toml::node& node) const {
    if (const auto* integer = node.as_integer()) {
      const bool bits = integer->flags() != toml::value_flags::none;
      return bits ? fmt::format("{:#x}", integer->get()) : fmt::to_string(integer->get());
    }
    if (const auto* real = node.as_floating_point()) return fmt::to_string(real->get());
    return as<std::string>(node, "a number").get();
  }
  u64 number(const toml::node& node, const ElementType& type) const {
    return at(node, [&, digits = numeral(node)] { return type.parse(digits); });
  }
  u64 number(const toml::node& node, std::string_view type) const {
    return number(node, ElementType::named(type));
  }

  /// One value stands for a list of one.
  static std::vector<const toml::node*> list(const toml::node* node) {
    if (node == nullptr) return {};
    if (!node->is_array()) return {node};
    std::vector<const toml::node*> items;
    for (const toml::node& item : *node->as_array()) items.push_back(&item);
    return items;
  }

  Dim3 size(const toml::node& node) const {
    const std::vector items = list(&node);
    if (items.empty() || items.size() > 3) fail(node, "expected one to three numbers");
    Dim3 extents{1, 1, 1};
    for (std::size_t d = 0; d < items.size(); ++d) extents[d] = number(*items[d], "u32");
    return extents;
  }

  void check_keys(const toml::table& entries, const Keys& known) const {
    for (const auto& [key, value] : entries) {
      if (std::ranges::count(known, key.str()) != 0) continue;
      const std::string hint = did_you_mean(key.str(), known);
      fail(key.source(),
           fmt::format("unknown key '{}'{}", key.str(),
                       hint.empty() ? fmt::format("; use {}", fmt::join(known, ", ")) : hint));
    }
  }

  /// Before the keys, since a newer format may have others.
  void check_format() const {
    const toml::node* format = top_.get("launch_format");
    if (format == nullptr) {
      fail(*top_.get("launch"),
           fmt::format("a launch file starts with 'launch_format = {}'", newest_launch_format));
    }
    const i64 version = as<i64>(*format, "a whole number").get();
    if (version < 1) fail(*format, fmt::format("there is no launch format {}", version));
    if (version > newest_launch_format) {
      fail(*format, fmt::format("launch format {} needs a newer rasm; this one reads up to {}",
                                version, newest_launch_format));
    }
  }

  /// What the top of the file says holds for each launch that does not say otherwise.
  const toml::node* setting(const toml::table& launch, std::string_view key) const {
    return launch.contains(key) ? launch.get(key) : top_.get(key);
  }
  const toml::node& required(const toml::table& launch, std::string_view key) const {
    const toml::node* node = setting(launch, key);
    if (node == nullptr) fail(launch, fmt::format("the launch has no '{}'", key));
    return *node;
  }

  LaunchTest read_launch(const toml::table& launch) const {
    check_keys(launch, launch_keys + Keys{"name"});
    LaunchTest test{.name = text(required(launch, "name")), .location = locate(launch.source())};
    if (test.name.empty()) fail(*launch.get("name"), "the name is empty");
    read_code(launch, test);
    read_targets(launch, test);
    read_shape(launch, test);
    read_settings(launch, test);

    const std::vector nodes = list(setting(launch, "args"));
    for (const toml::node* node : nodes)
      test.arguments.push_back(read_argument(table(*node), nodes, test.arguments.size()));
    const bool expects = std::ranges::any_of(
        test.arguments, [](const LaunchArgument& one) { return one.expectation.has_value(); });
    if (!flag(setting(launch, "smoke")) && !expects) {
      fail(launch,
           "the launch expects nothing; give a buffer an 'expect', or say 'smoke = true' if it "
           "need only run cleanly");
    }
    return test;
  }

  void read_code(const toml::table& launch, LaunchTest& test) const {
    test.path = path(required(launch, "file"));
    if (const toml::node* kernel = setting(launch, "kernel")) test.load.kernel = text(*kernel);
    AssemblerOptions& assembler = test.load.assembler;
    for (const toml::node* folder : list(setting(launch, "include")))
      assembler.include_folders.push_back(path(*folder));
    if (const toml::node* defines = setting(launch, "defines")) {
      for (const auto& [name, value] : table(*defines))
        assembler.symbols.emplace_back(name.str(), static_cast<i64>(number(value, "i64")));
    }
    if (const toml::node* lanes = setting(launch, "wave_size")) {
      const u32 count = assembler.features.wave_size = number(*lanes, "u32");
      if (count != 32 && count != 64) fail(*lanes, "a wave has 32 or 64 lanes");
      test.needs.push_back(fmt::format("wave{}", count));
    }
  }

  void read_targets(const toml::table& launch, LaunchTest& test) const {
    const toml::node* targets = setting(launch, "targets");
    for (const toml::node* node : list(targets)) {
      for (std::string& id : at(*node, [&, name = text(*node)] { return targets_named(name); }))
        if (std::ranges::count(test.targets, id) == 0) test.targets.push_back(std::move(id));
    }
    if (targets != nullptr && test.targets.empty()) fail(*targets, "the list of targets is empty");

    for (const toml::node* node : list(setting(launch, "needs"))) {
      const std::string& name = test.needs.emplace_back(text(*node));
      const std::span processors = Registry::standard().processors();
      if (std::ranges::any_of(processors, [&](auto* one) { return !!one->find_capability(name); }))
        continue;
      std::set<std::string_view> known;
      for (const Processor* processor : processors)
        for (const Capability& capability : processor->capabilities) known.insert(capability.name);
      fail(*node, fmt::format("unknown capability '{}'{}", name,
                              did_you_mean(name, Keys(known.begin(), known.end()))));
    }
  }

  void read_shape(const toml::table& launch, LaunchTest& test) const {
    Launch& shape = test.launch;
    shape.grid = size(required(launch, "grid"));
    if (const toml::node* block = setting(launch, "block")) {
      shape.block = size(*block);
      test.has_block = true;
    }
    if (const toml::node* cluster = setting(launch, "cluster")) shape.cluster = size(*cluster);
    if (const toml::node* lds = setting(launch, "lds")) shape.dynamic_lds = number(*lds, "u32");
    if (const toml::node* stack = setting(launch, "stack"))
      shape.stack_bytes = number(*stack, "u32");
  }

  void read_settings(const toml::table& launch, LaunchTest& test) const {
    for (const std::string key : {"check", "allow", "cache", "timeout"}) {
      const toml::node* node = setting(launch, key);
      if (node == nullptr) continue;
      std::vector<std::string> items;
      for (const toml::node* item : list(node))
        items.push_back(key == "timeout" ? numeral(*item) : text(*item));
      test.settings[key] = fmt::to_string(fmt::join(items, key == "allow" ? "\n" : ","));
      try {
        const Watch trial({{key, test.settings[key]}});
      } catch (const BadSetting& error) {
        fail(*node, std::string(error.what()).substr(2));
      }
    }
  }

  LaunchArgument read_argument(const toml::table& entries, std::span<const toml::node* const> all,
                               std::size_t position) const {
    const Keys common{"name", "offset"};
    check_keys(entries, common + value_keys + source_keys + Keys{"type", "shape", "expect"});
    LaunchArgument read{.location = locate(entries.source())};
    if (const toml::node* type = entries.get("type"))
      read.type = at(*type, [name = text(*type)] { return &ElementType::named(name); });

    if (const toml::node* value = entries.get("value")) {
      allow_only(entries, common + Keys{"value", "type"}, "value");
      if (read.type == nullptr) fail(entries, "a value needs a 'type', such as \"u32\"");
      read.argument = Argument::number(*read.type, number(*value, *read.type));
    } else if (const toml::node* local = entries.get("local")) {
      allow_only(entries, common + Keys{"local"}, "local");
      read.argument = Argument::local(number(*local, "u32"));
    } else if (const toml::node* file = entries.get("bytes")) {
      allow_only(entries, common + Keys{"bytes"}, "bytes");
      const std::string bytes = at(*file, [name = path(*file)] { return read_file(name); });
      read.argument.value.assign(as_bytes(bytes).begin(), as_bytes(bytes).end());
    } else {
      read_buffer(entries, all, position, read);
    }
    if (const toml::node* name = entries.get("name")) read.argument.name = text(*name);
    if (const toml::node* offset = entries.get("offset"))
      read.argument.offset = number(*offset, "u32");
    return read;
  }

  void allow_only(const toml::table& entries, const Keys& keys, std::string_view reason) const {
    for (const auto& [key, value] : entries)
      if (std::ranges::count(keys, key.str()) == 0)
        fail(key.source(), fmt::format("'{}' does not go with '{}'", key.str(), reason));
  }

  void read_buffer(const toml::table& entries, std::span<const toml::node* const> all,
                   std::size_t position, LaunchArgument& buffer) const {
    buffer.argument = Argument::pointer(0);
    if (const toml::node* shape = entries.get("shape")) {
      buffer.shape.emplace();
      for (const toml::node* extent : list(shape)) buffer.shape->push_back(number(*extent, "u64"));
    }
    buffer.contents = read_contents(entries, all, position);
    if (const toml::node* expect = entries.get("expect")) {
      buffer.expectation = read_expectation(table(*expect), all, position);
    } else if (!buffer.contents) {
      fail(entries,
           "the argument needs a 'value', contents such as 'fill = 0', or an 'expect' if it is an "
           "output");
    }
  }

  Expectation read_expectation(const toml::table& entries, std::span<const toml::node* const> all,
                               std::size_t position) const {
    check_keys(entries, source_keys + Keys{"same_as", "atol", "rtol", "equal_nan"});
    std::optional<Contents> contents = read_contents(entries, all, position);
    if (!contents)
      fail(entries, fmt::format("'expect' needs one of {}", fmt::join(Contents::keys, ", ")));
    const auto tolerance = [&](std::string_view key) -> std::optional<f64> {
      const toml::node* node = entries.get(key);
      if (node == nullptr) return std::nullopt;
      const auto value = std::bit_cast<f64>(number(*node, "f64"));
      if (!std::isfinite(value) || value < 0) fail(*node, "a tolerance is finite, and 0 or more");
      return value;
    };
    return {std::move(*contents), tolerance("atol"), tolerance("rtol"),
            flag(entries.get("equal_nan"))};
  }

  std::optional<Contents> read_contents(const toml::table& entries,
                                        std::span<const toml::node* const> all,
                                        std::size_t position) const {
    std::optional<Contents> contents;
    for (std::size_t kind = 0; kind < Contents::keys.size(); ++kind) {
      const toml::node* node = entries.get(Contents::keys[kind]);
      if (node == nullptr) continue;
      if (contents) {
        fail(*node, fmt::format("'{}' does not go with '{}'", Contents::keys[kind],
                                Contents::keys[static_cast<u8>(contents->kind)]));
      }
      contents = {.kind = static_cast<Kind>(kind), .location = locate(node->source())};
      read_source(*node, all, *contents);
    }
    const toml::node* seed = entries.get("seed");
    if (contents && contents->kind == Kind::random) {
      contents->seed = seed != nullptr ? number(*seed, "u64") : position + 1;
    } else if (seed != nullptr) {
      fail(*seed, "'seed' goes only with 'random'");
    }
    return contents;
  }

  void read_source(const toml::node& node, std::span<const toml::node* const> all,
                   Contents& contents) const {
    if (contents.kind == Kind::file) {
      contents.path = path(node);
    } else if (contents.kind == Kind::same_as) {
      const auto other = std::ranges::find(all, text(node), [&](const toml::node* argument) {
        return table(*argument)["name"].value_or(std::string());
      });
      if (other == all.end()) fail(node, fmt::format("no argument is named '{}'", text(node)));
      contents.other = other - all.begin();
    } else if (contents.kind == Kind::fill) {
      contents.numbers = {numeral(node)};
    } else if (contents.kind == Kind::values) {
      for (const toml::node* row = &node; row != nullptr && row->is_array();
           row = row->as_array()->get(0))
        contents.extents.push_back(row->as_array()->size());
      read_values(node, contents.extents, contents.numbers);
    } else {
      for (const toml::node* item : list(&node)) contents.numbers.push_back(numeral(*item));
      if (contents.numbers.size() != 2)
        fail(node, contents.kind == Kind::ramp ? "expected [start, step]" : "expected [low, high]");
    }
  }

  void read_values(const toml::node& node, std::span<const u64> extents,
                   std::vector<std::string>& numbers) const {
    if (extents.empty()) {
      numbers.push_back(numeral(node));
      return;
    }
    if (!node.is_array() || node.as_array()->size() != extents.front())
      fail(node, fmt::format("expected a row of {}, as the first one is", extents.front()));
    for (const toml::node& item : *node.as_array()) read_values(item, extents.subspan(1), numbers);
  }

  assembler::SourceFile file_;
  std::vector<std::size_t> line_starts_;
  toml::table top_;
};

}  // namespace

std::optional<std::vector<LaunchTest>> read_launch_file(const std::string& path) {
  return Reader(path).read();
}

std::vector<std::string> targets_named(const std::string& pattern) {
  if (pattern != "all" && pattern.find_first_of("*?[") == std::string::npos)
    return {find_target(pattern).id()};
  std::vector<std::string> names;
  for (const Processor* processor : Registry::standard().processors()) {
    const std::string name(processor->name);
    if (pattern == "all" || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0) names.push_back(name);
  }
  if (names.empty())
    throw Error(fmt::format("no target matches '{}'; 'rasm archs' lists them", pattern));
  return names;
}

}  // namespace rasm

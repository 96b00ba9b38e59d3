#include "rasm/core/registry.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "rasm/core/plugin.hpp"

namespace rasm {
namespace {

namespace fs = std::filesystem;

struct Module {
  std::string name;
  boost::dll::shared_library library;
  const Plugin* plugin = nullptr;
};

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  return boost::split(parts, text, [&](char c) { return c == separator; });
}

/// The dynamic loader maps a file without looking at its size, and a cut one kills the process.
/// The section headers come last, so they show any cut.
void require_whole_elf(const fs::path& path) {
  Elf64_Ehdr header{};
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (!file || std::string_view(reinterpret_cast<char*>(header.e_ident), SELFMAG) != ELFMAG)
    throw Error("it is not a shared library");
  if (header.e_shoff + u64{header.e_shnum} * header.e_shentsize > fs::file_size(path))
    throw Error("it is truncated");
}

Module load(const fs::path& path) {
  if (!fs::exists(path)) throw Error("there is no such file");
  require_whole_elf(path);
  Module module{
      .name = path.stem(),
      .library = boost::dll::shared_library(fs::absolute(path), boost::dll::load_mode::rtld_now)};
  if (!module.library.has("rasm_plugin")) throw Error("it is not a rasm plugin");
  const auto& entry = module.library.get<const PluginEntry>("rasm_plugin");
  if (entry.interface_version != plugin_interface_version) {
    throw Error(fmt::format("it is built for interface version {}, and this rasm has version {}",
                            entry.interface_version, plugin_interface_version));
  }
  module.plugin = &entry.instance();
  return module;
}

std::vector<fs::path> modules_at(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path))
    if (entry.path().extension() == ".so") files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

/// An empty entry or a dot would run whatever module lies where rasm happens to be called.
bool is_current_folder(const fs::path& path) {
  return path.empty() || path.lexically_normal() == ".";
}

std::vector<std::string> standard_paths() {
  const fs::path folder = boost::dll::this_line_location().parent_path() / "rasm" / "plugins";
  // Shipped plugins are asked for by name, so that a missing one is noticed.
  std::vector<std::string> paths;
  for (const std::string& name : split(RASM_SHIPPED_PLUGINS, ':'))
    paths.push_back(folder / (name + ".so"));
  if (const char* extra = ::secure_getenv("RASM_PLUGIN_PATH"))
    for (const std::string& path : split(extra, ':'))
      if (!is_current_folder(path)) paths.push_back(path);
  // Last, so that a plugin that is being worked on is not hidden by its installed copy.
  paths.push_back(folder);
  return paths;
}

void apply_feature(std::string_view feature, TargetOptions& options) {
  const bool on = feature.ends_with('+');
  const std::string_view name = feature.substr(0, feature.size() - 1);
  if (!(on || feature.ends_with('-')) || (name != "xnack" && name != "sramecc")) {
    throw Error(fmt::format(
        "unknown target feature '{}'; there are xnack+, xnack-, sramecc+ and sramecc-", feature));
  }
  (name == "xnack" ? options.xnack : options.sramecc) = on ? Setting::on : Setting::off;
}

void complete(const Processor& processor, TargetOptions& options) {
  const auto require = [&](const std::string& capability) {
    if (processor.find_capability(capability).value_or(0) == 0)
      throw Error(fmt::format("{} does not have {}", processor.name, capability));
  };
  if (options.xnack != Setting::any) require("xnack");
  if (options.sramecc != Setting::any) require("sramecc");
  if (options.wave_size == 0)
    options.wave_size = processor.find_capability("wave32").value_or(0) != 0 ? 32 : 64;
  require(fmt::format("wave{}", options.wave_size));
}

}  // namespace

struct Registry::State {
  std::vector<Module> modules;
  std::vector<const Processor*> processors;
  std::vector<Diagnostic> problems;
  std::mutex targets_mutex;
  std::vector<std::unique_ptr<Target>> targets;

  void add(const fs::path& file) {
    const Module& module = modules.emplace_back(load(file));
    for (const Processor& processor : module.plugin->processors())
      if (find(processor.name) == nullptr) processors.push_back(&processor);
  }

  template <class Action>
  void note_failure(const fs::path& path, const Action& action) {
    try {
      action();
    } catch (const std::exception& error) {
      problems.push_back(
          {.severity = Severity::warning,
           .message = fmt::format("cannot load plugin '{}': {}", path.string(), error.what())});
    }
  }

  const Processor* find(std::string_view name) const {
    const auto found = std::ranges::find(processors, name, &Processor::name);
    return found == processors.end() ? nullptr : *found;
  }

  const Module& owner(const Processor& processor) const {
    return *std::ranges::find_if(modules, [&](const Module& module) {
      return std::ranges::any_of(module.plugin->processors(),
                                 [&](const Processor& own) { return &own == &processor; });
    });
  }

  [[noreturn]] void fail_unknown(std::string_view name) const {
    std::vector<std::string_view> names(processors.size());
    std::ranges::transform(processors, names.begin(), &Processor::name);
    const std::string hint = did_you_mean(name, names);
    throw Error(fmt::format("unknown target '{}'{}", name,
                            hint.empty() ? "; 'rasm archs' lists them" : hint));
  }
};

Registry::Registry(std::span<const std::string> paths) : state_(std::make_unique<State>()) {
  std::vector<fs::path> tried;
  for (const std::string& path : paths) {
    state_->note_failure(path, [&] {
      for (const fs::path& file : modules_at(path)) {
        if (std::ranges::count(tried, file) != 0) continue;
        tried.push_back(file);
        state_->note_failure(file, [&] { state_->add(file); });
      }
    });
  }
}

Registry::~Registry() = default;

const Registry& Registry::standard() {
  // Never destroyed: a host program's exit handlers may still launch kernels.
  static const Registry* const registry = new Registry(standard_paths());
  return *registry;
}

std::span<const Diagnostic> Registry::problems() const { return state_->problems; }

std::span<const Processor* const> Registry::processors() const { return state_->processors; }

std::string_view Registry::plugin_of(const Processor& processor) const {
  return state_->owner(processor).name;
}

const Target& Registry::target(std::string_view id, TargetOptions options) const {
  const std::vector<std::string> parts = split(id, ':');
  const Processor* processor = state_->find(parts.front());
  if (processor == nullptr) state_->fail_unknown(parts.front());
  for (const std::string& feature : std::span(parts).subspan(1)) apply_feature(feature, options);
  complete(*processor, options);

  const std::scoped_lock lock(state_->targets_mutex);
  for (const std::unique_ptr<Target>& target : state_->targets)
    if (&target->processor() == processor && target->options() == options) return *target;
  return *state_->targets.emplace_back(
      state_->owner(*processor).plugin->make_target(*processor, options));
}

}  // namespace rasm

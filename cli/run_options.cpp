#include "run_options.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "assembly_options.hpp"
#include "rasm/emulator/arrays.hpp"

namespace rasm::cli {

u32 parse_count(std::string_view option, std::string_view text) {
  return as_usage(option, [&] { return ElementType::named("u32").parse(text); });
}

void keep_apart(const Arguments& inputs, const Arguments& outputs) {
  namespace fs = std::filesystem;
  std::set<fs::path> written;
  for (const std::string& output : outputs) {
    std::error_code unknown;  // Opening the file gives the better message.
    if (output.empty() || output == "-" || fs::is_character_file(output, unknown)) continue;
    for (const std::string& input : inputs) keep_input(input, output);
    const fs::path path = fs::weakly_canonical(fs::absolute(output), unknown);
    if (!unknown && !written.insert(path).second)
      throw UsageError(fmt::format("two outputs would be written to '{}'", output));
  }
}

RunFlags::RunFlags(Options& options) {
  using Kind = Watch::Setting::Kind;
  for (const auto& [name, kind, placeholder, help] : Watch::settings()) {
    if (kind == Kind::flag) {
      options.flag(name, flags_[name], help.c_str());
    } else if (kind == Kind::repeated) {
      options.values(name, placeholder, lists_[name], help.c_str());
    } else {
      options.value(name, placeholder, texts_[name], help.c_str());
    }
  }
}

Watch::Values RunFlags::values() const {
  Watch::Values values = texts_;
  for (const auto& [name, on] : flags_) values[name] = on ? "1" : "";
  for (const auto& [name, list] : lists_) values[name] = fmt::to_string(fmt::join(list, "\n"));
  return values;
}

Arguments RunFlags::reports() const {
  Arguments paths;
  for (const Watch::Setting& setting : Watch::settings())
    if (setting.kind == Watch::Setting::Kind::report) paths.push_back(texts_.at(setting.name));
  return paths;
}

Watch RunFlags::watch() const try { return Watch(values()); } catch (const BadSetting& error) {
  throw UsageError(error.what());
}

}  // namespace rasm::cli

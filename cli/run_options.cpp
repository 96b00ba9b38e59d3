#include "run_options.hpp"

#include <fmt/format.h>

#include "rasm/emulator/arrays.hpp"

namespace rasm::cli {

u32 parse_count(std::string_view option, std::string_view text) {
  return as_usage(option, [&] { return ElementType::named("u32").parse(text); });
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

Watch RunFlags::watch() const try { return Watch(values()); } catch (const BadSetting& error) {
  throw UsageError(error.what());
}

}  // namespace rasm::cli

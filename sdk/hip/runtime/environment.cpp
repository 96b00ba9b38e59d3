#include "environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "calls.hpp"
#include "rasm/emulator/watch.hpp"
#include "session.hpp"

namespace rasm::hip {
namespace {

namespace fs = std::filesystem;

/// Read as the library is loaded, since a program may change its environment.
struct Settings {
  Watch::Values values;
  Tally unheard{};
  Tally* tally = &unheard;

  Settings() {
    for (const char* name : {"arch", "devices", "tally"}) read(name);
    for (const Watch::Setting& setting : Watch::settings()) read(setting.name);
    try {
      if (!values["tally"].empty()) tally = &Tally::map(values["tally"]);
    } catch (const Error& error) {
      warn_once(fmt::format("{}; findings will not change its exit status", error.what()));
    }
  }

  void read(const char* name) {
    const char* value = std::getenv(variable_for(name).c_str());
    values[name] = value != nullptr ? value : "";
  }
};

/// `stats.json` for the first process that launches a kernel, then `stats.2.json` and so on.
Watch::Values with_numbered_reports(Watch::Values values, u32 number) {
  for (const Watch::Setting& setting : Watch::settings()) {
    fs::path path = values[setting.name];
    if (number == 1 || setting.kind != Watch::Setting::Kind::report || !path.is_absolute() ||
        fs::is_other(path))
      continue;
    values[setting.name] =
        path.replace_extension(fmt::format("{}{}", number, path.extension().string()));
  }
  return values;
}

struct Launcher;
std::atomic<Launcher*> launcher = nullptr;

struct Launcher {
  pid_t process = ::getpid();
  Watch watch{with_numbered_reports(the<Settings>().values, ++the<Settings>().tally->launchers)};

  Launcher() { launcher = this; }
};

}  // namespace

const Target* emulated_target() try {
  const std::string& arch = the<Settings>().values["arch"];
  if (arch.empty()) throw Error("this is rasm's HIP runtime, which works under 'rasm exec'");
  return &find_target(arch);
} catch (const Error& error) {
  warn_once(error.what());
  return nullptr;
}

u32 device_count() {
  const u64 count = std::strtoul(the<Settings>().values["devices"].c_str(), nullptr, 10);
  return std::clamp<u64>(count, 1, most_devices);
}

const RunOptions& run_options() { return the<Launcher>().watch.options(); }

void report_findings(std::span<const Diagnostic> findings, std::string_view kernel) {
  if (!findings.empty()) the<Settings>().tally->failed = true;
  for (Diagnostic finding : findings) {
    // The place may be in a header that many kernels share, as that of `atomicAdd` is.
    if (!kernel.empty())
      finding.notes.push_back(
          {.severity = Severity::note, .message = fmt::format("in kernel {}", kernel)});
    say_once(finding, kernel);
  }
}

void write_reports() try {
  Launcher* own = launcher;
  if (own == nullptr || own->process != ::getpid()) return;
  ++the<Settings>().tally->reporters;
  own->watch.write_reports();
} catch (const Error& error) {
  report_findings(error.diagnostics());
}

}  // namespace rasm::hip

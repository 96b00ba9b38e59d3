#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include "rasm/hip/programs.hpp"
#include "session.hpp"

namespace rasm::hip {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view deed, int error = errno) {
  throw Error(fmt::format("cannot {}: {}", deed, std::generic_category().message(error)));
}

void warn(std::string message) {
  fmt::print(stderr, "{}",
             to_string({.severity = Severity::warning, .message = std::move(message)}));
}

/// A file in memory, which needs no clearing up. Other processes find it through /proc.
class TallyFile {
 public:
  TallyFile() : descriptor_(::memfd_create("rasm-exec", MFD_CLOEXEC)) {
    if (::ftruncate(descriptor_, sizeof(Tally)) != 0) fail_to("make a file in memory");
  }
  TallyFile(const TallyFile&) = delete;
  TallyFile& operator=(const TallyFile&) = delete;
  ~TallyFile() { ::close(descriptor_); }

  std::string path() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor_); }

 private:
  int descriptor_;
};

/// Leaves signals to the child while it runs: a terminal sends it SIGINT and SIGQUIT itself.
class SignalRelay {
 public:
  explicit SignalRelay(pid_t child) {
    receiver = child;
    const auto pass_on = +[](int signal) { ::kill(receiver, signal); };
    for (auto& [signal, handler] : previous_)
      handler = std::signal(signal, signal == SIGINT || signal == SIGQUIT ? SIG_IGN : pass_on);
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (const auto& [signal, handler] : previous_) std::signal(signal, handler);
  }

 private:
  static inline std::atomic<pid_t> receiver;
  std::array<std::pair<int, void (*)(int)>, 4> previous_{
      {{SIGINT, {}}, {SIGQUIT, {}}, {SIGTERM, {}}, {SIGHUP, {}}}};
};

std::vector<std::string> environment_with(const Watch::Values& settings) {
  const fs::path redirect = own_folder() / "redirect.so";
  if (!fs::exists(redirect)) throw Error(fmt::format("'{}' is missing", redirect.string()));
  if (redirect.string().find(':') != std::string::npos)
    throw Error(fmt::format("the loader cannot take the colon in '{}'", redirect.string()));

  std::string auditors = "LD_AUDIT=" + redirect.string();
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("LD_AUDIT=")) {
      if (!text.starts_with(variable_for(""))) environment.emplace_back(text);
    } else if (text.find(redirect.string()) == std::string_view::npos) {
      auditors += fmt::format(":{}", text.substr(text.find('=') + 1));
    }
  }
  environment.push_back(auditors);
  for (const auto& [name, value] : settings)
    if (!value.empty()) environment.push_back(variable_for(name) + '=' + value);
  return environment;
}

std::vector<char*> pointers_to(std::span<const std::string> texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int run_to_end(std::span<const std::string> command, std::span<const std::string> environment) {
  pid_t child = 0;
  if (const int error =
          ::posix_spawnp(&child, command.front().c_str(), nullptr, nullptr,
                         pointers_to(command).data(), pointers_to(environment).data()))
    fail_to(fmt::format("run '{}'", command.front()), error);
  const SignalRelay relay(child);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0)
    if (errno != EINTR) fail_to("wait for the program");
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  // The shell would have said so, but it sees only rasm.
  const int signal = WTERMSIG(status);
  if (signal != SIGINT && signal != SIGPIPE)
    warn(fmt::format("'{}' was ended by a signal: {}", command.front(), ::strsignal(signal)));
  return 128 + signal;
}

}  // namespace

fs::path own_folder() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&own_folder), &library);
  return fs::canonical(library.dli_fname).parent_path() / "rasm" / "hip";
}

std::string variable_for(std::string_view setting) {
  std::string name = "RASM_HIP_";
  for (const char c : setting) name += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

Tally& Tally::map(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) fail_to("reach rasm exec");
  void* page = ::mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (page == MAP_FAILED) fail_to("reach rasm exec");
  return *static_cast<Tally*>(page);
}

int exec(std::span<const std::string> command, const ExecOptions& options) {
  if (command.empty()) throw Error("there is no program to run");
  if (options.devices == 0 || options.devices > most_devices)
    throw BadSetting(fmt::format("--devices: it takes 1 to {}", most_devices));
  find_target(options.arch).emulation();
  Watch watch(options.settings);

  Watch::Values settings = options.settings;
  bool has_reports = false;
  for (const Watch::Setting& setting : Watch::settings()) {
    using enum Watch::Setting::Kind;
    std::string& path = settings[setting.name];
    if ((setting.kind != report && setting.kind != input) || path.empty()) continue;
    has_reports |= setting.kind == report;
    if (path != "-") path = fs::absolute(path);
  }
  const TallyFile file;
  const Tally& tally = Tally::map(file.path());
  settings["arch"] = options.arch;
  settings["devices"] = std::to_string(options.devices);
  settings["tally"] = file.path();

  const int status = run_to_end(command, environment_with(settings));
  if (tally.launchers == 0) watch.write_reports();
  if (has_reports && tally.reporters < tally.launchers)
    warn("a process did not get to write its reports");
  return tally.failed ? 1 : status;
}

}  // namespace rasm::hip

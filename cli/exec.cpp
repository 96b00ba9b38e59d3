#include <algorithm>
#include <csignal>

#include "rasm/hip/programs.hpp"
#include "run_options.hpp"

namespace rasm::cli {

int exec(const Arguments& arguments) try {
  hip::ExecOptions exec;
  std::string devices = std::to_string(exec.devices);
  Arguments command;
  Options options(R"(rasm exec --arch A [OPTION]... -- PROGRAM [ARG]...

Runs a HIP program, and the programs that it starts, on the emulator. The exit status is the
program's, or 1 after a finding or a fault.)");
  options.files(command, 0, ~0U);
  options.value("arch", "A", exec.arch, "the processor that the program finds");
  options.value("devices", "N", devices, "how many of them; 2 by default");
  RunFlags flags(options);
  const auto dashes = std::ranges::find(arguments, "--");
  options.parse({arguments.begin(), dashes});
  if (dashes != arguments.end()) command.insert(command.end(), dashes + 1, arguments.end());
  if (exec.arch.empty()) throw UsageError("--arch is missing; 'rasm archs' lists the targets");
  if (command.empty()) throw UsageError("no program; name it after --");
  keep_apart({command.front()}, flags.reports());
  exec.devices = parse_count("--devices", devices);
  exec.settings = flags.values();
  std::signal(SIGXFSZ, SIG_DFL);
  return hip::exec(command, exec);
} catch (const BadSetting& error) {
  throw UsageError(error.what());
}

}  // namespace rasm::cli

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "command.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::cli {
namespace {

constexpr std::array commands{
    Command{"run", &run, "run a kernel on the emulator"},
    Command{"as", &as, "assemble text into a code object"},
    Command{"dis", &dis, "write a code object as text that assembles again"},
    Command{"check", &check, "find missing waits and no-ops, without running"},
    Command{"test", &test, "run launch files, and compare their results"},
    Command{"explain", &explain, "describe a target or an instruction"},
    Command{"exec", &exec, "run a HIP program on the emulator"},
    Command{"hipcc", &hipcc, "compile a HIP program"},
    Command{"archs", &archs, "list the processors"},
    Command{"new-plugin", &new_plugin, "start a plugin for another processor"},
    Command{"completions", &completions, "write a shell's completion script"},
    Command{"manual", &manual, "write the manual page"},
};

void print_usage(std::FILE* stream) {
  fmt::print(stream, "usage: rasm COMMAND [OPTION]...\n\n");
  for (const Command& command : commands)
    fmt::print(stream, "  {:13}{}\n", command.name, command.about);
  fmt::print(stream, "\n'rasm COMMAND --help' lists a command's options.\n");
}

const Command& find_command(std::string_view name) {
  const auto* found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return *found;
  std::array<std::string_view, commands.size()> names;
  std::ranges::transform(commands, names.begin(), &Command::name);
  throw UsageError(fmt::format("unknown command '{}'{}", name, did_you_mean(name, names)));
}

int dispatch(const Arguments& arguments) {
  if (arguments.empty()) {
    print_usage(stderr);
    return 2;
  }
  const std::string& first = arguments.front();
  if (first == "--help" || first == "-h" || first == "help") {
    print_usage(stdout);
    return 0;
  }
  if (first == "--version") {
    fmt::print("rasm {}\n", RASM_VERSION);
    return 0;
  }
  const Command& command = find_command(first);
  report(Registry::standard().problems());
  int status = 0;
  try {
    status = command.run({arguments.begin() + 1, arguments.end()});
  } catch (const Help& help) {
    fmt::print("{}", help.text);
  }
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  return status;
}

int fail(int status, const char* message) {
  report(std::array{Diagnostic{.message = message}});
  return status;
}

}  // namespace

std::span<const Command> all_commands() { return commands; }

}  // namespace rasm::cli

int main(int argc, char** argv) try {
  // A write past `ulimit -f` is then an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  return rasm::cli::dispatch({argv + 1, argv + argc});
} catch (const rasm::cli::UsageError& error) {
  return rasm::cli::fail(2, error.what());
} catch (const rasm::Error& error) {
  rasm::cli::report(error.diagnostics());
  return 1;
} catch (const std::bad_alloc&) {
  return rasm::cli::fail(1, "out of memory");
} catch (const std::exception& error) {
  return rasm::cli::fail(1, error.what());
}

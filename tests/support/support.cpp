#include "support/support.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/files.hpp"

namespace rasm::testing {
namespace {

double seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

}  // namespace

bool long_mode() { return std::getenv("RASM_LONG_TESTS") != nullptr; }

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "rasm-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw Error("cannot make a temporary folder");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view contents) const {
  const std::filesystem::path file = *this / name;
  std::filesystem::create_directories(file.parent_path());
  write_file(file, as_bytes(contents));
  return file;
}

Outcome run_program(const std::vector<std::string>& command, std::string_view input) {
  const TemporaryFolder folder;
  const std::array streams{folder.write("in", input), folder.write("out", ""),
                           folder.write("err", "")};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream)
    ::posix_spawn_file_actions_addopen(&actions, stream, streams.at(stream).c_str(), O_RDWR, 0);

  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& argument : command) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  pid_t child = 0;
  const int failure = ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("cannot start " + command.front());

  int status = 0;
  rusage usage{};
  ::wait4(child, &status, 0, &usage);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = read_file(streams[1]),
          .err = read_file(streams[2]),
          .cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime),
          .peak_bytes = static_cast<u64>(usage.ru_maxrss) * 1024};
}

std::string output_of(const std::vector<std::string>& command, std::string_view input) {
  Outcome outcome = run_program(command, input);
  if (outcome.status != 0)
    throw Error(fmt::format("{} failed:\n{}", fmt::join(command, " "), outcome.err));
  return std::move(outcome.out);
}

Outcome run_rasm(std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), build_path("bin/rasm"));
  return run_program(arguments, input);
}

}  // namespace rasm::testing

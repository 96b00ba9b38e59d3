#include "installation.hpp"

#include <cstdlib>
#include <filesystem>

#include "rasm/core/diagnostic.hpp"

namespace rasm::testing {
namespace {

namespace fs = std::filesystem;

std::string install_and_move() {
  const std::string first = fresh_folder("first");
  std::string prefix = fresh_folder("moved here");
  cmake({"--install", build_path(""), "--prefix", first});
  fs::rename(first, prefix);
  ::setenv("PATH", (prefix + "/bin:" + std::getenv("PATH")).c_str(), 1);
  return prefix;
}

}  // namespace

std::string installed(std::string_view relative) {
  static const std::string prefix = install_and_move();
  return prefix + '/' + std::string(relative);
}

Outcome installed_rasm(const std::vector<std::string>& arguments, const std::string& plugins,
                       std::string_view input) {
  std::vector<std::string> command{"env", "RASM_PLUGIN_PATH=" + plugins, installed("bin/rasm")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_program(command, input);
}

std::string fresh_folder(std::string_view name) {
  const fs::path folder = fs::path(build_path("tests/package-work")) / name;
  fs::remove_all(folder);
  fs::create_directories(folder);
  return folder;
}

std::string build_project(const std::string& source, std::string_view name,
                          const std::string& compiler, const std::vector<std::string>& options) {
  installed("");
  std::string folder = fresh_folder(name);
  std::vector<std::string> arguments{"-S" + source, "-B" + folder,
                                     "-DCMAKE_CXX_COMPILER=" + compiler,
                                     std::string("-DCMAKE_CXX_COMPILER_LAUNCHER=") + RASM_LAUNCHER,
                                     "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  cmake(arguments);
  cmake({"--build", folder});
  return folder;
}

void cmake(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{RASM_CMAKE};
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (const Outcome outcome = run_program(command); outcome.status != 0)
    throw Error(outcome.out + outcome.err);
}

}  // namespace rasm::testing

// This build, installed and then moved, and other projects built against it as a user would.
#pragma once

#include "support/support.hpp"

namespace rasm::testing {

/// A path in the installation, which is made at the first call.
std::string installed(std::string_view relative);

/// Runs the installed rasm, with `plugins` as its `RASM_PLUGIN_PATH`.
Outcome installed_rasm(const std::vector<std::string>& arguments, const std::string& plugins = "",
                       std::string_view input = "");

/// An empty folder. Its path is the same in each run, so that ccache knows what is compiled there.
std::string fresh_folder(std::string_view name);

/// Configures and builds a project, with warnings as errors. It finds rasm through PATH. Gives the
/// build folder, and throws `Error` with the tools' output.
std::string build_project(const std::string& source, std::string_view name,
                          const std::string& compiler,
                          const std::vector<std::string>& options = {});

/// Throws `Error` with all the output unless CMake succeeds.
void cmake(const std::vector<std::string>& arguments);

}  // namespace rasm::testing

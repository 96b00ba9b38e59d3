#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "command.hpp"
#include "rasm/hip/programs.hpp"

namespace rasm::cli {

int hipcc(const Arguments& arguments) try {
  // Every other option is clang's, so these are declared only for the help.
  if (arguments.empty() || arguments.front() == "--help" || arguments.front() == "-h") {
    std::string arch;
    bool module = false;
    Arguments files;
    Options options(R"(rasm hipcc --arch A[,A]... FILE... [-o OUT] [CLANG OPTION]...

Compiles and links HIP with clang and Debian's HIP headers. The program runs under 'rasm exec'.)");
    options.files(files, 1, ~0U);
    options.value("arch", "A[,A]...", arch, "the targets to compile kernels for");
    options.flag("genco", module, "write only the kernels, for hipModuleLoad or 'rasm run'");
    options.parse(arguments);
  }
  std::vector<std::string> command = hip::compiler_command(arguments);
  std::vector<char*> pointers(command.size() + 1);
  for (std::size_t at = 0; at < command.size(); ++at) pointers[at] = command[at].data();
  std::signal(SIGXFSZ, SIG_DFL);
  ::execv(pointers.front(), pointers.data());
  throw Error(
      fmt::format("cannot run '{}': {}", command.front(), std::generic_category().message(errno)));
} catch (const BadSetting& error) {
  throw UsageError(error.what());
}

}  // namespace rasm::cli

#include "example.hpp"

#include <fmt/core.h>

#include "rasm/assembler/load.hpp"

namespace example {

void Run::launch(const rasm::Dim3& grid, const rasm::Dim3& block) {
  const rasm::Kernel& kernel = module_.code().kernel();
  rasm::Launch launch{.grid = grid, .block = block};
  rasm::set_arguments(launch, kernel, arguments_);
  std::vector<rasm::Diagnostic> findings = rasm::run(module_, kernel, launch);
  if (!findings.empty()) throw rasm::Error(std::move(findings));
}

void Run::check(std::size_t index, double found, double expected) {
  if (found != expected)
    throw rasm::Error(fmt::format("result {} is {}, and should be {}", index, found, expected));
  ++checked_;
}

int run(int argc, char** argv, rasm::CodeObject (*build)(const rasm::Target&), void (*test)(Run&)) {
  if (argc > 3) {
    fmt::print(stderr, "usage: {} [ARCH [FILE.s]]\n", argv[0]);
    return 2;
  }
  try {
    const std::string arch = argc > 1 ? argv[1] : "gfx942";
    const rasm::CodeObject code =
        argc > 2 ? rasm::load(argv[2], {.arch = arch}) : build(rasm::find_target(arch));
    Run launch(code);
    test(launch);
    fmt::print("{} on {}: all {} results match the host's\n", code.kernel().name, arch,
               launch.checked());
    return 0;
  } catch (const rasm::Error& error) {
    for (const rasm::Diagnostic& diagnostic : error.diagnostics())
      fmt::print(stderr, "{}", to_string(diagnostic));
    return 1;
  }
}

}  // namespace example

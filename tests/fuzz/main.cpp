// rasm-fuzz: libFuzzer on one subject, or that subject's outcome for given inputs.
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/files.hpp"
#include "subjects.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*take)(const uint8_t*, size_t));

namespace rasm::fuzz {
namespace {

constexpr std::string_view usage = R"(usage:
  rasm-fuzz --SUBJECT seed FOLDER COUNT     writes seeds
  rasm-fuzz --SUBJECT show FILE...          prints each input's outcome
  rasm-fuzz --SUBJECT [-FLAG=N]... FOLDER   runs libFuzzer, which lists its flags for -help=1
)";

void write_seeds(const Subject& subject, const std::string& folder, u32 count) {
  std::filesystem::create_directories(folder);
  for (u32 number = 0; number < count; ++number)
    write_file(fmt::format("{}/seed-{}", folder, number), as_bytes(subject.seed(number)));
}

void show(const Subject& subject, std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    fmt::print("{}: ", path);
    std::fflush(stdout);
    fmt::print("{}\n", subject.outcome(read_file(path)));
  }
}

int explore(const Subject& subject, int argc, char** argv) {
  static const Subject& chosen = subject;
  return LLVMFuzzerRunDriver(&argc, &argv, [](const uint8_t* data, size_t size) noexcept {
    chosen.outcome({reinterpret_cast<const char*>(data), size});
    return 0;
  });
}

}  // namespace
}  // namespace rasm::fuzz

// The subject is spelt as an option because libFuzzer passes over those with two dashes.
int main(int argc, char** argv) try {
  using namespace rasm::fuzz;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2 || !words[0].starts_with("--")) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  const Subject& subject = subject_named(words[0].substr(2));
  if (words[1] == "seed" && words.size() == 4) {
    write_seeds(subject, words[2], std::stoul(words[3]));
  } else if (words[1] == "show") {
    show(subject, std::span(words).subspan(2));
  } else {
    return explore(subject, argc, argv);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "rasm-fuzz: %s\n", error.what());
  return 1;
}

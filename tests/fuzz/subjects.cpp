#include "subjects.hpp"

#include <cstdlib>

#include "rasm/core/registry.hpp"
#include "support/support.hpp"

// An input may rightly ask for gigabytes. That fails here as it does under `ulimit -v`.
void* operator new(std::size_t size) {
  void* memory = size <= std::size_t{64} << 20 ? std::malloc(size) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace rasm::fuzz {

std::string Subject::seed(u32 number) const {
  Random random(number);
  return make_seed(random);
}

std::string Subject::outcome(std::string_view input) const try {
  return take(input);
} catch (const Error& error) {
  if (error.diagnostics().empty() || error.diagnostics().back().message.empty())
    throw std::logic_error("a refusal has no message");
  return "refused: " + error.diagnostics().back().message;
} catch (const std::bad_alloc&) {
  return "refused: out of memory";
}

const Subject& subject_named(std::string_view name) {
  std::string names;
  for (const Subject* subject : subjects) {
    if (subject->name == name) return *subject;
    names += ' ' + std::string(subject->name);
  }
  throw Error("the subjects are:" + names);
}

const Target& target_from(u8 choice) {
  const std::string_view name = testing::ten_targets.at(choice % 16 % testing::ten_targets.size());
  const Target& plain = find_target(name);
  TargetOptions options;
  if ((choice & 16) != 0 && plain.has("wave64")) options.wave_size = 64;
  if ((choice & 32) != 0) options.true16 = plain.has("prefers_true16") ? Setting::off : Setting::on;
  return find_target(name, options);
}

}  // namespace rasm::fuzz

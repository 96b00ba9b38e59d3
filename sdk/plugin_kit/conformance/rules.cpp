#include "trials.hpp"

namespace rasm::conformance {

std::span<const Rule> rules() {
  static constexpr Rule all[] = {
      {"RandomWordsSurviveDecoding", &try_random_words},
      {"EveryVariantSurvivesDecodingAndText", &try_every_variant},
      {"ACutStreamIsNeverReadPastItsEnd", &try_cut_streams},
      {"EveryOpcodeHasAMeaningOrAReason", &try_meanings},
      {"CapabilitiesAgreeWithTheInstructions", &try_capabilities},
      {"MemoryOpsMoveExactlyTheirBytes", &try_memory_ops},
      {"ABuiltKernelSurvivesItsText", &try_kernel_text},
  };
  return all;
}

std::vector<std::string> Rule::faults_of(const Target& target, bool thorough) const {
  Trial trial{target, thorough};
  try {
    test(trial);
  } catch (const Error& error) {
    trial.faults.emplace_back(error.what());
  }
  return std::move(trial.faults);
}

std::vector<const Target*> targets_of(std::string_view plugin, const Registry& registry) {
  std::vector<const Target*> targets;
  for (const Processor* processor : registry.processors()) {
    if (registry.plugin_of(*processor) != plugin) continue;
    const Target& usual = registry.target(processor->name);
    targets.push_back(&usual);
    if (usual.wave_size() == 32 && usual.has("wave64"))
      targets.push_back(&registry.target(processor->name, {.wave_size = 64}));
  }
  return targets;
}

}  // namespace rasm::conformance

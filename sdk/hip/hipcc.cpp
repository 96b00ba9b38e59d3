#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "rasm/hip/programs.hpp"
#include "session.hpp"

namespace rasm::hip {
namespace {

bool is_source(std::string_view argument) {
  const auto ends_with = [&](std::string_view ending) { return argument.ends_with(ending); };
  return !argument.starts_with('-') &&
         std::ranges::any_of(std::array{".hip", ".cu", ".cpp", ".cc", ".cxx"}, ends_with);
}

/// hipcc's spellings in clang's.
std::vector<std::string> translate(std::span<const std::string> arguments) {
  const bool names_language = std::ranges::any_of(
      arguments, [](const std::string& argument) { return argument.starts_with("-x"); });
  std::vector<std::string> translated;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string& argument = *next++;
    if (argument == "--arch") {
      if (next == arguments.end()) throw BadSetting("--arch needs a target");
      translated.push_back("--offload-arch=" + *next++);
    } else if (argument.starts_with("--arch=")) {
      translated.push_back("--offload-" + argument.substr(2));
    } else if (argument == "--genco") {
      translated.insert(translated.end(), {"--cuda-device-only", "-c"});
    } else if (argument == "-o" && next != arguments.end()) {
      translated.insert(translated.end(), {argument, *next++});
    } else if (is_source(argument) && !names_language) {
      translated.insert(translated.end(), {"-xhip", argument, "-xnone"});
    } else {
      translated.push_back(argument);
    }
  }
  return translated;
}

bool has(std::span<const std::string> arguments, std::string_view start) {
  return std::ranges::any_of(arguments, [&](auto& text) { return text.starts_with(start); });
}

std::vector<std::string> targets_in(std::span<const std::string> arguments) {
  constexpr std::string_view option = "--offload-arch=";
  std::vector<std::string> targets;
  for (const std::string& argument : arguments) {
    if (!argument.starts_with(option)) continue;
    std::istringstream list(argument.substr(option.size()));
    for (std::string target; std::getline(list, target, ',');) targets.push_back(target);
  }
  return targets;
}

/// Debian's device library predates clang's way of finding it, so each of its files is named.
std::vector<std::string> device_library(std::span<const std::string> arguments) {
  const auto file = [](std::string_view name) {
    return fmt::format("--hip-device-lib={}.bc", name);
  };
  const auto control = [&](std::string_view name, bool on) {
    return file(fmt::format("oclc_{}_{}", name, on ? "on" : "off"));
  };
  const bool fast = has(arguments, "-ffast-math");
  std::vector<std::string> options{
      fmt::format("--rocm-device-lib-path={}", RASM_HIP_BITCODE),
      file("hip"),
      file("ocml"),
      file("ockl"),
      file(has(arguments, "-mcode-object-version=4") ? "oclc_abi_version_400"
                                                     : "oclc_abi_version_500"),
      control("unsafe_math", fast),
      control("finite_only", fast),
      control("daz_opt", has(arguments, "-fgpu-flush-denormals-to-zero")),
      control("correctly_rounded_sqrt", true),
  };
  const bool wave64 = has(arguments, "-mwavefrontsize64");
  if (wave64) options.emplace_back("-D__AMDGCN_WAVEFRONT_SIZE=64");
  for (const std::string& target : targets_in(arguments)) {
    // The library tells two families apart. One member of each stands in for those it lacks.
    const bool has_wave32 = target.starts_with("gfx1");
    std::string version = "oclc_isa_version_" + target.substr(0, target.find(':')).erase(0, 3);
    if (!std::filesystem::exists(fmt::format(RASM_HIP_BITCODE "/{}.bc", version)))
      version = has_wave32 ? "oclc_isa_version_1010" : "oclc_isa_version_940";
    for (const std::string& option :
         {file(version), control("wavefrontsize64", wave64 || !has_wave32)})
      options.insert(options.end(), {"-Xarch_" + target, option});
  }
  return options;
}

}  // namespace

std::vector<std::string> compiler_command(std::span<const std::string> arguments) {
  const std::vector<std::string> translated = translate(arguments);
  if (has(translated, "-xhip") && !has(translated, "--offload-arch") &&
      !has(translated, "--cuda-host-only"))
    throw BadSetting("--arch is missing; 'rasm archs' lists the targets");

  const std::string folder = own_folder();
  std::vector<std::string> command{
      RASM_HIP_COMPILER,
      "-O3",
      "-Wno-unused-command-line-argument",
      // So that findings name source lines.
      "-Xarch_device",
      "-gline-tables-only",
      "-D__HIP_PLATFORM_AMD__",
      "-isystem" + folder + "/include",
      "-include" + folder + "/include/prelude.h",
      "--hip-link",
      "-no-hip-rt",
      "-fuse-ld=lld",
  };
  std::ranges::copy(device_library(translated), std::back_inserter(command));
  std::ranges::copy(translated, std::back_inserter(command));
  // It has the real library's name and some later calls. Its folder is not kept in the program.
  command.insert(command.end(), {"-L" + folder, "-l:libamdhip64.so.5"});
  return command;
}

}  // namespace rasm::hip

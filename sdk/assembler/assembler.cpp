#include "rasm/assembler/assembler.hpp"

#include <algorithm>

#include "code_object/container.hpp"
#include "pass.hpp"
#include "rasm/code_object/writer.hpp"
#include "scanning.hpp"

namespace rasm {
namespace {

using namespace assembler;

bool has_error(std::span<const Diagnostic> diagnostics) {
  return std::ranges::count(diagnostics, Severity::error, &Diagnostic::severity) != 0;
}

/// Where the operands start, for each line that opens with this directive.
std::vector<const char*> operands_of(std::string_view directive, std::string_view text) {
  std::vector<const char*> found;
  while (const void* match = memmem(text.data(), text.size(), directive.data(), directive.size())) {
    const auto* at = static_cast<const char*>(match);
    const std::size_t before = std::string_view(text.begin(), at).find_last_not_of(" \t");
    if (before == std::string_view::npos || text[before] == '\n')
      found.push_back(skip_blanks(at + directive.size()));
    text = {at + 1, text.end()};
  }
  return found;
}

/// The id in the text's `.amdgcn_target`, if it has just one.
std::string_view declared_target(std::string_view text) {
  std::string_view declared;
  for (const char* operand : operands_of(".amdgcn_target", text)) {
    std::string_view id(operand + 1, std::strcspn(operand + 1, "\"\\\n"));
    if (*operand != '"' || !id.starts_with(target_prefix) || *id.end() != '"') return {};
    id.remove_prefix(target_prefix.size());
    if (!declared.empty() && id != declared) return {};
    declared = id;
  }
  return declared;
}

/// The text may add the features that the options leave open.
const Target& choose_target(std::string_view text, const AssemblerOptions& options) {
  const std::string_view declared = declared_target(text);
  if (options.arch.empty() && declared.empty())
    throw Error("the file does not say which processor it is for; add --arch or .amdgcn_target");
  const bool refines = declared.starts_with(options.arch + ':') &&
                       options.features.xnack == Setting::any &&
                       options.features.sramecc == Setting::any;
  const std::string_view id = options.arch.empty() || refines ? declared : options.arch;
  // Build scripts turn a feature off for all their processors, even those that lack it.
  TargetOptions features = options.features;
  const Target& plain = options.registry->target(id);
  if (features.xnack == Setting::off && !plain.has("xnack")) features.xnack = Setting::any;
  if (features.sramecc == Setting::off && !plain.has("sramecc")) features.sramecc = Setting::any;
  return options.registry->target(id, features);
}

bool asks_for_wave64(std::string_view text) {
  const std::vector<const char*> settings = operands_of(".amdhsa_wavefront_size32", text);
  return !settings.empty() &&
         std::ranges::all_of(settings, [](const char* value) { return word_at(value) == "0"; });
}

/// Wave32 is tried first, as llvm-mc would.
PassResult assemble_object(const std::shared_ptr<SourceFiles>& files, const Target*& target,
                           AssemblerOptions options) {
  PassResult result = run_pass(files, *target, options, false);
  if (has_error(result.diagnostics) && options.features.wave_size == 0 &&
      target->wave_size() == 32 && target->has("wave64") && asks_for_wave64(files->front().text)) {
    options.features.wave_size = 64;
    target = &choose_target(files->front().text, options);
    result = run_pass(files, *target, options, false);
  }
  return result;
}

void assemble_into(Assembly& assembly, std::string text, const AssemblerOptions& options) {
  using Output = AssemblerOptions::Output;
  auto files = std::make_shared<SourceFiles>();
  files->push_back(clean_source(options.file_name, std::move(text)));
  const Target* target = &choose_target(files->front().text, options);
  PassResult result = assemble_object(files, target, options);
  assembly.diagnostics = std::move(result.diagnostics);
  if (!assembly.ok()) return;

  if (options.output == Output::text) {
    // Only the pass that makes an object checks everything, and is held to the limits.
    result = run_pass(files, *target, options, true);
    if (has_error(result.diagnostics)) throw Error(std::move(result.diagnostics));
  }
  if (options.output != Output::code_object) {
    assembly.bytes = std::move(result.bytes);
    return;
  }
  if (!options.source_map) files.reset();
  std::vector<u64> addresses;
  assembly.bytes = link(elf::read(result.bytes), &addresses);
  if (files) assembly.source_map = make_source_map(files, std::move(result.code), addresses);
}

}  // namespace

bool Assembly::ok() const { return !has_error(diagnostics); }

CodeObject Assembly::code_object() && {
  if (!ok()) throw Error(std::move(diagnostics));
  return CodeObject(std::move(bytes), *registry, std::move(source_map));
}

Assembly assemble(std::string text, const AssemblerOptions& options) {
  AssemblerOptions complete = options;
  if (complete.registry == nullptr) complete.registry = &Registry::standard();
  Assembly assembly{.registry = complete.registry};
  try {
    assemble_into(assembly, std::move(text), complete);
  } catch (const Error& error) {
    assembly.diagnostics.insert(assembly.diagnostics.end(), error.diagnostics().begin(),
                                error.diagnostics().end());
  }
  for (Diagnostic& diagnostic : assembly.diagnostics)
    if (diagnostic.location.file.empty()) diagnostic.location.file = options.file_name;
  return assembly;
}

}  // namespace rasm

#include "rasm/assembler/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "code_object/container.hpp"
#include "inputs.hpp"
#include "rasm/code_object/writer.hpp"

namespace rasm {
namespace assembler {

namespace {

/// Keeps it, unless the options name a kernel that it lacks.
bool add_object(GpuObjects& found, std::span<const std::byte> bytes, const std::string& kernel) {
  elf::File file = elf::read(bytes);
  version_of(file);
  if (!kernel.empty() && std::ranges::count(file.symbols, kernel + ".kd", &elf::Symbol::name) == 0)
    return false;
  found.bytes.push_back(bytes);
  found.files.push_back(std::move(file));
  return true;
}

}  // namespace

bool is_container(std::span<const std::byte> file) { return elf::is_elf(file) || is_bundle(file); }

GpuObjects gpu_objects(std::span<const std::byte> file, const LoadOptions& options,
                       const Registry& registry) {
  const Target* device = options.arch.empty() ? nullptr : &registry.target(options.arch);
  const std::vector<std::span<const std::byte>> bundles = find_bundles(file);
  GpuObjects found;
  if (bundles.empty()) {
    add_object(found, file, "");
    const std::string id = target_id_of(found.files.front(), registry);
    if (device != nullptr && !runs_on(id, *device))
      throw Error(fmt::format("the code object is for {}, not {}", id, options.arch));
    return found;
  }

  std::set<std::string> ids;
  bool has_target = false;
  for (const std::span<const std::byte> bytes : bundles) {
    const Bundle bundle = read_bundle(bytes);
    for (const BundleEntry& entry : bundle.entries) ids.insert(entry.target_id);
    const BundleEntry* chosen = ids.size() == 1 ? bundle.entries.data() : nullptr;
    if (device != nullptr) chosen = bundle.best_for(*device);
    has_target |= chosen != nullptr;
    if (chosen != nullptr &&
        add_object(found, chosen->bytes, bundles.size() > 1 ? options.kernel : ""))
      found.decompressed.push_back(bundle.decompressed);
  }
  const std::string choices = fmt::format("{}", fmt::join(ids, ", "));
  if (ids.empty()) throw Error("the bundle has no code for an AMD GPU");
  if (device == nullptr && ids.size() > 1)
    throw Error(fmt::format("the file has code for {}; choose one with --arch", choices));
  if (!has_target)
    throw Error(fmt::format("the file has no code for {}, only for {}", options.arch, choices));
  if (found.files.empty()) throw Error(fmt::format("there is no kernel '{}'", options.kernel));
  return found;
}

Error in_file(const Error& error, const std::string& name) {
  std::vector<Diagnostic> diagnostics(error.diagnostics().begin(), error.diagnostics().end());
  for (Diagnostic& diagnostic : diagnostics)
    if (diagnostic.location.file.empty()) diagnostic.location.file = name;
  return Error(std::move(diagnostics));
}

}  // namespace assembler

namespace {

std::string display_name(const std::string& path) { return path == "-" ? "<stdin>" : path; }

CodeObject load_assembly(std::string text, const std::string& name, const LoadOptions& options) {
  AssemblerOptions assembler = options.assembler;
  assembler.arch = options.arch;
  assembler.file_name = name;
  assembler.output = AssemblerOptions::Output::code_object;
  assembler.source_map = true;
  Assembly assembly = assemble(std::move(text), assembler);
  if (assembly.ok() && options.warnings != nullptr) *options.warnings = assembly.diagnostics;
  return std::move(assembly).code_object();
}

std::vector<CodeObject> load_binary(std::span<const std::byte> file, const LoadOptions& options) {
  const Registry& registry =
      options.assembler.registry != nullptr ? *options.assembler.registry : Registry::standard();
  const assembler::GpuObjects found = assembler::gpu_objects(file, options, registry);
  std::vector<CodeObject> all;
  all.reserve(found.files.size());
  for (std::size_t i = 0; i < found.files.size(); ++i) {
    all.emplace_back(found.files[i].relocatable
                         ? link(found.files[i])
                         : Bytes(found.bytes[i].begin(), found.bytes[i].end()),
                     registry);
  }
  return all;
}

}  // namespace

std::vector<CodeObject> load_all(const std::string& path, const LoadOptions& options) {
  std::string contents = read_file(path);
  try {
    if (assembler::is_container(as_bytes(contents)))
      return load_binary(as_bytes(contents), options);
    return {load_assembly(std::move(contents), display_name(path), options)};
  } catch (const Error& error) {
    throw assembler::in_file(error, display_name(path));
  }
}

CodeObject load(const std::string& path, const LoadOptions& options) {
  std::vector<CodeObject> all = load_all(path, options);
  const auto has_kernels = [](const CodeObject& code) { return !code.kernels().empty(); };
  const u64 count = std::ranges::count_if(all, has_kernels);
  if (count > 1 && options.kernel.empty()) {
    throw Error(Diagnostic{
        .message = fmt::format("{} code objects have kernels; choose one with --kernel", count),
        .location = {.file = display_name(path)}});
  }
  return count == 0 ? all.front() : *std::ranges::find_if(all, has_kernels);
}

}  // namespace rasm

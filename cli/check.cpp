#include "rasm/analysis/check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "assembly_options.hpp"
#include "rasm/assembler/load.hpp"
#include "rasm/code_object/bundle.hpp"
#include "run_options.hpp"

namespace rasm::cli {
namespace {

std::string name_of(const std::string& path) { return path == "-" ? "<stdin>" : path; }

/// Writes the mended source, and gives what it could not mend.
std::vector<Finding> fix_file(const std::string& path, const std::string& output,
                              const LoadOptions& loading, CheckOptions options) {
  OutputFile file(output);
  std::string source = read_file(path);
  if (elf::is_elf(as_bytes(source)) || is_bundle(as_bytes(source)))
    throw Error(fmt::format("--fix takes assembly; 'rasm dis {}' makes some", path));
  AssemblerOptions assembly = loading.assembler;
  assembly.arch = loading.arch;
  assembly.file_name = options.name = name_of(path);
  assembly.source_map = true;
  FixedSource fixed = fix(
      std::move(source),
      [&](std::string_view text) { return assemble(std::string(text), assembly).code_object(); },
      options);
  file.write(as_bytes(fixed.text));
  file.commit();
  return std::move(fixed.remaining);
}

/// A file that cannot be read does not keep the others from being checked.
bool check_file(const std::string& path, const LoadOptions& loading, CheckOptions options,
                std::vector<Finding>& findings) try {
  options.name = name_of(path);
  for (const CodeObject& code : load_all(path, loading))
    std::ranges::move(rasm::check(code, options), std::back_inserter(findings));
  return true;
} catch (const Error& error) {
  report(error.diagnostics());
  return false;
}

void write_findings(std::span<const Finding> findings, bool sarif, const std::string& output) {
  if (sarif) {
    write_file(output.empty() ? "-" : output, as_bytes(to_sarif(findings)));
    return;
  }
  std::string text;
  for (const Finding& finding : findings) text += to_string(finding.diagnostic);
  if (output.empty()) {
    std::fputs(text.c_str(), stderr);
  } else {
    write_file(output, as_bytes(text));
  }
}

}  // namespace

int check(const Arguments& arguments) {
  Arguments files;
  LoadOptions loading;
  CheckOptions checking;
  std::string format = "text";
  std::string output;
  std::string lds;
  bool fixing = false;
  Options options(R"(rasm check FILE... [OPTION]...

Finds missing waits and no-ops, and code or metadata that the descriptor does not allow for,
in assembly, code objects and offload bundles. Nothing is run.)");
  options.files(files, 1, ~0U);
  options.value("arch", "A", loading.arch, "the target, where the file does not say it");
  options.value("kernel", "NAME", checking.kernel, "only this kernel");
  options.value("format", "text|sarif", format, "text goes to standard error, SARIF to output");
  options.value("output,o", "OUT", output, "where the findings go, or with --fix the source");
  options.flag("fix", fixing, "write the source with the waits and no-ops put in");
  options.flag("strong-waits", checking.strong_waits, "list waits that are stronger than needed");
  options.flag("strict", checking.strict, "ask for the precautions that compilers take too");
  options.value("lds", "BYTES", lds, "the dynamic LDS that launches add");
  Arguments waivers;
  options.values("allow", "CHECK@PLACE", waivers, "waive a check at a line, or a symbol+offset");
  const AssemblyOptions assembly(options);
  options.parse(arguments);
  if (format != "text" && format != "sarif") throw UsageError("--format takes text or sarif");
  if (fixing && (files.size() > 1 || format != "text"))
    throw UsageError("--fix takes one file, and reports as text");
  if (!fixing) keep_apart(files, {output});
  if (!lds.empty()) checking.dynamic_lds = parse_count("--lds", lds);
  for (const std::string& waiver : waivers)
    as_usage("--allow", [&] { checking.waivers.add(waiver); });
  loading.kernel = checking.kernel;
  loading.assembler = assembly.get();
  loading.assembler.check_registers = false;  // That is a finding here, among the others.

  std::vector<Finding> findings;
  bool ok = true;
  if (fixing) {
    findings = fix_file(files.front(), output.empty() ? "-" : output, loading, checking);
  } else {
    for (const std::string& file : files) ok &= check_file(file, loading, checking, findings);
  }
  if (ok || !findings.empty()) write_findings(findings, format == "sarif", fixing ? "" : output);
  const auto is_error = [](const Finding& finding) {
    return finding.diagnostic.severity == Severity::error;
  };
  return ok && std::ranges::none_of(findings, is_error) ? 0 : 1;
}

}  // namespace rasm::cli

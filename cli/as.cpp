#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "assembly_options.hpp"
#include "rasm/code_object/bundle.hpp"
#include "run_options.hpp"
#include "toolchain_flags.hpp"

namespace rasm::cli {
namespace {

namespace fs = std::filesystem;
using Output = AssemblerOptions::Output;

struct Job {
  std::string input;
  std::string output;
};

struct Request {
  std::vector<Job> jobs;
  Arguments archs;
  AssemblerOptions options;
  bool compress = false;
  bool fatal_warnings = false;
  bool no_warnings = false;
  u32 threads = 0;
};

std::string output_for(const std::string& input, const std::string& given, Output kind) {
  if (!given.empty() && !given.ends_with('/') && !fs::is_directory(given)) return given;
  if (given.empty() && (input == "-" || kind == Output::text)) return "-";
  constexpr std::array extensions{".co", ".o", ".s"};
  return given / fs::path(input).filename().replace_extension(extensions.at(static_cast<u8>(kind)));
}

std::vector<Job> plan_jobs(const Arguments& inputs, const std::string& given, Output kind) {
  std::vector<Job> jobs;
  std::map<std::string, std::string> sources;
  for (const std::string& input : inputs) {
    const std::string output = output_for(input, given, kind);
    keep_input(input, output);
    if (const auto [other, added] = sources.try_emplace(output, input); !added) {
      throw UsageError(
          fmt::format("'{}' and '{}' would both be written to '{}'; with several "
                      "inputs, -o names a folder, and their names must differ",
                      other->second, input, output));
    }
    jobs.push_back({input, output});
  }
  return jobs;
}

Request read_request(const Arguments& arguments) {
  Request request;
  Arguments inputs;
  std::string output;
  std::string triple = request.options.triple;
  std::string version = std::to_string(request.options.code_object_version);
  std::string dwarf_version;
  std::string threads = "0";
  bool relocatable = false;
  bool text = false;
  bool show_encoding = false;
  bool debug = false;

  Options options(
      "rasm as FILE.s... [OPTION]...\n\nThe flags of llvm-mc and clang are also taken, and @FILE "
      "reads "
      "more arguments from a file.");
  options.values("arch", "A", request.archs, "the target; several make an offload bundle");
  options.value("output,o", "OUT", output, "a file, or a folder; by default FILE.co or FILE.o");
  options.flag("relocatable,c", relocatable, "make a relocatable object");
  options.flag("text,S", text, "print the text with macros expanded and kernels lowered");
  options.flag("show-encoding", show_encoding, "the same, with each instruction's bytes");
  const AssemblyOptions assembly(options);
  options.flag("debug,g", debug, "add line tables");
  options.value("dwarf-version", "N", dwarf_version, "add line tables of this version");
  options.value("code-object-version", "N", version, "4, 5 or 6; by default 6");
  options.value("triple", "T", triple, "by default amdgcn-amd-amdhsa");
  options.flag("compress", request.compress, "make a compressed offload bundle");
  options.flag("fatal-warnings", request.fatal_warnings, "fail on a warning");
  options.flag("no-warn", request.no_warnings, "show no warnings");
  options.value("threads,j", "N", threads, "files to assemble at once; by default one a core");
  options.files(inputs, 0, ~0U);
  const Arguments flags = with_response_files(arguments);
  options.parse(translate_toolchain_flags(flags));

  request.archs = split_lists(request.archs);
  // llvm-mc reads standard input when it is given no file.
  const auto is_llvm_flag = [](const std::string& flag) { return flag.find("-mcpu") <= 1; };
  if (inputs.empty() && std::ranges::none_of(flags, is_llvm_flag))
    throw UsageError("no input file");
  if (inputs.empty()) inputs = {"-"};

  request.options = assembly.get();
  request.options.triple = triple;
  request.options.code_object_version = parse_count("--code-object-version", version);
  request.options.show_encoding = show_encoding;
  if (debug || !dwarf_version.empty())
    request.options.dwarf_version =
        dwarf_version.empty() ? 5 : parse_count("--dwarf-version", dwarf_version);
  if (relocatable) request.options.output = Output::relocatable;
  if (text || (show_encoding && !relocatable)) request.options.output = Output::text;
  if (request.options.output == Output::text && (request.archs.size() > 1 || request.compress))
    throw UsageError("text is for one target; a bundle cannot hold it");
  request.threads = parse_count("--threads", threads);
  request.jobs = plan_jobs(inputs, output, request.options.output);
  if (output.ends_with('/')) fs::create_directories(output);
  return request;
}

/// Adds to `diagnostics`. Gives nothing after a failure.
std::optional<Bytes> assemble_for(const std::string& arch, std::string text, const Job& job,
                                  const Request& request, std::vector<Diagnostic>& diagnostics) {
  AssemblerOptions options = request.options;
  options.arch = arch;
  options.file_name = job.input == "-" ? "<stdin>" : job.input;
  Assembly assembly = assemble(std::move(text), options);
  for (Diagnostic& diagnostic : assembly.diagnostics) {
    if (diagnostic.severity == Severity::warning && request.no_warnings) continue;
    if (diagnostic.severity == Severity::warning && request.fatal_warnings)
      diagnostic.severity = Severity::error;
    diagnostics.push_back(diagnostic);
  }
  return assembly.ok() ? std::optional(std::move(assembly.bytes)) : std::nullopt;
}

bool run_job(const Job& job, const Request& request, std::vector<Diagnostic>& diagnostics) {
  const Arguments archs = request.archs.empty() ? Arguments{""} : request.archs;
  std::string text = read_file(job.input);
  std::vector<Bytes> objects;
  for (const std::string& arch : archs) {
    std::optional<Bytes> bytes = assemble_for(
        arch, &arch == &archs.back() ? std::exchange(text, {}) : text, job, request, diagnostics);
    if (bytes) objects.push_back(std::move(*bytes));
  }
  if (objects.size() < archs.size()) return false;
  if (archs.size() == 1 && !request.compress) {
    write_file(job.output, objects.front());
    return true;
  }
  std::vector<BundleEntry> entries;
  entries.reserve(objects.size());
  for (const Bytes& object : objects) entries.push_back(bundle_entry(object));
  write_file(job.output, write_bundle(entries, request.compress));
  return true;
}

/// The library refuses what is known to take LLVM down. This is for whatever is not known.
class CrashNet {
 public:
  CrashNet() {
    const stack_t stack{.ss_sp = stack_.data(), .ss_size = stack_.size()};
    sigaltstack(&stack, &previous_);
    struct sigaction action{};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int signal) {
      const std::string_view message =
          signal == SIGFPE ? "rasm: error: an expression divides by zero, or overflows\n"
                           : "rasm: error: the assembler crashed; an expression may be too deep\n";
      _exit(write(STDERR_FILENO, message.data(), message.size()) < 0 ? 2 : 1);
    };
    for (const int signal : {SIGFPE, SIGSEGV}) sigaction(signal, &action, nullptr);
  }
  CrashNet(const CrashNet&) = delete;
  CrashNet& operator=(const CrashNet&) = delete;
  ~CrashNet() { sigaltstack(&previous_, nullptr); }

 private:
  std::vector<char> stack_ = std::vector<char>(1 << 15);
  stack_t previous_{};
};

/// LLVM's tables grow and die many times. Taking their pages from the system anew each time would
/// cost a fifth of the run.
void keep_freed_memory() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

int as(const Arguments& arguments) {
  const Request request = read_request(arguments);
  for (const std::string& arch : request.archs) find_target(arch);
  keep_freed_memory();

  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::mutex reporting;
  const auto work = [&] {
    const CrashNet net;
    for (std::size_t at = next++; at < request.jobs.size(); at = next++) {
      std::vector<Diagnostic> diagnostics;
      try {
        if (!run_job(request.jobs[at], request, diagnostics)) failed = true;
      } catch (const std::exception& error) {
        const bool memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
        diagnostics.push_back({.message = memory ? "out of memory" : error.what()});
        failed = true;
      }
      const std::scoped_lock lock(reporting);
      report(diagnostics);
    }
  };
  const std::size_t threads =
      request.threads != 0 ? request.threads : std::thread::hardware_concurrency();
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min(threads, request.jobs.size())) helpers.emplace_back(work);
  work();
  helpers.clear();
  return failed ? 1 : 0;
}

}  // namespace rasm::cli

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "rasm/assembler/load.hpp"
#include "rasm/emulator/arguments.hpp"
#include "rasm/hip/gpu.hpp"
#include "run_options.hpp"

namespace rasm::cli {
namespace {

/// Shows a long run's progress on a terminal, and turns the first Ctrl-C into a report.
class Attendant {
 public:
  explicit Attendant(RunOptions& options) {
    options.cancel = &interrupted;
    std::signal(SIGINT, [](int) {
      interrupted = true;
      std::signal(SIGINT, SIG_DFL);
    });
    if (::isatty(STDERR_FILENO) == 0) return;
    options.progress = [this](u64 started, u64 total) {
      shown_ = true;
      fmt::print(stderr, "\r\x1b[Kworkgroup {} of {} ({}%)", started, total,
                 static_cast<u32>(100.0 * static_cast<f64>(started) / static_cast<f64>(total)));
    };
  }

  Attendant(const Attendant&) = delete;
  Attendant& operator=(const Attendant&) = delete;

  ~Attendant() {
    std::signal(SIGINT, SIG_DFL);
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

 private:
  static inline std::atomic<bool> interrupted = false;
  std::atomic<bool> shown_ = false;
};

Dim3 parse_size(std::string_view option, std::string_view text) {
  if (text.empty()) throw UsageError(fmt::format("{} is missing", option));
  Dim3 size{1, 1, 1};
  for (u32& extent : size) {
    const std::size_t comma = text.find(',');
    extent = parse_count(option, text.substr(0, comma));
    if (comma == std::string_view::npos) return size;
    text.remove_prefix(comma + 1);
  }
  throw UsageError(fmt::format("{} takes at most three numbers", option));
}

RunOn choose_device(std::string_view device, bool compare, const Watch::Values& settings) {
  if (!device.empty() && device != "cpu" && device != "hip")
    throw UsageError("--device takes cpu or hip");
  if (compare) return RunOn::both;
  if (device != "hip") return RunOn::cpu;
  for (const auto& [name, value] : settings)
    if (!value.empty())
      throw UsageError(fmt::format("--{} needs the emulator, or --compare", name));
  return RunOn::hip;
}

Dim3 fixed_block(const Kernel& kernel) {
  if (kernel.metadata && kernel.metadata->required_workgroup_size)
    return *kernel.metadata->required_workgroup_size;
  throw UsageError(fmt::format("--block is missing, and {} does not fix one", kernel.name));
}

struct LaunchFlags {
  std::string grid, block, cluster, lds, stack;

  explicit LaunchFlags(Options& options) {
    options.value("grid", "X[,Y[,Z]]", grid, "workgroups");
    options.value("block", "X[,Y[,Z]]", block,
                  "work-items in a workgroup, unless the kernel fixes them");
    options.value("cluster", "X[,Y[,Z]]", cluster, "workgroups in a cluster");
    options.value("lds", "BYTES", lds, "dynamic LDS");
    options.value("stack", "BYTES", stack, "each work-item's dynamic stack; 8192 by default");
  }

  Launch launch() const {
    Launch launch{.grid = parse_size("--grid", grid)};
    if (!block.empty()) launch.block = parse_size("--block", block);
    if (!cluster.empty()) launch.cluster = parse_size("--cluster", cluster);
    if (!lds.empty()) launch.dynamic_lds = parse_count("--lds", lds);
    if (!stack.empty()) launch.stack_bytes = parse_count("--stack", stack);
    return launch;
  }
};

}  // namespace

int run(const Arguments& arguments) {
  Arguments files;
  Arguments specs;
  std::string arch;
  std::string kernel_name;
  std::string device;
  bool compare = false;
  Options options(R"(rasm run FILE --grid X[,Y[,Z]] [--block X[,Y[,Z]]] [--arg SPEC]... [OPTION]...

Runs a kernel from assembly, a code object or an offload bundle. SPEC is one of:
  u32:7, f32:1.5 ...       a value: i8 to i64, u8 to u64, f16, bf16, f32, f64
  in:PATH                  a pointer to a .npy file's array, or to any other file's bytes
  out:PATH:TYPE:SHAPE      a zeroed buffer that is saved afterwards: out:c.npy:f32:64x64
  inout:PATH:OUTPATH       both
  local:BYTES              a pointer to dynamic LDS
  bytes:PATH               a structure by value
  NAME=SPEC, @OFFSET=SPEC  by name, or by byte offset in a zeroed argument block)");
  options.files(files, 1, 1);
  options.value("arch", "A", arch, "the target, where the file does not say it");
  options.value("kernel", "NAME", kernel_name, "needed where the file has several");
  LaunchFlags shape(options);
  options.values("arg", "SPEC", specs, "once for each of the kernel's arguments");
  options.value("device", "cpu|hip", device, "the emulator (the default), or a GPU through HIP");
  options.flag("compare", compare, "run on both, and show where the results differ");
  RunFlags flags(options);
  options.parse(arguments);
  const RunOn where = choose_device(device, compare, flags.values());
  Launch launch = shape.launch();
  Watch watch = flags.watch();
  RunOptions run_options = watch.options();

  if (where != RunOn::cpu && arch.empty()) arch = gpu_target_id();
  DeviceMemory memory;
  const Module module(memory, load(files.front(), {.arch = arch, .kernel = kernel_name}),
                      files.front());
  const Kernel& kernel = module.code().kernel(kernel_name);
  if (shape.block.empty()) launch.block = fixed_block(kernel);
  validate(kernel, launch);
  watch.validate(kernel);
  const ArgumentSpecs buffers(specs, kernel, memory, launch);

  std::vector<Array> arrays;
  Arguments outputs = flags.reports();
  for (const ArgumentSpecs::Output& output : buffers.outputs()) {
    arrays.push_back(output.array);
    outputs.push_back(output.path);
  }
  keep_apart(files, outputs);
  keep_apart(buffers.inputs(), flags.reports());

  const std::vector<Diagnostic> findings = [&] {
    if (where == RunOn::hip) return rasm::run(where, module, kernel, launch);
    const Attendant attendant(run_options);
    try {
      return rasm::run(where, module, kernel, launch, run_options, arrays);
    } catch (const KernelFault& fault) {
      // Reports help with a fault, but after Ctrl-C they would replace whole ones.
      if (fault.cause() == KernelFault::Cause::cancelled) throw;
      return std::vector(fault.diagnostics().begin(), fault.diagnostics().end());
    }
  }();
  report(findings);
  watch.write_reports();
  if (!findings.empty()) return 1;
  buffers.save();
  return 0;
}

}  // namespace rasm::cli

// Kernels from the builder run rightly, pass every check, and survive the assembler and its
// listing.
#include <algorithm>
#include <numeric>

#include "rasm/analysis/check.hpp"
#include "rasm/assembler/disassembler.hpp"
#include "rasm/builder/kernel_builder.hpp"
#include "rasm/emulator/arguments.hpp"
#include "trials.hpp"

namespace rasm::conformance {
namespace {

constexpr u32 work_items = 128;
/// Each work-item has this much of each buffer.
constexpr u32 slot_bytes = 64;

/// A way for bytes to get from the buffer `in` to `out`, at the offset `at` in both.
struct Route {
  struct Ends {
    Value out, in, at;
    u32 bytes;
  };

  std::string_view name;
  void (*copy)(KernelBuilder&, const Ends&);
  bool by_lane = true;
};

constexpr Route routes[] = {
    {"global",
     [](KernelBuilder& k, const Route::Ends& e) {
       k.store_global({e.out, e.at}, k.load_global({e.in, e.at}, e.bytes));
     }},
    {"global, at offsets that no field holds",
     [](KernelBuilder& k, const Route::Ends& e) {
       constexpr i64 far = 0x1'2345'6780;
       const Value data = k.load_global({k.vector(e.in - far), e.at, far}, e.bytes);
       k.store_global({k.scalar(e.out + far), e.at, -far}, data);
     }},
    {"buffer",
     [](KernelBuilder& k, const Route::Ends& e) {
       const Value data = k.load_buffer({k.buffer(e.in, work_items * slot_bytes), e.at}, e.bytes);
       k.store_buffer({k.buffer(e.out, work_items * slot_bytes), e.at}, data);
     }},
    {"LDS, from one wave to another",
     [](KernelBuilder& k, const Route::Ends& e) {
       const Value tile = k.lds("tile", work_items * slot_bytes);
       const Value mirrored = e.at ^ (work_items - 1) * slot_bytes;
       k.store_local({tile, e.at}, k.load_global({e.in, e.at}, e.bytes));
       k.barrier();
       k.store_global({e.out, mirrored}, k.load_local({tile, mirrored}, e.bytes));
     }},
    {"scalar",
     [](KernelBuilder& k, const Route::Ends& e) {
       const Value data = k.load_scalar(e.in, align_up(e.bytes, 4));
       k.store_global(e.out, data, {.bytes = e.bytes});
     },
     false},
};

KernelBuilder copying_kernel(const Target& target, const Route& route, u32 bytes) {
  KernelBuilder k(target, "copy", {.block = Dim3{route.by_lane ? work_items : 1, 1, 1}});
  const Value out = k.pointer("out");
  const Value in = k.pointer("in");
  route.copy(k, {out, in, k.local_id(0) * slot_bytes, bytes});
  return k;
}

/// Throws `Error` for whatever is wrong.
void run_copy(const CodeObject& code, u32 bytes) {
  if (const std::vector<Finding> findings = check(code); !findings.empty())
    throw Error(findings.front().diagnostic);

  DeviceMemory memory;
  const Allocation& out = memory.allocate(work_items * slot_bytes, "out");
  const Allocation& in = memory.allocate(work_items * slot_bytes, "in");
  for (u32 at = 0; at < in.size; ++at) in.host[at] = static_cast<std::byte>(1 + at % 251);
  const Module module(memory, code);
  Launch launch{.block = *code.kernel().metadata->required_workgroup_size};
  set_arguments(launch, code.kernel(), std::array{Argument::pointer(out), Argument::pointer(in)});
  const RunOptions options{.threads = 1, .timeout_seconds = 60};
  if (auto findings = run(module, code.kernel(), launch, options); !findings.empty())
    throw Error(std::move(findings));

  for (u32 at = 0; at < out.size; ++at) {
    const bool copied = at % slot_bytes < bytes && at / slot_bytes < launch.block[0];
    if (out.host[at] != (copied ? in.host[at] : std::byte{}))
      throw Error(fmt::format("byte {} {}", at, copied ? "is wrong" : "is overwritten"));
  }
}

/// What the hardware gets of a code object's only kernel.
std::string machine_code(const CodeObject& code) {
  const elf::Symbol* symbol = code.find_symbol(code.kernel().name);
  return std::string(as_text(code.bytes_at(symbol->value).first(symbol->size)));
}

}  // namespace

void try_memory_ops(Trial& trial) {
  std::vector<u32> sizes{1, 2, 4, 12, 47, 64};
  if (trial.thorough) {
    sizes.resize(slot_bytes);
    std::iota(sizes.begin(), sizes.end(), 1);
  }
  for (const Route& route : routes) {
    for (const u32 bytes : sizes) {
      try {
        run_copy(copying_kernel(trial.target, route, bytes).finish(), bytes);
      } catch (const Error& error) {
        add_fault(trial, "{} bytes through {}: {}", bytes, route.name, error.what());
        break;
      }
    }
  }
}

void try_kernel_text(Trial& trial) {
  const AssemblerOptions options{.arch = trial.target.id(), .features = trial.target.options()};
  for (const Route& route : routes) {
    KernelBuilder k = copying_kernel(trial.target, route, 47);
    const CodeObject built = k.finish();
    if (built.target().name() != trial.target.name())
      add_fault(trial, "its code object is taken to be for {}", built.target().name());
    for (const auto& [source, text] : {std::pair{"the builder's text", k.assembly()},
                                       {"the listing", disassemble(built.bytes())}}) {
      if (machine_code(assemble(text, options).code_object()) != machine_code(built))
        add_fault(trial, "{} assembles to other code:\n{}", source, text);
    }
  }
}

}  // namespace rasm::conformance

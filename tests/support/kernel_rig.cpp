#include "support/kernel_rig.hpp"

#include <fmt/core.h>

#include "rasm/assembler/load.hpp"
#include "support/support.hpp"

namespace rasm::testing {

std::string compile_opencl(std::string_view target, std::string_view source,
                           const std::vector<std::string>& flags) {
  constexpr std::string_view prelude = R"(
    #define id(d) __builtin_amdgcn_workitem_id_##d()
    #define group(d) __builtin_amdgcn_workgroup_id_##d()
    #define sync() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), \
      __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
    #line 1
  )";
  std::vector<std::string> command{llvm_tool("clang"),
                                   "--target=amdgcn-amd-amdhsa",
                                   fmt::format("-mcpu={}", target),
                                   "-xcl",
                                   "-cl-std=CL2.0",
                                   "-cl-kernel-arg-info",
                                   "-nogpulib",
                                   "-O2",
                                   "-w",
                                   "-o-",
                                   "-"};
  command.insert(command.end(), flags.begin(), flags.end());
  return output_of(command, fmt::format("{}{}", prelude, source));
}

std::string kernel_source(const Target& target, std::string_view body,
                          std::string_view descriptor) {
  return fmt::format(R"(k: {}
    s_endpgm
    .p2align 8,,1  // Aligns the section, and adds no padding.
    .globl k
    .type k, @function
    .rodata
    .p2align 6
    .amdhsa_kernel k
    .amdhsa_next_free_vgpr 64
    .amdhsa_next_free_sgpr 64
    {}
    {}
    .end_amdhsa_kernel
  )",
                     body, target.has("unified_register_file") ? ".amdhsa_accum_offset 32" : "",
                     descriptor);
}

KernelRig::KernelRig(CodeObject code) : module_(memory_, std::move(code)) {}

KernelRig KernelRig::from_opencl(std::string_view target, std::string_view source,
                                 const std::vector<std::string>& flags) {
  const TemporaryFolder folder;
  return KernelRig(load(folder.write("k.co", compile_opencl(target, source, flags))));
}

KernelRig KernelRig::from_assembly(std::string_view target, std::string_view body,
                                   std::string_view descriptor) {
  const TemporaryFolder folder;
  return KernelRig(load(folder.write("k.s", kernel_source(find_target(target), body, descriptor)),
                        {.arch = std::string(target)}));
}

std::string KernelRig::run(Launch launch, std::string_view name) {
  const Kernel& kernel = module_.code().kernel(name);
  set_arguments(launch, kernel, arguments);
  std::string text;
  for (const Diagnostic& finding : rasm::run(module_, kernel, launch, options))
    text += to_string(finding);
  return text;
}

}  // namespace rasm::testing

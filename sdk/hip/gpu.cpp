#include "rasm/hip/gpu.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <hip/hip_ext.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "rasm/code_object/bundle.hpp"

namespace rasm {
namespace {

void* open_runtime() {
  for (const char* name :
       {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"})
    if (void* library = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL)) return library;
  throw Error("there is no GPU to run on: the HIP runtime (libamdhip64) is not installed");
}

template <class Function>
Function* find_call(const char* name) {
  static void* const library = open_runtime();
  void* function = ::dlsym(library, name);
  if (function == nullptr) throw Error(fmt::format("this HIP runtime has no {}", name));
  return reinterpret_cast<Function*>(function);
}

const char* name_of(hipError_t code) {
  return find_call<decltype(hipGetErrorName)>("hipGetErrorName")(code);
}

template <class Function>
void checked(const char* name, auto... arguments) {
  const hipError_t result = find_call<Function>(name)(arguments...);
  if (result != hipSuccess) throw Error(fmt::format("{} failed with {}", name, name_of(result)));
}

#define HIP_CALL(name, ...) checked<decltype(name)>(#name __VA_OPT__(, ) __VA_ARGS__)

/// Something of the runtime's, and the call that gives it back.
template <class Handle>
auto owned(Handle handle, const char* release) {
  return std::unique_ptr<std::remove_pointer_t<Handle>, hipError_t (*)(Handle)>(
      handle, find_call<hipError_t(Handle)>(release));
}

/// Copies on the GPU of the allocations that a launch's arguments point into.
class Mirror {
 public:
  Mirror(const Module& module, const Kernel& kernel, const Launch& launch)
      : memory_(module.memory().snapshot()), arguments_(launch.arguments) {
    arguments_.resize(std::max<u64>(arguments_.size(), kernel.descriptor.kernarg_bytes));
    // Pointers also hide in structures, and no ordinary number looks like a device address.
    for (u64 offset = 0; offset + sizeof(u64) <= arguments_.size(); offset += sizeof(u32)) {
      u64 address = 0;
      std::memcpy(&address, &arguments_[offset], sizeof address);
      const Allocation* allocation = memory_->find(address);
      if (allocation == nullptr || !may_be_pointer(kernel, offset)) continue;
      const void* moved = copy_of(*allocation) + (address - allocation->address);
      std::memcpy(&arguments_[offset], static_cast<const void*>(&moved), sizeof moved);
      offset += sizeof(u32);
    }
  }

  Bytes& arguments() { return arguments_; }

  void for_each_result(const auto& take) const {
    for (const auto& [address, copy] : copies_) {
      const Allocation& allocation = *memory_->find(address);
      if (!allocation.writable) continue;
      Bytes bytes(allocation.size);
      HIP_CALL(hipMemcpyDtoH, bytes.data(), copy.get(), bytes.size());
      take(allocation, std::move(bytes));
    }
  }

 private:
  /// Two small numbers side by side could spell an address; a pointer lies in one argument.
  static bool may_be_pointer(const Kernel& kernel, u64 offset) {
    if (!kernel.metadata || kernel.metadata->arguments.empty()) return true;
    return std::ranges::any_of(kernel.metadata->arguments, [&](const KernelArgument& argument) {
      return offset >= argument.offset && offset + sizeof(u64) <= argument.offset + argument.size;
    });
  }

  std::byte* copy_of(const Allocation& allocation) {
    auto found = copies_.find(allocation.address);
    if (found == copies_.end()) {
      void* pointer = nullptr;
      checked<hipError_t(void**, size_t)>("hipMalloc", &pointer, allocation.size);
      found = copies_.emplace(allocation.address, owned(pointer, "hipFree")).first;
      HIP_CALL(hipMemcpyHtoD, pointer, allocation.host, allocation.size);
    }
    return static_cast<std::byte*>(found->second.get());
  }

  std::shared_ptr<const AddressMap> memory_;
  Bytes arguments_;
  std::map<u64, std::unique_ptr<void, hipError_t (*)(void*)>> copies_;
};

void start(hipFunction_t function, const Launch& launch, const Dim3& cluster, Bytes& arguments) {
  size_t size = arguments.size();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): HIP's keys are small numbers.
  std::array<void*, 5> extra{HIP_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(),
                             HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  const auto& [grid_x, grid_y, grid_z] = launch.grid;
  const auto& [x, y, z] = launch.block;
  if (launch.remainder != Dim3{}) {
    if (volume(cluster) > 1) throw Error("HIP cannot launch clusters of partial workgroups");
    const auto items = [&](u32 d) {
      return (launch.grid[d] - (launch.remainder[d] != 0)) * launch.block[d] + launch.remainder[d];
    };
    checked<decltype(hipExtModuleLaunchKernel)>(
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_"
        "P11ihipEvent_tS6_j",
        function, items(0), items(1), items(2), x, y, z, launch.dynamic_lds, nullptr, nullptr,
        extra.data(), nullptr, nullptr, 0);
  } else if (volume(cluster) > 1) {
    hipLaunchAttribute attribute{.id = hipLaunchAttributeClusterDimension};
    attribute.value.clusterDim = {cluster[0], cluster[1], cluster[2]};
    const HIP_LAUNCH_CONFIG config{grid_x,  grid_y,     grid_z, x, y, z, launch.dynamic_lds,
                                   nullptr, &attribute, 1};
    HIP_CALL(hipDrvLaunchKernelEx, &config, function, nullptr, extra.data());
  } else {
    HIP_CALL(hipModuleLaunchKernel, function, grid_x, grid_y, grid_z, x, y, z, launch.dynamic_lds,
             nullptr, nullptr, extra.data());
  }
}

Mirror run_on_gpu(const Module& module, const Kernel& kernel, const Launch& launch) {
  validate(kernel, launch);
  const std::string gpu = gpu_target_id();
  if (!runs_on(kernel.target->id(), find_target(gpu)))
    throw Error(fmt::format("the GPU is a {}, and the code is for {}", gpu, kernel.target->id()));
  hipModule_t handle = nullptr;
  HIP_CALL(hipModuleLoadData, &handle, module.code().bytes().data());
  const auto loaded = owned(handle, "hipModuleUnload");
  hipFunction_t function = nullptr;
  HIP_CALL(hipModuleGetFunction, &function, handle, kernel.name.c_str());
  if (kernel.descriptor.dynamic_stack)
    HIP_CALL(hipDeviceSetLimit, hipLimitStackSize, launch.stack_bytes);

  Mirror mirror(module, kernel, launch);
  const std::optional<Dim3> fixed = kernel.metadata ? kernel.metadata->cluster_dims : std::nullopt;
  start(function, launch, launch.cluster.value_or(fixed.value_or(Dim3{1, 1, 1})),
        mirror.arguments());
  HIP_CALL(hipDeviceSynchronize);
  return mirror;
}

/// "[3, 17]"
std::string position(u64 index, std::span<const u64> extents) {
  std::vector<u64> parts{index};
  for (; extents.size() > 1; extents = extents.first(extents.size() - 1)) {
    parts.insert(parts.begin(), parts.front() / extents.back());
    parts[1] %= extents.back();
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

Diagnostic difference(const Allocation& emulated, const Bytes& on_gpu, const ArrayShape& shape) {
  constexpr std::size_t most_shown = 8;
  const ElementType* known = ElementType::of_numpy(shape.numpy_type);
  const ElementType& type = known != nullptr ? *known : ElementType::named("u8");
  Diagnostic finding;
  u64 count = 0;
  for (u64 index = 0; index < emulated.size / type.bytes; ++index) {
    std::array<u64, 2> bits{};
    std::memcpy(bits.data(), emulated.host + index * type.bytes, type.bytes);
    std::memcpy(&bits[1], &on_gpu[index * type.bytes], type.bytes);
    if (bits[0] == bits[1] || ++count > most_shown) continue;
    finding.notes.push_back(
        {.severity = Severity::note,
         .message = fmt::format(
             "{} is {} ({:#x}) on the emulator and {} ({:#x}) on the GPU",
             position(index, known != nullptr ? std::span(shape.extents) : std::span<const u64>()),
             type.print(bits[0]), bits[0], type.print(bits[1]), bits[1])});
  }
  finding.message = fmt::format("{} differs in {} of its {} {} elements", emulated.name, count,
                                emulated.size / type.bytes, type.name);
  return finding;
}

}  // namespace

std::string gpu_target_id() {
  int count = 0;
  const hipError_t result = find_call<decltype(hipGetDeviceCount)>("hipGetDeviceCount")(&count);
  if (result != hipSuccess || count == 0) {
    throw Error(
        fmt::format("there is no GPU to run on: the HIP runtime answers {}", name_of(result)));
  }
  // Every release keeps the first layout under this name.
  hipDeviceProp_t properties{};
  HIP_CALL(hipGetDeviceProperties, &properties, 0);
  return properties.gcnArchName;
}

std::vector<Diagnostic> run(RunOn where, const Module& module, const Kernel& kernel,
                            const Launch& launch, const RunOptions& options,
                            std::span<const Array> arrays) {
  if (where == RunOn::cpu) return run(module, kernel, launch, options);
  const Mirror mirror = run_on_gpu(module, kernel, launch);
  std::vector<Diagnostic> findings;
  if (where == RunOn::both) findings = run(module, kernel, launch, options);
  mirror.for_each_result([&](const Allocation& allocation, const Bytes& bytes) {
    if (where == RunOn::hip) std::ranges::copy(bytes, allocation.host);
    if (std::memcmp(bytes.data(), allocation.host, bytes.size()) == 0) return;
    const auto array = std::ranges::find(arrays, &allocation, &Array::allocation);
    findings.push_back(
        difference(allocation, bytes, array != arrays.end() ? array->shape : ArrayShape{}));
  });
  return findings;
}

}  // namespace rasm

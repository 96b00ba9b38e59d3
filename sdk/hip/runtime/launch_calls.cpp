// HIP's many ways to launch a kernel, and what it tells of one.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <variant>

#include "environment.hpp"
#include "modules.hpp"
#include "rasm/emulator/launch.hpp"
#include "rasm/emulator/occupancy.hpp"

namespace rasm::hip {
namespace {

/// A launch as a call gives it.
struct Request {
  std::variant<const void*, hipFunction_t> kernel;  ///< Host code's address for it, or a handle.
  dim3 grid;
  dim3 block;
  u64 lds = 0;
  hipStream_t stream = nullptr;
  void** parameters = nullptr;  ///< The address of each argument.
  void** extra = nullptr;       ///< Or the argument block, in a list of keys and values.
  Dim3 remainder{};
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
  hipEvent_t start = nullptr;
  hipEvent_t stop = nullptr;
};

/// What `<<<>>>` has pushed. Launches nest where an argument's own evaluation launches a kernel.
thread_local std::array<Request, 8> configurations;
thread_local u32 open_configurations = 0;

Dim3 to_array(const dim3& size) { return {size.x, size.y, size.z}; }

u32 most_threads(const Kernel& kernel) {
  const u32 own = kernel.metadata ? kernel.metadata->max_workgroup_size : 0;
  return own != 0 ? own : kernel.target->capability("max_workgroup_size");
}

i64 most_dynamic_lds(const Kernel& kernel) {
  return kernel.target->capability("lds_bytes") - kernel.descriptor.group_segment_bytes;
}

Bytes block_from_extra(const Kernel& kernel, void** extra) {
  require(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE &&
          extra[4] == HIP_LAUNCH_PARAM_END);
  u64 size = given(static_cast<const size_t*>(extra[3]));
  const u32 declared = std::max(kernel.descriptor.kernarg_bytes,
                                kernel.metadata ? kernel.metadata->kernarg_bytes : 0);
  if (declared != 0) size = std::min<u64>(size, declared);
  require(extra[1] != nullptr || size == 0);
  const auto* bytes = static_cast<const std::byte*>(extra[1]);
  return {bytes, bytes + size};
}

Bytes block_from_parameters(const Kernel& kernel, void** parameters) {
  Bytes block;
  if (!kernel.metadata) return block;
  for (const KernelArgument& argument : kernel.metadata->arguments) {
    if (argument.hidden()) continue;
    require(parameters != nullptr && *parameters != nullptr);
    block.resize(std::max<u64>(block.size(), u64{argument.offset} + argument.size));
    std::memcpy(block.data() + argument.offset, *parameters++, argument.size);
  }
  return block;
}

/// HIP's code for a launch that the emulator has refused.
hipError_t refusal(const Request& request, const Kernel& kernel, const Launch& launch) {
  if (request.lds > static_cast<u64>(most_dynamic_lds(kernel))) return hipErrorInvalidValue;
  const u64 threads = volume(launch.block);
  if (threads > most_threads(kernel) &&
      threads <= static_cast<u64>(kernel.target->capability("max_workgroup_size")))
    return hipErrorLaunchFailure;
  return std::holds_alternative<hipFunction_t>(request.kernel) ? hipErrorInvalidValue
                                                               : hipErrorInvalidConfiguration;
}

Launch launch_for(const Request& request, const Function& function) {
  const Kernel& kernel = *function.kernel;
  require(request.parameters == nullptr || request.extra == nullptr);
  Launch launch{.grid = to_array(request.grid),
                .block = to_array(request.block),
                .remainder = request.remainder,
                .cluster = request.cluster,
                .dynamic_lds = static_cast<u32>(std::min<u64>(request.lds, ~0U)),
                .stack_bytes = function.device->stack_bytes,
                .arguments = request.extra != nullptr
                                 ? block_from_extra(kernel, request.extra)
                                 : block_from_parameters(kernel, request.parameters)};
  try {
    validate(kernel, launch);
  } catch (const Error& error) {
    warn_once(fmt::format("cannot launch {}: {}", kernel.name, error.what()));
    throw Failure{refusal(request, kernel, launch)};
  }
  if (function.calls_host)
    launch.hidden.emplace_back("hidden_hostcall_buffer", function.device->hostcalls.buffer());
  return launch;
}

u32 resident_blocks(const Function& function, u32 threads, u64 lds) {
  const Occupancy held = occupancy(*function.kernel, threads, lds);
  return function.device->target.capability("compute_units") / held.compute_units * held.workgroups;
}

/// For each device, the options without and with `shares_memory`.
struct DeviceOptions : std::vector<std::array<RunOptions, 2>> {
  DeviceOptions() {
    for (Device& device : all_devices()) {
      RunOptions options = run_options();
      options.interrupt = [&device] { device.hostcalls.serve(); };
      emplace_back(std::array{options, options})[1].shares_memory = true;
    }
  }
};

hipError_t code_of(const KernelFault& fault, Device& device) {
  using enum KernelFault::Cause;
  const bool complained = device.hostcalls.take_complaint();
  if (fault.cause() == memory) return hipErrorIllegalAddress;
  if (fault.cause() == timeout) return hipErrorLaunchTimeOut;
  return fault.cause() == instruction && complained ? hipErrorAssert : hipErrorLaunchFailure;
}

void run_alone(const Function& function, const Launch& launch) {
  report_findings(run(*function.module, *function.kernel, launch,
                      the<DeviceOptions>()[function.device->index][memory_is_shared]),
                  function.kernel->name);
}

/// What the device library's `this_grid()` reads, and the barrier that it keeps there.
struct GridInfo {
  u64 multi_grid_barrier = 0;
  u32 grid = 0;
  u32 grids = 0;
  u64 threads_before = 0;
  u64 threads = 0;
  u64 barrier = 0;
  u32 workgroups = 0;
};

void run_cooperatively(const Function& function, Launch launch) {
  const std::scoped_lock lock(function.device->cooperative_launch);
  DeviceMemory& memory = function.device->memory;
  const std::shared_ptr<const Allocation> info(
      &memory.allocate(sizeof(GridInfo), "the grid's barrier"),
      [&](const Allocation* allocation) { memory.release(allocation->address); });
  new (info->host) GridInfo{.workgroups = static_cast<u32>(volume(launch.grid))};
  launch.hidden.emplace_back("hidden_multigrid_sync_arg", info->address);
  run_alone(function, launch);
}

void execute(const Function& function, const Launch& launch, bool cooperative) {
  Device& device = *function.device;
  try {
    if (device.fault != hipSuccess) return;
    cooperative ? run_cooperatively(function, launch) : run_alone(function, launch);
  } catch (const KernelFault& fault) {
    report_findings(fault.diagnostics(), function.kernel->name);
    device.fault.store(code_of(fault, device));
  } catch (const std::exception& error) {
    report_findings(std::array{Diagnostic{.message = error.what()}});
    device.fault.store(hipErrorLaunchFailure);
  }
}

void mark(hipEvent_t event, hipStream_t stream) {
  const hipError_t result = event != nullptr ? hipEventRecord(event, stream) : hipSuccess;
  require(result == hipSuccess, result);
}

hipError_t start(const Request& request) {
  return call([&] {
    const std::shared_ptr<Stream> stream = stream_at(request.stream);
    const auto* handle = std::get_if<hipFunction_t>(&request.kernel);
    FunctionPointer function =
        handle != nullptr ? function_at(*handle)
                          : function_of(std::get<const void*>(request.kernel), stream->device);
    require(function->device == &stream->device, hipErrorInvalidHandle);
    stream->device.check();
    Launch launch = launch_for(request, *function);
    require(
        !request.cooperative ||
            volume(launch.grid) <= resident_blocks(*function, volume(launch.block), request.lds),
        hipErrorCooperativeLaunchTooLarge);
    mark(request.start, request.stream);
    enqueue(*stream, {.work = [function = std::move(function), launch = std::move(launch),
                               cooperative = request.cooperative] {
      execute(*function, launch, cooperative);
    }});
    mark(request.stop, request.stream);
  });
}

hipError_t start_with(std::span<const hipLaunchAttribute> attributes, Request request) {
  require(attributes.empty() || attributes.data() != nullptr);
  for (const hipLaunchAttribute& attribute : attributes) {
    const auto& [x, y, z] = attribute.value.clusterDim;
    if (attribute.id == hipLaunchAttributeClusterDimension) {
      request.cluster = {x, y, z};
    } else if (attribute.id == hipLaunchAttributeCooperative) {
      request.cooperative = attribute.value.cooperative != 0;
    } else if (attribute.id != hipLaunchAttributeIgnore &&
               attribute.id != hipLaunchAttributePriority) {
      refuse(fmt::format("launch attribute {}", static_cast<int>(attribute.id)));
    }
  }
  return start(request);
}

hipFuncAttributes attributes_of(const Function& function) {
  const Kernel& kernel = *function.kernel;
  const auto [major, minor] = function.device->version();
  return {.binaryVersion = 10 * major + minor,
          .localSizeBytes = kernel.descriptor.private_segment_bytes,
          .maxDynamicSharedSizeBytes = static_cast<int>(most_dynamic_lds(kernel)),
          .maxThreadsPerBlock = static_cast<int>(most_threads(kernel)),
          .numRegs =
              static_cast<int>(kernel.metadata ? kernel.metadata->vgprs : kernel.descriptor.vgprs),
          .sharedSizeBytes = kernel.descriptor.group_segment_bytes};
}

void count_active_blocks(int* blocks, const Function& function, int threads, u64 lds) {
  require(blocks != nullptr && threads > 0);
  const bool fits = static_cast<u32>(threads) <= most_threads(*function.kernel);
  *blocks = fits ? resident_blocks(function, threads, lds) / function.device->multiprocessors() : 0;
}

/// The largest of the block sizes that keep the most work-items on the device.
void choose_block(int* grid, int* block, const Function& function, u64 lds, int limit) {
  given(grid) = given(block) = 0;
  const u32 wave = function.kernel->target->wave_size();
  const u32 largest = std::min(most_threads(*function.kernel), limit > 0 ? limit : ~0U);
  for (u32 threads = largest; threads > 0; threads = (threads - 1) / wave * wave) {
    const u32 blocks = resident_blocks(function, threads, lds);
    if (blocks * threads <= static_cast<u32>(*grid * *block)) continue;
    *grid = blocks;
    *block = threads;
  }
}

}  // namespace

extern "C" {

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t lds, hipStream_t stream) {
  if (open_configurations == configurations.size()) return record(hipErrorInvalidConfiguration);
  configurations[open_configurations++] = {
      .grid = grid, .block = block, .lds = lds, .stream = stream};
  return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* lds, hipStream_t* stream) {
  if (open_configurations == 0) return record(hipErrorMissingConfiguration);
  const Request& request = configurations[--open_configurations];
  std::tie(*grid, *block, *lds, *stream) =
      std::tie(request.grid, request.block, request.lds, request.stream);
  return hipSuccess;
}

hipError_t hipExtLaunchKernel(const void* stub, dim3 grid, dim3 block, void** parameters,
                              size_t lds, hipStream_t stream, hipEvent_t before, hipEvent_t after,
                              int /*flags*/) {
  Request request{stub, grid, block, lds, stream, parameters};
  request.start = before;
  request.stop = after;
  return start(request);
}

hipError_t hipLaunchKernel(const void* stub, dim3 grid, dim3 block, void** parameters, size_t lds,
                           hipStream_t stream) {
  return start({stub, grid, block, lds, stream, parameters});
}

hipError_t hipLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** parameters,
                                      unsigned lds, hipStream_t stream) {
  Request request{stub, grid, block, lds, stream, parameters};
  request.cooperative = true;
  return start(request);
}

hipError_t hipExtLaunchMultiKernelMultiDevice(hipLaunchParams* launches, int count,
                                              unsigned /*flags*/) {
  return call([&] {
    require(launches != nullptr && count > 0);
    for (auto [stub, grid, block, parameters, lds, stream] : std::span(launches, count)) {
      const hipError_t result = hipLaunchKernel(stub, grid, block, parameters, lds, stream);
      require(result == hipSuccess, result);
    }
  });
}

hipError_t hipLaunchKernelExC(const hipLaunchConfig_t* config, const void* stub,
                              void** parameters) {
  return call([&] {
    auto [grid, block, lds, stream, attributes, count] = given(config);
    return start_with({attributes, count}, {stub, grid, block, lds, stream, parameters});
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, u32 grid_x, u32 grid_y, u32 grid_z,
                                 u32 block_x, u32 block_y, u32 block_z, u32 lds, hipStream_t stream,
                                 void** parameters, void** extra) {
  return start({function, dim3(grid_x, grid_y, grid_z), dim3(block_x, block_y, block_z), lds,
                stream, parameters, extra});
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, u32 grid_x, u32 grid_y,
                                            u32 grid_z, u32 block_x, u32 block_y, u32 block_z,
                                            u32 lds, hipStream_t stream, void** parameters) {
  Request request{
      function,  dim3(grid_x, grid_y, grid_z), dim3(block_x, block_y, block_z), lds, stream,
      parameters};
  request.cooperative = true;
  return start(request);
}

hipError_t hipDrvLaunchKernelEx(const HIP_LAUNCH_CONFIG* config, hipFunction_t function,
                                void** parameters, void** extra) {
  return call([&] {
    auto [grid_x, grid_y, grid_z, block_x, block_y, block_z, lds, stream, attributes, count] =
        given(config);
    return start_with({attributes, count},
                      {function, dim3(grid_x, grid_y, grid_z), dim3(block_x, block_y, block_z), lds,
                       stream, parameters, extra});
  });
}

/// Its grid counts work-items, so the last workgroup may be a partial one.
hipError_t hipExtModuleLaunchKernel(hipFunction_t function, u32 items_x, u32 items_y, u32 items_z,
                                    u32 block_x, u32 block_y, u32 block_z, size_t lds,
                                    hipStream_t stream, void** parameters, void** extra,
                                    hipEvent_t before, hipEvent_t after, u32 /*flags*/) {
  const dim3 block(std::min(block_x, items_x), std::min(block_y, items_y),
                   std::min(block_z, items_z));
  if (block.x == 0 || block.y == 0 || block.z == 0) return record(hipErrorInvalidValue);
  const dim3 grid(divide_up(items_x, block.x), divide_up(items_y, block.y),
                  divide_up(items_z, block.z));
  Request request{function, grid, block, lds, stream, parameters, extra};
  request.remainder = {items_x % block.x, items_y % block.y, items_z % block.z};
  request.start = before;
  request.stop = after;
  return start(request);
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* stub) {
  return call([&] { given(attributes) = attributes_of(*function_of(stub)); });
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  return call([&] {
    const hipFuncAttributes all = attributes_of(*function_at(function));
    const std::array<int, HIP_FUNC_ATTRIBUTE_MAX> in_order{all.maxThreadsPerBlock,
                                                           static_cast<int>(all.sharedSizeBytes),
                                                           static_cast<int>(all.constSizeBytes),
                                                           static_cast<int>(all.localSizeBytes),
                                                           all.numRegs,
                                                           all.ptxVersion,
                                                           all.binaryVersion,
                                                           all.cacheModeCA,
                                                           all.maxDynamicSharedSizeBytes,
                                                           all.preferredShmemCarveout};
    require(static_cast<u32>(attribute) < in_order.size());
    given(value) = in_order[attribute];
  });
}

// An AMD GPU has nothing that these could set, so they only have to make sense.
hipError_t hipFuncSetAttribute(const void* stub, hipFuncAttribute attribute, int value) {
  return call([&] {
    const i64 most = most_dynamic_lds(*function_of(stub)->kernel);
    require(attribute == hipFuncAttributeMaxDynamicSharedMemorySize
                ? value >= 0 && value <= most
                : attribute == hipFuncAttributePreferredSharedMemoryCarveout && value >= -1 &&
                      value <= 100);
  });
}

hipError_t hipFuncSetCacheConfig(const void* stub, hipFuncCache_t /*config*/) {
  return call([&] { function_of(stub); });
}

hipError_t hipFuncSetSharedMemConfig(const void* stub, hipSharedMemConfig /*config*/) {
  return call([&] { function_of(stub); });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub, int threads,
                                                        size_t lds) {
  return call([&] { count_active_blocks(blocks, *function_of(stub), threads, lds); });
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function,
                                                              int threads, size_t lds) {
  return call([&] { count_active_blocks(blocks, *function_at(function), threads, lds); });
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, const void* stub, size_t lds,
                                             int limit) {
  return call([&] { choose_block(grid, block, *function_of(stub), lds, limit); });
}

hipError_t hipModuleOccupancyMaxPotentialBlockSize(int* grid, int* block, hipFunction_t function,
                                                   size_t lds, int limit) {
  return call([&] { choose_block(grid, block, *function_at(function), lds, limit); });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                 int threads, size_t lds,
                                                                 unsigned /*flags*/) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, lds);
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                       hipFunction_t function,
                                                                       int threads, size_t lds,
                                                                       unsigned /*flags*/) {
  return hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, lds);
}

hipError_t hipModuleOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block,
                                                            hipFunction_t function, size_t lds,
                                                            int limit, unsigned /*flags*/) {
  return hipModuleOccupancyMaxPotentialBlockSize(grid, block, function, lds, limit);
}

}  // extern "C"

}  // namespace rasm::hip

/// Before HIP 6 the call has C++ linkage.
// NOLINTNEXTLINE(misc-use-internal-linkage)
hipError_t hipExtModuleLaunchKernel(hipFunction_t function, unsigned items_x, unsigned items_y,
                                    unsigned items_z, unsigned block_x, unsigned block_y,
                                    unsigned block_z, size_t lds, hipStream_t stream,
                                    void** parameters, void** extra, hipEvent_t before,
                                    hipEvent_t after, unsigned flags) {
  return rasm::hip::hipExtModuleLaunchKernel(function, items_x, items_y, items_z, block_x, block_y,
                                             block_z, lds, stream, parameters, extra, before, after,
                                             flags);
}

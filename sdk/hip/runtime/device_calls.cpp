// HIP's calls that choose, describe and reset devices.
#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "memory.hpp"
#include "modules.hpp"

namespace rasm::hip {
namespace {

// The emulator's clocks, in kHz.
constexpr int shader_clock = 1'000'000;
constexpr int wall_clock = 100'000;
constexpr int alignment = 256;

/// `hipDeviceProp_t` from HIP 6 on, as far as the emulator has anything to say.
struct NewProperties {
  char name[256];
  hipUUID uuid;
  int luid[3];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate;
  size_t totalConstMem;
  int major, minor;
  size_t textureAlignment, texturePitchAlignment;
  int deviceOverlap, multiProcessorCount, kernelExecTimeoutEnabled, integrated, canMapHostMemory;
  int computeMode, textureAndSurfaceLimits[40];
  size_t surfaceAlignment;
  int concurrentKernels, ECCEnabled, pciBusID, pciDeviceID, pciDomainID, tccDriver;
  int asyncEngineCount, unifiedAddressing, memoryClockRate, memoryBusWidth, l2CacheSize;
  int persistingL2CacheMaxSize, maxThreadsPerMultiProcessor, streamPrioritiesSupported;
  int globalL1CacheSupported, localL1CacheSupported;
  size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor, managedMemory, isMultiGpuBoard, multiGpuBoardGroupID;
  int hostNativeAtomicSupported, singleToDoublePrecisionPerfRatio, pageableMemoryAccess;
  int concurrentManagedAccess, computePreemptionSupported, canUseHostPointerForRegisteredMem;
  int cooperativeLaunch, cooperativeMultiDeviceLaunch;
  size_t sharedMemPerBlockOptin;
  int pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost;
  int maxBlocksPerMultiProcessor, accessPolicyMaxWindowSize;
  size_t reservedSharedMemPerBlock;
  int hostRegisterSupported, sparseArraysAndInterop[3], memoryPoolsSupported, rdmaAndIpc[6];
  int clusterLaunch, reserved[96];
  char gcnArchName[256];
  size_t maxSharedMemoryPerMultiProcessor;
  int clockInstructionRate;
  hipDeviceArch_t arch;
  int reservedByAmd[10];
};
static_assert(sizeof(NewProperties) == 1472 && offsetof(NewProperties, warpSize) == 308 &&
              offsetof(NewProperties, multiProcessorCount) == 388 &&
              offsetof(NewProperties, gcnArchName) == 1160);

void write_text(std::span<char> buffer, std::string_view text) {
  buffer[text.copy(buffer.data(), buffer.size() - 1)] = '\0';
}

int units_per_multiprocessor(const Device& device) {
  return device.target.capability("compute_units") / device.multiprocessors();
}

/// What both layouts have.
template <class Properties>
Properties common_properties(const Device& device) {
  const Target& target = device.target;
  const auto fact = [&](std::string_view name) {
    return static_cast<int>(target.capability(name));
  };
  const int units = units_per_multiprocessor(device);
  const int lanes = static_cast<int>(target.wave_size());
  Properties p{};
  write_text(p.name, fmt::format("{} emulated by rasm", target.name()));
  write_text(p.gcnArchName, target.id());
  std::tie(p.major, p.minor) = device.version();
  p.totalGlobalMem = Device::total_bytes();
  p.sharedMemPerBlock = p.maxSharedMemoryPerMultiProcessor = fact("lds_bytes");
  p.regsPerBlock = units * fact("simds_per_compute_unit") * fact("simd_vgprs") * lanes;
  p.warpSize = lanes;
  std::ranges::fill(p.maxThreadsDim, p.maxThreadsPerBlock = fact("max_workgroup_size"));
  std::ranges::copy(std::array{INT_MAX, 1 << 16, 1 << 16}, p.maxGridSize);
  p.multiProcessorCount = device.multiprocessors();
  p.maxThreadsPerMultiProcessor = units * fact("waves_per_compute_unit") * lanes;
  p.l2CacheSize = fact("l2_bytes");
  p.clockRate = p.clockInstructionRate = p.memoryClockRate = shader_clock;
  p.memoryBusWidth = 8 * fact("l2_line_bytes");
  p.totalConstMem = p.memPitch = INT_MAX;
  p.textureAlignment = p.texturePitchAlignment = alignment;
  p.pciBusID = device.index + 1;
  p.concurrentKernels = p.canMapHostMemory = p.cooperativeLaunch = 1;
  p.managedMemory = p.concurrentManagedAccess = p.directManagedMemAccessFromHost = 1;
  p.arch = {.hasGlobalInt32Atomics = 1,
            .hasGlobalFloatAtomicExch = 1,
            .hasSharedInt32Atomics = 1,
            .hasSharedFloatAtomicExch = 1,
            .hasFloatAtomicAdd = 1,
            .hasGlobalInt64Atomics = 1,
            .hasSharedInt64Atomics = 1,
            .hasDoubles = 1,
            .hasWarpVote = 1,
            .hasWarpBallot = 1,
            .hasWarpShuffle = 1,
            .hasThreadFenceSystem = 1,
            .has3dGrid = 1};
  return p;
}

NewProperties properties_of(const Device& device) {
  auto p = common_properties<NewProperties>(device);
  fmt::format("rasm{:012}", device.index).copy(p.uuid.bytes, sizeof p.uuid.bytes);
  p.sharedMemPerMultiprocessor = p.sharedMemPerBlockOptin = p.sharedMemPerBlock;
  p.regsPerMultiprocessor = p.regsPerBlock;
  p.maxBlocksPerMultiProcessor = p.maxThreadsPerMultiProcessor / p.warpSize;
  p.deviceOverlap = p.asyncEngineCount = p.unifiedAddressing = p.streamPrioritiesSupported = 1;
  p.globalL1CacheSupported = p.localL1CacheSupported = p.hostNativeAtomicSupported = 1;
  p.hostRegisterSupported = p.canUseHostPointerForRegisteredMem = p.memoryPoolsSupported = 1;
  p.clusterLaunch = device.target.capability("max_cluster_size") > 1;
  return p;
}

/// An attribute that is not listed is of something that the emulator lacks, and so 0.
int attribute_of(const Device& device, int attribute) {
  // Later releases added these.
  constexpr int host_register_supported = hipDeviceAttributeMemoryPoolsSupported + 2;
  constexpr int wall_clock_rate = hipDeviceAttributeFineGrainSupport + 1;
  require((attribute >= 0 && attribute <= host_register_supported + 1) ||
          (attribute >= hipDeviceAttributeAmdSpecificBegin && attribute <= wall_clock_rate));
  const NewProperties p = properties_of(device);
  const std::pair<int, u64> values[] = {
      {hipDeviceAttributeAsyncEngineCount, p.asyncEngineCount},
      {hipDeviceAttributeCanMapHostMemory, p.canMapHostMemory},
      {hipDeviceAttributeCanUseHostPointerForRegisteredMem, p.canUseHostPointerForRegisteredMem},
      {hipDeviceAttributeCanUseStreamWaitValue, 1},
      {hipDeviceAttributeClockInstructionRate, p.clockInstructionRate},
      {hipDeviceAttributeClockRate, p.clockRate},
      {hipDeviceAttributeComputeCapabilityMajor, p.major},
      {hipDeviceAttributeComputeCapabilityMinor, p.minor},
      {hipDeviceAttributeConcurrentKernels, p.concurrentKernels},
      {hipDeviceAttributeConcurrentManagedAccess, p.concurrentManagedAccess},
      {hipDeviceAttributeCooperativeLaunch, p.cooperativeLaunch},
      {hipDeviceAttributeDeviceOverlap, p.deviceOverlap},
      {hipDeviceAttributeDirectManagedMemAccessFromHost, p.directManagedMemAccessFromHost},
      {hipDeviceAttributeFineGrainSupport, 1},
      {hipDeviceAttributeGlobalL1CacheSupported, p.globalL1CacheSupported},
      {hipDeviceAttributeHostNativeAtomicSupported, p.hostNativeAtomicSupported},
      {hipDeviceAttributeL2CacheSize, p.l2CacheSize},
      {hipDeviceAttributeLocalL1CacheSupported, p.localL1CacheSupported},
      {hipDeviceAttributeManagedMemory, p.managedMemory},
      {hipDeviceAttributeMaxBlockDimX, p.maxThreadsDim[0]},
      {hipDeviceAttributeMaxBlockDimY, p.maxThreadsDim[1]},
      {hipDeviceAttributeMaxBlockDimZ, p.maxThreadsDim[2]},
      {hipDeviceAttributeMaxBlocksPerMultiProcessor, p.maxBlocksPerMultiProcessor},
      {hipDeviceAttributeMaxGridDimX, p.maxGridSize[0]},
      {hipDeviceAttributeMaxGridDimY, p.maxGridSize[1]},
      {hipDeviceAttributeMaxGridDimZ, p.maxGridSize[2]},
      {hipDeviceAttributeMaxPitch, p.memPitch},
      {hipDeviceAttributeMaxRegistersPerBlock, p.regsPerBlock},
      {hipDeviceAttributeMaxRegistersPerMultiprocessor, p.regsPerMultiprocessor},
      {hipDeviceAttributeMaxSharedMemoryPerBlock, p.sharedMemPerBlock},
      {hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, p.maxSharedMemoryPerMultiProcessor},
      {hipDeviceAttributeMaxThreadsDim, p.maxThreadsDim[0]},
      {hipDeviceAttributeMaxThreadsPerBlock, p.maxThreadsPerBlock},
      {hipDeviceAttributeMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
      {hipDeviceAttributeMemoryBusWidth, p.memoryBusWidth},
      {hipDeviceAttributeMemoryClockRate, p.memoryClockRate},
      {hipDeviceAttributeMemoryPoolsSupported, p.memoryPoolsSupported},
      {hipDeviceAttributeMultiprocessorCount, p.multiProcessorCount},
      {hipDeviceAttributePciBusId, p.pciBusID},
      {hipDeviceAttributePhysicalMultiProcessorCount, p.multiProcessorCount},
      {hipDeviceAttributeSharedMemPerBlockOptin, p.sharedMemPerBlockOptin},
      {hipDeviceAttributeSharedMemPerMultiprocessor, p.sharedMemPerMultiprocessor},
      {hipDeviceAttributeStreamPrioritiesSupported, p.streamPrioritiesSupported},
      {hipDeviceAttributeTextureAlignment, p.textureAlignment},
      {hipDeviceAttributeTexturePitchAlignment, p.texturePitchAlignment},
      {hipDeviceAttributeTotalConstantMemory, p.totalConstMem},
      {hipDeviceAttributeTotalGlobalMem, p.totalGlobalMem},
      {hipDeviceAttributeUnifiedAddressing, p.unifiedAddressing},
      {hipDeviceAttributeWarpSize, p.warpSize},
      {host_register_supported, p.hostRegisterSupported},
      {wall_clock_rate, wall_clock},
  };
  const auto* found = std::ranges::find(values, attribute, &std::pair<int, u64>::first);
  return found != std::end(values) ? std::min<u64>(found->second, INT_MAX) : 0;
}

std::string bus_id(const Device& device) {
  return fmt::format("0000:{:02x}:00.0", device.index + 1);
}

Device& peer_at(int index) {
  require(index != current_device().index, hipErrorInvalidDevice);
  return device_at(index);
}

/// A device has one context.
hipCtx_t context_of(int device) { return reinterpret_cast<hipCtx_t>(&device_at(device)); }

int device_of(hipCtx_t context) {
  for (const Device& device : all_devices())
    if (context_of(device.index) == context) return device.index;
  throw Failure{hipErrorInvalidContext};
}

}  // namespace

extern "C" {

hipError_t hipInit(unsigned flags) {
  return call([&] { require(!all_devices().empty() && flags == 0); });
}

hipError_t hipRuntimeGetVersion(int* version) {
  return call([&] { given(version) = 10'000'000 * release + 200'000; });
}
hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }

hipError_t hipGetDeviceCount(int* count) {
  return call([&] {
    given(count) = 0;
    *count = static_cast<int>(all_devices().size());
  });
}

hipError_t hipSetDevice(int device) {
  return call([&] { caller.device = device_at(device).index; });
}

hipError_t hipGetDevice(int* device) {
  return call([&] { given(device) = current_device().index; });
}

hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  return call([&] { given(device) = device_at(ordinal).index; });
}

/// The devices are all alike.
hipError_t hipChooseDevice(int* device, const hipDeviceProp_t* wanted) {
  return wanted != nullptr ? hipDeviceGet(device, 0) : record(hipErrorInvalidValue);
}
hipError_t hipChooseDeviceR0000(int* device, const hipDeviceProp_t* wanted) {
  return hipChooseDevice(device, wanted);
}
hipError_t hipChooseDeviceR0600(int* device, const hipDeviceProp_t* wanted) {
  return hipChooseDevice(device, wanted);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return call([&] { given(properties) = common_properties<hipDeviceProp_t>(device_at(device)); });
}
hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_t* properties, int device) {
  return hipGetDeviceProperties(properties, device);
}
hipError_t hipGetDevicePropertiesR0600(void* properties, int device) {
  return call(
      [&] { given(static_cast<NewProperties*>(properties)) = properties_of(device_at(device)); });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return call([&] { given(value) = attribute_of(device_at(device), attribute); });
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return call([&] {
    require(name != nullptr && size > 0);
    write_text(std::span(name, size), properties_of(device_at(device)).name);
  });
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device) {
  return call([&] { given(uuid) = properties_of(device_at(device)).uuid; });
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return call([&] { given(bytes) = properties_of(device_at(device)).totalGlobalMem; });
}

hipError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t device) {
  return call([&] { std::tie(given(major), given(minor)) = device_at(device).version(); });
}

hipError_t hipDeviceGetPCIBusId(char* id, int size, int device) {
  return call([&] {
    const std::string text = bus_id(device_at(device));
    require(id != nullptr && size > std::ssize(text));
    write_text(std::span(id, size), text);
  });
}

hipError_t hipDeviceGetByPCIBusId(int* index, const char* id) {
  return call([&] {
    require(id != nullptr);
    const auto found = std::ranges::find(all_devices(), id, bus_id);
    require(found != all_devices().end());
    given(index) = found->index;
  });
}

hipError_t hipSetDeviceFlags(unsigned flags) {
  return call([&] {
    require(flags < 0x20 && std::popcount(flags & hipDeviceScheduleMask) < 2);
    current_device().flags = flags & hipDeviceScheduleMask;
  });
}

hipError_t hipGetDeviceFlags(unsigned* flags) {
  return call([&] { given(flags) = current_device().flags; });
}

hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit) {
  return call([&] {
    require(limit == hipLimitStackSize, hipErrorUnsupportedLimit);
    given(value) = current_device().stack_bytes;
  });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
  return call([&] {
    constexpr u64 largest_stack = u64{128} << 10;
    require(limit == hipLimitStackSize, hipErrorUnsupportedLimit);
    require(value <= largest_stack);
    current_device().stack_bytes = value;
  });
}

// An AMD GPU's caches and LDS banks are fixed, so HIP takes these wishes and ignores them.
hipError_t hipDeviceSetCacheConfig(hipFuncCache_t config) {
  return call([&] { require(config <= hipFuncCachePreferEqual); });
}
hipError_t hipDeviceSetSharedMemConfig(hipSharedMemConfig config) {
  return call([&] { require(config <= hipSharedMemBankSizeEightByte); });
}
hipError_t hipDeviceGetCacheConfig(hipFuncCache_t* config) {
  return call([&] { given(config) = hipFuncCachePreferNone; });
}
hipError_t hipDeviceGetSharedMemConfig(hipSharedMemConfig* config) {
  return call([&] { given(config) = hipSharedMemBankSizeFourByte; });
}

hipError_t hipDeviceSynchronize() {
  return call([] {
    current_device().drain();
    current_device().check();
  });
}

hipError_t hipDeviceReset() {
  return call([] {
    Device& device = current_device();
    drain_devices();
    unload_modules(device);
    the<Memory>().reset(device);
    device.hostcalls.reset();
    device.flags = 0;
    device.stack_bytes = Device::default_stack_bytes;
    device.fault.store(hipSuccess);
  });
}

hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return call([&] { given(can) = &device_at(device) != &device_at(peer); });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return call([&] {
    require(flags == 0);
    require(the<Memory>().set_peer_access(current_device(), peer_at(peer), true),
            hipErrorPeerAccessAlreadyEnabled);
  });
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  return call([&] {
    // Launches that are already queued were promised the access.
    current_device().drain();
    require(the<Memory>().set_peer_access(current_device(), peer_at(peer), false),
            hipErrorPeerAccessNotEnabled);
  });
}

hipError_t hipDeviceGetP2PAttribute(int* value, hipDeviceP2PAttr attribute, int from, int to) {
  return call([&] {
    require(&device_at(from) != &device_at(to), hipErrorInvalidDevice);
    given(value) = attribute == hipDevP2PAttrAccessSupported ||
                   attribute == hipDevP2PAttrNativeAtomicSupported;
  });
}

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t* context, hipDevice_t device) {
  return call([&] { given(context) = context_of(device); });
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t device) {
  return call([&] { device_at(device); });
}

hipError_t hipCtxCreate(hipCtx_t* context, unsigned /*flags*/, hipDevice_t device) {
  return call([&] { caller.device = device_of(given(context) = context_of(device)); });
}

hipError_t hipCtxDestroy(hipCtx_t context) {
  return call([&] { device_of(context); });
}

hipError_t hipCtxSetCurrent(hipCtx_t context) {
  return call([&] { caller.device = context != nullptr ? device_of(context) : 0; });
}

hipError_t hipCtxGetCurrent(hipCtx_t* context) {
  return hipDevicePrimaryCtxRetain(context, caller.device);
}

hipError_t hipCtxGetDevice(hipDevice_t* device) { return hipGetDevice(device); }

// These three have no error code to give, and are plain arithmetic.
hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
// NOLINTBEGIN(readability-identifier-naming)
float __gnu_h2f_ieee(u16 half) { return std::bit_cast<_Float16>(half); }
u16 __gnu_f2h_ieee(float value) { return std::bit_cast<u16>(static_cast<_Float16>(value)); }
// NOLINTEND(readability-identifier-naming)

}  // extern "C"

}  // namespace rasm::hip

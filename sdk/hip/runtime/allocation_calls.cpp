// HIP's calls that allocate, free and describe memory.
#include <fmt/core.h>

#include <cstring>
#include <limits>

#include "memory.hpp"

namespace rasm::hip {
namespace {

using Kind = Block::Kind;

constexpr u64 pitch_alignment = 256;

hipError_t allocate(void** pointer, Kind kind, u64 size, unsigned flags = 0) {
  return call([&] {
    given(pointer) = nullptr;
    *pointer = the<Memory>().allocate(current_device(), kind, size, flags);
  });
}

Memory::Found block_starting_at(const void* pointer) {
  Memory::Found block = the<Memory>().at(pointer);
  require(block->bytes.address == address_of(pointer));
  require(block->kind != Kind::module && block->kind != Kind::registered);
  return block;
}

hipError_t free_when_unused(void* pointer, bool host_only) {
  return call([&] {
    all_devices();
    if (pointer == nullptr) return;
    require(block_starting_at(pointer)->on_host() || !host_only);
    drain_devices();
    the<Memory>().release(address_of(pointer));
  });
}

hipPitchedPtr allocate_pitched(const hipExtent& extent) {
  require(extent.width <= std::numeric_limits<u64>::max() - pitch_alignment);
  const u64 pitch = align_up(extent.width, pitch_alignment);
  u64 size = 0;
  require(!__builtin_mul_overflow(pitch, extent.height, &size) &&
              !__builtin_mul_overflow(size, extent.depth, &size),
          hipErrorOutOfMemory);
  return {the<Memory>().allocate(current_device(), Kind::device, size), pitch, extent.width,
          extent.height};
}

/// HIP 6 numbered `hipMemoryType` anew.
u32 memory_type(const Block& block) {
  if (release == 5) return block.on_host() ? hipMemoryTypeHost : hipMemoryTypeDevice;
  if (block.kind == Kind::managed) return 3;
  return block.on_host() ? 1 : 2;
}

void read_attribute(void* value, hipPointer_attribute attribute, void* pointer) {
  require(value != nullptr);
  const Memory::Found block = the<Memory>().at(pointer);
  const auto give = [&](auto answer) { std::memcpy(value, &answer, sizeof answer); };
  switch (attribute) {
    case HIP_POINTER_ATTRIBUTE_MEMORY_TYPE:
      give(memory_type(*block));
      break;
    case HIP_POINTER_ATTRIBUTE_HOST_POINTER:
      require(block->on_host());
      [[fallthrough]];
    case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER:
      give(address_of(pointer));
      break;
    case HIP_POINTER_ATTRIBUTE_IS_MANAGED:
      give(u32{block->kind == Kind::managed});
      break;
    case HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      give(block->device->index);
      break;
    case HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      give(block->bytes.address);
      break;
    case HIP_POINTER_ATTRIBUTE_RANGE_SIZE:
      give(static_cast<u32>(block->bytes.size));
      break;
    default:
      refuse(fmt::format("pointer attribute {}", static_cast<int>(attribute)));
  }
}

/// All memory is the host's, so a hint about where it should be only has to make sense.
void check_hint(const void* pointer, u64 size, int device) {
  require(size > 0 && the<Memory>().at(pointer)->bytes.contains(address_of(pointer), size));
  if (device != hipCpuDeviceId) device_at(device);
}

/// Keeps no memory in reserve, so that a use after `hipFreeAsync` is a fault.
struct Pool {
  explicit Pool(Device& owner) : device(&owner) {}

  Device* device;
  u64 release_threshold = 0;
  u64 used_bytes = 0;
  u64 most_bytes = 0;
};

struct Pools : Handles<hipMemPool_t, Pool> {
  std::vector<hipMemPool_t> defaults;
  std::mutex mutex;  ///< Guards the rest, and each pool's figures.
  std::vector<hipMemPool_t> current;
  std::map<u64, std::shared_ptr<Pool>> sources;  ///< Of allocations, by address.

  Pools() {
    for (Device& device : all_devices()) defaults.push_back(add(std::make_shared<Pool>(device)));
    current = defaults;
  }

  hipMemPool_t current_of(const Device& device) {
    const std::scoped_lock lock(mutex);
    return current[device.index];
  }

  void* allocate(hipMemPool_t handle, u64 size) {
    const std::shared_ptr<Pool> pool = at(handle);
    void* pointer = the<Memory>().allocate(*pool->device, Kind::device, size);
    if (pointer == nullptr) return nullptr;
    const std::scoped_lock lock(mutex);
    sources[address_of(pointer)] = pool;
    pool->most_bytes = std::max(pool->most_bytes, pool->used_bytes += size);
    return pointer;
  }

  void forget(const Block& block) {
    const std::scoped_lock lock(mutex);
    if (const auto node = sources.extract(block.bytes.address))
      node.mapped()->used_bytes -= block.bytes.size;
  }
};

u64& figure(Pool& pool, hipMemPoolAttr attribute) {
  if (attribute == hipMemPoolAttrReleaseThreshold) return pool.release_threshold;
  if (attribute == hipMemPoolAttrUsedMemCurrent || attribute == hipMemPoolAttrReservedMemCurrent)
    return pool.used_bytes;
  if (attribute == hipMemPoolAttrUsedMemHigh || attribute == hipMemPoolAttrReservedMemHigh)
    return pool.most_bytes;
  refuse(fmt::format("pool attribute {}", static_cast<int>(attribute)));
}

}  // namespace

extern "C" {

hipError_t hipMalloc(void** pointer, size_t size) { return allocate(pointer, Kind::device, size); }

hipError_t hipExtMallocWithFlags(void** pointer, size_t size, unsigned flags) {
  constexpr unsigned last_flag = 4;
  if (flags > last_flag) return record(hipErrorInvalidValue);
  return allocate(pointer, flags == hipMallocSignalMemory ? Kind::pinned : Kind::device, size,
                  flags);
}

hipError_t hipHostMalloc(void** pointer, size_t size, unsigned flags) {
  constexpr unsigned both = hipHostMallocCoherent | hipHostMallocNonCoherent;
  if ((flags & both) == both) return record(hipErrorInvalidValue);
  return allocate(pointer, Kind::pinned, size, flags);
}

hipError_t hipHostAlloc(void** pointer, size_t size, unsigned flags) {
  return hipHostMalloc(pointer, size, flags);
}
hipError_t hipMallocHost(void** pointer, size_t size) { return hipHostMalloc(pointer, size, 0); }
hipError_t hipMemAllocHost(void** pointer, size_t size) { return hipHostMalloc(pointer, size, 0); }

hipError_t hipMallocManaged(void** pointer, size_t size, unsigned flags) {
  if (size == 0 || (flags != hipMemAttachGlobal && flags != hipMemAttachHost))
    return record(hipErrorInvalidValue);
  return allocate(pointer, Kind::managed, size, flags);
}

hipError_t hipMalloc3D(hipPitchedPtr* pitched, hipExtent extent) {
  return call([&] {
    require(pitched != nullptr);
    *pitched = allocate_pitched(extent);
  });
}

hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return call([&] {
    require(pointer != nullptr && pitch != nullptr);
    const hipPitchedPtr pitched = allocate_pitched({width, height, 1});
    *pointer = pitched.ptr;
    *pitch = pitched.pitch;
  });
}

hipError_t hipMemAllocPitch(void** pointer, size_t* pitch, size_t width, size_t height,
                            unsigned element) {
  if (element != 4 && element != 8 && element != 16) return record(hipErrorInvalidValue);
  return hipMallocPitch(pointer, pitch, width, height);
}

hipError_t hipFree(void* pointer) {
  if (const Memory::Found block = the<Memory>().find(pointer);
      block && block->bytes.address == address_of(pointer))
    the<Pools>().forget(*block);
  return free_when_unused(pointer, false);
}
hipError_t hipHostFree(void* pointer) { return free_when_unused(pointer, true); }
hipError_t hipFreeHost(void* pointer) { return free_when_unused(pointer, true); }

hipError_t hipHostRegister(void* pointer, size_t size, unsigned flags) {
  return call([&] {
    require(size > 0 && flags < 16 && is_mapped(address_of(pointer), size));
    the<Memory>().add({.bytes = {address_of(pointer), size, static_cast<std::byte*>(pointer), true,
                                 "registered host memory"},
                       .kind = Kind::registered,
                       .device = &current_device(),
                       .flags = flags});
  });
}

hipError_t hipHostUnregister(void* pointer) {
  return call([&] {
    require(pointer != nullptr);
    const Memory::Found block = the<Memory>().find(pointer);
    require(block && block->kind == Kind::registered && block->bytes.host == pointer,
            hipErrorHostMemoryNotRegistered);
    drain_devices();
    the<Memory>().release(address_of(pointer));
  });
}

hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return call([&] {
    require(flags == 0 && the<Memory>().at(on_host)->on_host());
    given(on_device) = on_host;
  });
}

hipError_t hipHostGetFlags(unsigned* flags, void* pointer) {
  return call([&] {
    const Memory::Found block = the<Memory>().at(pointer);
    require(block->on_host());
    given(flags) = block->flags;
  });
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return call([&] {
    const u64 used = the<Memory>().used_bytes(current_device());
    if (free != nullptr) *free = Device::total_bytes() - used;
    if (total != nullptr) *total = Device::total_bytes();
  });
}

hipError_t hipMemPtrGetInfo(void* pointer, size_t* size) {
  return call([&] { given(size) = the<Memory>().at(pointer)->bytes.size; });
}

hipError_t hipMemGetAddressRange(void** base, size_t* size, void* pointer) {
  return call([&] {
    const Memory::Found block = the<Memory>().find(pointer);
    require(block != nullptr, hipErrorNotFound);
    if (base != nullptr) *base = pointer_to(block->bytes.address);
    if (size != nullptr) *size = block->bytes.size;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return call([&] {
    require(pointer != nullptr);
    given(attributes) = {.device = hipInvalidDeviceId};
    const Memory::Found block = the<Memory>().find(pointer);
    // From HIP 6 on, plain host memory is no error: its type is 0.
    require(block || release > 5);
    if (!block) return;
    *attributes = {.memoryType = static_cast<hipMemoryType>(memory_type(*block)),
                   .device = block->device->index,
                   .devicePointer = const_cast<void*>(pointer),
                   .hostPointer = block->on_host() ? const_cast<void*>(pointer) : nullptr,
                   .isManaged = block->kind == Kind::managed,
                   .allocationFlags = block->flags};
  });
}

hipError_t hipPointerGetAttribute(void* value, hipPointer_attribute attribute, void* pointer) {
  return call([&] { read_attribute(value, attribute, pointer); });
}

hipError_t hipDrvPointerGetAttributes(unsigned count, hipPointer_attribute* attributes,
                                      void** values, void* pointer) {
  return call([&] {
    require(count > 0 && attributes != nullptr && values != nullptr);
    for (unsigned at = 0; at < count; ++at) read_attribute(values[at], attributes[at], pointer);
  });
}

hipError_t hipMemAdvise(const void* pointer, size_t size, hipMemoryAdvise /*advice*/, int device) {
  return call([&] { check_hint(pointer, size, device); });
}

hipError_t hipMemPrefetchAsync(const void* pointer, size_t size, int device, hipStream_t stream) {
  return call([&] {
    check_hint(pointer, size, device);
    stream_at(stream);
  });
}

hipError_t hipStreamAttachMemAsync(hipStream_t stream, void* pointer, size_t /*size*/,
                                   unsigned /*flags*/) {
  return call([&] {
    require(the<Memory>().at(pointer)->on_host());
    stream_at(stream);
  });
}

hipError_t hipMallocFromPoolAsync(void** pointer, size_t size, hipMemPool_t pool,
                                  hipStream_t stream) {
  return call([&] {
    stream_at(stream);
    given(pointer) = nullptr;
    *pointer = the<Pools>().allocate(pool, size);
  });
}

hipError_t hipMallocAsync(void** pointer, size_t size, hipStream_t stream) {
  return call([&] {
    return hipMallocFromPoolAsync(pointer, size, the<Pools>().current_of(stream_at(stream)->device),
                                  stream);
  });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return call([&] {
    const std::shared_ptr<Stream> queue = stream_at(stream);
    if (pointer == nullptr) return;
    the<Pools>().forget(*block_starting_at(pointer));
    enqueue(*queue, {.work = [pointer] { the<Memory>().release(address_of(pointer)); }});
  });
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* pool, int device) {
  return call([&] { given(pool) = the<Pools>().defaults[device_at(device).index]; });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int device) {
  return call([&] { given(pool) = the<Pools>().current_of(device_at(device)); });
}

hipError_t hipDeviceSetMemPool(int device, hipMemPool_t pool) {
  return call([&] {
    Pools& pools = the<Pools>();
    require(pools.at(pool)->device == &device_at(device), hipErrorInvalidDevice);
    const std::scoped_lock lock(pools.mutex);
    pools.current[device] = pool;
  });
}

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* properties) {
  return call([&] {
    require(pool != nullptr && given(properties).allocType == hipMemAllocationTypePinned &&
            properties->location.type == hipMemLocationTypeDevice);
    *pool = the<Pools>().add(std::make_shared<Pool>(device_at(properties->location.id)));
  });
}

hipError_t hipMemPoolDestroy(hipMemPool_t pool) {
  return call([&] {
    Pools& pools = the<Pools>();
    const int device = pools.at(pool)->device->index;
    require(pool != pools.defaults[device]);
    pools.take(pool);
    const std::scoped_lock lock(pools.mutex);
    if (pools.current[device] == pool) pools.current[device] = pools.defaults[device];
  });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t /*bytes_to_keep*/) {
  return call([&] { the<Pools>().at(pool); });
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  return call([&] {
    const std::scoped_lock lock(the<Pools>().mutex);
    given(static_cast<u64*>(value)) = figure(*the<Pools>().at(pool), attribute);
  });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t handle, hipMemPoolAttr attribute, void* value) {
  return call([&] {
    const std::shared_ptr<Pool> pool = the<Pools>().at(handle);
    const std::scoped_lock lock(the<Pools>().mutex);
    u64& kept = figure(*pool, attribute);
    const u64 wanted = given(static_cast<u64*>(value));
    require(&kept == &pool->release_threshold || (&kept == &pool->most_bytes && wanted == 0));
    kept = wanted;
  });
}

}  // extern "C"

}  // namespace rasm::hip

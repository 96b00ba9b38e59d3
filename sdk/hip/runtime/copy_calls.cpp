// HIP's copies and sets. Each is a box of rows, whatever its call's spelling.
#include <algorithm>
#include <cstring>

#include "memory.hpp"
#include "modules.hpp"

namespace rasm::hip {
namespace {

enum class Timing : u8 { waits, returns_at_once };
using enum Timing;

/// One side of a copy, as the program describes it.
struct Side {
  const void* base = nullptr;
  u64 pitch = 0;
  u64 rows_per_slice = 0;
  hipPos corner{};
};

/// `a * b + c`, or a failed call.
u64 scaled(u64 a, u64 b, u64 c) {
  u64 result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result));
  return result;
}

/// A side's bytes on the host, known to lie within their allocation.
class Box {
 public:
  Box(const Side& side, const hipExtent& extent)
      : block_(the<Memory>().find(side.base)),
        pitch_(side.pitch),
        slice_(scaled(side.pitch, side.rows_per_slice, 0)) {
    require(side.base != nullptr);
    require(extent.width <= side.pitch, hipErrorInvalidPitchValue);
    require(extent.depth == 1 || extent.height <= side.rows_per_slice);
    const u64 first = scaled(1, address_of(side.base), offset(side.corner));
    const u64 size = offset({extent.width, extent.height - 1, extent.depth - 1});
    require(block_ ? block_->bytes.contains(first, size) : is_mapped(first, size));
    first_ = block_ ? block_->bytes.at(first) : static_cast<std::byte*>(pointer_to(first));
  }

  bool pageable() const { return !block_; }
  std::byte* row(u64 y, u64 z) const { return first_ + y * pitch_ + z * slice_; }

 private:
  u64 offset(const hipPos& at) const { return scaled(at.z, slice_, scaled(at.y, pitch_, at.x)); }

  Memory::Found block_;
  u64 pitch_;
  u64 slice_;
  std::byte* first_ = nullptr;
};

bool is_empty(const hipExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

void for_each_row(Stream& stream, Timing timing, const hipExtent& extent, auto action) {
  Command command{.work = [extent, action = std::move(action)] {
    for (u64 z = 0; z < extent.depth; ++z)
      for (u64 y = 0; y < extent.height; ++y) action(y, z);
  }};
  stream.device.check();
  if (timing == waits) {
    complete(stream, std::move(command));
  } else {
    enqueue(stream, std::move(command));
  }
}

/// A copy from or to pageable memory always waits, as HIP's does.
hipError_t copy(const Side& to, const Side& from, const hipExtent& extent, int kind, Timing timing,
                hipStream_t handle) {
  return call([&] {
    constexpr int without_compute_units = 1024;
    const std::shared_ptr<Stream> stream = stream_at(handle);
    require((kind >= 0 && kind <= hipMemcpyDefault) || kind == without_compute_units,
            hipErrorInvalidMemcpyDirection);
    if (is_empty(extent)) return;
    const Box target(to, extent);
    const Box source(from, extent);
    require(!target.pageable() || !source.pageable() || kind == hipMemcpyHostToHost ||
            kind == hipMemcpyDefault);
    for_each_row(*stream, target.pageable() || source.pageable() ? waits : timing, extent,
                 [target, source, width = extent.width](u64 y, u64 z) {
                   std::memmove(target.row(y, z), source.row(y, z), width);
                 });
  });
}

hipError_t copy(void* to, const void* from, u64 size, int kind, Timing timing = waits,
                hipStream_t stream = nullptr) {
  return copy({to, size}, {from, size}, {size, 1, 1}, kind, timing, stream);
}

Side side_of(const hipPitchedPtr& pitched, const hipPos& corner = {}) {
  return {pitched.ptr, pitched.pitch, pitched.ysize, corner};
}

hipError_t copy(const hipMemcpy3DParms* box, Timing timing, hipStream_t stream) {
  return call([&] {
    if (given(box).srcArray != nullptr || box->dstArray != nullptr) refuse("copying an array");
    return copy(side_of(box->dstPtr, box->dstPos), side_of(box->srcPtr, box->srcPos), box->extent,
                box->kind, timing, stream);
  });
}

/// `HIP_MEMCPY3D`, whose numbers HIP 6 widened.
template <class Size>
struct DriverCopy {
  struct End {
    Size x, y, z, level;
    u32 type;
    const void* host;
    const void* device;
    const void* array;
    Size pitch, height;
  } from, to;
  Size width, height, depth;
};
static_assert(offsetof(DriverCopy<u32>, depth) == offsetof(HIP_MEMCPY3D, Depth));

const void* chosen_pointer(u32 type, const void* host, const void* device) {
  if (type == (release == 5 ? hipMemoryTypeArray : 10)) refuse("copying an array");
  return type == (release == 5 ? hipMemoryTypeHost : 1) ? host : device;
}

hipError_t copy(const HIP_MEMCPY3D* description, Timing timing, hipStream_t stream) {
  const auto start = [&](const auto* box) {
    const auto side = [&](const auto& end) {
      return Side{chosen_pointer(end.type, end.host, end.device),
                  end.pitch != 0 ? end.pitch : box->width,
                  end.height != 0 ? end.height : box->height,
                  {end.x, end.y, end.z}};
    };
    require(box != nullptr);
    return copy(side(box->to), side(box->from), {box->width, box->height, box->depth},
                hipMemcpyDefault, timing, stream);
  };
  return call([&] {
    return release == 5 ? start(reinterpret_cast<const DriverCopy<u32>*>(description))
                        : start(reinterpret_cast<const DriverCopy<u64>*>(description));
  });
}

hipError_t copy(const hip_Memcpy2D* rows, Timing timing, hipStream_t stream) {
  return call([&] {
    const u64 width = given(rows).WidthInBytes;
    return copy({.base = chosen_pointer(rows->dstMemoryType, rows->dstHost, rows->dstDevice),
                 .pitch = rows->dstPitch != 0 ? rows->dstPitch : width,
                 .corner = {rows->dstXInBytes, rows->dstY, 0}},
                {.base = chosen_pointer(rows->srcMemoryType, rows->srcHost, rows->srcDevice),
                 .pitch = rows->srcPitch != 0 ? rows->srcPitch : width,
                 .corner = {rows->srcXInBytes, rows->srcY, 0}},
                {width, rows->Height, 1}, hipMemcpyDefault, timing, stream);
  });
}

hipError_t copy_between(void* to, int to_device, const void* from, int from_device, u64 size,
                        Timing timing, hipStream_t stream) {
  return call([&] {
    Device& target = device_at(to_device);
    Device& source = device_at(from_device);
    if (timing == waits) {
      complete(*target.null_stream());
      complete(*source.null_stream());
    }
    return copy(to, from, size, hipMemcpyDeviceToDevice, timing, stream);
  });
}

/// `allowed` is the one kind of copy with the host that goes the right way.
void* symbol_bytes(const void* symbol, u64 offset, u64 size, int kind, hipMemcpyKind allowed) {
  const Allocation variable = variable_of(symbol, current_device());
  require(kind == allowed || kind >= hipMemcpyDeviceToDevice, hipErrorInvalidMemcpyDirection);
  require(offset <= variable.size && size <= variable.size - offset);
  return pointer_to(variable.address + offset);
}

hipError_t copy_to_symbol(const void* symbol, const void* from, u64 size, u64 offset, int kind,
                          Timing timing, hipStream_t stream) {
  return call([&] {
    return copy(symbol_bytes(symbol, offset, size, kind, hipMemcpyHostToDevice), from, size, kind,
                timing, stream);
  });
}

hipError_t copy_from_symbol(void* to, const void* symbol, u64 size, u64 offset, int kind,
                            Timing timing, hipStream_t stream) {
  return call([&] {
    return copy(to, symbol_bytes(symbol, offset, size, kind, hipMemcpyDeviceToHost), size, kind,
                timing, stream);
  });
}

template <class Element>
hipError_t set(const Side& side, Element value, const hipExtent& extent, Timing timing,
               hipStream_t handle) {
  return call([&] {
    const std::shared_ptr<Stream> stream = stream_at(handle);
    if (is_empty(extent)) return;
    require(extent.width <= side.pitch && address_of(side.base) % sizeof value == 0);
    const Box box(side, extent);
    require(!box.pageable());
    for_each_row(*stream, timing, extent, [box, value, width = extent.width](u64 y, u64 z) {
      std::fill_n(reinterpret_cast<Element*>(box.row(y, z)), width / sizeof value, value);
    });
  });
}

template <class Element>
hipError_t set(void* to, Element value, u64 count, Timing timing = waits,
               hipStream_t stream = nullptr) {
  return call([&] {
    const u64 size = scaled(count, sizeof value, 0);
    return set<Element>(Side{to, size}, value, {size, 1, 1}, timing, stream);
  });
}

}  // namespace

extern "C" {

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  return copy(to, from, size, kind);
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  return copy(to, from, size, kind, returns_at_once, stream);
}
hipError_t hipMemcpyWithStream(void* to, const void* from, size_t size, hipMemcpyKind kind,
                               hipStream_t stream) {
  return copy(to, from, size, kind, waits, stream);
}

hipError_t hipMemcpyHtoD(void* to, void* from, size_t size) {
  return copy(to, from, size, hipMemcpyHostToDevice);
}
hipError_t hipMemcpyDtoH(void* to, void* from, size_t size) {
  return copy(to, from, size, hipMemcpyDeviceToHost);
}
hipError_t hipMemcpyDtoD(void* to, void* from, size_t size) {
  return copy(to, from, size, hipMemcpyDeviceToDevice);
}
hipError_t hipMemcpyHtoDAsync(void* to, void* from, size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyHostToDevice, stream);
}
hipError_t hipMemcpyDtoHAsync(void* to, void* from, size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToHost, stream);
}
hipError_t hipMemcpyDtoDAsync(void* to, void* from, size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  return copy_between(to, to_device, from, from_device, size, waits, nullptr);
}
hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                              size_t size, hipStream_t stream) {
  return copy_between(to, to_device, from, from_device, size, returns_at_once, stream);
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  return copy({to, to_pitch}, {from, from_pitch}, {width, height, 1}, kind, waits, nullptr);
}
hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                            size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream) {
  return copy({to, to_pitch}, {from, from_pitch}, {width, height, 1}, kind, returns_at_once,
              stream);
}

hipError_t hipMemcpyParam2D(const hip_Memcpy2D* rows) { return copy(rows, waits, nullptr); }
hipError_t hipDrvMemcpy2DUnaligned(const hip_Memcpy2D* rows) { return copy(rows, waits, nullptr); }
hipError_t hipMemcpyParam2DAsync(const hip_Memcpy2D* rows, hipStream_t stream) {
  return copy(rows, returns_at_once, stream);
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms* box) { return copy(box, waits, nullptr); }
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* box, hipStream_t stream) {
  return copy(box, returns_at_once, stream);
}
hipError_t hipDrvMemcpy3D(const HIP_MEMCPY3D* box) { return copy(box, waits, nullptr); }
hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D* box, hipStream_t stream) {
  return copy(box, returns_at_once, stream);
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                             hipMemcpyKind kind) {
  return copy_to_symbol(symbol, from, size, offset, kind, waits, nullptr);
}
hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
  return copy_to_symbol(symbol, from, size, offset, kind, returns_at_once, stream);
}
hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                               hipMemcpyKind kind) {
  return copy_from_symbol(to, symbol, size, offset, kind, waits, nullptr);
}
hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
  return copy_from_symbol(to, symbol, size, offset, kind, returns_at_once, stream);
}

hipError_t hipMemset(void* to, int value, size_t size) { return set<u8>(to, value, size); }
hipError_t hipMemsetD8(void* to, u8 value, size_t count) { return set(to, value, count); }
hipError_t hipMemsetD16(void* to, u16 value, size_t count) { return set(to, value, count); }
hipError_t hipMemsetD32(void* to, int value, size_t count) { return set(to, value, count); }

hipError_t hipMemsetAsync(void* to, int value, size_t size, hipStream_t stream) {
  return set<u8>(to, value, size, returns_at_once, stream);
}
hipError_t hipMemsetD8Async(void* to, u8 value, size_t count, hipStream_t stream) {
  return set(to, value, count, returns_at_once, stream);
}
hipError_t hipMemsetD16Async(void* to, u16 value, size_t count, hipStream_t stream) {
  return set(to, value, count, returns_at_once, stream);
}
hipError_t hipMemsetD32Async(void* to, int value, size_t count, hipStream_t stream) {
  return set(to, value, count, returns_at_once, stream);
}

hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return set<u8>(Side{to, pitch}, value, {width, height, 1}, waits, nullptr);
}
hipError_t hipMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
  return set<u8>(Side{to, pitch}, value, {width, height, 1}, returns_at_once, stream);
}
hipError_t hipMemset3D(hipPitchedPtr to, int value, hipExtent extent) {
  return set<u8>(side_of(to), value, extent, waits, nullptr);
}
hipError_t hipMemset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
  return set<u8>(side_of(to), value, extent, returns_at_once, stream);
}

}  // extern "C"

}  // namespace rasm::hip

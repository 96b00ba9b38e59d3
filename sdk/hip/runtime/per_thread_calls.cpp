// The calls of a program that was compiled for a default stream for each thread.
#include "calls.hpp"

namespace rasm::hip {
namespace {

hipError_t per_thread(const auto& body) {
  caller.per_thread_default = true;
  const hipError_t result = body();
  caller.per_thread_default = false;
  return result;
}

}  // namespace

extern "C" {

hipError_t hipMemcpy_spt(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  return per_thread([&] { return hipMemcpy(to, from, size, kind); });
}
hipError_t hipMemcpyAsync_spt(void* to, const void* from, size_t size, hipMemcpyKind kind,
                              hipStream_t stream) {
  return per_thread([&] { return hipMemcpyAsync(to, from, size, kind, stream); });
}
hipError_t hipMemcpy2D_spt(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                           size_t width, size_t height, hipMemcpyKind kind) {
  return per_thread(
      [&] { return hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind); });
}
hipError_t hipMemcpy2DAsync_spt(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                size_t width, size_t height, hipMemcpyKind kind,
                                hipStream_t stream) {
  return per_thread([&] {
    return hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, stream);
  });
}
hipError_t hipMemcpy3D_spt(const hipMemcpy3DParms* box) {
  return per_thread([&] { return hipMemcpy3D(box); });
}
hipError_t hipMemcpy3DAsync_spt(const hipMemcpy3DParms* box, hipStream_t stream) {
  return per_thread([&] { return hipMemcpy3DAsync(box, stream); });
}
hipError_t hipMemcpyToSymbol_spt(const void* symbol, const void* from, size_t size, size_t offset,
                                 hipMemcpyKind kind) {
  return per_thread([&] { return hipMemcpyToSymbol(symbol, from, size, offset, kind); });
}
hipError_t hipMemcpyToSymbolAsync_spt(const void* symbol, const void* from, size_t size,
                                      size_t offset, hipMemcpyKind kind, hipStream_t stream) {
  return per_thread(
      [&] { return hipMemcpyToSymbolAsync(symbol, from, size, offset, kind, stream); });
}
hipError_t hipMemcpyFromSymbol_spt(void* to, const void* symbol, size_t size, size_t offset,
                                   hipMemcpyKind kind) {
  return per_thread([&] { return hipMemcpyFromSymbol(to, symbol, size, offset, kind); });
}
hipError_t hipMemcpyFromSymbolAsync_spt(void* to, const void* symbol, size_t size, size_t offset,
                                        hipMemcpyKind kind, hipStream_t stream) {
  return per_thread(
      [&] { return hipMemcpyFromSymbolAsync(to, symbol, size, offset, kind, stream); });
}
hipError_t hipMemset_spt(void* to, int value, size_t size) {
  return per_thread([&] { return hipMemset(to, value, size); });
}
hipError_t hipMemsetAsync_spt(void* to, int value, size_t size, hipStream_t stream) {
  return per_thread([&] { return hipMemsetAsync(to, value, size, stream); });
}
hipError_t hipMemset2D_spt(void* to, size_t pitch, int value, size_t width, size_t height) {
  return per_thread([&] { return hipMemset2D(to, pitch, value, width, height); });
}
hipError_t hipMemset2DAsync_spt(void* to, size_t pitch, int value, size_t width, size_t height,
                                hipStream_t stream) {
  return per_thread([&] { return hipMemset2DAsync(to, pitch, value, width, height, stream); });
}
hipError_t hipMemset3D_spt(hipPitchedPtr to, int value, hipExtent extent) {
  return per_thread([&] { return hipMemset3D(to, value, extent); });
}
hipError_t hipMemset3DAsync_spt(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
  return per_thread([&] { return hipMemset3DAsync(to, value, extent, stream); });
}
hipError_t hipStreamQuery_spt(hipStream_t stream) {
  return per_thread([&] { return hipStreamQuery(stream); });
}
hipError_t hipStreamSynchronize_spt(hipStream_t stream) {
  return per_thread([&] { return hipStreamSynchronize(stream); });
}
hipError_t hipStreamGetFlags_spt(hipStream_t stream, unsigned* flags) {
  return per_thread([&] { return hipStreamGetFlags(stream, flags); });
}
hipError_t hipStreamGetPriority_spt(hipStream_t stream, int* priority) {
  return per_thread([&] { return hipStreamGetPriority(stream, priority); });
}
hipError_t hipStreamIsCapturing_spt(hipStream_t stream, hipStreamCaptureStatus* status) {
  return per_thread([&] { return hipStreamIsCapturing(stream, status); });
}
hipError_t hipStreamWaitEvent_spt(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return per_thread([&] { return hipStreamWaitEvent(stream, event, flags); });
}
hipError_t hipStreamAddCallback_spt(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                    unsigned flags) {
  return per_thread([&] { return hipStreamAddCallback(stream, callback, data, flags); });
}
hipError_t hipEventRecord_spt(hipEvent_t event, hipStream_t stream) {
  return per_thread([&] { return hipEventRecord(event, stream); });
}
hipError_t hipLaunchHostFunc_spt(hipStream_t stream, hipHostFn_t function, void* data) {
  return per_thread([&] { return hipLaunchHostFunc(stream, function, data); });
}
hipError_t hipLaunchKernel_spt(const void* stub, dim3 grid, dim3 block, void** parameters,
                               size_t lds, hipStream_t stream) {
  return per_thread([&] { return hipLaunchKernel(stub, grid, block, parameters, lds, stream); });
}
hipError_t hipLaunchCooperativeKernel_spt(const void* stub, dim3 grid, dim3 block,
                                          void** parameters, unsigned lds, hipStream_t stream) {
  return per_thread(
      [&] { return hipLaunchCooperativeKernel(stub, grid, block, parameters, lds, stream); });
}

}  // extern "C"

}  // namespace rasm::hip

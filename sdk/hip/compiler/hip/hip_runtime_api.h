// Debian's header, and the calls of later HIP releases that rasm's runtime also has.
#pragma once

#include_next <hip/hip_runtime_api.h>

// NOLINTBEGIN: this is C, and its names are HIP's.
#define hipStreamLegacy ((hipStream_t)1)
#define hipLimitStackSize ((enum hipLimit_t)0)

typedef enum hipLaunchAttributeID {
  hipLaunchAttributeIgnore = 0,
  hipLaunchAttributeCooperative = 2,
  hipLaunchAttributeClusterDimension = 4,
  hipLaunchAttributePriority = 8,
} hipLaunchAttributeID;

typedef union hipLaunchAttributeValue {
  char pad[64];
  int cooperative;
  int priority;
  struct {
    unsigned x, y, z;
  } clusterDim;
} hipLaunchAttributeValue;

typedef struct hipLaunchAttribute {
  hipLaunchAttributeID id;
  union __attribute__((aligned(8))) {
    hipLaunchAttributeValue val;
    hipLaunchAttributeValue value;
  };
} hipLaunchAttribute;

typedef struct hipLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  size_t dynamicSmemBytes;
  hipStream_t stream;
  hipLaunchAttribute* attrs;
  unsigned numAttrs;
} hipLaunchConfig_t;

typedef struct HIP_LAUNCH_CONFIG {
  unsigned gridDimX, gridDimY, gridDimZ;
  unsigned blockDimX, blockDimY, blockDimZ;
  unsigned sharedMemBytes;
  hipStream_t hStream;
  hipLaunchAttribute* attrs;
  unsigned numAttrs;
} HIP_LAUNCH_CONFIG;

#ifdef __cplusplus
extern "C" {
#endif
hipError_t hipDeviceSetLimit(enum hipLimit_t limit, size_t value);
hipError_t hipDrvLaunchKernelEx(const HIP_LAUNCH_CONFIG* config, hipFunction_t function,
                                void** parameters, void** extra);
hipError_t hipExtGetLastError(void);
hipError_t hipGetFuncBySymbol(hipFunction_t* function, const void* stub);
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data);
hipError_t hipLaunchKernelExC(const hipLaunchConfig_t* config, const void* stub, void** parameters);
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x,
                                            unsigned grid_y, unsigned grid_z, unsigned block_x,
                                            unsigned block_y, unsigned block_z, unsigned lds,
                                            hipStream_t stream, void** parameters);
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device);
#ifdef __cplusplus
}

template <class... Parameters, class... Arguments>
hipError_t hipLaunchKernelEx(const hipLaunchConfig_t* config, void (*kernel)(Parameters...),
                             Arguments&&... arguments) {
  return [&](Parameters... converted) {
    void* pointers[] = {&converted..., nullptr};
    return hipLaunchKernelExC(config, reinterpret_cast<const void*>(kernel), pointers);
  }(static_cast<Arguments&&>(arguments)...);
}
#endif
// NOLINTEND

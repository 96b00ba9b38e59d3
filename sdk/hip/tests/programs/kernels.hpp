// The kernels that the HIP test programs launch. Plain C++ takes their addresses from here.
#pragma once

#include <hip/hip_runtime_api.h>

#include <type_traits>

struct Mixed {
  char small;
  double wide;
  short parts[3];
};

/// What `maths` gives for one input.
template <class T>
struct Results {
  T sin, cos, exp, log, pow, erf, tanh, cbrt, sqrt, atan2;
};

struct Teamwork {
  int wave_size, shuffled, ballot, counted, wrapped, tile_sum, coalesced, halves;
};

extern "C" {
__global__ void nothing();
__global__ void add(int* data, int amount, int count);
__global__ void unpack(double* out, char first, Mixed mixed, long last);
__global__ void locate(unsigned* out);
__global__ void reverse(int* data);
__global__ void maths(const double* in, Results<float>* narrow, Results<double>* wide);
__global__ void teamwork(Teamwork* out);
__global__ void rotate_across_grid(int* data, int rounds);
__global__ void recurse(int* out, int n);
__global__ void use_variables(int* out);
__global__ void await(int* flag, int* out);
__global__ void greet();
__global__ void insist(int value);
__global__ void race(int* out);
__global__ void churn(unsigned* out, unsigned rounds);
}

// These need HIP's own syntax.
void add_with_chevrons(int* data, int amount, int count, hipStream_t stream);
const void* table_symbol();
const void* counter_symbol();
int& managed_variable();

#ifndef __HIP__
/// The addresses of the arguments, once they have the types of the kernel's parameters.
template <class... Parameters>
hipError_t with_arguments(void (* /*kernel*/)(Parameters...), const auto& use,
                          std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {static_cast<void*>(&arguments)..., nullptr};
  return use(pointers);
}

struct Shape {
  dim3 grid;
  dim3 block;
  unsigned lds = 0;
  hipStream_t stream = nullptr;
};

hipError_t launch(auto* kernel, const Shape& shape, auto... arguments) {
  const auto use = [&](void** pointers) {
    return hipLaunchKernel(reinterpret_cast<const void*>(kernel), shape.grid, shape.block, pointers,
                           shape.lds, shape.stream);
  };
  return with_arguments(kernel, use, arguments...);
}
#endif

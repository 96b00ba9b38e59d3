#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cassert>

#include "kernels.hpp"

namespace groups = cooperative_groups;

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int counter = 100;
__managed__ int managed = 7;

namespace {

__device__ unsigned global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T>
__device__ Results<T> evaluate(T x) {
  return {sin(x), cos(x),  exp(x),  log(x),  pow(x, T(1.7)),
          erf(x), tanh(x), cbrt(x), sqrt(x), atan2(x, T(3))};
}

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

}  // namespace

__global__ void nothing() {}

__global__ void add(int* data, int amount, int count) {
  if (global_id() < count) data[global_id()] += amount;
}

__global__ void unpack(double* out, char first, Mixed mixed, long last) {
  *out = first + mixed.small + mixed.wide + mixed.parts[2] + last;
}

__global__ void locate(unsigned* out) {
  atomicAdd(&out[0], 1U);
  atomicMax(&out[1], global_id());
  atomicMax(&out[2], blockIdx.y * blockDim.y + threadIdx.y);
  atomicMax(&out[3], blockIdx.z * blockDim.z + threadIdx.z);
}

__global__ void reverse(int* data) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = data[global_id()];
  __syncthreads();
  data[global_id()] = tile[blockDim.x - 1 - threadIdx.x];
}

__global__ void maths(const double* in, Results<float>* narrow, Results<double>* wide) {
  narrow[global_id()] = evaluate<float>(in[global_id()]);
  wide[global_id()] = evaluate(in[global_id()]);
}

__global__ void teamwork(Teamwork* out) {
  const int id = threadIdx.x;
  const int shuffled = __shfl_xor(id, 5);
  const int ballot = __popcll(__ballot(id % 4 == 0));
  const int counted = __syncthreads_count(id % 3 == 0);
  atomicInc(reinterpret_cast<unsigned*>(&out->wrapped), 9);
  const auto tile = groups::tiled_partition<8>(groups::this_thread_block());
  int sum = id;
  for (int step = 4; step > 0; step /= 2) sum += tile.shfl_xor(sum, step);
  if (id % 2 == 1) out->coalesced = groups::coalesced_threads().size();
  if (id != 9) return;
  out->wave_size = warpSize;
  out->shuffled = shuffled;
  out->ballot = ballot;
  out->counted = counted;
  out->tile_sum = sum;
  out->halves = 64 * __low2float(h2rcp(__float2half2_rn(id - 1)));
}

__global__ void rotate_across_grid(int* data, int rounds) {
  const groups::grid_group grid = groups::this_grid();
  for (int round = 0; round < rounds && grid.is_valid(); ++round) {
    const int next = data[(grid.thread_rank() + blockDim.x) % grid.size()];
    grid.sync();
    data[grid.thread_rank()] = next;
    grid.sync();
  }
}

__global__ void recurse(int* out, int n) { *out = fibonacci(n); }

__global__ void use_variables(int* out) {
  *out = table[managed % 4] + counter++;
  managed *= 2;
}

__global__ void await(int* flag, int* out) {
  while (__atomic_load_n(flag, __ATOMIC_RELAXED) == 0) {
  }
  *out = 1;
}

__global__ void greet() {
  if (threadIdx.x < 2) {
    printf("lane %u: %-6s|%5.2f|%*d|%llx|%c|%d%%\n", threadIdx.x, "text", 1.5 * threadIdx.x, 4, -7,
           1ULL << 40, 'z', 100);
  }
}

__global__ void insist(int value) { assert(value == 1); }

__global__ void race(int* out) {
  __shared__ int cells[128];
  cells[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = cells[127 - threadIdx.x];
}

__global__ void churn(unsigned* out, unsigned rounds) {
  unsigned hash = global_id();
  for (unsigned round = 0; round < rounds; ++round)
    hash = (hash ^ hash >> 13) * 2654435761U + round;
  out[global_id()] = hash;
}

void add_with_chevrons(int* data, int amount, int count, hipStream_t stream) {
  add<<<(count + 63) / 64, 64, 0, stream>>>(data, amount, count);
}

const void* table_symbol() { return &table; }
const void* counter_symbol() { return &counter; }
int& managed_variable() { return managed; }

// Kernels whose compiled form has every common kind of wait and no-op.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void gather(global float* out, global const float* in, global const uint* at, uint count) {
  float sum = 0;
  for (uint i = 0; i < count; ++i) {
    const uint first = at[id(x) + 64 * i];
    sum += in[first] * in[first + 77] - in[2 * first];
  }
  out[id(x)] = sum;
}

kernel void divide(global float* out, global const uint* in, global ulong* wide, uint by) {
  const uint x = in[id(x)];
  out[id(x)] = (float)(x / by) / __builtin_sqrtf((float)x) + __builtin_amdgcn_exp2f(as_float(x));
  wide[id(x)] = wide[id(x)] * x + (wide[id(x) + 64] >> (x & 63));
}

kernel void exchange(global uint* out, global const uint* in) {
  local uint tile[256];
  tile[id(x)] = in[id(x)];
  sync();
  const uint i = id(x);
  out[i] = tile[i ^ 1] * 3 + tile[i ^ 64] * tile[(5 * i) & 255] - tile[255 - i];
}

kernel void relay(global float* out, uint trips) {
  local float tile[256];
  float sum = 0;
#pragma nounroll
  for (uint trip = 0; trip < trips; ++trip) {
    const int x = as_int(__builtin_amdgcn_sqrtf(out[id(x)]) + out[id(x) + 256]);
    tile[id(x)] = as_float(__builtin_amdgcn_update_dpp(0, x, 0x111, 15, 15, true));
    sync();
    sum += tile[id(x) ^ 255];
    sync();
  }
  out[id(x)] = sum;
}

kernel void lanes(global int* out, global const int* in) {
  int x = in[id(x)] * 3;
  x += __builtin_amdgcn_update_dpp(0, x, 0x111, 15, 15, true);
  x += __builtin_amdgcn_update_dpp(0, x, 0x112, 15, 15, true);
  const int lane = __builtin_amdgcn_readfirstlane(x);
  out[__builtin_amdgcn_readlane(x, lane & 31) + id(x)] = __builtin_amdgcn_ds_bpermute(4 * lane, x);
}

kernel void halves(global half2* out, global const half* in, global uint4* rows) {
  out[id(x)] = (half2){in[3 * id(x)], in[5 * id(x) + 1]} * out[id(x)];
  const uint4 row = rows[id(x)];
  if (row.x > 7) rows[id(x) + 64] = row.wzyx;
  rows[id(x) + 128] = row * row + 1;
}

kernel void anywhere(global uint* out, uint choice) {
  local uint tile[64];
  uint own[40];
  for (uint i = 0; i < 40; ++i) own[(i * choice) % 40] = out[i];
  generic uint* pointer = choice > 3 ? (generic uint*)tile : (generic uint*)out;
  out[id(x)] = pointer[id(x)] + own[(id(x) * choice) % 40];
}

#if defined(__GFX9__)
kernel void matrix(global float16* out, global const half4* in, uint count) {
  float16 sum = out[id(x)];
  float4 small = 0;
  for (uint i = 0; i < count; ++i) {
    const half4 a = in[id(x) + 64 * i];
    sum = __builtin_amdgcn_mfma_f32_32x32x8f16(a, a * a, sum, 0, 0, 0);
    small = __builtin_amdgcn_mfma_f32_16x16x4f32(sum.s0, sum.s7, small, 0, 0, 0);
    sum.s1 += small.x;
  }
  out[id(x)] = sum;
}
#elif defined(__gfx1250__)
kernel void matrix(global float8* out, global const half16* in, uint count) {
  float8 sum = out[id(x)];
  for (uint i = 0; i < count; ++i) {
    const half16 a = in[id(x) + 32 * i];
    sum = __builtin_amdgcn_wmma_f32_16x16x32_f16(0, a, 0, a * a, 0, sum, 0, 0) * 3;
  }
  out[id(x)] = sum;
}
#elif defined(__GFX11__)
kernel void matrix(global half16* out, global const half16* in) {
  const half16 a = in[id(x)];
  const half16 b = __builtin_amdgcn_wmma_f16_16x16x16_f16_w32(a, a, a, 0);
  out[id(x)] = __builtin_amdgcn_wmma_f16_16x16x16_f16_w32(b, a, b, 0);
}
#elif defined(__GFX12__)
kernel void matrix(global half8* out, global const half8* in) {
  const half8 a = in[id(x)];
  const half8 b = __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(a, a, a);
  out[id(x)] = __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(b, a, b);
}
#endif

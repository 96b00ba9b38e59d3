// The time of one memory instruction on one wave, by kind and by the pattern of its addresses.
#include <benchmark/benchmark.h>

#include <string>

#include "support/memory_rig.hpp"

namespace rasm::testing {
namespace {

using Pattern = u32 (*)(u32 lane);

template <u32 Step>
u32 apart(u32 lane) {
  return Step * lane;
}
u32 by_row(u32 lane) { return lane / 16 * 16; }
u32 by_column(u32 lane) { return lane % 16 * 16; }
u32 scattered(u32 lane) { return lane * 2654435761U >> 24 << 4; }

/// v0 has the pattern's offsets, v[2:3] the same as pointers, and s[4:7] a descriptor.
void memory(benchmark::State& state, std::string_view target, std::string_view text,
            Pattern pattern) {
  constexpr u32 copies = 256;
  MemoryRig rig(target, 0, 1 << 16);
  rig.describe({.base = rig.base, .size = rig.memory.size()});
  rig.fill(0, pattern);
  rig.fill64(2, [&](u32 lane) { return rig.base + pattern(lane); });
  std::string program;
  for (u32 copy = 0; copy < copies; ++copy) program.append(text) += '\n';
  rig.load(program);
  while (state.KeepRunningBatch(copies)) rig.run();
}

// clang-format off
BENCHMARK_CAPTURE(memory, scalar_load, "gfx942", "s_load_dwordx4 s[8:11], s[0:1], 16", apart<0>);
BENCHMARK_CAPTURE(memory, global_b32, "gfx942", "global_load_dword v4, v[2:3], off", apart<4>);
BENCHMARK_CAPTURE(memory, global_b32_wave32, "gfx1100", "global_load_b32 v4, v0, s[0:1]", apart<4>);
BENCHMARK_CAPTURE(memory, global_b32_scattered, "gfx942", "global_load_dword v4, v0, s[0:1]", scattered);
BENCHMARK_CAPTURE(memory, global_u8, "gfx942", "global_load_ubyte v4, v0, s[0:1]", apart<1>);
BENCHMARK_CAPTURE(memory, global_b64_scattered, "gfx942", "global_load_dwordx2 v[4:5], v0, s[0:1]", scattered);
BENCHMARK_CAPTURE(memory, global_b128, "gfx942", "global_load_dwordx4 v[4:7], v0, s[0:1]", apart<16>);
BENCHMARK_CAPTURE(memory, global_b128_scattered, "gfx942", "global_load_dwordx4 v[4:7], v0, s[0:1]", scattered);
BENCHMARK_CAPTURE(memory, global_store_b32, "gfx942", "global_store_dword v[2:3], v4, off", apart<4>);
BENCHMARK_CAPTURE(memory, global_store_b128, "gfx942", "global_store_dwordx4 v0, v[4:7], s[0:1]", apart<16>);
BENCHMARK_CAPTURE(memory, global_atomic, "gfx942", "global_atomic_add v0, v4, s[0:1]", apart<4>);
BENCHMARK_CAPTURE(memory, global_atomic_f32, "gfx942", "global_atomic_add_f32 v0, v4, s[0:1]", apart<4>);
BENCHMARK_CAPTURE(memory, flat_b32, "gfx942", "flat_load_dword v4, v[2:3]", apart<4>);
BENCHMARK_CAPTURE(memory, scratch_b128, "gfx942", "scratch_load_dwordx4 v[4:7], off, s2", apart<0>);
BENCHMARK_CAPTURE(memory, buffer_b128, "gfx942", "buffer_load_dwordx4 v[4:7], v0, s[4:7], 0 offen", apart<16>);
BENCHMARK_CAPTURE(memory, buffer_to_lds, "gfx942", "buffer_load_dword v0, s[4:7], 0 offen lds", apart<4>);
BENCHMARK_CAPTURE(memory, buffer_to_lds_b128, "gfx950", "buffer_load_dwordx4 v0, s[4:7], 0 offen lds", apart<16>);
BENCHMARK_CAPTURE(memory, buffer_format, "gfx942", "buffer_load_format_x v4, v0, s[4:7], 0 offen", apart<4>);
BENCHMARK_CAPTURE(memory, lds_b32, "gfx942", "ds_read_b32 v4, v0", apart<4>);
BENCHMARK_CAPTURE(memory, lds_b128_by_row, "gfx942", "ds_read_b128 v[4:7], v0", by_row);
BENCHMARK_CAPTURE(memory, lds_b128_by_column, "gfx942", "ds_read_b128 v[4:7], v0", by_column);
BENCHMARK_CAPTURE(memory, lds_b128_wave32, "gfx1100", "ds_load_b128 v[4:7], v0", by_column);
BENCHMARK_CAPTURE(memory, lds_b128_scattered, "gfx942", "ds_read_b128 v[4:7], v0", scattered);
BENCHMARK_CAPTURE(memory, lds_store_scattered, "gfx942", "ds_write_b32 v0, v4", scattered);
BENCHMARK_CAPTURE(memory, lds_store_b128_scattered, "gfx942", "ds_write_b128 v0, v[4:7]", scattered);
BENCHMARK_CAPTURE(memory, lds_atomic, "gfx942", "ds_add_u32 v0, v4", scattered);
BENCHMARK_CAPTURE(memory, lds_bpermute, "gfx942", "ds_bpermute_b32 v4, v0, v5", scattered);
BENCHMARK_CAPTURE(memory, lds_transposing, "gfx950", "ds_read_b64_tr_b16 v[4:5], v0", scattered);
// clang-format on

}  // namespace
}  // namespace rasm::testing

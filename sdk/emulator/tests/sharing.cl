// Correct ways for workgroups to share memory. SCOPE names the fences' scope and ORDER the
// atomics'.
#define load(p, order) __scoped_atomic_load_n(p, __ATOMIC_##order, ORDER)
#define store(p, v, order) __scoped_atomic_store_n(p, v, __ATOMIC_##order, ORDER)
#define update(op, p, v, order) __scoped_atomic_##op(p, v, __ATOMIC_##order, ORDER)
#define fence(order) __builtin_amdgcn_fence(__ATOMIC_##order, SCOPE)

// The reader has the message's lines in its caches, from the odd words, before it waits.
kernel void message(global uint* data, global uint* flag, global uint* out, uint writer) {
  uint i = id(x);
  if (group(x) == writer) {
    data[2 * i] = 42 + i;
    sync();
    if (i == 0) store(flag, 1, RELEASE);
    return;
  }
  out[i] = data[2 * i + 1];
  while (load(flag, ACQUIRE) == 0) {
  }
  out[i] += data[2 * i];
}

kernel void lock(global uint* data, global uint* flag, global uint* out) {
  if (id(x) == 0)
    while (update(exchange_n, flag, 1, ACQUIRE) != 0) {
    }
  sync();
  out[id(x)] += 1;
  sync();
  if (id(x) == 0) store(flag, 0, RELEASE);
}

// The workgroup that ends last adds up what all have stored.
kernel void last_one_sums(global uint* data, global uint* flag, global uint* out, uint groups) {
  local uint last;
  data[id(x) * groups + group(x)] += 1;
  fence(RELEASE);
  sync();
  if (id(x) == 0) last = update(fetch_add, flag, 1, RELAXED) == groups - 1;
  sync();
  if (!last) return;
  fence(ACQUIRE);
  for (uint g = 0; g < groups; ++g) out[id(x)] += data[id(x) * groups + g];
}

// Most targets have no such instructions, and get loops of compare-and-swap.
kernel void swap_loops(global uint* data, global uint* flag, global uint* out) {
  update(fetch_add, (global uchar*)&out[id(x)], 1, RELAXED);
  update(fetch_nand, &data[id(x)], 5, SEQ_CST);
  update(fetch_max, (global float*)flag, (float)group(x), RELAXED);
}

// Waves of one workgroup pass values round, with only its barrier between.
kernel void within_workgroup(global uint* data, global uint* flag, global uint* out, uint rounds) {
  global uint* own = data + 128 * group(x);
  for (uint round = 0; round < rounds; ++round) {
    uint seen = own[(id(x) + 64) % 128];
    sync();
    own[id(x)] = seen + 1;
    sync();
  }
  if (group(x) == 1) out[id(x)] = own[127 - id(x)];
}

// Copies a buffer, 16 bytes for each work-item.
.kernel copy
.arg out, ptr, out
.arg in, ptr, in
.vreg at
.vreg data, 4
  global_id %at, x
  v_lshlrev_b32 %at, 4, %at
  load.global %data, %in, %at
  store.global %out, %at, %data
.end_kernel

// Sums any number of integers: each work-item strides through them, each workgroup adds up its
// work-items' sums in LDS, and one atomic for each workgroup adds that to the total.
.set BLOCK, 256

.kernel reduce, block=BLOCK
.arg total, ptr
.arg in, ptr, in
.arg count, u32
.lds sums, 4 * BLOCK
.sreg step
.vreg id
.vreg index
.vreg at
.vreg term
.vreg sum
  group_count %step, x
  s_mul_i32 %step, %step, BLOCK
  global_id %index, x
  v_mov_b32 %sum, 0
  for %index, %index, %count, %step
    v_lshlrev_b32 %at, 2, %index
    load.global %term, %in, %at
    v_add_nc_u32 %sum, %sum, %term      // v_add_u32 on CDNA
  end_for

  local_id %id, x
  v_lshlrev_b32 %at, 2, %id
.irp half, 128, 64, 32, 16, 8, 4, 2, 1
  store.local %sums, %at, %sum
  barrier
  if.lt.u32 %id, \half
    load.local %term, %sums, %at, offset=4 * \half
    v_add_nc_u32 %sum, %sum, %term
  end_if
  barrier
.endr
  if.eq.u32 %id, 0
    global_atomic_add_u32 %id, %sum, %total
  end_if
.end_kernel

// The kernel `relay` of kernels.cl.
.kernel relay, block=256
.arg out, ptr
.arg trips, u32
.lds tile, 4 * 256
.sreg trip
.irp name, own, other, x, y, sum
  .vreg \name
.endr
  local_id %own, x
  shl.u32 %own, %own, 2
  xor.b32 %other, %own, 4 * 255
  copy %sum, 0
  for %trip, 0, %trips
    load.global %x, %out, %own
    load.global %y, %out, %own, offset=4 * 256
    v_sqrt_f32 %x, %x
    add.f32 %x, %x, %y
    v_mov_b32_dpp %x, %x row_shr:1 bound_ctrl:1
    store.local %tile, %own, %x
    barrier
    load.local %x, %tile, %other
    add.f32 %sum, %sum, %x
    barrier
  end_for
  store.global %out, %own, %sum
.end_kernel

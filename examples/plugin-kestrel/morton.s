// Writes the Z-order place of each cell of an 8 x 8 square.
.kernel morton, block=64
.arg out, ptr, out
.vreg id
.vreg x
.vreg y
  local_id %id, x
  v_and_b32 %x, 7, %id
  v_lshrrev_b32 %y, 3, %id
  v_lshlrev_b32 %id, 2, %id
  v_morton_b32 %x, %x, %y
  store.global %out, %id, %x
.end_kernel

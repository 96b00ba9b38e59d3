// Transposes a matrix of 16-bit elements, one wave for each tile of 16 x 16. The tile goes through
// LDS, and comes back by one transposing load where the target has those.
.set SIDE, 16
.set RUN, SIDE * SIDE / cap.wave_size   // elements for each lane

.kernel transpose, block=cap.wave_size
.arg out, ptr, out
.arg in, ptr, in
.arg rows, u32
.arg columns, u32
.lds tile, SIDE * SIDE * 2
.sreg left
.sreg top
.vreg lane
.vreg row
.vreg column
.vreg at
.vreg data, RUN / 2

// %at = the bytes from a matrix's start to element (y0 + y, x0 + x)
.macro locate y0, y, x0, x, width
  add.u32 %at, \y0, \y
  fma.u32 %at, %at, \width, \x0
  v_add_lshl_u32 %at, %at, \x, 1
.endm

  group_id %left, x
  group_id %top, y
  mul.u32 %left, %left, SIDE
  mul.u32 %top, %top, SIDE
  local_id %lane, x

  mul.u32 %at, %lane, RUN
  div.u32 %row, %at, SIDE
  rem.u32 %column, %at, SIDE
  locate %top, %row, %left, %column, %columns
  load.global %data, %in, %at
  mul.u32 %at, %lane, RUN * 2
  store.local %tile, %at, %data
  barrier

  div.u32 %row, %lane, SIDE
  mul.u32 %row, %row, RUN
  rem.u32 %column, %lane, SIDE
.if cap.transposing_lds_loads
  // Neighbouring lanes together point to RUN rows of LANES columns, and each gets one column.
  .set LANES, cap.transposing_lanes
  .vreg y
  .vreg x
  .vreg x0
  rem.u32 %x, %column, LANES
  sub.u32 %x0, %column, %x
  mul.u32 %x, %x, RUN
  div.u32 %y, %x, LANES
  rem.u32 %x, %x, LANES
  locate %row, %y, %x0, %x, SIDE
  load.transposed.b16 %data, %tile, %at
.else
  locate 0, %row, 0, %column, SIDE
  .set i, 0
  .rept data.dwords
    load.local %data[i], %tile, %at, offset=(2 * i) * SIDE * 2, bytes=2
    load.local %data[i], %tile, %at, offset=(2 * i + 1) * SIDE * 2, bytes=2, high
    .set i, i + 1
  .endr
.endif
  locate %left, %column, %top, %row, %rows
  store.global %out, %at, %data
.end_kernel

// C = A * transpose(B) on the matrix cores of any target that has them. A is M x K and B is N x K, of
// f16; C is M x N, of f32. A workgroup makes 64 x 64 of C, taking 32 of K at a time through LDS.
.if !cap.matrix_cores
  .error "this kernel needs the capability 'matrix_cores'"
.else

.set BLOCK, 256
.set TILE, 64
.set ROW_BYTES, 2 * 32
.set PITCH, ROW_BYTES + 16              // The padding spreads a column over the LDS banks.
// Four waves of 64 lanes each take a band of 16 rows; eight of 32 take half a band.
.set PRODUCTS, 16 / (BLOCK / cap.wave_size)

.macro each_product action
  .irp i, 0, 1, 2, 3
    .if \i < PRODUCTS
      \action \i
    .endif
  .endr
.endm

.macro begin_sums i
  .fragment sums\i, step, sums
  copy %sums\i, 0
.endm

.macro add_product i
  load.local %columns, %b_tile, %b_start, offset=\i * 16 * PITCH, stride=PITCH, column_major
  mma %sums\i, %rows, %columns
.endm

.macro store_sums i
  store.global %c, %sums\i, offset=\i * 16 * 4, stride=%n
.endm

.kernel gemm, block=BLOCK
.arg c, ptr, out
.arg a, ptr, in
.arg b, ptr, in
.arg n, u32
.arg k, u32
.lds a_tile, TILE * PITCH
.lds b_tile, TILE * PITCH
.shape step, 16, 16, 32, f16, f16, f32
.fragment rows, step, a
.fragment columns, step, b
.irp name, top, left, band, first, a_start, b_start, done
  .sreg \name
.endr
.irp name, row, within, a_at, b_at, tile_at
  .vreg \name
.endr
.vreg from_a, 4
.vreg from_b, 4

  mul.u32 %n, %n, 4                     // From here on, the bytes in a row.
  mul.u32 %k, %k, 2
  group_id %top, y
  group_id %left, x
  mul.u32 %top, %top, TILE
  mul.u32 %left, %left, TILE

  // Each work-item carries 16 bytes of each tile.
  local_id %row, x
  v_and_b32 %within, 3, %row
  v_lshlrev_b32 %within, 4, %within
  v_lshrrev_b32 %row, 2, %row
  add.u32 %a_at, %top, %row
  add.u32 %b_at, %left, %row
  v_mad_u32_u24 %tile_at, %row, PITCH, %within
  fma.u32 %a_at, %a_at, %k, %within
  fma.u32 %b_at, %b_at, %k, %within

  wave_id %first
  rem.u32 %band, %first, 4
  div.u32 %first, %first, 4
  mul.u32 %band, %band, 16
  mul.u32 %first, %first, PRODUCTS * 16
  mul.u32 %a_start, %band, PITCH
  mul.u32 %b_start, %first, PITCH
  each_product begin_sums

  for %done, 0, %k, ROW_BYTES
    load.global %from_a, %a, %a_at
    load.global %from_b, %b, %b_at
    add.ptr %a, %a, ROW_BYTES
    add.ptr %b, %b, ROW_BYTES
    barrier
    store.local %a_tile, %tile_at, %from_a
    store.local %b_tile, %tile_at, %from_b
    barrier
    load.local %rows, %a_tile, %a_start, stride=PITCH
    each_product add_product
  end_for

  add.u32 %top, %top, %band
  add.u32 %left, %left, %first
  mul.u32 %left, %left, 4
  fma.u32 %top, %top, %n, %left
  add.ptr %c, %c, %top
  each_product store_sums
.end_kernel

.endif

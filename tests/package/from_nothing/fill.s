// Stores each work-item's id.
.p2align 8
fill:
  s_load_b64 s[2:3], s[0:1], 0
  v_copy v1, v0
  v_lshlrev_b32 v0, 2, v0
  s_wait_loadcnt 0
  global_store_b32 v0, v1, s[2:3]
  s_endpgm
.globl fill
.type fill, @function

.rodata
.p2align 6
.amdhsa_kernel fill
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel

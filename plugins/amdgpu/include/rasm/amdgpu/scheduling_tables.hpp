// What arch-db/scheduling becomes at run time.
#pragma once

#include "rasm/core/scheduling_rules.hpp"

namespace rasm::amdgpu {

// The classes that follow from an instruction's format, row and operands. Tables add their own.
//
// `sopp` is also `salu`; `buffer` and `flat` are also `vmem`, as global and scratch instructions
// are. An atomic is both `load` and `store`; a `transfer`, between memory and LDS, is one of them
// by what it does to memory. A `shifted_result` does not start at bit 0 of its register.
// clang-format off
#define RASM_BASIC_CLASSES(X)                                                                     \
  X(any) X(salu) X(sopp) X(smem) X(valu) X(lds) X(vmem) X(buffer) X(flat) X(tensor)               \
  X(load) X(store) X(returns) X(transfer) X(gds) X(wide_store) X(scalar_offset)                   \
  X(branch) X(wait) X(transcendental) X(dpp) X(shifted_result)                                    \
  X(reads_sgpr) X(reads_vcc) X(writes_scalar) X(writes_exec) X(overwrites_source)

// What effects need to know of a row, and its own traits do not say.
//
// One that `varies` does more than its operands show. One that `keeps_bits` may leave part of its
// result as it was. `low_half` and `high_half` are of what is loaded or stored. One that
// `has_scales` reads them through an instruction of their own, as `data`.
#define RASM_ROW_TRAITS(X)                                                                        \
  X(ends) X(barrier) X(cache_operation) X(notifies) X(spares_lds) X(fills_lds) X(empties_lds)     \
  X(ignores_exec) X(crosses_lanes) X(varies) X(has_addend) X(selects_lane) X(selects_byte)        \
  X(keeps_bits) X(low_half) X(high_half) X(indexed_source) X(indexed_result)                      \
  X(early_clobber) X(has_scales) X(two_addresses) X(stride_64)
// clang-format on

#define RASM_ENUMERATOR(name) name,
#define RASM_NAME(name) #name,
enum class BasicClass : u8 { RASM_BASIC_CLASSES(RASM_ENUMERATOR) };
enum class RowTrait : u8 { RASM_ROW_TRAITS(RASM_ENUMERATOR) };
inline constexpr auto basic_class_names =
    std::to_array<std::string_view>({RASM_BASIC_CLASSES(RASM_NAME)});
inline constexpr auto row_trait_names =
    std::to_array<std::string_view>({RASM_ROW_TRAITS(RASM_NAME)});
#undef RASM_NAME
#undef RASM_ENUMERATOR
#undef RASM_ROW_TRAITS
#undef RASM_BASIC_CLASSES

/// Something that holds for the rows that some patterns name.
struct RowGroup {
  std::string_view rows;
  Classes classes = 0;
  u32 traits = 0;  ///< A bit for each `RowTrait`.
  u16 bits = 0;    ///< If any, `classes` holds only where the immediate has `value` in them.
  u16 value = 0;
  u8 passes = 0;
  u8 narrow_dwords = 0;
  u8 narrow_passes = 0;
};

struct WaitRow {
  enum class Kind : u8 { fields, symbols, idle };

  std::string_view row;
  Kind kind = Kind::fields;
  std::array<u16, Wait::max_counters> fields{};  ///< The immediate's bits for each counter.
};

struct SchedulingTable {
  std::span<const RowGroup> groups;
  std::span<const WaitRow> waits;
  std::span<const Counter> counters;
  std::span<const Event> events;
  std::span<const Hazard> hazards;
};

}  // namespace rasm::amdgpu

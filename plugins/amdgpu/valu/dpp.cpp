#include "valu/dpp.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rasm/amdgpu/instruction_tables.hpp"
#include "rasm/amdgpu/symbols.hpp"
#include "rasm/core/diagnostic.hpp"
#include "valu/lane_gather.hpp"

namespace rasm::amdgpu {
namespace {

/// `dpp_ctrl`. Those that end in zero have a number in their low four bits.
enum Control : u32 {
  last_quad_perm = 0xff,
  row_shl = 0x100,
  row_shr = 0x110,
  row_ror = 0x120,
  wave_shl = 0x130,
  wave_rol = 0x134,
  wave_shr = 0x138,
  wave_ror = 0x13c,
  row_mirror = 0x140,
  row_half_mirror = 0x141,
  row_bcast15 = 0x142,
  row_bcast31 = 0x143,
  row_share = 0x150,
  row_xmask = 0x160,
};

constexpr i32 out_of_range = -1;

i32 dpp8_source(u32 selects, i32 lane) {
  return (lane & ~7) + bit_field(selects, 3 * (lane & 7), 3);
}

i32 dpp16_source(u32 control, i32 lane, i32 lanes) {
  const i32 row = lane & ~15;
  const i32 place = lane & 15;
  const i32 number = control & 15;
  if (control <= last_quad_perm) return (lane & ~3) + bit_field(control, 2 * (lane & 3), 2);
  switch (control & ~15U) {
    case row_shl:
      return place + number < 16 ? lane + number : out_of_range;
    case row_shr:
      return place >= number ? lane - number : out_of_range;
    case row_ror:
      return row + ((place - number) & 15);
    case row_share:
      return row + number;
    case row_xmask:
      return lane ^ number;
    default:
      break;
  }
  switch (control) {
    case wave_shl:
      return lane + 1 < lanes ? lane + 1 : out_of_range;
    case wave_rol:
      return (lane + 1) % lanes;
    case wave_shr:
      return lane > 0 ? lane - 1 : out_of_range;
    case wave_ror:
      return (lane + lanes - 1) % lanes;
    case row_mirror:
      return lane ^ 15;
    case row_half_mirror:
      return lane ^ 7;
    case row_bcast15:
      return row > 0 ? row - 1 : out_of_range;
    case row_bcast31:
      return lane > 31 ? 31 : out_of_range;
    default:
      return out_of_range;
  }
}

void require_control(const Binding& binding, u32 control) {
  const auto covers = [&](const Symbol* symbol) {
    return control - symbol->value <= static_cast<u32>(symbol->highest - symbol->lowest);
  };
  const GpuTarget& target = binding.target;
  if (control > last_quad_perm && std::ranges::none_of(Symbols(target, "dpp_ctrl").all(), covers))
    throw Error(fmt::format("{} has no DPP control {:#x}", target.name(), control));
  const Operand& result = binding.instruction.dst[0];
  const bool wide =
      binding.instruction.src[0].dwords > 1 || (result.per_lane() && result.dwords > 1);
  if (wide && (!target.has("dpp_64_bit") || (control & ~15U) != row_share)) {
    throw Error(
        fmt::format("{} has no DPP control {:#x} for 64-bit operands", target.name(), control));
  }
}

/// The masks are all ones or zero for each lane.
struct RowPlan {
  RowVector source{};
  RowVector in_range{};
  RowVector writable{};   ///< By `row_mask` and `bank_mask`.
  u32 first = max_lanes;  ///< The rows that `source` lies in, in lanes.
  u32 end = 0;
};

using Plan = std::array<RowPlan, max_lanes / row_lanes>;

struct Fetch {
  const Plan* plan;
  RegisterOffset to;
  RegisterOffset from;
  bool wide;
  bool fetch_inactive;
  bool bound_ctrl;  ///< A lane with no source reads zero, and is not switched off.
  bool narrows;
};

template <u32 Lanes>
void fetch(Wave& wave, const Fetch& shared) {
  const Fetch args = shared;
  const bool all_readable = args.fetch_inactive || wave.all_active;
  std::array<RowVector, Lanes / row_lanes> enabled;
#pragma unroll
  for (u32 row = 0; row < enabled.size(); ++row) {
    const RowPlan& plan = (*args.plan)[row];
    RowVector found = ~RowVector{};
    if (!all_readable) gather_row(found, wave.lane_mask.data(), plan.source, plan.first, plan.end);
    found &= plan.in_range;
    for (u32 part = 0; part < (args.wide ? 2 : 1); ++part) {
      RowVector values;
      gather_row(values, wave.at(args.from) + part * Lanes, plan.source, plan.first, plan.end);
      row_at(wave.at(args.to) + part * Lanes + row * row_lanes) = values & found;
    }
    enabled[row] = args.bound_ctrl ? plan.writable : plan.writable & found;
  }
  if (!args.narrows) return;
  for (u32 row = 0; row < enabled.size(); ++row)
    row_at(&wave.lane_mask[row * row_lanes]) &= enabled[row];
  wave.all_active = false;
}

void restore_mask(Wave& wave, const RegisterOffset& /*flags*/) { wave.expand_exec(); }

void clear_flags_and_restore_mask(Wave& wave, const RegisterOffset& flags) {
  for (u32 half = 0; half < wave.lanes / 32; ++half) {
    alignas(64) LaneFlags<32> enabled;
    std::memcpy(enabled.data(), &wave.lane_mask[32 * half], sizeof enabled);
    wave.at(flags)[half] &= static_cast<u32>(gather_flags<32>(enabled));
  }
  wave.expand_exec();
}

/// `masks` has the row mask above the bank mask.
Plan make_plan(u32 lanes, u32 masks, const auto& source_of) {
  Plan plan;
  for (u32 lane = 0; lane < lanes; ++lane) {
    RowPlan& row = plan[lane / row_lanes];
    const u32 place = lane % row_lanes;
    const i32 source = source_of(lane);
    row.source[place] = source == out_of_range ? lane : source;
    row.in_range[place] = source == out_of_range ? 0 : ~0U;
    row.writable[place] = -(masks >> (4 + lane / row_lanes) & masks >> place / 4 & 1);
    row.first = std::min(row.first, row.source[place] / row_lanes * row_lanes);
    row.end = std::max(row.end, row.source[place] + 1);
  }
  return plan;
}

}  // namespace

bool begin_dpp(Binding& binding) {
  Instruction& instruction = binding.instruction;
  const auto form = static_cast<Form>(instruction.form);
  const bool dpp8 = form == Form::dpp8 || form == Form::e64_dpp8;
  if (!dpp8 && form != Form::dpp && form != Form::e64_dpp) return false;

  const Modifiers& modifiers = instruction.modifiers;
  Binder& binder = binding.binder;
  const u32 lanes = binder.layout.lanes;
  const u32 control = modifiers.get(dpp8 ? Modifier::dpp8 : Modifier::dpp_ctrl);
  if (!dpp8) require_control(binding, control);
  const u32 masks =
      dpp8 ? 0xff : modifiers.get(Modifier::row_mask) << 4 | modifiers.get(Modifier::bank_mask);
  const Plan* plan = binder.keep(make_plan(lanes, masks, [&](i32 lane) {
    return dpp8 ? dpp8_source(control, lane) : dpp16_source(control, lane, lanes);
  }));
  const bool bound_ctrl = dpp8 || modifiers.get(Modifier::bound_ctrl) != 0;
  const bool narrows = !bound_ctrl || masks != 0xff;

  Operand& source = instruction.src[0];
  if (!source.per_lane()) throw Error("the source of DPP must be a vector register");
  Operand fetched = binder.temporary(OperandKind::vector, source.dwords);
  binder.emit(lanes == max_lanes ? &run_step<fetch<64>, Fetch> : &run_step<fetch<32>, Fetch>,
              Fetch{plan, binder.destination(fetched), binder.source(source), source.dwords > 1,
                    modifiers.get(Modifier::fi) != 0, bound_ctrl, narrows});
  fetched.flags = source.flags;
  source = fetched;
  instruction.form = static_cast<u8>(Form::e64);
  return narrows;
}

void end_dpp(Binder& binder, const Operand& flags) {
  binder.emit(flags.present() ? &run_step<clear_flags_and_restore_mask, RegisterOffset>
                              : &run_step<restore_mask, RegisterOffset>,
              binder.destination(flags));
}

}  // namespace rasm::amdgpu

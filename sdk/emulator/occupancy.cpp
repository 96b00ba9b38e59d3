#include "rasm/emulator/occupancy.hpp"

#include <algorithm>

namespace rasm {

Occupancy occupancy(const Kernel& kernel, u32 workgroup_size, u64 dynamic_lds) {
  const Target& target = *kernel.target;
  const KernelDescriptor& descriptor = kernel.descriptor;
  const auto fact = [&](std::string_view name) -> u32 { return target.capability(name); };
  const u32 units =
      target.has("paired_compute_units") && descriptor.workgroup_processor_mode ? 2 : 1;
  const u32 simds = units * fact("simds_per_compute_unit");
  const u32 slots = units * fact("waves_per_compute_unit");
  const u32 waves = std::max(1U, divide_up(workgroup_size, target.wave_size()));

  std::vector<Occupancy::Limit> limits{{"wave slots", slots / waves, waves}};
  const auto share_registers = [&](std::string_view name, u32 used, u32 file, u32 granule) {
    if (file == 0 || used == 0) return;
    const u32 fit = file / align_up(used, granule) * simds / waves;
    const u32 waves_for_more = divide_up((fit + 1) * waves, simds);
    limits.push_back({name, fit, used, file / waves_for_more / granule * granule});
  };
  // A wave64 register takes the room of two where waves of 32 are preferred.
  const u32 width = target.has("wave32") ? target.wave_size() / 32 : 1;
  share_registers("vector registers", descriptor.vgprs, fact("simd_vgprs") / width,
                  fact("simd_vgpr_granule") / width);
  constexpr u32 sgpr_granule = 8;
  share_registers("scalar registers", descriptor.sgprs, fact("simd_sgprs"), sgpr_granule);

  if (const u64 used = descriptor.group_segment_bytes + dynamic_lds; used != 0) {
    const u32 most = fact("lds_bytes");
    const u32 granule = fact("lds_granule");
    const u32 fit = used > most ? 0 : units * most / align_up(used, granule);
    limits.push_back(
        {"LDS bytes", fit, used, std::min(most, units * most / (fit + 1) / granule * granule)});
  }
  if (waves > 1) limits.push_back({"barriers", units * fact("barriers_per_compute_unit"), 1});

  std::ranges::stable_sort(limits, {}, &Occupancy::Limit::workgroups);
  const u32 workgroups = limits.front().workgroups;
  return {.workgroups = workgroups,
          .waves_per_workgroup = waves,
          .waves_per_simd = divide_up(workgroups * waves, simds),
          .most_waves_per_simd = slots / simds,
          .compute_units = units,
          .limits = std::move(limits)};
}

}  // namespace rasm

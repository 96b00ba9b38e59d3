// From a program to machine code, with the descriptor and metadata that the code implies.

#include <fmt/core.h>

#include <algorithm>

#include "builder/allocator.hpp"
#include "builder/kernel_draft.hpp"

namespace rasm::builder {
namespace {

/// VCC, FLAT_SCRATCH and XNACK_MASK, where a descriptor counts scalar registers.
constexpr u32 reserved_sgprs = 6;
constexpr u32 accumulator_alignment = 4;

}  // namespace

void KernelDraft::place_registers(FinishedKernel& result) {
  const Liveness liveness(program_);
  const u32 workgroup = options_.block ? static_cast<u32>(volume(*options_.block)) : 1;
  const bool unified = target().has("unified_register_file");
  const auto place = [&](Storage file, std::optional<u32> chosen_limit, u32 shared_with) {
    RegisterLimits limits = lowering().limits(file, workgroup);
    std::string reason = fmt::format("on {}", target().name());
    if (limits.registers < lowering().limits(file, 1).registers)
      reason += fmt::format(" for a workgroup of {}", workgroup);
    if (shared_with != 0) {
      limits.registers -= align_up(shared_with, accumulator_alignment);
      reason += fmt::format(" beside {} accumulators", shared_with);
    }
    if (file == Storage::vector)
      limits.registers = std::min(limits.registers, static_cast<u32>(target().capability("vgprs")));
    if (chosen_limit && *chosen_limit < limits.registers) {
      limits.registers = *chosen_limit;
      reason = "by the kernel's options";
    }
    return allocate(program_, liveness, file, limits, reason);
  };
  KernelMetadata& metadata = result.metadata;
  KernelDescriptor& descriptor = result.descriptor;
  result.scalars =
      std::max(place(Storage::scalar, options_.max_sgprs, 0), descriptor.user_sgpr_count + 3);
  metadata.agprs = place(Storage::accumulator, std::nullopt, 0);
  const u32 vectors =
      std::max(place(Storage::vector, options_.max_vgprs, unified ? metadata.agprs : 0),
               target().has("packed_workitem_ids") ? 1 : descriptor.workitem_id + 1);
  metadata.vgprs = std::max(vectors, metadata.agprs);
  if (unified) descriptor.accum_offset = align_up(vectors, accumulator_alignment);
  if (unified && metadata.agprs != 0) metadata.vgprs = descriptor.accum_offset + metadata.agprs;
  descriptor.vgprs = metadata.vgprs;
  descriptor.sgprs = metadata.sgprs =
      result.scalars + (target().has("wave32") ? 2 : reserved_sgprs);

  metadata.required_workgroup_size = options_.block;
  u32& largest = metadata.max_workgroup_size;
  largest =
      options_.block ? workgroup : static_cast<u32>(target().capability("max_workgroup_size"));
  while (lowering().limits(Storage::vector, largest).registers < descriptor.vgprs)
    largest -= target().wave_size();
}

const FinishedKernel& KernelDraft::finish() {
  if (finished_) return *finished_;
  if (!regions_.empty())
    throw Error(fmt::format("kernel '{}' ends within {}", name_,
                            regions_.back().is_loop ? "a loop" : "an if"));
  const std::span<const Step> steps = edit().steps();
  if (steps.empty() || steps.back().flow != Flow::end)
    program_.group(Group::control, [&] { lowering().exit(program_); });
  ended_ = true;

  FinishedKernel result;
  result.metadata.name = name_;
  result.descriptor.wave_size = target().wave_size();
  program_.prune();
  emit_entry(result);
  place_registers(result);
  result.code =
      make_machine_code(program_, target().has("vgpr_msb") && result.descriptor.vgprs > 256);
  result.metadata = completed_metadata(target(), {{}, result.descriptor, result.metadata});
  return finished_.emplace(std::move(result));
}

}  // namespace rasm::builder

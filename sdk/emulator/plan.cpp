#include "plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "rasm/emulator/launch.hpp"

namespace rasm::emulator {
namespace {

constexpr u64 largest_private_segment = u64{256} << 10;
constexpr u64 largest_argument_block = u64{16} << 20;
constexpr u64 launch_memory = u64{0xe} << 40;
constexpr u64 launch_memory_step = u64{16} << 30;

std::string show(const Dim3& size) { return fmt::format("{}", fmt::join(size, ",")); }

void check_block(const Kernel& kernel, const Launch& launch) {
  const Dim3& block = launch.block;
  const auto most = static_cast<u64>(kernel.target->capability("max_workgroup_size"));
  if (std::ranges::max(block) > most || volume(block) > most || volume(block) == 0) {
    throw Error(fmt::format("a block of {} is not possible; it takes 1 to {} work-items",
                            show(block), most));
  }
  if (!kernel.metadata) return;
  const KernelMetadata& metadata = *kernel.metadata;
  if (metadata.required_workgroup_size.value_or(block) != block) {
    throw Error(fmt::format("{} needs a block of {}, not {}", kernel.name,
                            show(*metadata.required_workgroup_size), show(block)));
  }
  if (metadata.max_workgroup_size != 0 && volume(block) > metadata.max_workgroup_size) {
    throw Error(fmt::format("{} takes at most {} work-items in a block, not {}", kernel.name,
                            metadata.max_workgroup_size, volume(block)));
  }
}

void check_grid(const Kernel& kernel, const Launch& launch, const Dim3& cluster) {
  const u32 most_rows = kernel.target->has("architected_sgprs") ? 1 << 16 : ~0U;
  for (u32 d = 0; d < 3; ++d) {
    const u64 items = u64{launch.grid[d]} * launch.block[d];
    if (items == 0 || items > std::numeric_limits<u32>::max()) {
      throw Error(
          fmt::format("a grid of {} blocks of {} is not possible; each dimension takes 1 to "
                      "4294967295 work-items",
                      show(launch.grid), show(launch.block)));
    }
    if (launch.remainder[d] >= launch.block[d])
      throw Error("a partial workgroup must be smaller than the block");
    if (launch.grid[d] % cluster[d] != 0) {
      throw Error(fmt::format("a grid of {} is not a whole number of clusters of {}",
                              show(launch.grid), show(cluster)));
    }
    if (d > 0 && launch.grid[d] / cluster[d] > most_rows)
      throw Error(fmt::format("{} numbers at most {} workgroups in y and z", kernel.target->name(),
                              most_rows));
  }
  if (u64{launch.grid[0]} * launch.grid[1] > (u64{1} << 62) / launch.grid[2])
    throw Error("the grid is past the limit of 2^62 workgroups");
}

Dim3 cluster_size(const Kernel& kernel, const Launch& launch) {
  const std::optional<Dim3> fixed = kernel.metadata ? kernel.metadata->cluster_dims : std::nullopt;
  const Dim3 size = launch.cluster.value_or(fixed.value_or(Dim3{1, 1, 1}));
  if (fixed.value_or(size) != size)
    throw Error(
        fmt::format("{} needs clusters of {}, not {}", kernel.name, show(*fixed), show(size)));
  const auto most = static_cast<u64>(kernel.target->capability("max_cluster_size"));
  if (most == 1 && size != Dim3{1, 1, 1})
    throw Error(fmt::format("{} has no clusters", kernel.target->name()));
  if (std::ranges::max(size) > most || volume(size) > most || volume(size) == 0) {
    throw Error(fmt::format("a cluster of {} is not possible; it takes 1 to {} workgroups",
                            show(size), most));
  }
  return size;
}

u32 within(u64 bytes, u64 most, const Kernel& kernel, std::string_view what) {
  if (bytes > most) {
    throw Error(fmt::format("{} needs {} bytes of {}, past the limit of {} on {}", kernel.name,
                            bytes, what, most, kernel.target->name()));
  }
  return bytes;
}

u32 dimensions(const Launch& launch) {
  const auto uses = [&](u32 d) { return launch.grid[d] > 1 || launch.block[d] > 1; };
  return uses(2) ? 3 : 1 + uses(1);
}

u32 whole_workgroups(const Launch& launch, u32 d) {
  return launch.grid[d] - (launch.remainder[d] != 0);
}

u64 hidden_value(std::string_view kind, const Launch& launch, const Plan& plan) {
  for (const auto& [name, value] : launch.hidden)
    if (name == kind) return value;
  if (const u32 d = kind.back() - 'x'; d < 3) {
    if (kind.starts_with("hidden_block_count_")) return whole_workgroups(launch, d);
    if (kind.starts_with("hidden_group_size_")) return launch.block[d];
    if (kind.starts_with("hidden_remainder_")) return launch.remainder[d];
  }
  if (kind == "hidden_grid_dims") return dimensions(launch);
  if (kind == "hidden_dynamic_lds_size") return launch.dynamic_lds;
  if (kind == "hidden_private_base") return aperture::scratch >> 32;
  if (kind == "hidden_shared_base") return aperture::shared >> 32;
  if (kind == "hidden_queue_ptr") return plan.dispatch.queue;
  return 0;
}

/// Compilers widen the last argument's load, relying on the runtime's padding.
u64 argument_block_size(const Kernel& kernel, const Launch& launch) {
  constexpr u64 widest_load = 64;
  const KernelDescriptor& descriptor = kernel.descriptor;
  u64 size = std::max<u64>(
      {launch.arguments.size(), descriptor.kernarg_bytes,
       4 * (u64{descriptor.kernarg_preload_offset} + descriptor.kernarg_preload_length)});
  if (kernel.metadata) {
    size = std::max<u64>(size, kernel.metadata->kernarg_bytes);
    for (const KernelArgument& argument : kernel.metadata->arguments)
      size = std::max(size, u64{argument.offset} + argument.size);
  }
  return align_up(within(size, largest_argument_block, kernel, "arguments"), widest_load) +
         widest_load;
}

/// `hsa_kernel_dispatch_packet_t`
struct DispatchPacket {
  u16 header = 2;  // A kernel dispatch.
  u16 dimensions = 0;
  std::array<u16, 4> workgroup_size{};
  Dim3 grid_size{};
  u32 private_segment_bytes = 0;
  u32 group_segment_bytes = 0;
  u64 kernel_object = 0;
  u64 kernarg = 0;
  u64 reserved = 0;
  u64 completion_signal = 0;
};

}  // namespace

Plan make_plan(const Kernel& kernel, const Launch& launch) {
  const Target& target = *kernel.target;
  const KernelDescriptor& descriptor = kernel.descriptor;
  Plan plan{.emulation = &target.emulation(),
            .grid = launch.grid,
            .block = launch.block,
            .remainder = launch.remainder,
            .compute_units = static_cast<u32>(target.capability("compute_units"))};
  plan.dispatch.descriptor = descriptor;
  plan.dispatch.layout = plan.emulation->register_layout(descriptor);
  plan.dispatch.cluster_size = cluster_size(kernel, launch);
  check_block(kernel, launch);
  check_grid(kernel, launch, plan.dispatch.cluster_size);

  plan.lds_bytes = within(u64{descriptor.group_segment_bytes} + launch.dynamic_lds,
                          target.capability("lds_bytes"), kernel, "LDS");
  const u64 stack = descriptor.dynamic_stack ? launch.stack_bytes : 0;
  plan.dispatch.private_segment_bytes =
      within(align_up(descriptor.private_segment_bytes + stack, 16), largest_private_segment,
             kernel, "scratch for each work-item");

  const u64 workgroups_per_unit =
      std::max<u64>(1, target.capability("waves_per_compute_unit") / plan.waves_per_workgroup());
  plan.capacity =
      divide_up(plan.compute_units * workgroups_per_unit, volume(plan.dispatch.cluster_size));
  return plan;
}

LaunchMemory::LaunchMemory(const Kernel& kernel, u64 module_base, const Launch& launch, Plan& plan)
    : arguments_(argument_block_size(kernel, launch)) {
  DispatchState& dispatch = plan.dispatch;
  dispatch.kernarg = launch_memory;
  dispatch.dispatch_packet = launch_memory + launch_memory_step;
  dispatch.queue = launch_memory + 2 * launch_memory_step;
  dispatch.kernarg_bytes = arguments_;
  allocations_ = {{
      {dispatch.kernarg, arguments_.size(), arguments_.data(), false, "the argument block"},
      {dispatch.dispatch_packet, packet_.size(), packet_.data(), false, "the packet"},
      {dispatch.queue, queue_.size(), queue_.data(), false, "the queue"},
      {wave_sync::address, sizeof wave_sync_, reinterpret_cast<std::byte*>(&wave_sync_), false,
       "the GWS unit"},
  }};

  std::ranges::copy(launch.arguments, arguments_.begin());
  if (kernel.metadata) {
    for (const KernelArgument& argument : kernel.metadata->arguments) {
      if (!argument.hidden()) continue;
      const u64 value = hidden_value(argument.value_kind, launch, plan);
      std::memcpy(&arguments_[argument.offset], &value, std::min<u64>(argument.size, sizeof value));
    }
  }

  DispatchPacket packet{.dimensions = static_cast<u16>(dimensions(launch)),
                        .private_segment_bytes = dispatch.private_segment_bytes,
                        .group_segment_bytes = plan.lds_bytes,
                        .kernel_object = module_base + kernel.descriptor_address,
                        .kernarg = dispatch.kernarg};
  for (u32 d = 0; d < 3; ++d) {
    packet.workgroup_size[d] = launch.block[d];
    packet.grid_size[d] = whole_workgroups(launch, d) * launch.block[d] + launch.remainder[d];
  }
  packet_ = std::bit_cast<decltype(packet_)>(packet);

  // The high halves of the apertures, where `amd_queue_t` has them.
  const std::array<u32, 2> apertures{aperture::shared >> 32, aperture::scratch >> 32};
  std::memcpy(&queue_[0x40], apertures.data(), sizeof apertures);
}

}  // namespace rasm::emulator

#include "rasm/code_object/descriptor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "rasm/core/diagnostic.hpp"

namespace rasm {
namespace {

constexpr u32 sgpr_granule = 8;
constexpr u32 accum_offset_granule = 4;
constexpr u32 barrier_granule = 4;

/// Calls `visit(name, member)` for each member that is stored just as it is.
template <class Descriptor, class Visit>
void visit_plain_fields(Descriptor& descriptor, const Visit& visit) {
  visit("group_segment_fixed_size", descriptor.group_segment_bytes);
  visit("private_segment_fixed_size", descriptor.private_segment_bytes);
  visit("kernarg_size", descriptor.kernarg_bytes);
  visit("entry_offset", descriptor.entry_offset);
  visit("uses_dynamic_stack", descriptor.dynamic_stack);
  visit("user_sgpr_private_segment_buffer", descriptor.private_segment_buffer);
  visit("user_sgpr_dispatch_ptr", descriptor.dispatch_ptr);
  visit("user_sgpr_queue_ptr", descriptor.queue_ptr);
  visit("user_sgpr_kernarg_segment_ptr", descriptor.kernarg_segment_ptr);
  visit("user_sgpr_dispatch_id", descriptor.dispatch_id);
  visit("user_sgpr_flat_scratch_init", descriptor.flat_scratch_init);
  visit("user_sgpr_private_segment_size", descriptor.private_segment_size);
  visit("user_sgpr_kernarg_preload_length", descriptor.kernarg_preload_length);
  visit("user_sgpr_kernarg_preload_offset", descriptor.kernarg_preload_offset);
  visit("user_sgpr_count", descriptor.user_sgpr_count);
  visit("system_sgpr_workgroup_id_x", descriptor.workgroup_id[0]);
  visit("system_sgpr_workgroup_id_y", descriptor.workgroup_id[1]);
  visit("system_sgpr_workgroup_id_z", descriptor.workgroup_id[2]);
  visit("system_sgpr_workgroup_info", descriptor.workgroup_info);
  visit("system_vgpr_workitem_id", descriptor.workitem_id);
  visit("float_round_mode_32", descriptor.round_mode_32);
  visit("float_round_mode_16_64", descriptor.round_mode_16_64);
  visit("float_denorm_mode_32", descriptor.denorm_mode_32);
  visit("float_denorm_mode_16_64", descriptor.denorm_mode_16_64);
  visit("fp16_overflow", descriptor.fp16_overflow);
}

std::string_view private_segment_field(const Target& target) {
  return target.has("architected_flat_scratch") ? "enable_private_segment"
                                                : "system_sgpr_private_segment_wavefront_offset";
}

/// Register counts are stored as granules less one.
u64 to_granules(u32 count, u32 granule) { return divide_up(std::max(count, 1U), granule) - 1; }

u32 from_granules(std::optional<u64> stored, u32 granule) {
  return stored ? (*stored + 1) * granule : 0;
}

}  // namespace

PackedDescriptor::PackedDescriptor(const Target& target) : target_(&target) {
  for (const DescriptorField& field : target.descriptor_fields())
    words_.at(field.first_bit / 64) |= u64{field.initial} << field.first_bit % 64;
}

PackedDescriptor::PackedDescriptor(const Target& target, std::span<const std::byte, size> bytes)
    : target_(&target) {
  std::memcpy(words_.data(), bytes.data(), size);
}

PackedDescriptor::PackedDescriptor(const Target& target, const KernelDescriptor& descriptor)
    : PackedDescriptor(target) {
  const auto set_if_present = [&](std::string_view name, u64 value) {
    if (find(name) != nullptr) set(name, value);
  };
  visit_plain_fields(descriptor, [&](std::string_view name, auto value) { set(name, value); });
  set("user_sgpr_count", std::max(descriptor.user_sgpr_count, implied_user_sgprs(descriptor)));
  set(private_segment_field(target), descriptor.private_segment);
  set("wavefront_size32",
      (descriptor.wave_size == 0 ? target.wave_size() : descriptor.wave_size) == 32);
  set("vgpr_granules", to_granules(descriptor.vgprs, vgpr_granule()));
  set("named_barrier_count", divide_up(descriptor.named_barriers, barrier_granule));
  set_if_present("sgpr_granules", to_granules(descriptor.sgprs, sgpr_granule));
  set_if_present("accum_offset_granules",
                 to_granules(descriptor.accum_offset, accum_offset_granule));
  set_if_present("dx10_clamp", descriptor.dx10_clamp);
  set_if_present("ieee_mode", descriptor.ieee_mode);
  set_if_present("workgroup_processor_mode", descriptor.workgroup_processor_mode);
}

KernelDescriptor PackedDescriptor::unpack() const {
  KernelDescriptor descriptor;
  visit_plain_fields(descriptor, [&]<class T>(std::string_view name, T& member) {
    member = static_cast<T>(get(name).value_or(0));
  });
  descriptor.private_segment = get(private_segment_field(*target_)) == 1U;
  descriptor.wave_size = get("wavefront_size32") == 1U || !target_->has("wave64") ? 32 : 64;
  descriptor.vgprs = from_granules(get("vgpr_granules"), vgpr_granule());
  descriptor.sgprs = from_granules(get("sgpr_granules"), sgpr_granule);
  descriptor.accum_offset = from_granules(get("accum_offset_granules"), accum_offset_granule);
  descriptor.named_barriers = get("named_barrier_count").value_or(0) * barrier_granule;
  descriptor.dx10_clamp = get("dx10_clamp") != 0U;
  descriptor.ieee_mode = get("ieee_mode") != 0U;
  descriptor.workgroup_processor_mode = get("workgroup_processor_mode") != 0U;
  return descriptor;
}

std::optional<u64> PackedDescriptor::get(std::string_view field) const {
  const DescriptorField* found = find(field);
  if (found == nullptr) return std::nullopt;
  return bit_field(words_.at(found->first_bit / 64), found->first_bit % 64, found->width);
}

void PackedDescriptor::set(std::string_view field, u64 value) {
  const DescriptorField* found = find(field);
  if (found == nullptr) {
    if (value == 0) return;
    throw Error(fmt::format("the kernel descriptor of {} has no {}", target_->name(), field));
  }
  if (value > low_bits<u64>(found->width)) {
    throw Error(fmt::format("the kernel descriptor's {} is at most {} on {}, not {}", field,
                            low_bits<u64>(found->width), target_->name(), value));
  }
  u64& word = words_.at(found->first_bit / 64);
  word = with_bit_field(word, found->first_bit % 64, found->width, value);
}

bool PackedDescriptor::has_stray_bits() const {
  PackedDescriptor rest = *this;
  for (const DescriptorField& field : target_->descriptor_fields()) rest.set(field.name, 0);
  return rest.words_ != decltype(words_){};
}

const DescriptorField* PackedDescriptor::find(std::string_view name) const {
  const std::span<const DescriptorField> fields = target_->descriptor_fields();
  const auto found = std::ranges::find(fields, name, &DescriptorField::name);
  return found == fields.end() ? nullptr : &*found;
}

u32 PackedDescriptor::vgpr_granule() const {
  return target_->capability("descriptor_vgpr_granule") << get("wavefront_size32").value_or(0);
}

u32 implied_user_sgprs(const KernelDescriptor& descriptor) {
  const u32 pairs = descriptor.dispatch_ptr + descriptor.queue_ptr +
                    descriptor.kernarg_segment_ptr + descriptor.dispatch_id +
                    descriptor.flat_scratch_init;
  return 4 * descriptor.private_segment_buffer + 2 * pairs + descriptor.private_segment_size +
         descriptor.kernarg_preload_length;
}

}  // namespace rasm

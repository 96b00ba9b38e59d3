#include "wave_start.hpp"

#include <algorithm>

#include "rasm/amdgpu/buffer_descriptor.hpp"
#include "rasm/amdgpu/hardware_state.hpp"

namespace rasm::amdgpu {

WaveStarter::WaveStarter(const GpuTarget& target)
    : packed_ids_(target.has("packed_workitem_ids")),
      architected_scratch_(target.has("architected_flat_scratch")),
      architected_sgprs_(target.has("architected_sgprs")),
      dispatch_ttmps_(target.has("dispatch_ttmps")),
      flat_scratch_in_scalars_(target.capability("sgprs") <= sreg::flat_scratch) {
  if (std::ranges::count(target.descriptor_fields(), "user_sgpr_private_segment_buffer",
                         &DescriptorField::name) != 0) {
    scratch_descriptor_ = target.buffer_layout().encode(
        scratch_descriptor(aperture::wave_scratch, target.wave_size()));
  }
}

void WaveStarter::start(const DispatchState& dispatch, Workgroup& workgroup) const {
  const Wave& first = *workgroup.waves.front();
  const u32 next = load_shared_scalars(dispatch, *workgroup.waves.front());
  const u32 items = volume(workgroup.size);
  for (Wave* wave : workgroup.waves) {
    if (wave != &first) std::copy_n(first.scalars.begin(), sreg::vcc, wave->scalars.begin());
    if (dispatch.descriptor.workgroup_info) {
      const u32 numbered = flat_scratch_in_scalars_ ? 0 : wave->index << 20;
      wave->scalars[next] = u32{wave == &first} << 31 | numbered | workgroup.waves.size();
    }
    // The scratch offset is 0, since each wave has its scratch at one address.
    if (dispatch.descriptor.private_segment && !architected_scratch_)
      wave->scalars[next + dispatch.descriptor.workgroup_info] = 0;
    if (architected_scratch_ && wave->scratch.size != 0) {
      u32* base = flat_scratch_in_scalars_ ? &wave->scalars[sreg::flat_scratch]
                                           : &wave->hardware[hardware::flat_scratch_low];
      std::memcpy(base, &wave->scratch.address, sizeof(u64));
    }
    load_trap_temporaries(dispatch, *wave);
    load_workitem_ids(dispatch, *wave);
    const u32 lanes = std::min(wave->lanes, items - wave->index * wave->lanes);
    wave->write(Wave::scalar_offset(sreg::exec), low_bits<u64>(lanes));
    wave->expand_exec();
  }
}

u32 WaveStarter::load_shared_scalars(const DispatchState& dispatch, Wave& wave) const {
  const KernelDescriptor& descriptor = dispatch.descriptor;
  u32 next = 0;
  const auto load = [&](bool enabled, const auto& value) {
    if (!enabled) return;
    wave.write(Wave::scalar_offset(next), value);
    next += sizeof value / 4;
  };
  load(descriptor.private_segment_buffer, scratch_descriptor_);
  load(descriptor.dispatch_ptr, dispatch.dispatch_packet);
  load(descriptor.queue_ptr, dispatch.queue);
  load(descriptor.kernarg_segment_ptr, dispatch.kernarg);
  load(descriptor.dispatch_id, dispatch.dispatch_id);
  load(descriptor.flat_scratch_init, aperture::wave_scratch);
  load(descriptor.private_segment_size, dispatch.private_segment_bytes);

  const u32 user_sgprs = std::max(descriptor.user_sgpr_count, next);
  if (const u32 preloaded = std::min(descriptor.kernarg_preload_length, user_sgprs - next)) {
    std::memcpy(&wave.scalars[next], &dispatch.kernarg_bytes[4 * descriptor.kernarg_preload_offset],
                4 * preloaded);
  }

  next = descriptor.user_sgpr_count;
  for (u32 d = 0; d < 3; ++d)
    load(descriptor.workgroup_id[d] && !architected_sgprs_, wave.workgroup->id[d]);
  return next;
}

void WaveStarter::load_trap_temporaries(const DispatchState& dispatch, Wave& wave) const {
  const Workgroup& workgroup = *wave.workgroup;
  u32* ttmp = &wave.scalars[sreg::ttmp];
  if (dispatch_ttmps_) {
    wave.write(Wave::scalar_offset(sreg::ttmp + 6), dispatch.dispatch_packet);
    std::ranges::copy(workgroup.id, ttmp + 8);
    ttmp[11] = wave.index;
  }
  if (!architected_sgprs_) return;
  const std::array<bool, 3>& wanted = dispatch.descriptor.workgroup_id;
  ttmp[9] = workgroup.cluster_id[0];
  ttmp[7] = workgroup.cluster_id[2] << 16 | workgroup.cluster_id[1];
  ttmp[8] = u32{wanted[1] || wanted[2]} << 30 | wave.index << 25;
  ttmp[6] = (workgroup.cluster.size() - 1) << 24;
  for (u32 d = 0; d < 3; ++d)
    ttmp[6] |= workgroup.id_in_cluster[d] << 4 * d | (dispatch.cluster_size[d] - 1) << (12 + 4 * d);
}

void WaveStarter::load_workitem_ids(const DispatchState& dispatch, Wave& wave) const {
  const Dim3& size = wave.workgroup->size;
  const u32 lanes = wave.lanes;
  const u32 first = wave.index * lanes;
  u32* rows = wave.at(dispatch.layout.row(0));
  const u32 last = std::min(dispatch.descriptor.workitem_id, 2U);
  if (size[1] == 1 && size[2] == 1) {
    for (u32 lane = 0; lane < lanes; ++lane) rows[lane] = first + lane;
    if (!packed_ids_) std::fill_n(rows + lanes, last * lanes, 0);
    return;
  }
  const u32 y_mask = last >= 1 ? ~0U : 0;
  const u32 z_mask = last >= 2 ? ~0U : 0;
  Dim3 id{first % size[0], first / size[0] % size[1], first / size[0] / size[1]};
  for (u32 lane = 0; lane < lanes; ++lane) {
    if (packed_ids_) {
      rows[lane] = id[0] | (id[1] & y_mask) << 10 | (id[2] & z_mask) << 20;
    } else {
      for (u32 d = 0; d <= last; ++d) rows[d * lanes + lane] = id[d];
    }
    for (u32 d = 0; ++id[d] == size[d] && d < 2; ++d) id[d] = 0;
  }
}

}  // namespace rasm::amdgpu

// The first stage of an access to LDS, scratch, global or flat memory: the lanes' addresses.
#include "memory/access.hpp"
#include "rasm/amdgpu/shared_scratch.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::amdgpu::memory {
namespace {

struct LocalSite {
  Transfer transfer;
  RegisterOffset address;
  u32 offset;
};
static_assert(MicroOp::holds<LocalSite>);

void access_local(Wave& wave, const LocalSite& site) {
  PerLane<u32> offsets;
  const u32* address = wave.at(site.address);
  const u32 offset = site.offset;
  for_each_group(wave.lanes,
                 [&](u32 first) { write(&offsets[first], read(address + first) + offset); });
  move_local(wave, site.transfer, offsets, site.transfer.active(wave));
}

struct ScratchSite {
  Transfer transfer;
  ScalarSource<u32> base;
  RegisterOffset address;
  u32 scale;  ///< 0 without a vector address.
  u32 offset;
};

void access_scratch(Wave& wave, const ScratchSite& site) {
  PerLane<u32> offsets;
  const u32 start = site.base(wave) + site.offset;
  for_each_group(wave.lanes, [&](u32 first) {
    write(&offsets[first], read(wave.at(site.address) + first) * site.scale + start);
  });
  move_scratch(wave, site.transfer, offsets, site.transfer.active(wave));
}

/// A pair of vector registers, or a scalar base and one register.
struct GlobalAddress {
  enum class Form : u8 { pair, unsigned_offset, signed_offset };

  ScalarSource<u64> base;
  i64 offset;
  RegisterOffset address;
  i32 scale;
  Form form;

  [[gnu::always_inline]] void evaluate(const Wave& wave, PerLane<u64>& addresses) const {
    const u32* low = wave.at(address);
    const u64 start = base(wave) + offset;
    const auto fill = [&](const auto& vector_part) {
      for_each_group(wave.lanes,
                     [&](u32 first) { write(&addresses[first], vector_part(first) + start); });
    };
    if (form == Form::pair) {
      const u32* high = low + wave.lanes;
      fill([&](u32 first) {
        return convert<u64>(read(low + first)) | convert<u64>(read(high + first)) << 32;
      });
    } else if (form == Form::unsigned_offset) {
      fill([&](u32 first) { return convert<u64>(read(low + first)); });
    } else {
      const i64 factor = scale;
      fill([&](u32 first) {
        return convert<u64>(convert<i64>(convert<i32>(read(low + first))) * factor);
      });
    }
  }
};

struct GlobalSite {
  Transfer transfer;
  GlobalAddress address;
  Window window;
};

void access_global(Wave& wave, GlobalSite* const& site) {
  PerLane<u64> addresses;
  site->address.evaluate(wave, addresses);
  move_global(wave, site->transfer, site->window, addresses, site->transfer.active(wave));
}

struct FlatSite : GlobalSite {
  i64 offset_after_aperture;  ///< The part of the offset that has no say in the aperture.
  bool shared_scratch;
};

/// Any lane's private memory, by a pointer that names the lane.
void access_shared_scratch(Wave& wave, FlatSite& site, const PerLane<u64>& addresses, u64 lanes) {
  using namespace shared_scratch;
  PerLane<u32> offsets{};
  PerLane<u64> plain{};
  u64 own = 0;
  for_each_lane(lanes, [&](u32 lane) {
    const u64 owner =
        bit_field(addresses[lane], first_lane_bit, first_aperture_bit - first_lane_bit);
    const u64 offset = addresses[lane] - flat_base - (owner << first_lane_bit);
    offsets[lane] = std::min<u64>(offset, ~u32{0});
    plain[lane] = aperture::wave_scratch + interleave(wave, u64{offsets[lane]}, owner);
    own |= u64{owner == lane} << lane;
  });
  const Transfer& transfer = site.transfer;
  move_scratch(wave, transfer, offsets, own);
  if (own == lanes) return;
  if (transfer.bytes <= 4) {
    move_global(wave, transfer, site.window, plain, lanes & ~own);
    return;
  }
  if (transfer.kind == AccessKind::atomic) throw Error("scratch has no 64-bit atomics");
  for (u32 index = 0; index < transfer.bytes / 4U; ++index) {
    move_global(wave, transfer.dword(index), site.window, plain, lanes & ~own);
    for (u64& address : plain) address += 4 * wave.lanes;
  }
}

void access_flat(Wave& wave, FlatSite* const& site) {
  PerLane<u64> addresses;
  site->address.evaluate(wave, addresses);
  const u32 scratch_shift = site->shared_scratch ? shared_scratch::first_aperture_bit : 32;
  const u64 scratch_base = site->shared_scratch ? shared_scratch::private_base : aperture::scratch;
  PerLane<u32> offsets;
  u64 local = 0;
  u64 scratch = 0;
  for_each_group(wave.lanes, [&](u32 first) {
    const auto address = read<WideGroup>(&addresses[first]);
    const WideGroup chooser = address - site->offset_after_aperture;
    local |= lane_bits(chooser >> 32 == aperture::shared >> 32) << first;
    scratch |= lane_bits(chooser >> scratch_shift == scratch_base >> scratch_shift) << first;
    write(&offsets[first], convert<u32>(address));
  });

  const Transfer& transfer = site->transfer;
  const u64 lanes = transfer.active(wave);
  move_global(wave, transfer, site->window, addresses, lanes & ~(local | scratch));
  if ((lanes & local) != 0) move_local(wave, transfer, offsets, lanes & local);
  if ((lanes & scratch) == 0) return;
  if (site->shared_scratch) {
    access_shared_scratch(wave, *site, addresses, lanes & scratch);
  } else {
    move_scratch(wave, transfer, offsets, lanes & scratch);
  }
}

bool has_scalar_base(Binding& binding) {
  const Operand& base = operand(binding, memory_slot::base);
  return base.present() && !base.is_null();
}

u32 scale_of(const Binding& binding, const Transfer& transfer) {
  return modifier(binding, Modifier::scale_offset) != 0 ? transfer.bytes : 1;
}

GlobalSite global_site(Binding& binding, const Transfer& transfer) {
  using enum GlobalAddress::Form;
  const bool based = has_scalar_base(binding);
  const auto offset_form =
      binding.target.has("signed_global_offset") ? signed_offset : unsigned_offset;
  return {
      .transfer = transfer,
      .address = {.base = binding.scalar<u64>(operand(binding, memory_slot::base)),
                  .offset = modifier(binding, Modifier::offset),
                  .address = rows(binding, operand(binding, memory_slot::address), based ? 1 : 2),
                  .scale = static_cast<i32>(scale_of(binding, transfer)),
                  .form = based ? offset_form : pair}};
}

}  // namespace

void emit_local_at(Binding& binding, const Transfer& transfer, const Operand& address, u32 offset) {
  binding.binder.emit<access_local>(LocalSite{transfer, rows(binding, address), offset});
}

void emit_local(Binding& binding, const Transfer& transfer) {
  emit_local_at(binding, transfer, operand(binding, memory_slot::address),
                modifier(binding, Modifier::offset));
}

void emit_scratch(Binding& binding, const Transfer& transfer) {
  const Operand& address = operand(binding, memory_slot::address);
  binding.binder.emit<access_scratch>(ScratchSite{
      .transfer = transfer,
      .base = binding.scalar(operand(binding, memory_slot::base)),
      .address = address.present() ? rows(binding, address) : Registers::none,
      .scale = address.present() ? scale_of(binding, transfer) : 0,
      .offset = static_cast<u32>(modifier(binding, Modifier::offset)),
  });
}

void emit_global(Binding& binding, const Transfer& transfer) {
  binding.binder.emit<access_global>(binding.binder.keep(global_site(binding, transfer)));
}

void emit_flat(Binding& binding, const Transfer& transfer) {
  const GpuTarget& target = binding.target;
  const i64 offset = target.has("aperture_after_offset") ? 0 : modifier(binding, Modifier::offset);
  binding.binder.emit<access_flat>(binding.binder.keep(
      FlatSite{global_site(binding, transfer), offset, target.has("shared_scratch")}));
}

}  // namespace rasm::amdgpu::memory

// The first stage of an access to LDS, scratch, global or flat memory: the lanes' addresses.
#include <optional>

#include "memory/access.hpp"
#include "rasm/amdgpu/shared_scratch.hpp"
#include "rasm/core/diagnostic.hpp"
#include "rasm/core/observer.hpp"

namespace rasm::amdgpu::memory {
namespace {

/// Whether each lane's number is `step` more than the one before, without a change of sign.
[[gnu::always_inline]] inline bool ascends(const Wave& wave, const u32* row, u32 step) {
  if (row[1] - row[0] != step || static_cast<i32>(row[0] ^ row[wave.lanes - 1]) < 0) return false;
  Group differences{};
  for_each_group(wave.lanes, [&](u32 first) {
    differences |= read(row + first) ^ ((lane_in_group + first) * step + row[0]);
  });
  return same(differences, 0);
}

bool may_cut_short(const Transfer& transfer, Space space) {
  return !transfer.route.observes(space) && transfer.lanes == Transfer{}.lanes &&
         transfer.kind != AccessKind::atomic;
}

RunMover run_mover_in(Space space, const Transfer& transfer) {
  return may_cut_short(transfer, space) ? run_mover(transfer.move) : nullptr;
}

void show_local(Wave& wave, const LocalSite& site) {
  const Transfer& transfer = site.transfer;
  const auto starts =
      static_cast<u32>(Window{.size = wave.workgroup->lds.size()}.starts(transfer.bytes));
  PerLane<u64> offsets;
  u64 in_range = 0;
  for_each_group(wave.lanes, [&](u32 first) {
    const Group offset = read(wave.at(site.address) + first) + site.offset;
    write(&offsets[first], convert<u64>(offset));
    in_range |= lane_bits(offset < starts) << first;
  });
  const u64 lanes = transfer.active(wave) & in_range;
  if (lanes != 0)
    wave.dispatcher->observer->access(wave, describe(wave, transfer, Space::local, offsets, lanes));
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

/// A spill: whole registers at one offset, which scratch keeps just as the register file does.
void access_spill(Wave& wave, const ScratchSite& site) {
  const Transfer& transfer = site.transfer;
  const u32 offset = site.base(wave) + site.offset;
  const u64 start = u64{offset} * wave.lanes;
  const u32 bytes = transfer.bytes * wave.lanes;
  if (!wave.all_active || offset % 4 != 0 || start + bytes > wave.scratch.size) {
    access_scratch(wave, site);
  } else if (transfer.kind == AccessKind::load) {
    std::memcpy(wave.at(transfer.registers.result), wave.scratch.host + start, bytes);
  } else {
    std::memcpy(wave.scratch.host + start, wave.at(transfer.registers.data), bytes);
  }
}

/// A pair of vector registers, or a scalar base and one register.
struct GlobalAddress {
  enum class Form : u8 { pair, unsigned_offset, signed_offset };

  ScalarSource<u64> base;
  i64 offset;
  RegisterOffset address;
  i32 scale;
  Form form;

  /// The first lane's address, if each next lane's is `bytes` further on.
  [[gnu::always_inline]] std::optional<u64> start_of_run(const Wave& wave, u32 bytes) const {
    const u32* low = wave.at(address);
    const u32* high = low + wave.lanes;
    if (!ascends(wave, low, scale == 1 ? bytes : 1)) return {};
    if (form == Form::pair && !ascends(wave, high, 0)) return {};
    const u64 start = base(wave) + offset;
    if (form == Form::pair) return start + (u64{high[0]} << 32 | low[0]);
    return start + (form == Form::unsigned_offset ? low[0] : i64{static_cast<i32>(low[0])} * scale);
  }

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
  RunMover move_run;  ///< Null where the access may take no short cut.
};

/// The commonest access of all: the whole wave, lane after lane, in the site's last allocation.
[[gnu::always_inline]] inline bool access_run(Wave& wave, GlobalSite& site) {
  if (site.move_run == nullptr || !wave.all_active) return false;
  const u32 bytes = site.transfer.bytes;
  const std::optional<u64> start = site.address.start_of_run(wave, bytes);
  Window& window = site.window;
  if (!start || *start - window.start >= window.starts(bytes * wave.lanes)) return false;
  const auto offset = static_cast<u32>(*start - window.start);
  window.look_ahead(wave, bytes, [&](u32 lane) { return offset + lane * bytes; });
  site.move_run(wave, site.transfer.registers, window.host + offset);
  return true;
}

[[gnu::noinline]] void access_lanes(Wave& wave, GlobalSite& site) {
  PerLane<u64> addresses;
  site.address.evaluate(wave, addresses);
  move_global(wave, site.transfer, site.window, addresses, site.transfer.active(wave));
}

void access_global(Wave& wave, GlobalSite* const& site) {
  if (!access_run(wave, *site)) access_lanes(wave, *site);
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
  if (access_run(wave, *site)) return;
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
                  .scale = static_cast<i32>(based ? scale_of(binding, transfer) : 1),
                  .form = based ? offset_form : pair},
      .move_run = run_mover_in(Space::global, transfer)};
}

}  // namespace

LocalSite begin_local(Binding& binding, const Transfer& transfer, const Operand& address,
                      u32 offset) {
  LocalSite site{transfer, rows(binding, address), offset, nullptr};
  if (transfer.route.observes(Space::local)) binding.binder.emit<show_local>(site);
  site.transfer.route.observed = 0;
  site.move_run = run_mover_in(Space::local, site.transfer);
  return site;
}

void access_local(Wave& wave, const LocalSite& site) {
  const u32* address = wave.at(site.address);
  const u32 offset = site.offset;
  const u32 bytes = site.transfer.bytes;
  if (site.move_run != nullptr && wave.all_active && ascends(wave, address, bytes)) {
    const std::span<std::byte> lds = wave.workgroup->lds;
    if (const u64 start = address[0] + offset; start + bytes * wave.lanes <= lds.size()) {
      site.move_run(wave, site.transfer.registers, &lds[start]);
      return;
    }
  }
  PerLane<u32> offsets;
  for_each_group(wave.lanes,
                 [&](u32 first) { write(&offsets[first], read(address + first) + offset); });
  move_local(wave, site.transfer, offsets, site.transfer.active(wave));
}

void emit_local_at(Binding& binding, const Transfer& transfer, const Operand& address, u32 offset) {
  binding.binder.emit<access_local>(begin_local(binding, transfer, address, offset));
}

void emit_local(Binding& binding, const Transfer& transfer) {
  emit_local_at(binding, transfer, operand(binding, memory_slot::address),
                modifier(binding, Modifier::offset));
}

void emit_scratch(Binding& binding, const Transfer& transfer) {
  const Operand& address = operand(binding, memory_slot::address);
  const bool spill =
      !address.present() && transfer.bytes >= 4 && may_cut_short(transfer, Space::scratch);
  const MicroOp::Handler step =
      spill ? run_step<access_spill, ScratchSite> : run_step<access_scratch, ScratchSite>;
  binding.binder.emit(step,
                      ScratchSite{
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

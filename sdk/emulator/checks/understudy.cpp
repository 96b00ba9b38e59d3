#include "understudy.hpp"

#include <algorithm>
#include <bit>

#include "rasm/emulator/launch.hpp"

namespace rasm::emulator {
namespace {

Plan plan_for_one_wave(const RunContext& context) {
  Plan plan{
      .emulation = &context.kernel().target->emulation(),
      .dispatch = context.dispatch(),
      .lds_bytes = context.kernel().descriptor.group_segment_bytes + context.launch().dynamic_lds};
  plan.dispatch.cluster_size = {1, 1, 1};
  return plan;
}

void for_each_lane(u64 lanes, const auto& action) {
  for (; lanes != 0; lanes &= lanes - 1) action(static_cast<u32>(std::countr_zero(lanes)));
}

}  // namespace

class Understudy::CodeBinder final : public Binder {
 public:
  CodeBinder(Understudy& owner, const Site& site, bool traced, bool direct)
      : owner_(&owner), traced_(traced), direct_(direct) {
    descriptor = owner.plan_.dispatch.descriptor;
    layout = owner.plan_.dispatch.layout;
    mode = site.mode;
    begin_instruction(site.address, site.next_address);
  }

  const Block& block(u64 /*target*/) override { return owner_->nowhere_; }
  void end_block() override {}
  bool observed(Space /*space*/) const override { return traced_; }
  bool cached() const override { return !direct_; }

  Code code;

 protected:
  MicroOp& append(MicroOp::Handler handler) override {
    return code.emplace_back(MicroOp{.run = handler});
  }
  std::pmr::memory_resource& arena() override { return owner_->arena_; }

 private:
  Understudy* owner_;
  bool traced_;
  bool direct_;
};

Understudy::Understudy(const RunContext& context)
    : context_(&context), plan_(plan_for_one_wave(context)), cluster_(plan_, *this, 0) {
  cluster_.start(0, nowhere_);
  wave_ = cluster_.workgroups().front().waves.front();
  lds_ = wave_->workgroup->lds;
  scratch_ = wave_->scratch.host;
  observer = this;
  cache = this;
}

Understudy::Code Understudy::bind(const Site& site, const Effects& effects, bool traced) try {
  // Global memory is reached through the cache model's calls, unless there is nothing to note.
  const bool only_fills_lds = effects.memory == (Effects::transfer | Effects::writes_lds);
  CodeBinder binder(*this, site, traced, only_fills_lds);
  plan_.emulation->bind(site.instruction, binder);
  return std::move(binder.code);
} catch (const Error&) {
  return {};  // The wave itself is about to report it.
}

Wave& Understudy::imitate(const Wave& model) {
  wave_->scalars = model.scalars;
  wave_->expand_exec();
  wave_->workgroup->lds = lds_;
  wave_->scratch.host = scratch_;
  return *wave_;
}

const Understudy::Trace& Understudy::run(const Code& code) {
  trace_.addresses.clear();
  trace_.stored.clear();
  trace_.read_global = trace_.failed = false;
  try {
    for (const MicroOp& op : code)
      if (op.run(*wave_, &op) != &op + 1) break;
  } catch (const MemoryFault&) {
    trace_.failed = true;
  } catch (const Error&) {
    trace_.failed = true;
  }
  return trace_;
}

void Understudy::access(const Wave& /*wave*/, const MemoryAccess& access) {
  for_each_lane(access.lanes,
                [&](u32 lane) { trace_.addresses.push_back({lane, access.addresses[lane]}); });
}

void Understudy::load(const Wave& /*wave*/, const MemoryAccess& access, std::span<std::byte> data) {
  trace_.read_global = true;
  for_each_lane(access.lanes, [&](u32 lane) {
    const u64 address = access.addresses[lane];
    std::copy_n(find(address)->at(address), access.bytes, &data[lane * access.bytes]);
  });
}

void Understudy::store(const Wave& /*wave*/, const MemoryAccess& access,
                       std::span<const std::byte> data) {
  for_each_lane(access.lanes, [&](u32 lane) {
    note_stored(lane, data.subspan(lane * access.bytes, access.bytes));
  });
}

/// Memory may change between two trials, so the operation is applied to fixed values instead.
void Understudy::atomic(const Wave& /*wave*/, const MemoryAccess& access, const Update& update) {
  trace_.read_global = true;
  for_each_lane(access.lanes, [&](u32 lane) {
    for (const u64 before : {u64{0}, u64{0x3c3c3c3c3c3c3c3c}}) {
      u64 value = before;
      const std::span bytes = std::as_writable_bytes(std::span(&value, 1)).first(access.bytes);
      update(lane, bytes);
      note_stored(lane, bytes);
    }
  });
}

void Understudy::note_stored(u32 lane, std::span<const std::byte> bytes) {
  trace_.stored.push_back({lane, std::hash<std::string_view>()(as_text(bytes))});
}

}  // namespace rasm::emulator

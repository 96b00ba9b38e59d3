#include "support/wave_rig.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "emulator/cluster.hpp"
#include "emulator/program.hpp"
#include "rasm/core/registry.hpp"

namespace rasm::testing {

struct WaveRig::State final : Dispatcher {
  const Allocation* find(u64 address) const override { return map->find(address); }
  const Block& block(u64 address, u32 mode) override { return program->block_at(address, mode); }
  void out_of_range(const Wave& /*wave*/, const MemoryFault& fault) override {
    // NOLINTNEXTLINE(*-throw-by-value-catch-by-reference): `MemoryFault` is a plain value.
    if (fault.space == Space::global) throw fault;
    rig->out_of_range.push_back(fault);
  }
  void interrupt(const Wave& /*wave*/) override {}

  WaveRig* rig = nullptr;
  const Target* target = nullptr;
  DeviceMemory memory;
  std::shared_ptr<const AddressMap> map;
  emulator::Plan plan;
  std::optional<emulator::Cluster> cluster;
  std::optional<emulator::Program> program;
  const Allocation* code = nullptr;
  const Block* entry = nullptr;
};

WaveRig::WaveRig(std::string_view target, u32 wave_size) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.rig = this;
  state.target = &find_target(target, {.wave_size = wave_size});
  const bool unified = state.target->has("unified_register_file");
  const u32 vgprs = state.target->capability("vgprs");
  descriptor = {.group_segment_bytes = static_cast<u32>(state.target->capability("lds_bytes")),
                .private_segment_bytes = scratch_bytes,
                .wave_size = lanes(),
                .vgprs = unified ? 2 * vgprs : vgprs,
                .accum_offset = unified ? vgprs : 0,
                .denorm_mode_32 = 3};
  const Emulation& emulation = state.target->emulation();
  state.plan = {.emulation = &emulation,
                .dispatch = {.descriptor = descriptor,
                             .layout = emulation.register_layout(descriptor),
                             .private_segment_bytes = scratch_bytes},
                .block = {lanes(), 1, 1},
                .lds_bytes = descriptor.group_segment_bytes};
  state.cluster.emplace(state.plan, state, 0).start(0, Block{});
  std::ranges::fill(v(0), 0);
}

WaveRig::~WaveRig() = default;

const Target& WaveRig::target() const { return *state_->target; }

Wave& WaveRig::wave() { return *state_->cluster->workgroups().front().waves.front(); }

std::span<u32> WaveRig::v(u32 index) {
  return {wave().at(state_->plan.dispatch.layout.offset(Operand::vector(index))), lanes()};
}

std::span<u32> WaveRig::a(u32 index) {
  const Operand accumulator = Operand::registers(OperandKind::accumulator, index);
  return {wave().at(state_->plan.dispatch.layout.offset(accumulator)), lanes()};
}

void WaveRig::set_v64(u32 index, u32 lane, u64 value) {
  v(index)[lane] = value;
  v(index + 1)[lane] = value >> 32;
}

void WaveRig::set_exec(u64 mask) {
  set_s64(sreg::exec, mask & low_bits<u64>(lanes()));
  wave().expand_exec();
}

std::span<std::byte> WaveRig::lds() { return wave().workgroup->lds; }

const Allocation& WaveRig::allocate(u64 bytes, bool writable) {
  return state_->memory.allocate(bytes, "a buffer", writable);
}

void WaveRig::load(std::string_view text) {
  std::vector<Instruction> instructions;
  std::vector<std::string> lines;
  for (std::string& line : boost::split(lines, text, boost::is_any_of("\n"))) {
    boost::trim(line);
    if (line.empty()) continue;
    std::string_view rest = line;
    Scope scope;
    try {
      target().codec().parse(rest, scope, instructions.emplace_back());
    } catch (const SyntaxError& error) {
      throw Error(line + ": " + error.what());
    }
  }
  load(instructions);
}

void WaveRig::load(std::span<const Instruction> instructions) {
  std::vector<u32> words;
  for (const Instruction& instruction : instructions) {
    const Encoding encoding = target().codec().encode(instruction);
    std::ranges::copy(encoding.words(), std::back_inserter(words));
  }
  load(words);
}

void WaveRig::load(std::span<const u32> words) {
  State& state = *state_;
  const Codec& codec = target().codec();
  Instruction end;
  Scope scope;
  std::string_view text = "s_endpgm";
  codec.parse(text, scope, end);

  if (state.code != nullptr) state.memory.release(state.code->address);
  state.code = &state.memory.allocate(words.size_bytes() + 4, "the code");
  *std::ranges::copy(words, reinterpret_cast<u32*>(state.code->host)).out =
      codec.encode(end).storage[0];
  state.map = state.memory.snapshot();
  state.observer = observer;
  state.cache = cache;
  state.plan.dispatch.descriptor = descriptor;
  state.program.emplace(target(), *state.map, state.plan.dispatch, state);
  state.entry = &state.block(state.code->address, state.plan.emulation->initial_mode(descriptor));
}

void WaveRig::run() {
  Wave& running = wave();
  running.status = Wave::Status::ready;
  running.next = state_->entry->entry;
  running.fuel = 1 << 30;
  emulator::run_slice(running);
  if (running.status != Wave::Status::ended) throw Error("the wave did not end");
}

}  // namespace rasm::testing

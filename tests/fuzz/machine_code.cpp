// Any instructions on the emulator, with registers that point at, into and just past its memory.
#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cfenv>

#include "rasm/amdgpu/buffer_descriptor.hpp"
#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/analysis/check.hpp"
#include "rasm/code_object/writer.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/observer.hpp"
#include "rasm/emulator/statistics.hpp"
#include "rasm/emulator/watch.hpp"
#include "recipe.hpp"

namespace rasm::fuzz {
namespace {

constexpr u64 buffer_bytes = 4096;

/// What an input starts with. Recipes follow.
struct Scene {
  u8 target;
  u8 watch;
  u8 launch;
  u8 registers;
  u8 memory;
  u8 mode;
  u16 values;  ///< Seeds the registers and the buffer.
};

/// The allocations have few bytes to spare, so that ASan sees what leaves them.
KernelDescriptor descriptor_for(const Target& target, const Scene& scene) {
  constexpr std::array<u32, 4> bytes{0, 4, 256, 4096};
  const bool unified = target.has("unified_register_file");
  const u32 vectors = scene.registers % 4 == 3 ? 8 + scene.registers / 8 * 8 : 256;
  return {.group_segment_bytes = bytes.at(scene.memory % 4),
          .private_segment_bytes = bytes.at(scene.memory / 4 % 3),
          .vgprs = unified || (target.has("vgpr_msb") && scene.registers % 4 == 2) ? 2 * vectors
                                                                                   : vectors,
          .sgprs = 102,
          .accum_offset = unified ? vectors : 0,
          .private_segment = true,
          .round_mode_32 = bit_field<u32>(scene.mode, 0, 2),
          .round_mode_16_64 = bit_field<u32>(scene.mode, 2, 2),
          .denorm_mode_32 = bit_field<u32>(scene.mode, 4, 2),
          .denorm_mode_16_64 = bit_field<u32>(scene.mode, 6, 2)};
}

Launch launch_for(const Target& target, const Scene& scene) {
  constexpr std::array<u32, 4> blocks{32, 64, 3, 100};
  Launch launch{.block = {blocks.at(scene.launch % 4), 1, 1}};
  if (scene.launch / 4 % 8 != 7) return launch;
  launch.grid[0] = 2;
  if (target.capability("max_cluster_size") > 1) launch.cluster = launch.grid;
  return launch;
}

Watch::Values settings_for(const Scene& scene) {
  Watch::Values values{{"threads", "1"}, {"timeout", default_jit() == Jit::always ? "3" : "0.1"}};
  if (scene.watch % 4 == 1) values["check"] = "none";
  if (scene.watch % 16 == 2) values["cache"] = "coherent";
  if (scene.watch % 16 == 3) values["cache"] = "strict";
  return values;
}

/// Fills each wave's registers, and sums up what it leaves in them.
class Stagehand final : public Observer {
 public:
  Stagehand(const RunContext& context, u64 buffer, u16 seed, std::size_t& digest)
      : target_(static_cast<const amdgpu::GpuTarget*>(context.kernel().target)),
        layout_(context.dispatch().layout),
        code_(context.module().base() + context.kernel().entry),
        buffer_(buffer),
        random_(seed),
        digest_(&digest) {}

  void workgroup_started(const Workgroup& workgroup) override {
    for (Wave* wave : workgroup.waves) {
      for (u32 first = 0; first < 100; first += 4) wave->write(Wave::scalar_offset(first), quad());
      wave->scalars[sreg::m0] = pair();
      for (u32 row = 0; row < layout_.rows; row += 2) fill_rows(wave->at(layout_.row(row)));
    }
  }

  void workgroup_ended(const Workgroup& workgroup) override {
    boost::hash_combine(*digest_, as_text(workgroup.lds));
    for (const Wave* wave : workgroup.waves) {
      boost::hash_range(*digest_, wave->scalars.begin(), wave->scalars.begin() + sreg::count);
      boost::hash_combine(
          *digest_, std::hash<std::string_view>()(
                        {wave->at<char>(layout_.row(0)), layout_.rows * layout_.row_bytes()}));
    }
  }

 private:
  u64 pair() {
    constexpr std::array<u32, 10> edges{0,          1,          0x7f800000, 0x7fc07e00, 0x80000000,
                                        0x7fffffff, 0xffffffff, 0x3f803c00, 0x7ff00000, 0x4f800000};
    const u64 small = random_() % 64 << one_of(std::array{0, 2, 3, 3, 3, 4}, random_);
    const std::array choices{small,
                             small,
                             small << 32 | small,
                             buffer_ + small,
                             buffer_ + buffer_bytes - small,
                             one_of(std::array{aperture::shared + small, aperture::scratch + small,
                                               aperture::wave_scratch + small, code_ + small},
                                    random_),
                             u64{one_of(edges, random_)} << 32 | one_of(edges, random_),
                             random_()};
    return one_of(choices, random_);
  }

  /// Often a buffer descriptor, which may claim more than there is.
  amdgpu::BufferWords quad() {
    if (random_() % 2 == 0) return std::bit_cast<amdgpu::BufferWords>(std::array{pair(), pair()});
    amdgpu::BufferWords words =
        target_->buffer_layout().encode({.base = buffer_, .size = buffer_bytes << random_() % 2});
    for (u64 flips = random_() % 8; flips > 0; --flips)
      words.at(1 + random_() % 3) ^= 1U << (12 + random_() % 20);
    return words;
  }

  /// Equal steps take the memory operations' quick paths, and one stray lane the slow ones.
  void fill_rows(u32* rows) {
    const u64 first = pair();
    const u64 step = one_of(std::array<u64, 8>{0, 0, 1, 4, 8, 8, 16, 0x9e3779b97f4a7c18}, random_);
    const u64 stray = random_() % (4 * layout_.lanes);
    for (u32 lane = 0; lane < layout_.lanes; ++lane) {
      const u64 value = lane == stray ? pair() : first + lane * step;
      rows[lane] = value;
      rows[layout_.lanes + lane] = value >> 32;
    }
  }

  const amdgpu::GpuTarget* target_;
  RegisterLayout layout_;
  u64 code_;
  u64 buffer_;
  Random random_;
  std::size_t* digest_;
};

struct Stage final : Instrument {
  Stage(u64 buffer_address, u16 values) : buffer(buffer_address), seed(values) {}

  std::unique_ptr<Observer> observe(RunContext& context) override {
    return std::make_unique<Stagehand>(context, buffer, seed, digest);
  }

  u64 buffer;
  u16 seed;
  std::size_t digest = 0;
};

std::vector<u32> code_from(const Target& target, std::string_view input) {
  std::vector<u32> code;
  while (!input.empty())
    std::ranges::copy(take_front<Recipe>(input).encode(target), std::back_inserter(code));
  std::string_view text = "s_endpgm";
  Scope scope;
  Instruction end;
  target.codec().parse(text, scope, end);
  code.push_back(target.codec().encode(end).storage[0]);
  return code;
}

std::string seed_kernel(Random& random) {
  const auto scene = std::bit_cast<Scene>(random());
  std::string input = bytes_of(scene);
  for (u64 count = 1 + random() % 4; count > 0; --count)
    input += bytes_of(Recipe::random(target_from(scene.target), random));
  return input;
}

std::string take_kernel(std::string_view input) {
  if (std::fegetround() != FE_TONEAREST)
    throw std::logic_error("the kernel before this one changed the host's rounding");
  const auto scene = take_front<Scene>(input);
  const Target& target = target_from(scene.target);
  const std::vector<u32> code = code_from(target, input);
  const KernelImage image{code, descriptor_for(target, scene), {.name = "k"}};
  DeviceMemory memory;
  const Module module(memory, make_code_object(target, {&image, 1}));
  const Allocation& buffer = memory.allocate(buffer_bytes, "the buffer");
  const std::span words(reinterpret_cast<u64*>(buffer.host), buffer_bytes / 8);
  std::ranges::generate(words, Random(scene.values));

  RunOptions options = Watch(settings_for(scene)).options();
  const auto stage = std::make_shared<Stage>(buffer.address, scene.values);
  options.instruments.insert(options.instruments.begin(), stage);
  if (scene.watch % 32 == 2) options.instruments.push_back(std::make_shared<Statistics>());
  if (scene.watch % 16 == 4) check(module.code(), {.strict = true, .strong_waits = true});
  const std::vector<Diagnostic> findings =
      run(module, module.code().kernel(), launch_for(target, scene), options);
  return fmt::format("registers {:x}, buffer {:x}, {} findings", stage->digest,
                     boost::hash_range(words.begin(), words.end()), findings.size());
}

}  // namespace

const Subject machine_code{"machine_code", &seed_kernel, &take_kernel};

}  // namespace rasm::fuzz

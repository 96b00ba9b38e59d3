// Each rule of the conformance suite notices the defect that it is there for.
#include "rasm/conformance/rules.hpp"

#include <gmock/gmock.h>

#include "rasm/amdgpu/gpu_lowering.hpp"
#include "rasm/cdna/target.hpp"

namespace rasm::conformance {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

enum class Defect : u8 { none, loses_a_bit, misprints, reads_too_far, moves_too_little };

class FaultyCodec final : public Codec {
 public:
  FaultyCodec(const Codec& sound, Defect defect) : sound_(&sound), defect_(defect) {}

  Encoding encode(const Instruction& instruction) const override {
    Encoding encoding = sound_->encode(instruction);
    if (defect_ == Defect::loses_a_bit && name(instruction.opcode) == "v_xor_b32")
      encoding.storage[0] &= ~1U;
    return encoding;
  }
  void print(const Instruction& instruction, const PrintOptions& options,
             std::string& text) const override {
    sound_->print(instruction, options, text);
    if (defect_ == Defect::misprints && text.starts_with("s_min_u32")) text.replace(2, 3, "max");
  }
  Decoded decode(std::span<const u32> words, Instruction& instruction) const override {
    const bool too_far = defect_ == Defect::reads_too_far && words.size() == 1;
    return sound_->decode({words.data(), words.size() + (too_far ? 1 : 0)}, instruction);
  }

  Reading parse(std::string_view& text, Scope& scope, Instruction& instruction) const override {
    return sound_->parse(text, scope, instruction);
  }
  std::optional<Violation> resolve(Instruction& open) const override {
    return sound_->resolve(open);
  }
  std::optional<Opcode> find(std::string_view row) const override { return sound_->find(row); }
  std::string_view name(Opcode opcode) const override { return sound_->name(opcode); }
  std::string_view mnemonic(Opcode opcode) const override { return sound_->mnemonic(opcode); }
  std::vector<Opcode> opcodes() const override { return sound_->opcodes(); }
  std::optional<i64> branch_distance(const Instruction& branch) const override {
    return sound_->branch_distance(branch);
  }

 private:
  const Codec* sound_;
  Defect defect_;
};

class ShortStores final : public amdgpu::GpuLowering {
 public:
  using GpuLowering::GpuLowering;

  void access(Emitter& out, const MemoryOp& op) const override {
    MemoryOp shorter = op;
    if (op.direction == Direction::store && op.bytes == 47) --shorter.bytes;
    GpuLowering::access(out, shorter);
  }
};

class FaultyTarget final : public cdna::FamilyTarget {
 public:
  FaultyTarget(const GpuTarget& sound, Defect defect)
      : FamilyTarget(sound.processor(), sound.options(), sound.tables()),
        codec_(sound.codec(), defect),
        defect_(defect) {}

  const Codec& codec() const override { return codec_; }
  std::unique_ptr<Lowering> make_lowering() const override {
    if (defect_ == Defect::moves_too_little) return std::make_unique<ShortStores>(*this);
    return FamilyTarget::make_lowering();
  }

 private:
  FaultyCodec codec_;
  Defect defect_;
};

std::vector<std::string> faults(std::string_view rule, Defect defect) {
  const FaultyTarget target(static_cast<const amdgpu::GpuTarget&>(find_target("gfx942")), defect);
  return std::ranges::find_if(
             rules(),
             [&](const Rule& known) { return std::string_view(known.name).starts_with(rule); })
      ->faults_of(target);
}

TEST(ConformanceRules, NoticeTheirDefects) {
  const std::vector<std::tuple<std::string, Defect, std::string>> cases{
      {"RandomWords", Defect::loses_a_bit, "v_xor_b32: "},
      {"EveryVariant", Defect::loses_a_bit, "v_xor_b32: "},
      {"EveryVariant", Defect::misprints, "by way of 's_max_u32"},
      {"ACutStream", Defect::reads_too_far, "from its first 1 words"},
      {"MemoryOps", Defect::moves_too_little, "47 bytes through buffer: byte 46 is wrong"},
      {"ABuiltKernel", Defect::loses_a_bit, "assembles to other code"},
  };
  for (const auto& [rule, defect, message] : cases) {
    EXPECT_THAT(faults(rule, defect), Contains(HasSubstr(message))) << rule;
    EXPECT_THAT(faults(rule, Defect::none), ::testing::IsEmpty()) << rule;
  }
}

}  // namespace
}  // namespace rasm::conformance

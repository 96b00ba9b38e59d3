// Every opcode in every form, against LLVM MC: from random text to words, and from words to text.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "known_differences.hpp"
#include "llvm_codec.hpp"
#include "rasm/core/registry.hpp"
#include "statement_maker.hpp"
#include "support/support.hpp"

namespace rasm::testing {
namespace {

using amdgpu::Variant;

struct Configuration {
  std::string processor;
  TargetOptions options;
};

void PrintTo(const Configuration& configuration, std::ostream* stream) {
  *stream << configuration.processor;
}

/// The ten targets as they are by default, and each once more with its other wave size and its
/// other spelling of halves. The long mode adds the processors whose instructions differ.
std::vector<Configuration> configurations() {
  std::vector<Configuration> all;
  all.reserve(ten_targets.size());
  for (const std::string_view name : ten_targets) all.push_back({std::string(name), {}});
  all.push_back({"gfx1010", {.wave_size = 64}});
  all.push_back({"gfx1030", {.wave_size = 64}});
  all.push_back({"gfx1100", {.wave_size = 64, .true16 = Setting::off}});
  all.push_back({"gfx1151", {.wave_size = 64}});
  all.push_back({"gfx1201", {.wave_size = 64, .true16 = Setting::on}});
  all.push_back({"gfx1250", {.true16 = Setting::on}});
  if (!long_mode()) return all;
  for (const char* name : {"gfx9-4-generic", "gfx1011", "gfx1013", "gfx10-1-generic",
                           "gfx10-3-generic", "gfx11-generic", "gfx12-generic", "gfx1251"})
    all.push_back({name, {}});
  return all;
}

std::string name_of(const ::testing::TestParamInfo<Configuration>& info) {
  std::string name = info.param.processor;
  std::ranges::replace(name, '-', '_');
  if (info.param.options.wave_size != 0) name += "_wave64";
  if (info.param.options.true16 != Setting::any)
    name += info.param.options.true16 == Setting::on ? "_true16" : "_fake16";
  return name;
}

/// Has the symbols of `StatementMaker::prelude`.
class PreludeScope final : public Scope {
 public:
  std::optional<i64> constant(std::string_view name) override {
    if (name == "two") return 2;
    return name == "ten" ? std::optional<i64>(10) : std::nullopt;
  }
  bool defines(std::string_view name) override { return constant(name).has_value(); }
  void warn(const std::string& /*message*/, std::string_view /*where*/) override {}
};

std::string to_hex(std::span<const u32> words) {
  return fmt::format("{:08x}", fmt::join(words, " "));
}

std::string to_string(const Assembled& result) {
  return result.error.empty() ? to_hex(result.words) : result.error;
}

class AgainstLlvm : public ::testing::TestWithParam<Configuration> {
 protected:
  /// One failure for each kind of difference, with a few of its cases.
  void TearDown() override {
    for (const auto& [kind, cases] : differences_) {
      std::string examples;
      const std::size_t shown = std::min<std::size_t>(cases.size(), 8);
      for (std::size_t at = 0; at < shown; ++at)
        examples += "\n  " + cases[at * cases.size() / shown];
      ADD_FAILURE() << cases.size() << " x " << kind << examples;
    }
  }

  Assembled assemble(std::string_view text) const {
    try {
      PreludeScope scope;
      Instruction instruction;
      if (codec_.parse(text, scope, instruction) == Reading::graphics) return {.error = "graphics"};
      const Encoding encoding = codec_.encode(instruction);
      return {.words = {encoding.words().begin(), encoding.words().end()}};
    } catch (const SyntaxError& error) {
      return {.error = error.what()};
    }
  }

  std::vector<Statement> statements(u32 for_each_form) {
    const amdgpu::InstructionSet& set = maker_.set();
    std::vector<Statement> all;
    for (const Variant& variant : set.generation().variants) {
      const amdgpu::Layout& layout = set.layout(variant);
      if (layout.second || set.row(variant.row).has(amdgpu::Row::graphics)) continue;
      // One variant stands for all of its pairs, or for a whole little language.
      const bool rich = layout.format == amdgpu::Format::vopd ||
                        std::ranges::any_of(set.operands(layout), [](const auto& spec) {
                          return spec.type > amdgpu::OperandType::label;
                        });
      for (u32 count = for_each_form * (rich ? 12 : 1); count > 0; --count)
        all.push_back(maker_.make(variant));
    }
    return all;
  }

  /// Gives how many of the statements both assemblers took.
  std::size_t compare_assembly(std::span<const Statement> statements) {
    std::vector<std::string> lines;
    for (const Statement& statement : statements) lines.push_back(statement.text);
    const std::vector<Assembled> theirs = llvm_.assemble(lines, StatementMaker::prelude);
    std::size_t taken = 0;
    for (std::size_t at = 0; at < lines.size(); ++at) {
      const Assembled ours = assemble(lines[at]);
      if (ours.words == theirs[at].words) {
        taken += ours.words.empty() ? 0 : 1;
      } else if (!is_known_difference({&target_, statements[at], ours, theirs[at]})) {
        const char* kind = ours.words.empty() ? "only LLVM takes it" : "the words differ";
        differ(theirs[at].words.empty() ? "only rasm takes it: " + theirs[at].error : kind,
               fmt::format("{}\n    rasm: {}\n    LLVM: {}", lines[at], to_string(ours),
                           to_string(theirs[at])));
      }
    }
    return taken;
  }

  /// Legal instructions, most with a few bits flipped, and followed by what may become a literal.
  std::vector<std::vector<u32>> nearly_legal_words(u32 for_each_form) {
    constexpr std::array<u32, 8> literals{0,          1,          0x3c00,     0x3f800000,
                                          0x3ff00000, 0xffffff9c, 0xfffffff0, 0x12345};
    std::mt19937 random(7);
    std::vector<std::vector<u32>> all;
    for (const Statement& statement : statements(for_each_form)) {
      std::vector<u32> words = assemble(statement.text).words;
      if (words.empty()) continue;
      all.push_back(words);
      for (u32 flips = 1 + random() % 3; flips > 0; --flips)
        words[random() % words.size()] ^= 1U << random() % 32;
      while (words.size() < 6) words.push_back(literals[random() % literals.size()]);
      all.push_back(words);
    }
    return all;
  }

  void differ(const std::string& kind, const std::string& example) {
    differences_[kind].push_back(example);
  }

  const amdgpu::GpuTarget& target_ =
      static_cast<const amdgpu::GpuTarget&>(find_target(GetParam().processor, GetParam().options));
  const Codec& codec_ = target_.codec();
  LlvmCodec llvm_{target_};
  StatementMaker maker_{target_, 1};
  std::map<std::string, std::vector<std::string>> differences_;
};

TEST_P(AgainstLlvm, TextIsTakenOrRefusedAlike) {
  const std::vector<Statement> all = statements(long_mode() ? 60 : 6);
  const std::size_t taken = compare_assembly(all);
  EXPECT_GT(taken, all.size() / 4);
  EXPECT_LT(taken, all.size() * 7 / 8);
}

TEST_P(AgainstLlvm, AliasesNameTheSameInstructions) {
  const amdgpu::InstructionSet& set = maker_.set();
  const amdgpu::Symbols aliases(target_, "alias");
  std::vector<Statement> all;
  for (const amdgpu::Symbol& alias : aliases.anywhere()) {
    const std::optional<Opcode> opcode = codec_.find(alias.text);
    if (!opcode || codec_.mnemonic(*opcode) != alias.text) continue;
    for (u32 count = 0; count < 4; ++count) {
      Statement statement = maker_.make(set.variants(*opcode).front());
      if (!statement.text.starts_with(alias.text)) continue;
      statement.text.replace(0, alias.text.size(), alias.name);
      all.push_back(statement);
    }
  }
  compare_assembly(all);
  EXPECT_FALSE(all.empty());
}

TEST_P(AgainstLlvm, DecodedWordsSurviveTheirText) {
  std::size_t overridden = 0;
  for (const std::vector<u32>& words : nearly_legal_words(long_mode() ? 30 : 3)) {
    Instruction instruction;
    const Decoded decoded = codec_.decode(words, instruction);
    if (decoded.reading != Reading::instruction) continue;
    overridden += instruction.unchecked ? 1 : 0;
    const std::span<const u32> own(words.data(), decoded.size);
    const std::string text = rasm::to_string(codec_, instruction);
    const Assembled again = assemble(text);
    if (!std::ranges::equal(again.words, own)) {
      differ(again.error.empty() ? "other words" : "refused",
             fmt::format("{}\n    from: {}\n    to: {}", text, to_hex(own), to_string(again)));
    }
  }
  EXPECT_GT(overridden, 0);
}

// LLVM's text counts where LLVM itself can assemble it to the same words.
TEST_P(AgainstLlvm, WordsArePrintedAlike) {
  std::vector<std::vector<u32>> samples;
  std::vector<std::string> texts;
  for (const std::vector<u32>& words : nearly_legal_words(long_mode() ? 30 : 3)) {
    if (crashes_llvm_printer(words)) continue;
    if (const std::optional<Disassembled> theirs = llvm_.disassemble(words)) {
      samples.emplace_back(words.begin(), words.begin() + theirs->dwords);
      texts.push_back(theirs->text);
    }
  }
  const std::vector<Assembled> again = llvm_.assemble(texts);
  std::size_t compared = 0;
  for (std::size_t at = 0; at < samples.size(); ++at) {
    Instruction instruction;
    const Reading reading = codec_.decode(samples[at], instruction).reading;
    if (again[at].words != samples[at] || reading == Reading::graphics) continue;
    ++compared;
    const std::string ours =
        reading == Reading::invalid ? "" : rasm::to_string(codec_, instruction);
    if (ours == with_single_spaces(texts[at]) || is_known_misprint(texts[at], ours)) continue;
    differ(ours.empty() ? "not decoded" : "other text",
           fmt::format("{}\n    rasm: {}\n    from: {}", texts[at], ours, to_hex(samples[at])));
  }
  EXPECT_GT(compared, samples.size() / 2);
}

INSTANTIATE_TEST_SUITE_P(, AgainstLlvm, ::testing::ValuesIn(configurations()), name_of);

}  // namespace
}  // namespace rasm::testing

// The parser, printer, encoder and decoder, each held against the others.
#include <fmt/format.h>

#include <algorithm>

#include "rasm/amdgpu/bits.hpp"
#include "rasm/core/files.hpp"
#include "recipe.hpp"
#include "support/sample_instruction.hpp"

namespace rasm::fuzz {
namespace {

std::string hex(std::span<const u32> words) { return fmt::format("{:08x}", fmt::join(words, " ")); }

void require_words(const Encoding& encoding, std::span<const u32> words, std::string_view route) {
  if (std::ranges::equal(encoding.words(), words)) return;
  throw std::logic_error(
      fmt::format("{} became {} by way of '{}'", hex(words), hex(encoding.words()), route));
}

std::string require_text_gives(const Codec& codec, const Instruction& instruction,
                               std::span<const u32> words) {
  std::string text = to_string(codec, instruction);
  std::string_view rest = text;
  Scope scope;
  Instruction parsed;
  try {
    codec.parse(rest, scope, parsed);
  } catch (const SyntaxError& error) {
    throw std::logic_error(fmt::format("'{}' is printed, but refused: {}", text, error.what()));
  }
  require_words(codec.encode(parsed), words, text);
  return text;
}

std::string decode_and_return(const Codec& codec, std::span<const u32> words) {
  Instruction instruction;
  const Decoded decoded = codec.decode(words, instruction);
  if (decoded.reading != Reading::instruction) throw Error("it is no compute instruction");
  if (decoded.size > words.size()) throw std::logic_error("the decoder took too many words");
  require_words(codec.encode(instruction), words.first(decoded.size), "decode");
  return require_text_gives(codec, instruction, words.first(decoded.size));
}

std::string seed_words(Random& random) {
  const u8 choice = random();
  const Target& target = target_from(choice);
  const std::vector<u32> words = Recipe::random(target, random).encode(target);
  return bytes_of(choice) + std::string(as_text(std::as_bytes(std::span(words))));
}

std::string take_words(std::string_view input) {
  const Codec& codec = target_from(take_front<u8>(input)).codec();
  std::vector<u32> words(input.size() / 4);
  for (u32& word : words) word = take_front<u32>(input);
  return decode_and_return(codec, words);
}

/// Has symbols and takes warnings, as the assembler's does.
class FileScope final : public Scope {
 public:
  std::optional<i64> constant(std::string_view name) override {
    if (name == "n") return 4;
    if (name == "least") return std::numeric_limits<i64>::min();
    return std::nullopt;
  }
  bool defines(std::string_view name) override { return constant(name).has_value(); }
  void warn(const std::string& /*message*/, std::string_view /*where*/) override {}
};

std::string seed_statement(Random& random) {
  constexpr std::array numbers{"n+1", "(n*2)>>1", "-1.5e3", "0x1.8p1", "~least", "lit(1)", "1/0"};
  const std::string words = seed_words(random);
  std::string text = take_words(words);
  if (const std::size_t last = text.find_last_of(" :[");
      last != std::string::npos && random() % 4 == 0)
    text.replace(last + 1, text.find_first_of("])", last) - last - 1, one_of(numbers, random));
  return words.front() + text;
}

std::string take_statement(std::string_view input) {
  const Target& target = target_from(take_front<u8>(input));
  const Codec& codec = target.codec();
  FileScope scope;
  Instruction instruction;
  if (codec.parse(input, scope, instruction) != Reading::instruction) return "graphics";
  try {
    const Encoding encoding = codec.encode(instruction);
    require_text_gives(codec, instruction, encoding.words());
    return decode_and_return(codec, encoding.words());
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("'{}' is parsed for {}, but then: {}",
                                       to_string(codec, instruction), target.name(), error.what()));
  }
}

}  // namespace

Recipe Recipe::random(const Target& target, Random& random) {
  const amdgpu::InstructionSet set = testing::instruction_set(target);
  // Most variants are vector arithmetic, which would crowd out the rest.
  const bool other_than_arithmetic = random() % 2 == 0;
  for (;;) {
    Recipe recipe{.variant = static_cast<u32>(random() % set.generation().variants.size())};
    const amdgpu::Variant& variant = set.generation().variants[recipe.variant];
    if (!set.available(variant)) continue;
    if (other_than_arithmetic && set.layout(variant).form != amdgpu::Form::plain) continue;
    const u64 sparseness = 1 + random() % 3;
    for (u32& word : recipe.words) {
      word = ~0U;
      for (u64 step = 0; step < sparseness; ++step) word &= random();
    }
    Instruction instruction;
    if (set.decode(recipe.encode(target), instruction).reading == Reading::instruction)
      return recipe;
  }
}

std::vector<u32> Recipe::encode(const Target& target) const {
  const amdgpu::InstructionSet set = testing::instruction_set(target);
  const std::span variants = set.generation().variants;
  const amdgpu::Variant& chosen = variants[variant % variants.size()];
  const amdgpu::Layout& layout = set.layout(chosen);
  amdgpu::Words fields = layout.blank;
  for (u32 at = 0; at < fields.size(); ++at) fields[at] ^= words.at(at) & ~layout.fixed_mask[at];
  amdgpu::write_bits(fields, layout.opcode, chosen.code);

  std::vector<u32> encoded(fields.begin(), fields.end());
  encoded.push_back(words.back());
  Instruction instruction;
  encoded.resize(std::clamp<u64>(set.decode(encoded, instruction).size, 1, encoded.size()));
  return encoded;
}

const Subject operands{"operands", &seed_statement, &take_statement};
const Subject decoder{"decoder", &seed_words, &take_words};

}  // namespace rasm::fuzz

#include "on_each_target.hpp"

#include <algorithm>

#include "../../code_object/tests/llvm_tools.hpp"
#include "rasm/analysis/check.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::testing {
namespace {

template <class Describe>
std::vector<std::string> decoded(KernelBuilder& builder, std::string_view prefix,
                                 const Describe& describe) {
  const Codec& codec = builder.target().codec();
  std::vector<std::string> found;
  for (std::span<const u32> words = builder.image().code; !words.empty();) {
    Instruction instruction;
    words = words.subspan(codec.decode(words, instruction).size);
    if (codec.name(instruction.opcode).starts_with(prefix))
      found.push_back(describe(codec, instruction));
  }
  return found;
}

std::string_view bytes_of(const elf::File& file, const std::string& name) {
  const auto symbol = std::ranges::find(file.symbols, name, &elf::Symbol::name);
  if (symbol == file.symbols.end()) return "no such symbol";
  const elf::Section& section = file.sections[symbol->section];
  return as_text(section.bytes).substr(symbol->value - section.address, symbol->size);
}

std::string descriptor_of(const elf::File& file, const std::string& name) {
  constexpr u32 entry_offset_field = 16;
  return std::string(bytes_of(file, name + ".kd")).erase(entry_offset_field, 8);
}

}  // namespace

std::vector<std::string> every_generation() {
  std::vector<std::string> ids(ten_targets.begin(), ten_targets.end());
  ids.insert(ids.end(), {"gfx950:sramecc-:xnack+", "gfx1100/64", "gfx1201/64"});
  return ids;
}

std::string OnEachTarget::name_of_case(const ::testing::TestParamInfo<std::string>& about) {
  std::string name = about.param;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

const Target& OnEachTarget::target() {
  const std::string& id = GetParam();
  return find_target(id.substr(0, id.find('/')), {.wave_size = id.ends_with("/64") ? 64U : 0U});
}

KernelBuilder OnEachTarget::kernel(const KernelOptions& options) {
  return {target(), fmt::format("kernel{}", kernels_++), options};
}

KernelRig OnEachTarget::rig_for(KernelBuilder& builder) {
  const std::string text = builder.assembly();
  const std::size_t metadata = text.find(".amdgpu_metadata");
  text_ += text.substr(0, metadata);
  last_metadata_ = text.substr(metadata);
  built_.push_back(builder.finish());
  for (const Finding& finding : check(built_.back(), {.strict = true}))
    ADD_FAILURE() << to_string(finding.diagnostic);
  return KernelRig(built_.back());
}

void OnEachTarget::run(KernelRig& rig, u32 block, u32 groups) {
  EXPECT_EQ(rig.run({.grid = {groups, 1, 1}, .block = {block, 1, 1}}), "");
}

void OnEachTarget::expect_copy(KernelBuilder& builder, u32 bytes) {
  constexpr u32 margin = 20;
  KernelRig rig = rig_for(builder);
  const std::span out = rig.buffer<u8>(bytes + margin);
  const std::span in = rig.buffer<u8>(bytes + margin);
  std::ranges::fill(out, 0xee);
  for (u32 at = 0; at < in.size(); ++at) in[at] = static_cast<u8>(at % 199 + 10);
  std::vector<u8> expected(in.begin(), in.begin() + bytes);
  expected.resize(out.size(), 0xee);
  run(rig, 1);
  EXPECT_EQ(std::vector(out.begin(), out.end()), expected) << bytes << " bytes";
}

void OnEachTarget::TearDown() {
  if (built_.empty()) return;
  std::string features = fmt::format("-mattr=+wavefrontsize{}", target().wave_size());
  for (const auto& [name, setting] :
       {std::pair{"xnack", target().options().xnack}, {"sramecc", target().options().sramecc}})
    if (setting != Setting::any)
      features += fmt::format(",{}{}", setting == Setting::on ? '+' : '-', name);
  const Bytes object = llvm_object(target().name(), text_ + last_metadata_, {features});
  const elf::File theirs = elf::read(object);
  for (const CodeObject& ours : built_) {
    const std::string& name = ours.kernel().name;
    EXPECT_TRUE(bytes_of(ours.elf(), name) == bytes_of(theirs, name)) << "the code of " << name;
    EXPECT_EQ(descriptor_of(ours.elf(), name), descriptor_of(theirs, name)) << name;
  }
  EXPECT_EQ(read_metadata(theirs.notes.at(0).bytes).at(0), built_.back().kernel().metadata);
}

std::vector<std::string> rows_of(KernelBuilder& builder, std::string_view prefix) {
  return decoded(builder, prefix, [](const Codec& codec, const Instruction& instruction) {
    return std::string(codec.name(instruction.opcode));
  });
}

std::vector<std::string> lines_of(KernelBuilder& builder, std::string_view prefix) {
  return decoded(builder, prefix, [](const Codec& codec, const Instruction& instruction) {
    return to_string(codec, instruction);
  });
}

}  // namespace rasm::testing

#include "listing.hpp"

#include <map>

namespace rasm::analysis {
namespace {

constexpr u8 function_symbol = 2;

/// How far before an indirect jump its address may have been put together.
constexpr u32 longest_address_sum = 12;

std::span<const u32> words_at(const CodeObject& code, u64 address) {
  const std::span<const std::byte> bytes = code.bytes_at(address);
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 != 0) return {};
  return {reinterpret_cast<const u32*>(bytes.data()), bytes.size() / 4};
}

bool falls_through(Flow flow) {
  return flow == Flow::next || flow == Flow::branch || flow == Flow::call;
}

/// The values of scalar registers along a straight line of additions to the program counter.
class AddressSum {
 public:
  void set(const Operand& operand, std::optional<u64> value) {
    for (u32 dword = 0; operand.kind == OperandKind::scalar && dword < operand.dwords; ++dword) {
      registers_.erase(operand.index + dword);
      if (value && dword < 2) registers_[operand.index + dword] = *value >> 32 * dword;
    }
  }

  std::optional<u64> get(const Operand& operand) const {
    if (operand.is_number()) return operand.value;
    if (operand.kind != OperandKind::scalar) return std::nullopt;
    u64 value = 0;
    for (u32 dword = 0; dword < std::min<u32>(operand.dwords, 2); ++dword) {
      const auto found = registers_.find(operand.index + dword);
      if (found == registers_.end()) return std::nullopt;
      value |= u64{found->second} << 32 * dword;
    }
    return value;
  }

  void run(std::string_view name, const Instruction& instruction, u64 next_address) {
    const std::optional<u64> a = get(instruction.src[0]);
    const std::optional<u64> b = get(instruction.src[1]);
    std::optional<u64> result;
    if (name == "s_get_pc_i64") {
      result = next_address;
    } else if (name == "s_mov_b32" || name == "s_sext_i32_i16") {
      result = a;
    } else if (a && b && name == "s_add_nc_u64") {
      result = *a + *b;
    } else if (a && b && name.starts_with("s_add_co_")) {
      result = (*a & low_bits<u64>(32)) + (*b & low_bits<u64>(32)) +
               (name == "s_add_co_ci_u32" && carry_ ? 1 : 0);
      carry_ = *result >> 32 != 0;
    }
    set(instruction.dst[0], result);
  }

 private:
  std::map<u32, u32> registers_;
  bool carry_ = false;
};

}  // namespace

std::vector<Function> functions_of(const CodeObject& code) {
  std::vector<Function> functions;
  for (const elf::Section& section : code.elf().sections) {
    if (!section.executable() || section.size == 0) continue;
    std::map<u64, const Kernel*> entries{{section.address, nullptr}};
    for (const elf::Symbol& symbol : code.elf().symbols)
      if (symbol.type == function_symbol && section.contains(symbol.value)) entries[symbol.value];
    for (const Kernel& kernel : code.kernels())
      if (section.contains(kernel.entry)) entries[kernel.entry] = &kernel;
    for (auto entry = entries.begin(); entry != entries.end();) {
      const auto [address, kernel] = *entry++;
      const u64 end = entry == entries.end() ? section.address + section.size : entry->first;
      functions.push_back({address, end - address, kernel});
    }
  }
  return functions;
}

const Target& target_at(const CodeObject& code, u64 address) {
  const auto after = std::ranges::upper_bound(code.kernels(), address, {}, &Kernel::entry);
  return after == code.kernels().begin() ? code.target() : *std::prev(after)->target;
}

Instruction instruction_at(const CodeObject& code, const Target& target, u64 address) {
  const std::span<const u32> words = words_at(code, address);
  Instruction instruction;
  if (words.empty() || target.codec().decode(words, instruction).reading != Reading::instruction)
    return {};
  return instruction;
}

Listing::Listing(const CodeObject& code, const Function& function)
    : target_(&target_at(code, function.address)), entries_{0} {
  const std::span<const u32> words = words_at(code, function.address);
  decode(words.first(std::min<u64>(words.size(), function.bytes / 4)), function.address);

  bool has_unknown_jump = function.kernel == nullptr;
  for (u32 position = 0; position < code_.size(); ++position) {
    const Flow flow = outlines_[position].flow;
    if (flow == Flow::call || code_[position].opcode == no_opcode) exits_.push_back(position);
    if (flow == Flow::next || flow == Flow::end) continue;
    const std::optional<u64> address = destination_of(position);
    const u32 destination = address ? position_of(*address) : nowhere;
    if (destination != nowhere) {
      jumps_.push_back({position, destination});
    } else {
      exits_.push_back(position);
      has_unknown_jump |= !address;
    }
  }

  if (function.kernel != nullptr && function.kernel->descriptor.kernarg_preload_length != 0) {
    const u32 skipped =
        position_of(function.address + target_->capability("kernarg_preload_header"));
    if (skipped != nowhere) entries_.push_back(skipped);
  }
  for (u32 position = 1; has_unknown_jump && position < code_.size(); ++position)
    if (!falls_through(outlines_[position - 1].flow)) entries_.push_back(position);
}

void Listing::decode(std::span<const u32> words, u64 address) {
  const Codec& codec = target_->codec();
  const Scheduling& scheduling = target_->scheduling();
  code_.reserve(words.size());
  outlines_.reserve(words.size() + 1);
  Effects effects;
  while (!words.empty()) {
    Instruction& instruction = code_.emplace_back();
    Outline& outline = outlines_.emplace_back(Outline{.address = address});
    const Decoded decoded = codec.decode(words, instruction);
    words = words.subspan(std::min<std::size_t>(decoded.size, words.size()));
    address += 4 * decoded.size;
    if (decoded.reading != Reading::instruction) {
      instruction.opcode = no_opcode;
      continue;
    }
    scheduling.describe(instruction, 0, effects);
    outline.events = effects.events;
    outline.memory = effects.memory;
    outline.flow = effects.flow;
    for (u32 counter = 0; effects.waits && counter < Wait::max_counters; ++counter)
      if (effects.wait.counts[counter] != Wait::any) outline.awaited |= 1U << counter;
  }
  outlines_.push_back({.address = address});
}

std::optional<u64> Listing::destination_of(u32 position) const {
  if (const std::optional<i64> distance = target_->codec().branch_distance(code_[position]))
    return outlines_[position + 1].address + *distance;
  return computed_destination(position);
}

/// Compilers reach far labels by adding to the program counter.
std::optional<u64> Listing::computed_destination(u32 position) const {
  const Codec& codec = target_->codec();
  u32 first = position;
  while (first > 0 && position - first < longest_address_sum &&
         outlines_[first - 1].flow == Flow::next && code_[first - 1].opcode != no_opcode)
    --first;
  AddressSum sum;
  for (; first < position; ++first)
    sum.run(codec.name(code_[first].opcode), code_[first], outlines_[first + 1].address);
  const std::optional<u64> operand = sum.get(code_[position].src[0]);
  if (operand && codec.name(code_[position].opcode) == "s_add_pc_i64")
    return outlines_[position + 1].address + *operand;
  return operand;
}

u32 Listing::position_of(u64 address) const {
  const auto found = std::ranges::lower_bound(outlines_, address, {}, &Outline::address);
  const u32 position = found - outlines_.begin();
  return position < code_.size() && found->address == address ? position : nowhere;
}

bool Listing::incomplete(const Analysis& analysis, const FlowGraph& graph) const {
  const std::span<const FlowGraph::Block> blocks = graph.blocks();
  if (blocks.empty() || analysis.visits.back().falls_through) return true;
  return std::ranges::any_of(exits_, [&](u32 position) {
    const auto after = std::ranges::upper_bound(blocks, position, {}, &FlowGraph::Block::first);
    return position < analysis.visits[after - blocks.begin() - 1].end;
  });
}

}  // namespace rasm::analysis

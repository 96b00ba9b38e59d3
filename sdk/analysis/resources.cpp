#include "resources.hpp"

#include <fmt/core.h>

#include "explainer.hpp"

namespace rasm::analysis {
namespace {

constexpr u8 local_binding = 0;

/// Bounds on the unsigned values that registers hold, along straight lines of simple arithmetic.
/// A compiler may pair a large offset with a negative address, so an offset alone proves nothing.
class AddressBounds {
 public:
  struct Bounds {
    u64 least = 0;
    u64 most = low_bits<u64>(32);

    bool known() const { return most < (1U << 31); }
  };

  explicit AddressBounds(const Codec& codec) {
    for (const auto& [name, operation] : operations)
      if (const std::optional<Opcode> opcode = codec.find(name))
        known_.emplace_back(*opcode, operation);
  }

  /// Each of the three work-item ids that `v0` may hold has ten bits.
  void start_kernel(const KernelDescriptor& descriptor) {
    bounds_.emplace_back(Operand::vector(0), Bounds{0, low_bits(10 + 10 * descriptor.workitem_id)});
  }
  void forget() { bounds_.clear(); }

  Bounds of(const Operand& operand) const {
    if (operand.is_number())
      return {static_cast<u32>(operand.value), static_cast<u32>(operand.value)};
    const auto found = std::ranges::find(bounds_, operand, &Known::first);
    return found == bounds_.end() ? Bounds{} : found->second;
  }

  void run(const Instruction& instruction, const Effects& effects) {
    const auto operation = std::ranges::find(known_, instruction.opcode, &Row::first);
    const bool simple = operation != known_.end() && instruction.modifiers.size() == 0;
    const Bounds result = simple ? evaluate(operation->second, instruction) : Bounds{};
    for (const RegisterUse& use : effects.registers()) {
      if (!use.has(RegisterUse::written)) continue;
      std::erase_if(bounds_, [&](const Known& known) {
        return known.first.kind == use.file && known.first.index - use.index < use.dwords;
      });
    }
    if (!result.known()) return;
    if (bounds_.size() == most_known) bounds_.erase(bounds_.begin());
    bounds_.emplace_back(instruction.dst[0], result);
  }

 private:
  enum class Operation : u8 { move, add, multiply, mask, shift, shift_add };
  using Known = std::pair<Operand, Bounds>;
  using Row = std::pair<Opcode, Operation>;

  static constexpr std::size_t most_known = 16;
  static constexpr std::array<std::pair<std::string_view, Operation>, 9> operations{{
      {"v_mov_b32", Operation::move},
      {"s_mov_b32", Operation::move},
      {"v_add_nc_u32", Operation::add},
      {"v_add_co_u32", Operation::add},
      {"v_mul_u32_u24", Operation::multiply},
      {"v_mul_lo_u32", Operation::multiply},
      {"v_and_b32", Operation::mask},
      {"v_lshlrev_b32", Operation::shift},
      {"v_lshl_add_u32", Operation::shift_add},
  }};

  static Bounds shifted(Bounds value, Bounds count) {
    return count.most < 32 && value.known()
               ? Bounds{value.least << count.least, value.most << count.most}
               : Bounds{};
  }
  static Bounds sum(Bounds a, Bounds b) { return {a.least + b.least, a.most + b.most}; }

  Bounds evaluate(Operation operation, const Instruction& instruction) const {
    const Bounds a = of(instruction.src[0]);
    const Bounds b = of(instruction.src[1]);
    switch (operation) {
      case Operation::move:
        return a;
      case Operation::add:
        return sum(a, b);
      case Operation::multiply:
        return std::max(a.most, b.most) >> 24 == 0 ? Bounds{a.least * b.least, a.most * b.most}
                                                   : Bounds{};
      case Operation::mask:
        return {0, std::min(a.most, b.most)};
      case Operation::shift:
        return shifted(b, a);
      case Operation::shift_add:
        return sum(shifted(a, b), of(instruction.src[2]));
    }
    return {};
  }

  std::vector<Row> known_;
  std::vector<Known> bounds_;
};

/// How far some instruction reaches, and the first that does.
struct Extent {
  u64 end = 0;
  u64 address = 0;

  void extend(u64 to, u64 at) {
    if (to > end) *this = {to, at};
  }
};

struct Usage {
  Extent sgprs, vgprs, agprs, lds;
  std::optional<u64> first_lds_access;
};

void add_registers(const Effects& effects, u32 general_sgprs, u64 address, Usage& usage) {
  for (const RegisterUse& use : effects.registers()) {
    const u32 end = use.index + use.dwords;
    if (use.file == OperandKind::vector) usage.vgprs.extend(end, address);
    if (use.file == OperandKind::accumulator) usage.agprs.extend(end, address);
    if (!use.per_lane() && end <= general_sgprs) usage.sgprs.extend(end, address);
  }
}

Usage measure(const Kernel& kernel, const Listing& listing, const FlowGraph& graph,
              const Analysis& analysis) {
  const Scheduling& scheduling = listing.target().scheduling();
  const u32 general_sgprs = listing.target().capability("sgprs");
  const std::span<const FlowGraph::Block> blocks = graph.blocks();
  std::vector<bool> joins(blocks.size() + 1);
  for (const FlowGraph::Block& block : blocks)
    if (block.destination != nowhere) joins[block.destination] = true;

  Usage usage;
  AddressBounds bounds(listing.target().codec());
  bounds.start_kernel(kernel.descriptor);
  Effects effects;
  for (u32 block = 0; block < blocks.size(); ++block) {
    if (joins[block] || (block > 0 && !analysis.visits[block - 1].falls_through)) bounds.forget();
    Banks banks = analysis.visits[block].banks;
    for (u32 position = blocks[block].first; position < analysis.visits[block].end; ++position) {
      const Instruction& instruction = listing.code()[position];
      const u64 address = listing.outlines()[position].address;
      if (instruction.opcode == no_opcode || banks != 0 || effects.flow == Flow::call)
        bounds.forget();
      if (instruction.opcode == no_opcode) continue;
      scheduling.describe(instruction, banks, effects);
      add_registers(effects, general_sgprs, address, usage);
      if (effects.lds_reach != 0) {
        usage.first_lds_access = usage.first_lds_access.value_or(address);
        if (const auto start = bounds.of(instruction.src[0]); start.known())
          usage.lds.extend(start.least + effects.lds_reach, address);
      }
      if (banks == 0) bounds.run(instruction, effects);
      banks = effects.banks.value_or(banks);
    }
  }
  return usage;
}

bool takes_dynamic_lds(const Kernel& kernel) {
  return kernel.metadata &&
         std::ranges::any_of(kernel.metadata->arguments, [](const KernelArgument& argument) {
           return argument.value_kind == "dynamic_shared_pointer" ||
                  argument.value_kind == "hidden_dynamic_lds_size";
         });
}

void check_lds(const Kernel& kernel, const Usage& usage, std::optional<u32> dynamic_lds,
               std::vector<Excess>& found) {
  const u64 limit = kernel.target->capability("lds_bytes");
  const u64 fixed = kernel.descriptor.group_segment_bytes;
  const u64 asked = fixed + dynamic_lds.value_or(0);
  // With no LDS of its own, a kernel that uses some must count on its launch.
  const bool open = !dynamic_lds && (fixed == 0 || takes_dynamic_lds(kernel));
  constexpr std::string_view advice =
      "raise .amdhsa_group_segment_fixed_size, or say with --lds what a launch adds";
  if (asked > limit) {
    found.push_back({"lds", kernel.entry,
                     fmt::format("{} asks for {} bytes of LDS, and {} has {}", kernel.name, asked,
                                 kernel.target->name(), limit)});
  } else if (usage.lds.end > (open ? limit : asked)) {
    found.push_back({"lds", usage.lds.address,
                     fmt::format("this reaches byte {} of LDS, and {} has {}", usage.lds.end - 1,
                                 open ? kernel.target->name() : kernel.name, open ? limit : asked),
                     std::string(open ? "" : advice)});
  } else if (usage.first_lds_access && asked == 0 && (dynamic_lds || !takes_dynamic_lds(kernel))) {
    found.push_back({"lds", *usage.first_lds_access,
                     fmt::format("{} uses LDS, and its descriptor allocates none", kernel.name),
                     std::string(advice), open ? Severity::warning : Severity::error});
  }
}

}  // namespace

std::vector<Excess> find_excesses(const Kernel& kernel, const Listing& listing,
                                  const FlowGraph& graph, const Analysis& analysis,
                                  std::optional<u32> dynamic_lds) {
  const KernelDescriptor& descriptor = kernel.descriptor;
  const Usage usage = measure(kernel, listing, graph, analysis);
  std::vector<Excess> found;
  const auto check = [&](OperandKind file, const Extent& used, u32 first, u32 allocated) {
    if (first + used.end <= allocated || used.end == 0) return;
    const bool scalar = file == OperandKind::scalar;
    const std::string_view per_lane = file == OperandKind::vector ? "vector" : "accumulator";
    found.push_back(
        {"registers", used.address,
         fmt::format("{} is beyond the {} {} registers that {}'s descriptor allocates",
                     name_of(Operand::registers(file, used.end - 1)),
                     allocated - std::min(first, allocated), scalar ? "scalar" : per_lane,
                     kernel.name),
         fmt::format("raise .amdhsa_next_free_{}gpr to {}", scalar ? 's' : 'v', first + used.end)});
  };
  if (descriptor.sgprs != 0) check(OperandKind::scalar, usage.sgprs, 0, descriptor.sgprs);
  check(OperandKind::vector, usage.vgprs, 0, descriptor.vgprs);
  check(OperandKind::accumulator, usage.agprs, descriptor.accum_offset, descriptor.vgprs);
  check_lds(kernel, usage, dynamic_lds, found);
  return found;
}

std::vector<Excess> find_disagreements(const Kernel& kernel) {
  std::vector<Excess> found;
  if (!kernel.metadata) return found;
  const KernelMetadata& metadata = *kernel.metadata;
  const KernelDescriptor& descriptor = kernel.descriptor;
  const auto differ = [&](bool differs, std::string_view key, u32 stated, u32 actual) {
    if (!differs) return;
    found.push_back({"metadata", kernel.entry,
                     fmt::format("{}'s metadata has {} {}, and its descriptor {}", kernel.name, key,
                                 stated, actual)});
  };
  const auto compare = [&](std::string_view key, u32 stated, u32 actual) {
    differ(stated != actual, key, stated, actual);
  };
  compare(".group_segment_fixed_size", metadata.group_segment_bytes,
          descriptor.group_segment_bytes);
  compare(".private_segment_fixed_size", metadata.private_segment_bytes,
          descriptor.private_segment_bytes);
  if (metadata.wave_size != 0) compare(".wavefront_size", metadata.wave_size, descriptor.wave_size);
  // A descriptor's 0 leaves the size to the metadata.
  if (descriptor.kernarg_bytes != 0)
    compare(".kernarg_segment_size", metadata.kernarg_bytes, descriptor.kernarg_bytes);
  // A descriptor may well allocate more registers than are used.
  differ(metadata.vgprs > descriptor.vgprs, ".vgpr_count", metadata.vgprs, descriptor.vgprs);
  differ(descriptor.sgprs != 0 && metadata.sgprs > descriptor.sgprs, ".sgpr_count", metadata.sgprs,
         descriptor.sgprs);

  const auto outside =
      std::ranges::find_if(metadata.arguments, [&](const KernelArgument& argument) {
        return u64{argument.offset} + argument.size > metadata.kernarg_bytes;
      });
  if (outside != metadata.arguments.end()) {
    found.push_back(
        {"metadata", kernel.entry,
         fmt::format("{}'s argument at offset {} ends past its .kernarg_segment_size, {}",
                     kernel.name, outside->offset, metadata.kernarg_bytes)});
  }
  if (metadata.symbol != kernel.name + ".kd") {
    found.push_back({"metadata", kernel.entry,
                     fmt::format("{0}'s metadata has .symbol {1}, and its descriptor is {0}.kd",
                                 kernel.name, metadata.symbol)});
  }
  return found;
}

std::vector<Excess> find_misplacements(const CodeObject& code, const Kernel& kernel) {
  std::vector<Excess> found;
  const auto require = [&](bool holds, std::string_view fault, std::string advice) {
    if (holds) return;
    found.push_back(
        {"layout", kernel.entry, fmt::format("{} {}", kernel.name, fault), std::move(advice)});
  };
  const bool is_code = std::ranges::any_of(code.elf().sections, [&](const elf::Section& section) {
    return section.executable() && section.contains(kernel.entry);
  });
  require(is_code, "is in no executable section", "put .text before its code");
  require(kernel.entry % 256 == 0, "does not start at a multiple of 256 bytes, as a GPU needs",
          "put .p2align 8 before its label");
  require(kernel.descriptor_address % 64 == 0,
          "has a descriptor that is not at a multiple of 64 bytes, as a GPU needs",
          "put .p2align 6 before .amdhsa_kernel");
  const elf::Symbol* descriptor = code.symbol_at(kernel.descriptor_address);
  require(descriptor == nullptr || descriptor->binding != local_binding,
          "is not exported, so a runtime cannot find it", "add .globl " + kernel.name);
  return found;
}

}  // namespace rasm::analysis

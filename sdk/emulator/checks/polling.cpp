#include "polling.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "emulator/program.hpp"
#include "rasm/core/effects.hpp"

namespace rasm::emulator {
namespace {

constexpr u32 longest_loop_bytes = 1024;
constexpr u32 longest_lead_in_bytes = 96;
constexpr u32 deepest_derivation = 4;

struct Line {
  u64 address = 0;
  Opcode opcode = no_opcode;
  Effects effects;
  std::optional<u64> destination;
};

std::vector<Line> read_lines(const Target& target, const AddressMap& memory, u64 first, u64 last) {
  std::vector<Line> lines;
  for (u64 address = first; address <= last;) {
    const std::span<const u32> words = code_at(memory, address);
    Instruction instruction;
    const Decoded decoded = words.empty() ? Decoded{} : target.codec().decode(words, instruction);
    if (decoded.reading != Reading::instruction) break;
    Line& line = lines.emplace_back(Line{.address = address, .opcode = instruction.opcode});
    target.scheduling().describe(instruction, 0, line.effects);
    address += 4 * decoded.size;
    if (const std::optional<i64> distance = target.codec().branch_distance(instruction))
      line.destination = address + *distance;
  }
  return lines;
}

bool overlap(const RegisterUse& a, const RegisterUse& b) {
  return a.file == b.file && a.index < b.index + b.dwords && b.index < a.index + a.dwords;
}

bool writes(const Line& line, const RegisterUse& registers) {
  return std::ranges::any_of(line.effects.registers(), [&](const RegisterUse& use) {
    return use.has(RegisterUse::written) && overlap(use, registers);
  });
}

/// Whether the loop's instruction `at` finds the same value in these registers on every trip.
bool is_invariant(std::span<const Line> loop, std::size_t at, const RegisterUse& source,
                  u32 depth) {
  for (std::size_t back = 1; back <= loop.size(); ++back) {
    const std::size_t writer = (at + loop.size() - back) % loop.size();
    if (!writes(loop[writer], source)) continue;
    return depth > 0 &&
           std::ranges::all_of(loop[writer].effects.registers(), [&](const RegisterUse& use) {
             return !use.has(RegisterUse::read) || use.slot == RegisterUse::implicit ||
                    is_invariant(loop, writer, use, depth - 1);
           });
  }
  return true;
}

bool rereads(std::span<const Line> loop, std::size_t at) {
  return std::ranges::all_of(loop[at].effects.registers(), [&](const RegisterUse& use) {
    return use.slot != RegisterUse::first_source || is_invariant(loop, at, use, deepest_derivation);
  });
}

/// Whether what the loop's instruction `at` gives may decide one of the loop's branches.
bool steers(std::span<const Line> loop, std::size_t at) {
  std::vector<RegisterUse> derived;
  for (std::size_t step = 0; step < loop.size(); ++step) {
    const Effects& effects = loop[(at + step) % loop.size()].effects;
    const bool follows =
        step == 0 || std::ranges::any_of(effects.registers(), [&](const RegisterUse& use) {
          return use.has(RegisterUse::read) &&
                 std::ranges::any_of(derived, std::bind_front(overlap, use));
        });
    // Unoptimised code passes every value through memory, where it is not followed.
    if (follows && (effects.flow != Flow::next || (step != 0 && effects.has(Effects::stores))))
      return true;
    for (const RegisterUse& use : effects.registers()) {
      if (!use.has(RegisterUse::written)) continue;
      if (follows) {
        derived.push_back(use);
      } else if (!use.per_lane()) {
        std::erase_if(derived, [&](const RegisterUse& old) {
          return old.dwords <= use.dwords && overlap(old, use);
        });
      }
    }
  }
  return false;
}

bool is_polling_loop(const Target& target, std::span<const Line> loop, const Line& access) {
  const auto is_barrier = [&](const Line& line) {
    return target.codec().name(line.opcode).starts_with("s_barrier");
  };
  if (std::ranges::any_of(loop, is_barrier)) return false;
  const auto own = std::ranges::find(loop, access.address, &Line::address);
  const auto twin = own != loop.end() ? own : std::ranges::find(loop, access.opcode, &Line::opcode);
  return twin != loop.end() && rereads(loop, twin - loop.begin()) &&
         steers(loop, twin - loop.begin());
}

}  // namespace

AccessSite inspect_access(const Target& target, const AddressMap& memory, u64 address) {
  const std::vector<Line> ahead = read_lines(target, memory, address, address + longest_loop_bytes);
  const Line& access = ahead.at(0);
  AccessSite site{.returns = std::ranges::any_of(
                      access.effects.registers(),
                      [](const RegisterUse& use) { return use.has(RegisterUse::written); })};
  site.polls =
      site.returns && std::ranges::any_of(ahead, [&](const Line& line) {
        const u64 start = line.destination.value_or(~u64{0});
        return start <= line.address && line.address - start <= longest_loop_bytes &&
               start <= address + longest_lead_in_bytes &&
               is_polling_loop(target, read_lines(target, memory, start, line.address), access);
      });
  return site;
}

}  // namespace rasm::emulator

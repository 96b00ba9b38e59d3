// First fit over live ranges with holes, a dword at a time.
//
// Wide values go first, since narrow ones fill the gaps that they leave; each width is one pass
// from the kernel's start to its end. If that fails, one pass over all values by their start gets a
// turn. A value that is copied to or from a placed one tries that one's register first, and the
// copy then falls away. Nothing is spilled: a kernel that does not fit is an error.

#include "builder/allocator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace rasm::builder {
namespace {

/// No value that fits in a bank lies across two, so each of its views has one bank.
constexpr u32 bank_size = 256;

/// When one register is taken. Questions come in the order of time until `rewind`.
class Timeline {
 public:
  /// The end of what holds the register at `now`, or 0.
  u32 advance(u32 now) {
    while (!ahead_.empty() && ahead_.back().end <= now) {
      past_.push_back(ahead_.back());
      ahead_.pop_back();
    }
    return !ahead_.empty() && ahead_.back().start <= now ? ahead_.back().end : 0;
  }

  bool meets(std::span<const Range> ranges) const {
    auto taken = ahead_.rbegin();
    for (const Range& range : ranges) {
      while (taken != ahead_.rend() && taken->end <= range.start) ++taken;
      if (taken == ahead_.rend()) return false;
      if (taken->start < range.end) return true;
    }
    return false;
  }

  void take(std::span<const Range> ranges) {
    if (ranges.empty()) return;
    const auto old_size = static_cast<std::ptrdiff_t>(ahead_.size());
    ahead_.insert(ahead_.end(), ranges.rbegin(), ranges.rend());
    const auto middle = ahead_.begin() + old_size;
    auto first = middle;
    while (first != ahead_.begin() && first[-1].start < middle->start) --first;
    if (first != middle)
      std::ranges::inplace_merge(first, middle, ahead_.end(), std::greater{}, &Range::start);
  }

  void rewind() {
    ahead_.insert(ahead_.end(), past_.rbegin(), past_.rend());
    past_.clear();
  }

 private:
  std::vector<Range> ahead_;  ///< The latest first.
  std::vector<Range> past_;
};

struct Candidate {
  u32 value = 0;
  u32 start = 0;
  u32 dwords = 0;
};

/// A value would like to start `distance` registers after its partner.
struct Hint {
  u32 partner = nothing;
  i32 distance = 0;
};

class Allocator {
 public:
  Allocator(Program& program, const Liveness& liveness, Storage file, const RegisterLimits& limits)
      : program_(program),
        values_(program.values()),
        liveness_(liveness),
        file_(file),
        limits_(limits) {
    for (u32 value = 0; value < values_.size(); ++value) {
      if (values_[value].storage != file) continue;
      u32 start = nothing;
      for (u32 at = 0; at < values_[value].dwords; ++at)
        if (const auto ranges = liveness.ranges(value, at); !ranges.empty())
          start = std::min(start, ranges.front().start);
      if (start == nothing) continue;
      (values_[value].number == nothing ? candidates_ : fixed_)
          .push_back({value, start, values_[value].dwords});
    }
    if (!candidates_.empty()) find_hints();
  }

  /// Gives the value that found no room, if there is one.
  std::optional<Candidate> run(bool widest_first) {
    used_ = 0;
    if (candidates_.empty() && fixed_.empty()) return std::nullopt;
    timelines_.assign(limits_.registers, {});
    busy_until_.assign(limits_.registers, 0);
    for (const Candidate& candidate : candidates_) values_[candidate.value].number = nothing;
    for (const Candidate& candidate : fixed_) {
      if (values_[candidate.value].number >= limits_.registers) return candidate;
      take(candidate, values_[candidate.value].number);
    }
    std::ranges::stable_sort(candidates_, {}, [&](const Candidate& candidate) {
      return u64{widest_first ? ~candidate.dwords : 0} << 32 | candidate.start;
    });
    u32 now = 0;
    for (const Candidate& candidate : candidates_) {
      if (std::exchange(now, candidate.start) > candidate.start) rewind();
      const u32 number = find_room(candidate);
      if (number == nothing) return candidate;
      take(candidate, number);
    }
    return std::nullopt;
  }

  u32 used() const { return used_; }

  [[noreturn]] void refuse(const Candidate& stranded, std::string_view reason) const {
    std::string message = fmt::format("out of {} registers: ", name_of_file(file_));
    const VirtualRegister& value = values_[stranded.value];
    if (value.number != nothing) {
      message += fmt::format("the kernel names register {} itself", value.number);
    } else {
      message += fmt::format("no room for {}, which takes {}{}", program_.describe(stranded.value),
                             stranded.dwords, rivals_of(stranded));
    }
    throw LateError(fmt::format("{}; the limit is {} {}", message, limits_.registers, reason),
                    value.source);
  }

 private:
  void find_hints() {
    hints_.resize(values_.size());
    for (const Step& step : program_.steps()) {
      if (!step.has(Step::copy) || step.mention_count != 2) continue;
      const Mention& from = program_.mentions(step)[0];
      const Mention& to = program_.mentions(step)[1];
      if (values_[from.value].storage != file_ || values_[to.value].storage != file_) continue;
      if (hints_[to.value].partner == nothing)
        hints_[to.value] = {from.value, from.offset - to.offset};
      hints_[from.value] = {to.value, to.offset - from.offset};
    }
  }

  void rewind() {
    std::ranges::for_each(timelines_, &Timeline::rewind);
    std::ranges::fill(busy_until_, 0);
  }

  bool fits(const Candidate& candidate, u32 first) {
    const u32 last = first + candidate.dwords - 1;
    if (candidate.dwords <= bank_size && first / bank_size != last / bank_size) return false;
    for (u32 at = 0; at < candidate.dwords; ++at) {
      Timeline& timeline = timelines_[first + at];
      busy_until_[first + at] = timeline.advance(candidate.start);
      if (timeline.meets(liveness_.ranges(candidate.value, at))) return false;
    }
    return true;
  }

  u32 find_room(const Candidate& candidate) {
    if (candidate.dwords > limits_.registers) return nothing;
    const u32 highest = limits_.registers - candidate.dwords;
    const u32 natural =
        candidate.dwords == 1 ? 1 : limits_.alignment[candidate.dwords == 2 ? 0 : 1];
    const u32 alignment = std::lcm(natural, u32{values_[candidate.value].alignment});
    if (const Hint hint = hints_[candidate.value];
        hint.partner != nothing && values_[hint.partner].number != nothing) {
      const u32 wanted = values_[hint.partner].number + hint.distance;
      if (wanted <= highest && wanted % alignment == 0 && fits(candidate, wanted)) return wanted;
    }
    const std::span<const Range> first_dword = liveness_.ranges(candidate.value, 0);
    const u32 needed_from = first_dword.empty() ? nothing : first_dword.front().start;
    for (u32 first = 0; first <= highest; first += alignment)
      if (busy_until_[first] <= needed_from && fits(candidate, first)) return first;
    return nothing;
  }

  void take(const Candidate& candidate, u32 first) {
    values_[candidate.value].number = first;
    for (u32 at = 0; at < candidate.dwords; ++at)
      timelines_[first + at].take(liveness_.ranges(candidate.value, at));
    used_ = std::max(used_, first + candidate.dwords);
  }

  /// Names the largest of the values that are live while the stranded one is.
  std::string rivals_of(const Candidate& stranded) const {
    Timeline life;
    for (u32 at = 0; at < stranded.dwords; ++at) life.take(liveness_.ranges(stranded.value, at));
    std::vector<Candidate> rivals;
    for (const Candidate& other : candidates_) {
      const auto meets = [&](u32 at) { return life.meets(liveness_.ranges(other.value, at)); };
      if (values_[other.value].number != nothing &&
          std::ranges::any_of(std::views::iota(0U, other.dwords), meets))
        rivals.push_back(other);
    }
    std::ranges::stable_sort(rivals, std::greater{}, &Candidate::dwords);
    constexpr std::size_t most_named = 3;
    std::string text;
    for (const Candidate& rival : std::span(rivals).first(std::min(rivals.size(), most_named)))
      text += fmt::format("{} {} ({})", text.empty() ? ", beside" : ",",
                          program_.describe(rival.value), rival.dwords);
    if (rivals.size() > most_named) text += fmt::format(" and {} more", rivals.size() - most_named);
    return text;
  }

  const Program& program_;
  std::span<VirtualRegister> values_;
  const Liveness& liveness_;
  Storage file_;
  RegisterLimits limits_;
  std::vector<Candidate> fixed_;
  std::vector<Candidate> candidates_;
  std::vector<Hint> hints_;
  std::vector<Timeline> timelines_;
  std::vector<u32> busy_until_;  ///< As last seen; spares most registers a closer look.
  u32 used_ = 0;
};

}  // namespace

std::string_view name_of_file(Storage file) {
  if (file == Storage::scalar) return "scalar";
  return file == Storage::vector ? "vector" : "accumulator";
}

u32 allocate(Program& program, const Liveness& liveness, Storage file, const RegisterLimits& limits,
             std::string_view reason) {
  Allocator allocator(program, liveness, file, limits);
  if (allocator.run(true))
    if (const std::optional<Candidate> stranded = allocator.run(false))
      allocator.refuse(*stranded, reason);
  return allocator.used();
}

}  // namespace rasm::builder

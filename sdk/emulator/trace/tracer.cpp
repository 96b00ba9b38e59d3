#include "tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <deque>

#include "places.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/core/effects.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/observer.hpp"
#include "rasm/emulator/module.hpp"

namespace rasm::emulator {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  return boost::split(parts, text, [=](char c) { return c == separator; });
}

TraceOptions::Range parse_range(std::string_view text) {
  if (text == "*") return {};
  const auto number = [](std::string_view digits) -> u32 {
    return ElementType::named("u32").parse(digits);
  };
  const std::size_t dash = text.find('-', 1);
  const TraceOptions::Range range{number(text.substr(0, dash)), number(text.substr(dash + 1))};
  if (range.last < range.first) throw Error(fmt::format("'{}' ends before it starts", text));
  return range;
}

/// The first type in a mnemonic is its result's, as in `v_cvt_f32_u32`. Narrow integers seldom fill
/// a register, so they are left as bits.
std::optional<ValueType> result_type(std::string_view mnemonic) {
  for (const std::string& word : split(mnemonic, '_')) {
    const ElementType* type = ElementType::find(word);
    if (type == nullptr) continue;
    if (type->bytes < 4 && type->kind != ElementType::Kind::floating) break;
    return ValueType(word);
  }
  return std::nullopt;
}

/// `gemm.s:88` or `gemm+0x1a4`, as `--print-at` takes them.
std::string short_name(const Location& place) {
  const std::string file = place.file.substr(place.file.find_last_of("/:") + 1);
  return place.line == 0 ? file : fmt::format("{}:{}", file, place.line);
}

Operand operand_of(const RegisterUse& use) {
  return Operand::registers(use.file, use.index, use.dwords);
}

/// What memory holds at one of an access's addresses. Zero outside it.
u64 peek(const Wave& wave, Space space, u32 lane, u64 address, u32 bytes) {
  u64 value = 0;
  for (u32 at = 0; at < bytes; ++at, ++address) {
    const u64 interleaved = (address / 4 * wave.lanes + lane) * 4 + address % 4;
    const u64 global = space == Space::scratch ? wave.scratch.address + interleaved : address;
    const Allocation* allocation = space == Space::local ? nullptr : wave.find(global);
    std::byte byte = allocation != nullptr ? *allocation->at(global) : std::byte{};
    if (space == Space::local && address < wave.workgroup->lds.size())
      byte = wave.workgroup->lds[address];
    value |= static_cast<u64>(byte) << 8 * at;
  }
  return value;
}

}  // namespace

bool TraceOptions::has_one_workgroup() const {
  return std::ranges::all_of(workgroups, [](Range range) { return range.first == range.last; });
}

std::array<TraceOptions::Range, 3> TraceOptions::parse_workgroups(std::string_view text) {
  const std::vector<std::string> parts = split(text, ',');
  if (parts.size() > 3) throw Error("it takes X, X,Y or X,Y,Z; write several as A-B");
  std::array<Range, 3> ranges{{{0, 0}, {0, 0}, {0, 0}}};
  std::ranges::transform(parts, ranges.begin(), parse_range);
  return ranges;
}

u64 TraceOptions::parse_list(std::string_view text) {
  u64 mask = 0;
  for (const std::string& part : split(text, ',')) {
    const Range range = parse_range(part);
    if (range.last >= 64) throw Error(fmt::format("'{}' is not within 0-63", part));
    mask |= low_bits<u64>(range.last + 1) & ~low_bits<u64>(range.first);
  }
  return mask;
}

class Tracer::Follower final : public Observer {
 public:
  Follower(Tracer& tracer, RunContext& context, const KernelPlaces& places)
      : tracer_(&tracer), options_(&tracer.options_), context_(&context), places_(&places) {}

  void bind_before(const Site& site, Binder& binder) override {
    const auto [first, end] =
        places_->by_address.equal_range(site.address - context_->module().base());
    if (first == end && !options_->every_instruction) return;
    Step& step = steps_.emplace_back(Step{.follower = this, .site = &site});
    context_->kernel().target->emulation().describe(site.instruction, site.mode, step.effects);
    cached_ = binder.cached();
    for (auto at = first; at != end; ++at) binder.emit<arrive>(Arrival{&step, at->second});
    if (options_->every_instruction) binder.emit<before>(&step);
  }

  void bind_after(const Site& /*site*/, Binder& binder) override {
    if (options_->every_instruction) binder.emit<after>(&steps_.back());
  }

  bool watches(Space /*space*/) const override { return options_->every_instruction; }

  void access(const Wave& wave, const MemoryAccess& access) override {
    if (!follows(wave)) return;
    Touch& touch = touches_.emplace_back(Touch{access});
    std::ranges::copy(access.addresses.first(std::bit_width(access.lanes)),
                      touch.addresses.begin());
  }

  void workgroup_started(const Workgroup& workgroup) override {
    for (const Wave* wave : workgroup.waves) {
      visits_.erase(wave);
      if (follows(*wave) && (options_->lanes & low_bits<u64>(wave->lanes)) != 0)
        tracer_->any_wave_ = true;
    }
  }

  void workgroup_ended(const Workgroup& /*workgroup*/) override { flush(); }
  void finish() override { flush(); }

 private:
  struct Step {
    Follower* follower = nullptr;
    const Site* site = nullptr;
    Effects effects{};
    std::string line;  ///< Made when it is first shown, with `type`.
    std::optional<ValueType> type;
  };

  struct Arrival {
    Step* step;
    Place* place;
  };

  struct Touch {
    MemoryAccess access;  ///< Its own `addresses` are gone.
    LaneValues addresses{};
  };

  static void before(Wave& wave, Step* const& step) {
    if (step->follower->follows(wave)) step->follower->show_instruction(wave, *step);
  }
  static void after(Wave& wave, Step* const& step) {
    if (step->follower->follows(wave)) step->follower->show_results(wave, *step);
  }
  static void arrive(Wave& wave, const Arrival& arrival) {
    Follower& follower = *arrival.step->follower;
    if (follower.follows(wave)) follower.show_state(wave, *arrival.step, *arrival.place);
  }

  bool follows(const Wave& wave) const {
    for (u32 d = 0; d < 3; ++d) {
      const auto [first, last] = options_->workgroups[d];
      if (wave.workgroup->id[d] < first || wave.workgroup->id[d] > last) return false;
    }
    return bit_field(options_->waves, wave.index, 1) != 0;
  }

  const RegisterLayout& layout() const { return context_->dispatch().layout; }

  /// One `fwrite` is never mixed with another thread's.
  void flush() {
    if (text_.empty()) return;
    std::fwrite(text_.data(), 1, text_.size(), stdout);
    std::fflush(stdout);
    text_.clear();
    speaker_ = nullptr;
  }

  void introduce(const Wave& wave) {
    constexpr std::size_t most_held = 1 << 20;
    if (text_.size() > most_held) flush();
    if (std::exchange(speaker_, &wave) == &wave) return;
    text_ += fmt::format("{}, workgroup {}, wave {}\n", context_->kernel().name,
                         fmt::join(wave.workgroup->id, ","), wave.index);
  }

  /// The place and the instruction, then the source if that says more.
  const std::string& line_of(Step& step) const {
    if (!step.line.empty()) return step.line;
    const Instruction& instruction = step.site->instruction;
    const Codec& codec = context_->kernel().target->codec();
    const Location place = context_->at(step.site->address, "").location;
    const std::optional<i64> distance = codec.branch_distance(instruction);
    const std::string destination =
        distance ? short_name(context_->at(step.site->next_address + *distance, "").location) : "";
    step.line = fmt::format("  {:15} ", short_name(place));
    codec.print(instruction, {.llvm_dialect = true, .label = destination}, step.line);

    const std::string_view mnemonic = codec.mnemonic(instruction.opcode);
    const std::string source = boost::trim_copy(place.text.substr(0, place.text.find("//")));
    const bool repeats = source.starts_with(mnemonic) || step.line.ends_with(source);
    if (!repeats || source.find('%') != std::string::npos)
      step.line = fmt::format("{:64}  // {}", step.line, source);
    step.line += '\n';
    step.type = result_type(mnemonic);
    return step.line;
  }

  ValueType type_of(const Step& step, const RegisterUse& use) const {
    const bool is_state = use.slot == RegisterUse::implicit ||
                          use.role == RegisterUse::Role::mask ||
                          (!use.per_lane() && (step.effects.per_lane || use.index >= sreg::vcc));
    if (!is_state && options_->type) return *options_->type;
    if (!is_state && step.type && use.has(RegisterUse::written)) return *step.type;
    return ValueType::bits(!use.per_lane() && use.dwords == 2 ? 8 : 4);
  }

  void show_instruction(const Wave& wave, Step& step) {
    introduce(wave);
    text_ += line_of(step);
    touches_.clear();
    written_lanes_ = options_->lanes & (step.effects.per_lane ? wave.exec() : ~u64{0});
    rows_.clear();
    if (std::ranges::any_of(step.effects.registers(), [](const RegisterUse& use) {
          return use.has(RegisterUse::written) && use.has(RegisterUse::indexed) && use.per_lane();
        }))
      rows_.assign(wave.at(layout().row(0)), wave.at(layout().row(layout().vectors)));
  }

  void show_results(const Wave& wave, const Step& step) {
    const std::size_t start = text_.size();
    for (const Touch& touch : std::exchange(touches_, {})) show_touch(wave, touch);
    for (const RegisterUse& use : step.effects.registers()) {
      if (!use.has(RegisterUse::written)) continue;
      if (!use.has(RegisterUse::indexed)) {
        show_registers(text_, wave, layout(), operand_of(use), written_lanes_, type_of(step, use));
      } else if (use.per_lane()) {
        show_changed_rows(wave, type_of(step, use));
      }
    }
    // Other waves run while one waits, so what it has then is told under a heading again.
    if (text_.size() == start || speaker_ == &wave) return;
    const std::string results = text_.substr(start);
    text_.resize(start);
    introduce(wave);
    text_ += results;
  }

  /// An indexed result is known only by what has changed.
  void show_changed_rows(const Wave& wave, const ValueType& type) {
    for (u32 row = 0; row < rows_.size() / wave.lanes; ++row) {
      if (std::memcmp(wave.at(layout().row(row)), &rows_[row * wave.lanes], 4 * wave.lanes) != 0)
        show_registers(text_, wave, layout(), Operand::vector(row), written_lanes_, type);
    }
  }

  void show_touch(const Wave& wave, const Touch& touch) {
    constexpr std::array<std::string_view, 3> verbs{"loads", "stores", "updates"};
    const MemoryAccess& access = touch.access;
    const u64 lanes = access.lanes & (access.scalar ? ~u64{0} : options_->lanes);
    if (lanes == 0) return;
    std::string_view origin = access.space == Space::local ? "LDS" : "scratch";
    LaneValues offsets = touch.addresses;
    if (access.space == Space::global) {
      const Allocation* buffer = wave.find(offsets[std::countr_zero(lanes)]);
      origin = buffer != nullptr ? std::string_view(buffer->name) : "0";
      for (u64& offset : offsets) offset -= buffer != nullptr ? buffer->address : 0;
    }
    const std::string heading = fmt::format(
        "{} {} bytes at {} +", verbs.at(static_cast<u8>(access.kind)), access.bytes, origin);
    if (access.scalar) {
      text_ += fmt::format("    {} {}\n", heading, offsets[0]);
    } else {
      show_lanes(text_, heading, offsets, lanes, ValueType("i64"), 8);
    }
    // A modelled cache may hold the values back from memory.
    if (access.kind != AccessKind::load && (!cached_ || access.space != Space::global))
      show_stored(wave, touch, lanes);
  }

  void show_stored(const Wave& wave, const Touch& touch, u64 lanes) {
    const MemoryAccess& access = touch.access;
    const u32 unit = std::min(1U << std::countr_zero(access.bytes), 4U);
    const bool fits = options_->type && access.bytes % options_->type->bytes() == 0;
    const ValueType type = fits ? *options_->type : ValueType::bits(unit);
    const u32 size = std::max(unit, type.bytes());
    for (u32 at = 0; at < access.bytes; at += size) {
      LaneValues values{};
      for (u64 rest = lanes; rest != 0; rest &= rest - 1) {
        const u32 lane = std::countr_zero(rest);
        values[lane] = peek(wave, access.space, lane, touch.addresses[lane] + at, size);
      }
      show_lanes(text_, fmt::format("[+{}] =", at), values, lanes, type, size);
    }
  }

  void show_state(const Wave& wave, Step& step, Place& place) {
    const u32 visit = ++visits_[&wave][&place];
    if (options_->visit != 0 && visit != options_->visit) return;
    introduce(wave);
    text_ += fmt::format("  at {}, visit {}, before\n{}", place.name, visit, line_of(step));
    place.shown = true;
    for (const Probe& probe : options_->probes) {
      try {
        probe.show(text_, wave, layout(), options_->lanes);
      } catch (const Error& error) {
        throw Error(fmt::format("--print: {}", error.what()));
      }
    }
    for (const RegisterUse& use : step.effects.registers()) {
      if (options_->probes.empty() && use.has(RegisterUse::read))
        show_registers(text_, wave, layout(), operand_of(use), options_->lanes, type_of(step, use));
    }
    if (place.stops) throw Error("the run stops here, as --stop-at asks");
  }

  Tracer* tracer_;
  const TraceOptions* options_;
  RunContext* context_;
  const KernelPlaces* places_;
  std::deque<Step> steps_;
  bool cached_ = false;
  std::map<const Wave*, std::map<const Place*, u32>> visits_;

  std::string text_;
  const Wave* speaker_ = nullptr;  ///< The wave that the end of `text_` is about.

  // Of the instruction that is running.
  u64 written_lanes_ = 0;
  std::vector<Touch> touches_;
  std::vector<u32> rows_;
};

Tracer::Tracer(TraceOptions options) : options_(std::move(options)) {
  for (const std::string& name : options_.places) places_.emplace_back().name = name;
  if (options_.stop.empty()) return;
  places_.emplace_back().name = options_.stop;
  places_.back().stops = true;
}

std::unique_ptr<Observer> Tracer::observe(RunContext& context) {
  const Kernel& kernel = context.kernel();
  if (kernel.name.find(options_.kernel) == std::string::npos) return nullptr;
  const CodeObject& code = context.module().code();
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = kernels_.try_emplace(&kernel, KernelPlaces{.code = code});
  for (Place& place : places_) {
    for (const u64 address : is_new ? find_place(code, kernel, place.name) : std::vector<u64>()) {
      entry->second.by_address.emplace(address, &place);
      place.exists = true;
    }
  }
  return std::make_unique<Follower>(*this, context, entry->second);
}

void Tracer::require_shown() const {
  if (!any_wave_) throw Error("nothing was traced: no wave that ran passes the filters");
  for (const Place& place : places_) {
    if (!place.exists)
      throw Error(fmt::format("'{}' is no label or line of a kernel that ran", place.name));
    if (place.shown) continue;
    throw Error(fmt::format("no chosen wave got to '{}'{}", place.name,
                            options_.visit > 1 ? fmt::format(" {} times", options_.visit) : ""));
  }
}

}  // namespace rasm::emulator

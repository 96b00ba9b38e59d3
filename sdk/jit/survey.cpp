#include "survey.hpp"

#include <llvm/Bitcode/BitcodeReader.h>

#include "evaluator.hpp"
#include "step_bitcode.hpp"

namespace rasm::jit {
namespace {

using Treatment = Stretch::Treatment;

/// Counted in slices of operations. Past this, a loop's values would not fit host registers anyway.
constexpr u32 most_unrolled = 192;
constexpr u32 fewest_looped = 12;
/// In micro-ops.
constexpr u32 fewest_inlined = 3;

struct ScalarAccess {
  RegisterOffset offset;
  u32 size;
  bool is_mask;
};

/// What one micro-op does.
struct Habits {
  bool inlines = false;
  bool sliced = false;
  bool steers = false;
  bool changes_lane_mask = false;
  std::vector<ScalarAccess> accesses;
  std::vector<RegisterOffset> masks_written;
};

/// Surroundings in which nothing is known but what always holds.
class Probe final : Surroundings {
 public:
  Probe(const RegisterLayout& layout, llvm::Module& scratch)
      : lanes_(layout.lanes), builder_(scratch.getContext()) {
    auto* type = llvm::FunctionType::get(builder_.getVoidTy(), {builder_.getPtrTy()}, false);
    function_ = llvm::Function::Create(type, llvm::Function::PrivateLinkage, "", scratch);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(scratch.getContext(), "", function_));
  }
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() override { function_->eraseFromParent(); }

  Habits study(Region::Op& op, StepLibrary::Step step) try {
    if (step.function == nullptr) return {};
    habits_ = {.inlines = true, .sliced = step.sliced};
    if (step.sliced) note(Wave::scalar_offset(sreg::exec), lanes_ / 8, false);
    evaluate(builder_, *this,
             {step.function, &op, function_->getArg(0),
              step.sliced ? unknown(builder_.getInt32Ty()) : nullptr});
    return std::move(habits_);
  } catch (const Refusal&) {
    return {};
  }

 private:
  Value* unknown(Type* type) { return builder_.CreateLoad(type, function_->getArg(0)); }

  void note(RegisterOffset offset, u32 size, bool is_mask) {
    habits_.accesses.push_back({offset, size, is_mask});
  }
  u32 size_of(Type* type) const { return function_->getDataLayout().getTypeStoreSize(type); }

  Value* load_scalar(RegisterOffset offset, Type* type) override {
    note(offset, size_of(type), false);
    if (offset == offsetof(Wave, lanes) && type->isIntegerTy(32)) return builder_.getInt32(lanes_);
    return unknown(type);
  }
  void store_scalar(RegisterOffset offset, Value* value) override {
    note(offset, size_of(value->getType()), false);
    habits_.changes_lane_mask |= offset < Wave::scalar_offset(0);
  }
  Value* load_row(RegisterOffset /*offset*/) override {
    return unknown(slice_of(builder_.getInt32Ty()));
  }
  void store_row(RegisterOffset /*offset*/, Value* /*value*/) override {}
  Value* load_mask(RegisterOffset offset) override {
    note(offset, lanes_ / 8, true);
    return unknown(builder_.getInt16Ty());
  }
  void store_mask(RegisterOffset offset, Value* /*value*/) override {
    note(offset, lanes_ / 8, true);
    habits_.masks_written.push_back(offset);
  }
  void doubt(Value* /*lanes*/) override {}
  void give_up_if(Value* /*condition*/) override {}
  void leave_if(Value* /*condition*/, llvm::function_ref<Value*()> way) override {
    habits_.steers = true;
    way();
  }

  u32 lanes_;
  Builder builder_;
  llvm::Function* function_;
  Habits habits_;
};

class Planner {
 public:
  Planner(const Region& region, std::vector<Habits> habits)
      : region_(region), habits_(std::move(habits)) {}

  std::vector<Stretch> plan() {
    const u32 carried = carrying_loop_end();
    for (u32 at = 0; at < habits_.size();) {
      const u32 looped = at < carried ? at : looped_end(at);
      if (slices_in(at, looped) >= fewest_looped) {
        add(Treatment::looped, looped);
      } else {
        const u32 end = instruction_end(at);
        add(inlines(at, end) && !is_isolated(at) ? Treatment::unrolled : Treatment::called, end);
      }
      at = stretches_.back().end;
    }
    return std::move(stretches_);
  }

 private:
  void add(Treatment treatment, u32 end) {
    if (!stretches_.empty() && stretches_.back().treatment == treatment &&
        treatment != Treatment::looped) {
      stretches_.back().end = end;
    } else {
      stretches_.push_back({treatment, stretches_.empty() ? 0 : stretches_.back().end, end});
    }
  }

  /// So little between two calls gains nothing from being inlined.
  bool is_isolated(u32 first) const {
    if (first != 0 && stretches_.back().treatment != Treatment::called) return false;
    u32 end = first;
    while (end < habits_.size() && end - first < fewest_inlined &&
           inlines(end, instruction_end(end)))
      end = instruction_end(end);
    return end < habits_.size() && end - first < fewest_inlined;
  }

  std::span<const Habits> habits(u32 first, u32 end) const {
    return std::span(habits_).subspan(first, end - first);
  }

  u32 instruction_end(u32 first) const {
    u32 end = first;
    while (end < habits_.size() && region_.ops[end].copy.address == region_.ops[first].copy.address)
      ++end;
    return end;
  }

  u32 slices_in(u32 first, u32 end) const {
    return llvm::count_if(habits(first, end), std::mem_fn(&Habits::sliced)) * region_.layout.lanes /
           Slice::lanes;
  }

  /// All of an instruction or none: its steps share temporaries, and the host's rounding mode.
  /// Compiled slices go by EXEC, which only between instructions is sure to be the lane mask.
  bool inlines(u32 first, u32 end) const {
    bool narrowed = false;
    for (const Habits& op : habits(first, end)) {
      if (!op.inlines || (op.sliced && narrowed)) return false;
      narrowed |= op.changes_lane_mask;
    }
    return true;
  }

  /// The end of a short loop with no call in it; 0 if there is none.
  u32 carrying_loop_end() const {
    u32 found = 0;
    for (u32 at = 0, end = 0; at < habits_.size(); at = end) {
      end = instruction_end(at);
      if (!inlines(at, end) || slices_in(0, end) > most_unrolled) break;
      if (llvm::any_of(std::span(region_.ops).subspan(at, end - at),
                       std::mem_fn(&Region::Op::loops)))
        found = end;
    }
    return found;
  }

  /// Scalar steps run before a loop over slices, so they cannot use the masks that it makes.
  u32 looped_end(u32 first) const {
    std::vector<RegisterOffset> unfinished;
    const auto clashes = [&](const ScalarAccess& access) {
      return llvm::any_of(unfinished, [&](RegisterOffset mask) {
        return mask < access.offset + access.size &&
               access.offset < mask + region_.layout.lanes / 8 &&
               (!access.is_mask || access.offset != mask);
      });
    };
    for (u32 at = first, end = 0; at < habits_.size(); at = end) {
      end = instruction_end(at);
      if (!inlines(at, end)) return at;
      for (const Habits& op : habits(at, end)) {
        if (op.steers || llvm::any_of(op.accesses, clashes)) return at;
        llvm::append_range(unfinished, op.masks_written);
      }
    }
    return habits_.size();
  }

  const Region& region_;
  std::vector<Habits> habits_;
  std::vector<Stretch> stretches_;
};

}  // namespace

StepLibrary::Step StepLibrary::find(MicroOp::Handler handler) {
  const std::optional<StepBitcode> bitcode = bitcode_of(handler);
  if (!bitcode) return {};
  const auto [entry, is_new] = modules_.try_emplace(bitcode->bytes.data());
  if (is_new) {
    entry->second =
        llvm::expectedToOptional(llvm::parseBitcodeFile({bitcode->bytes, ""}, *context_))
            .value_or(nullptr);
  }
  return {entry->second ? entry->second->getFunction("step") : nullptr, bitcode->sliced};
}

std::vector<Stretch> survey(Region& region, StepLibrary& steps, llvm::Module& scratch) {
  Probe probe(region.layout, scratch);
  std::vector<Habits> habits;
  habits.reserve(region.ops.size());
  for (Region::Op& op : region.ops) habits.push_back(probe.study(op, steps.find(op.copy.run)));
  return Planner(region, std::move(habits)).plan();
}

}  // namespace rasm::jit

// Inlined steps change nothing but the wave's model, which is committed to memory at checkpoints:
// around calls, at exits, and on each trip of a loop. So whenever an assumption fails, memory still
// holds the last checkpoint, and the interpreter goes on from there. Only called handlers can
// fault.
#include "translator.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include "evaluator.hpp"

namespace rasm::jit {
namespace {

using llvm::BasicBlock;
using Treatment = Stretch::Treatment;

/// Slices of masks that have been written, by register.
using MaskParts = std::map<RegisterOffset, Value*>;

/// Stops at `end`, or wherever a micro-op sends the wave other than on.
const MicroOp* interpret(Wave& wave, const MicroOp* op, const MicroOp* end) {
  for (const MicroOp* next = op; op == next && op != end; op = op->run(wave, op)) {
    wave.current = op;
    ++next;
  }
  return op;
}

/// For a function of pointers that gives a pointer.
Value* call_host(Builder& builder, auto* function, llvm::ArrayRef<Value*> arguments) {
  Type* pointer = builder.getPtrTy();
  const llvm::SmallVector<Type*> parameters(arguments.size(), pointer);
  Value* address = builder.getInt64(reinterpret_cast<std::uintptr_t>(function));
  return builder.CreateCall(llvm::FunctionType::get(pointer, parameters, false),
                            builder.CreateIntToPtr(address, pointer), arguments);
}

class Translator final : Surroundings {
 public:
  Translator(Region& region, StepLibrary& steps, llvm::Function& function)
      : region_(region),
        steps_(steps),
        function_(function),
        wave_(function.getArg(0)),
        main_(BasicBlock::Create(function.getContext(), "", &function)),
        state_(fresh_state()) {}

  void translate(std::span<const Stretch> stretches) {
    begin_loop(stretches);
    for (const auto& [treatment, first, end] : stretches) {
      if (treatment == Treatment::unrolled) {
        for (u32 at = first; at < end; ++at) unroll(at);
        continue;
      }
      checkpoint(first);
      if (treatment == Treatment::called) {
        call_all(first, end);
        state_ = fresh_state();
      } else {
        loop_over_slices(first, end);
      }
      checkpoint(end);
      carrying_ = false;
    }
    checkpoint(region_.ops.size());
    main_.CreateRet(op_address(region_.ops.size()));
    close_loop();
  }

 private:
  struct State {
    Scalars scalars;
    Rows rows;
    Doubts doubts;

    Value* read(RegisterOffset offset, Type* type) {
      return offset < sizeof(Wave) ? scalars.load(offset, type) : rows.whole(offset);
    }
  };

  /// Where slice functions are being inlined.
  struct Slices {
    Builder* builder;
    Rows* rows;
    Doubts* doubts;
    BasicBlock* give_up = nullptr;  ///< Null for the last checkpoint's own.
    RegisterOffset shift = 0;
    ActiveLanes active;
    MaskParts masks;
  };

  struct Carried {
    RegisterOffset offset;
    llvm::LoadInst* at_head;
  };

  const RegisterLayout& layout() const { return region_.layout; }
  RegisterOffset rows_end() const { return layout().row(layout().rows); }
  BasicBlock* new_block() { return BasicBlock::Create(function_.getContext(), "", &function_); }
  State fresh_state() { return {{main_, fetch_, layout().lanes}, {main_, fetch_}, {}}; }

  Value* op_address(u32 index) {
    Builder entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    return byte_address(entry, function_.getArg(1), index * sizeof(MicroOp));
  }

  /// Loops keep their values in these until the function is whole, since simplifying an instruction
  /// would draw conclusions from a phi that lacks some of its inputs.
  llvm::AllocaInst* variable(Type* type) {
    return Builder(&function_.getEntryBlock(), function_.getEntryBlock().begin())
        .CreateAlloca(type);
  }

  static Value* load(Builder& builder, Value* base, RegisterOffset offset, Type* type) {
    return builder.CreateAlignedLoad(type, byte_address(builder, base, offset),
                                     llvm::commonAlignment(llvm::Align(alignof(Wave)), offset));
  }

  void branch_rarely(Builder& builder, Value* condition, BasicBlock* rare) {
    BasicBlock* usual = new_block();
    builder.CreateCondBr(condition, rare, usual,
                         llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
    builder.SetInsertPoint(usual);
  }

  // The region's own loop.

  void begin_loop(std::span<const Stretch> stretches) {
    head_ = new_block();
    main_.CreateBr(head_);
    main_.SetInsertPoint(head_);
    const auto interrupted = llvm::find_if(
        stretches, [](const Stretch& stretch) { return stretch.treatment != Treatment::unrolled; });
    const auto ops = std::span(region_.ops);
    const u32 end = interrupted == stretches.end() ? ops.size() : interrupted->first;
    carrying_ = llvm::any_of(ops.first(end), std::mem_fn(&Region::Op::loops));
  }

  Value* fetch(RegisterOffset offset, Type* type) {
    if (!carrying_) return load(main_, wave_, offset, type);
    for (const auto& [own, value] : carried_)
      if (own == offset && value->getType() == type) return value;
    Builder entry(function_.getEntryBlock().getTerminator());
    Value* place = variable(type);
    entry.CreateStore(load(entry, wave_, offset, type), place);
    return carried_.emplace_back(offset, Builder(head_, head_->begin()).CreateLoad(type, place))
        .at_head;
  }

  /// Giving a carried value its next one may call for more of them.
  void close_loop() {
    carrying_ = true;
    for (std::size_t at = 0; at < carried_.size(); ++at) {  // NOLINT(modernize-loop-convert)
      const auto [offset, at_head] = carried_[at];
      Type* type = at_head->getType();
      for (auto& [jump, state] : back_edges_) {
        main_.SetInsertPoint(jump);
        Value* next = state ? state->read(offset, type) : load(main_, wave_, offset, type);
        main_.CreateStore(recast(main_, next, type), at_head->getPointerOperand());
      }
    }
  }

  // Checkpoints and calls.

  void commit() {
    if (Value* doubted = state_.doubts.settle(main_)) branch_rarely(main_, doubted, give_up());
    state_.rows.commit(wave_, rows_end());
    state_.scalars.commit(wave_);
  }

  void checkpoint(u32 next) {
    commit();
    checkpoint_ = next;
    give_up_ = nullptr;
  }

  BasicBlock* give_up() {
    if (give_up_ != nullptr) return give_up_;
    give_up_ = new_block();
    Builder builder(give_up_);
    // The first micro-op's handler is this function.
    builder.CreateRet(checkpoint_ == 0 ? call(builder, 0) : op_address(checkpoint_));
    return give_up_;
  }

  Value* call(Builder& builder, u32 index) {
    Value* op = op_address(index);
    builder.CreateStore(op, byte_address(builder, wave_, offsetof(Wave, current)));
    return call_host(builder, region_.ops[index].copy.run, {wave_, op});
  }

  /// Several go through the interpreter's loop, which takes no time to compile.
  void call_all(u32 first, u32 end) {
    if (first == 0 || first + 1 == end) {
      go_on_unless_elsewhere(call(main_, first), first + 1);
      ++first;
    }
    if (first < end)
      go_on_unless_elsewhere(
          call_host(main_, interpret, {wave_, op_address(first), op_address(end)}), end);
  }

  void go_on_unless_elsewhere(Value* next, u32 expected) {
    BasicBlock* elsewhere = new_block();
    Builder(elsewhere).CreateRet(next);
    branch_rarely(main_, main_.CreateICmpNE(next, op_address(expected)), elsewhere);
  }

  // Inlining.

  void inline_step(u32 index, Slices* slices) {
    op_ = &region_.ops[index];
    slices_ = slices;
    evaluate(slices != nullptr ? *slices->builder : main_, *this,
             {steps_.find(op_->copy.run).function, op_, op_address(index),
              slices != nullptr ? slices->active.first : nullptr});
    slices_ = nullptr;
  }

  bool is_sliced(u32 index) { return steps_.find(region_.ops[index].copy.run).sliced; }

  Value* exec() {
    Value* exec = state_.scalars.exec();
    if (!region_.all_active || llvm::isa<llvm::Constant>(exec)) return exec;
    Value* all = llvm::Constant::getAllOnesValue(exec->getType());
    branch_rarely(main_, main_.CreateICmpNE(exec, all), give_up());
    state_.scalars.assume(Wave::scalar_offset(sreg::exec), all);
    return all;
  }

  /// A mask is written once every slice has read its sources, which may share its registers.
  void unroll(u32 index) {
    if (!is_sliced(index)) {
      inline_step(index, nullptr);
      return;
    }
    Value* active = exec();
    std::vector<MaskParts> masks;
    for (u32 first = 0; first < layout().lanes; first += Slice::lanes) {
      Slices slice{.builder = &main_,
                   .rows = &state_.rows,
                   .doubts = &state_.doubts,
                   .shift = first * 4,
                   .active = {active, main_.getInt32(first)}};
      inline_step(index, &slice);
      masks.push_back(std::move(slice.masks));
    }
    for (const RegisterOffset offset : llvm::make_first_range(masks.front())) {
      llvm::SmallVector<Value*> parts;
      for (const MaskParts& slice : masks)
        parts.push_back(recast(main_, slice.at(offset), slice_of(main_.getInt1Ty())));
      state_.scalars.store(
          offset, recast(main_, llvm::concatenateVectors(main_, parts), active->getType()));
    }
  }

  void loop_over_slices(u32 first_op, u32 end_op) {
    carrying_ = false;
    BasicBlock* start = new_block();
    Builder body(start);
    Value* counter = variable(body.getInt32Ty());
    main_.CreateStore(main_.getInt32(0), counter);
    Value* first = body.CreateLoad(body.getInt32Ty(), counter);
    Value* shift = body.CreateZExt(body.CreateShl(first, 2), body.getInt64Ty());
    Value* base = body.CreateInBoundsPtrAdd(wave_, shift);
    const auto fetch = [&](RegisterOffset offset, Type* type) {
      return load(body, base, offset, type);
    };
    Rows rows(body, fetch);
    Doubts doubts;
    Slices slices{.builder = &body, .rows = &rows, .doubts = &doubts, .give_up = new_block()};
    for (u32 at = first_op; at < end_op; ++at) {
      if (is_sliced(at)) slices.active = {exec(), first};
      inline_step(at, is_sliced(at) ? &slices : nullptr);
    }
    if (Value* doubted = doubts.settle(body)) branch_rarely(body, doubted, slices.give_up);
    undo_on_giving_up(rows.overwritten_inputs(rows_end()), *slices.give_up,
                      *llvm::cast<llvm::Instruction>(base), shift);
    rows.commit_early(base, rows_end());
    rows.commit(base, rows_end());

    Type* mask_type = body.getIntNTy(layout().lanes);
    state_.rows = {main_, fetch_};
    for (const auto& [offset, part] : slices.masks) {
      Value* so_far = variable(mask_type);
      main_.CreateStore(llvm::Constant::getNullValue(mask_type), so_far);
      Value* placed =
          body.CreateShl(body.CreateZExt(part, mask_type), body.CreateZExt(first, mask_type));
      Value* mask = body.CreateOr(body.CreateLoad(mask_type, so_far), placed);
      body.CreateStore(mask, so_far);
      state_.scalars.store(offset, mask);
    }
    Value* next = body.CreateNUWAdd(first, body.getInt32(Slice::lanes));
    body.CreateStore(next, counter);
    main_.CreateBr(start);
    main_.SetInsertPoint(new_block());
    body.CreateCondBr(body.CreateICmpEQ(next, body.getInt32(layout().lanes)),
                      main_.GetInsertBlock(), start);
  }

  /// When a slice gives up, those before it have already written their rows.
  void undo_on_giving_up(std::span<const RegisterOffset> rows, BasicBlock& giving_up,
                         llvm::Instruction& base, Value* shift) {
    Builder undo(&giving_up);
    Builder save(base.getParent(), std::next(base.getIterator()));
    const llvm::Align aligned(alignof(Wave));
    for (const RegisterOffset row : giving_up.hasNPredecessors(0) ? rows.first(0) : rows) {
      llvm::AllocaInst* saved = variable(llvm::ArrayType::get(save.getInt32Ty(), layout().lanes));
      saved->setAlignment(aligned);
      save.CreateAlignedStore(load(save, &base, row, slice_of(save.getInt32Ty())),
                              save.CreateInBoundsPtrAdd(saved, shift), aligned);
      undo.CreateMemCpy(byte_address(undo, wave_, row), aligned, saved, aligned, shift);
    }
    undo.CreateBr(give_up());
  }

  // What a step does.

  Value* load_scalar(RegisterOffset offset, Type* type) override {
    return state_.scalars.load(offset, type);
  }
  void store_scalar(RegisterOffset offset, Value* value) override {
    state_.scalars.store(offset, value);
  }
  Value* load_row(RegisterOffset offset) override {
    return slices_->rows->read(offset + slices_->shift, slices_->active);
  }
  void store_row(RegisterOffset offset, Value* value) override {
    slices_->rows->write(offset + slices_->shift, value, slices_->active);
  }
  Value* load_mask(RegisterOffset offset) override {
    if (const auto found = slices_->masks.find(offset); found != slices_->masks.end())
      return found->second;
    Value* mask = state_.scalars.load(offset, main_.getIntNTy(layout().lanes));
    return ActiveLanes{mask, slices_->active.first}.bits(*slices_->builder);
  }
  void store_mask(RegisterOffset offset, Value* value) override { slices_->masks[offset] = value; }
  void doubt(Value* lanes) override { slices_->doubts->add(lanes, slices_->active); }

  void give_up_if(Value* condition) override {
    const bool in_loop = slices_ != nullptr && slices_->give_up != nullptr;
    branch_rarely(in_loop ? *slices_->builder : main_, condition,
                  in_loop ? slices_->give_up : give_up());
  }

  void leave_if(Value* condition, llvm::function_ref<Value*()> way) override {
    BasicBlock* leaving = new_block();
    BasicBlock* staying = new_block();
    main_.CreateCondBr(condition, leaving, staying);
    const State before = state_;
    main_.SetInsertPoint(leaving);
    Value* next = way();
    commit();
    if (op_->loops) {
      BasicBlock* elsewhere = new_block();
      branch_rarely(main_, main_.CreateICmpNE(next, op_address(0)), elsewhere);
      back_edges_.emplace_back(main_.CreateBr(head_),
                               carrying_ ? std::optional(state_) : std::nullopt);
      main_.SetInsertPoint(elsewhere);
    }
    main_.CreateRet(next);
    state_ = before;
    main_.SetInsertPoint(staying);
  }

  Region& region_;
  StepLibrary& steps_;
  llvm::Function& function_;
  Value* wave_;
  Builder main_;
  std::function<Value*(RegisterOffset, Type*)> fetch_ = std::bind_front(&Translator::fetch, this);
  State state_;
  Region::Op* op_ = nullptr;
  Slices* slices_ = nullptr;
  u32 checkpoint_ = 0;
  BasicBlock* give_up_ = nullptr;

  BasicBlock* head_ = nullptr;
  bool carrying_ = false;  ///< Whether memory is as it was at the loop's head.
  std::vector<Carried> carried_;
  std::vector<std::pair<llvm::Instruction*, std::optional<State>>> back_edges_;
};

}  // namespace

llvm::Function* translate(Region& region, StepLibrary& steps, llvm::Module& module) {
  const std::vector<Stretch> stretches = survey(region, steps, module);
  if (llvm::all_of(stretches,
                   [](const Stretch& stretch) { return stretch.treatment == Treatment::called; }))
    return nullptr;
  Type* pointer = llvm::PointerType::getUnqual(module.getContext());
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(pointer, {pointer, pointer}, false),
                             llvm::Function::ExternalLinkage, "", module);
  try {
    Translator(region, steps, *function).translate(stretches);
    return function;
  } catch (const Refusal&) {
    function->eraseFromParent();
    return nullptr;
  }
}

}  // namespace rasm::jit

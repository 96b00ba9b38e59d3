#include "evaluator.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ProfDataUtils.h>

namespace rasm::jit {
namespace {

using llvm::BasicBlock;
using llvm::cast;
using llvm::ConstantInt;
using llvm::dyn_cast;
using llvm::isa;

constexpr u32 most_instructions = 4000;
constexpr u32 row_bytes = sizeof(u32) * Slice::lanes;

void require(bool condition) {
  if (!condition) throw Refusal();  // NOLINT(*-exception-baseclass): it never leaves the module.
}

/// What one of the step's values has become: a value of the new code, or a known address.
struct Term {
  enum class Place : u8 { none, wave, op, rows, masks };

  Value* value = nullptr;
  Place place = Place::none;
  i64 offset = 0;
};
using Place = Term::Place;

class Evaluator {
 public:
  Evaluator(Builder& builder, Surroundings& surroundings, const StepCall& call)
      : builder_(builder),
        around_(surroundings),
        call_(call),
        query_(builder.GetInsertBlock()->getDataLayout()) {
    const std::array<Term, 5> arguments{{{.place = Place::wave},
                                         {.place = Place::op},
                                         {.place = Place::rows},
                                         {.place = Place::masks},
                                         {.value = call.first_lane}}};
    for (llvm::Argument& argument : call.step->args())
      terms_[&argument] = arguments.at(argument.getArgNo());
  }

  void run() {
    const Term result = follow(nullptr, &call_.step->getEntryBlock());
    if (call_.first_lane != nullptr) {
      around_.doubt(result.value);
    } else if (!is_next(result)) {
      Value* next = value_of(result);
      Value* following = byte_address(builder_, call_.op_address, sizeof(MicroOp));
      around_.leave_if(builder_.CreateICmpNE(next, following), [&] { return next; });
    }
  }

 private:
  static bool is_next(const Term& term) {
    return term.place == Place::op && term.offset == sizeof(MicroOp);
  }

  Term term(Value* source) {
    if (const auto* constant = dyn_cast<llvm::Constant>(source)) {
      require(!constant->needsRelocation());
      return {source};
    }
    return terms_.at(source);
  }

  Value* value_of(const Term& term) {
    require(term.place == Place::none || term.place == Place::op);
    return term.place == Place::op ? byte_address(builder_, call_.op_address, term.offset)
                                   : term.value;
  }
  Value* value(Value* source) { return value_of(term(source)); }

  /// Runs one path to the step's end, and gives what it returns.
  Term follow(BasicBlock* from, BasicBlock* block) {
    while (true) {
      llvm::SmallVector<std::pair<Value*, Term>> merged;
      for (llvm::PHINode& phi : block->phis())
        merged.emplace_back(&phi, term(phi.getIncomingValueForBlock(from)));
      for (const auto& [phi, chosen] : merged) terms_[phi] = chosen;

      llvm::Instruction* last = block->getTerminator();
      for (llvm::Instruction& source :
           llvm::make_range(block->getFirstNonPHIIt(), last->getIterator())) {
        require(++steps_ < most_instructions);
        const Term result = execute(source);
        terms_[&source] = result;
      }
      if (auto* end = dyn_cast<llvm::ReturnInst>(last)) return term(end->getReturnValue());
      from = std::exchange(block, successor(*last));
    }
  }

  BasicBlock* successor(llvm::Instruction& last) {
    if (auto* choice = dyn_cast<llvm::SwitchInst>(&last)) {
      const auto* known = dyn_cast<ConstantInt>(value(choice->getCondition()));
      require(known != nullptr);
      return choice->findCaseValue(known)->getCaseSuccessor();
    }
    auto* branch = dyn_cast<llvm::BranchInst>(&last);
    require(branch != nullptr);
    if (branch->isUnconditional()) return branch->getSuccessor(0);
    Value* condition = value(branch->getCondition());
    if (const auto* known = dyn_cast<ConstantInt>(condition))
      return branch->getSuccessor(known->isOne() ? 0 : 1);

    const auto when = [&](u32 way) { return way == 0 ? condition : builder_.CreateNot(condition); };
    for (const u32 way : {0, 1}) {
      if (!is_rare(*branch, way)) continue;
      around_.give_up_if(when(way));
      return branch->getSuccessor(1 - way);
    }
    const u32 staying = only_goes_on(*branch, 0) ? 0 : 1;
    require(call_.first_lane == nullptr && only_goes_on(*branch, staying));
    leave_by(*branch, 1 - staying, when(1 - staying));
    return branch->getSuccessor(staying);
  }

  static bool is_rare(const llvm::BranchInst& branch, u32 way) {
    constexpr u64 rare_odds = 1000;
    llvm::SmallVector<u32, 2> weights;
    const auto is_cold = [](const llvm::Instruction& instruction) {
      const auto* call = dyn_cast<llvm::CallBase>(&instruction);
      return call != nullptr && (call->doesNotReturn() || call->hasFnAttr(llvm::Attribute::Cold));
    };
    return llvm::any_of(*branch.getSuccessor(way), is_cold) ||
           (llvm::extractBranchWeights(branch, weights) &&
            weights[way] * rare_odds < weights[1 - way]);
  }

  /// Whether a branch's way does nothing but return the next micro-op.
  bool only_goes_on(const llvm::BranchInst& branch, u32 way) const {
    const BasicBlock& block = *branch.getSuccessor(way);
    const auto* end = dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (end == nullptr || llvm::any_of(block, std::mem_fn(&llvm::Instruction::mayHaveSideEffects)))
      return false;
    const Value* result = end->getReturnValue()->DoPHITranslation(&block, branch.getParent());
    i64 offset = 0;
    return llvm::GetPointerBaseWithConstantOffset(result, offset, query_.DL) ==
               call_.step->getArg(1) &&
           offset == sizeof(MicroOp);
  }

  /// The way that a conditional jump takes, which must not come back.
  void leave_by(llvm::BranchInst& branch, u32 way, Value* condition) {
    around_.leave_if(condition, [&] {
      const auto before = terms_;
      Value* next = value_of(follow(branch.getParent(), branch.getSuccessor(way)));
      terms_ = before;
      return next;
    });
  }

  Term execute(llvm::Instruction& source) {
    if (auto* load = dyn_cast<llvm::LoadInst>(&source)) return {read(*load)};
    if (auto* store = dyn_cast<llvm::StoreInst>(&source)) return {write(*store)};
    if (auto* step = dyn_cast<llvm::GetElementPtrInst>(&source)) {
      if (const Term base = term(step->getPointerOperand()); base.place != Place::none)
        return moved(base, *step);
    }
    if (auto* choice = dyn_cast<llvm::SelectInst>(&source)) {
      if (const auto* known = dyn_cast<ConstantInt>(term(choice->getCondition()).value))
        return term(known->isOne() ? choice->getTrueValue() : choice->getFalseValue());
    }
    if (auto* local = dyn_cast<llvm::AllocaInst>(&source)) {
      require(local->isStaticAlloca());
      llvm::Instruction* own = local->clone();
      BasicBlock& entry = builder_.GetInsertBlock()->getParent()->getEntryBlock();
      own->insertInto(&entry, entry.begin());
      return {own};
    }
    if (const auto* call = dyn_cast<llvm::IntrinsicInst>(&source)) {
      if (call->isAssumeLikeIntrinsic()) return {};
      if (const auto* fill = dyn_cast<llvm::MemIntrinsic>(call); fill && is_local(fill->getDest()))
        return {copy(source)};
    }
    require(!source.mayHaveSideEffects());
    return {copy(source)};
  }

  static bool is_local(const Value* address) {
    return isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address));
  }

  Term moved(Term base, const llvm::GetElementPtrInst& step) {
    llvm::SmallVector<const Value*> indices;
    for (Value* index : step.indices()) indices.push_back(value(index));
    llvm::APInt offset(64, 0);
    require(llvm::GEPOperator::accumulateConstantOffset(step.getSourceElementType(), indices,
                                                        query_.DL, offset));
    base.offset += offset.getSExtValue();
    return base;
  }

  Value* copy(llvm::Instruction& source) {
    auto* call = dyn_cast<llvm::CallBase>(&source);
    llvm::SmallVector<Value*> operands;
    for (Value* operand : call != nullptr ? call->args() : source.operands())
      operands.push_back(value(operand));
    if (call != nullptr) {
      const auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(call);
      require(intrinsic != nullptr);
      const llvm::Function& callee = *intrinsic->getCalledFunction();
      llvm::Module& module = *builder_.GetInsertBlock()->getModule();
      operands.push_back(
          module.getOrInsertFunction(callee.getName(), callee.getFunctionType()).getCallee());
    }
    if (source.getOpcode() == llvm::Instruction::Sub) drop_uniform_part(operands[0], operands[1]);
    llvm::Instruction* own = source.clone();
    for (const auto [at, operand] : llvm::enumerate(operands)) own->setOperand(at, operand);
    builder_.Insert(own);
    Value* simpler = llvm::simplifyInstruction(own, query_);
    if (simpler == nullptr) return own;
    own->eraseFromParent();
    return simpler;
  }

  /// How lanes differ from the first is the same whatever has been added to them all. So a pattern
  /// of addresses is tested once for all the registers that derive from it.
  void drop_uniform_part(Value*& lanes, Value*& first_lane) {
    using namespace llvm::PatternMatch;
    if (!match(first_lane, m_Shuffle(m_Specific(lanes), m_Value(), m_ZeroMask()))) return;
    Value* varying = lanes;
    for (Value *left = nullptr, *right = nullptr;
         match(varying, m_Add(m_Value(left), m_Value(right)));) {
      if (llvm::isSplatValue(left)) std::swap(left, right);
      if (!llvm::isSplatValue(right)) break;
      varying = left;
    }
    lanes = varying;
    first_lane = builder_.CreateShuffleVector(
        varying, cast<llvm::ShuffleVectorInst>(first_lane)->getShuffleMask());
  }

  u32 size_of(Type* type) const { return query_.DL.getTypeStoreSize(type); }

  RegisterOffset scalar_offset(const Term& address, Type* type) const {
    require(address.offset >= 0 && address.offset + size_of(type) <= i64{sizeof(Wave)} &&
            query_.DL.typeSizeEqualsStoreSize(type) && !type->isAggregateType());
    return address.offset;
  }

  Value* read(llvm::LoadInst& load) {
    const Term address = term(load.getPointerOperand());
    Type* type = load.getType();
    require(load.isSimple() || address.place == Place::op);
    switch (address.place) {
      case Place::wave:
        require(address.offset >= Wave::scalar_offset(0));
        return around_.load_scalar(scalar_offset(address, type), type);
      case Place::masks:
        require(type->isIntegerTy(Slice::lanes));
        return around_.load_mask(scalar_offset(address, type));
      case Place::rows:
        return read_row(address.offset, type);
      case Place::op:
        if (!type->isPtrOrPtrVectorTy()) return read_argument(address.offset, load);
        [[fallthrough]];
      case Place::none:
        return copy(load);
    }
    return nullptr;
  }

  Value* read_argument(i64 offset, const llvm::LoadInst& load) {
    const u32 size = size_of(load.getType());
    require(offset >= 0 && offset + size <= i64{sizeof(MicroOp)});
    (load.isVolatile() ? call_.op->hinted : call_.op->assumed) |= low_bits<u64>(size) << offset;
    llvm::APInt bits(8 * size, 0);
    llvm::LoadIntFromMemory(bits, reinterpret_cast<const u8*>(&call_.op->copy) + offset, size);
    Value* constant =
        llvm::ConstantFoldLoadFromConst(builder_.getInt(bits), load.getType(), query_.DL);
    require(constant != nullptr);
    return constant;
  }

  /// All of a slice of a register, or one lane's dword.
  Value* read_row(i64 offset, Type* type) {
    const u32 size = size_of(type);
    require(offset >= i64{sizeof(Wave)} && (size == row_bytes || size == sizeof(u32)) &&
            offset % size == 0);
    Value* row = around_.load_row(offset / row_bytes * row_bytes);
    if (size == row_bytes) return recast(builder_, row, type);
    return builder_.CreateExtractElement(recast(builder_, row, slice_of(type)),
                                         offset % row_bytes / size);
  }

  Value* write(llvm::StoreInst& store) {
    require(store.isSimple());
    const Term address = term(store.getPointerOperand());
    Value* stored = value(store.getValueOperand());
    Type* type = stored->getType();
    if (address.place == Place::wave) {
      require(call_.first_lane == nullptr);
      around_.store_scalar(scalar_offset(address, type), stored);
    } else if (address.place == Place::masks) {
      require(type->isIntegerTy(Slice::lanes));
      around_.store_mask(scalar_offset(address, type), stored);
    } else if (address.place == Place::rows) {
      require(address.offset >= i64{sizeof(Wave)} && address.offset % row_bytes == 0 &&
              size_of(type) == row_bytes);
      const bool by_lane = type->getScalarSizeInBits() == 32;
      around_.store_row(
          address.offset,
          by_lane ? stored : recast(builder_, stored, slice_of(builder_.getInt32Ty())));
    } else {
      require(is_local(store.getPointerOperand()));
      copy(store);
    }
    return nullptr;
  }

  Builder& builder_;
  Surroundings& around_;
  const StepCall& call_;
  llvm::SimplifyQuery query_;
  llvm::SmallDenseMap<Value*, Term, 128> terms_;
  u32 steps_ = 0;
};

}  // namespace

void evaluate(Builder& builder, Surroundings& surroundings, const StepCall& call) {
  Evaluator(builder, surroundings, call).run();
}

}  // namespace rasm::jit

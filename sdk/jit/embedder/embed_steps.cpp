// A Clang plugin that keeps the optimised bitcode of micro-op handlers beside their machine code.
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "jit/step_bitcode.hpp"

namespace rasm::jit {
namespace {

using namespace llvm;

/// Inlining more than this at each site would cost more to compile than it saves.
constexpr unsigned longest_step = 200;
constexpr unsigned longest_slice = 1000;

bool is_handler(const Function& function) {
  return !function.isDeclaration() && function.hasAddressTaken() &&
         function.getReturnType()->isPointerTy() &&
         demangle(function.getName()).ends_with("(rasm::Wave&, rasm::MicroOp const*)");
}

bool is_self_contained(const Function& function, unsigned longest) {
  return !function.isDeclaration() && function.getInstructionCount() <= longest &&
         none_of(instructions(function), [](const llvm::Instruction& instruction) {
           const auto* call = dyn_cast<CallBase>(&instruction);
           return call != nullptr && !isa<IntrinsicInst>(call) && !call->doesNotReturn() &&
                  !call->hasFnAttr(Attribute::Cold);
         });
}

/// Takes the annotations of `run_with_slices` out of the module: each handler's slice function.
DenseMap<Function*, Function*> take_slices(Module& module) {
  DenseMap<Function*, Function*> slices;
  GlobalVariable* annotations = module.getGlobalVariable("llvm.global.annotations");
  if (annotations == nullptr) return slices;
  for (const Use& use : annotations->getInitializer()->operands()) {
    const auto* entry = cast<Constant>(use);
    const auto contents = [&](unsigned field) {
      return cast<GlobalVariable>(entry->getOperand(field))->getInitializer();
    };
    const auto* name = dyn_cast<ConstantDataArray>(contents(1));
    if (name != nullptr && name->getAsCString() == "rasm.slices")
      slices[cast<Function>(entry->getOperand(0))] = cast<Function>(contents(4)->getOperand(0));
  }
  annotations->eraseFromParent();
  return slices;
}

/// Declares in another module whatever a function refers to.
struct Declarer final : ValueMaterializer {
  explicit Declarer(Module& destination) : module(&destination) {}

  Value* materialize(Value* value) override {
    if (auto* function = dyn_cast<Function>(value)) {
      return module
          ->getOrInsertFunction(function->getName(), function->getFunctionType(),
                                function->getAttributes())
          .getCallee();
    }
    const auto* global = dyn_cast<GlobalValue>(value);
    return global == nullptr ? nullptr : module->getOrInsertGlobal("data", global->getValueType());
  }

  Module* module;
};

GlobalVariable* embed(Function& function) {
  Module& home = *function.getParent();
  Module alone("", home.getContext());
  alone.setDataLayout(home.getDataLayout());
  Function* copy =
      Function::Create(function.getFunctionType(), Function::ExternalLinkage, "step", alone);
  ValueToValueMapTy map;
  for (auto&& [from, to] : zip(function.args(), copy->args())) map[&from] = &to;
  Declarer declarer(alone);
  SmallVector<ReturnInst*> returns;
  CloneFunctionBodyInto(*copy, function, map, RF_None, returns, "", nullptr, nullptr, &declarer);
  StripDebugInfo(alone);
  for (llvm::Instruction& instruction : instructions(copy))
    instruction.dropUnknownNonDebugMetadata({LLVMContext::MD_prof});

  std::string bytes;
  raw_string_ostream stream(bytes);
  WriteBitcodeToFile(alone, stream);
  Constant* contents = ConstantDataArray::getString(home.getContext(), bytes, false);
  auto* embedded = new GlobalVariable(home, contents->getType(), true, GlobalValue::PrivateLinkage,
                                      contents, "rasm.bitcode");
  embedded->setAlignment(Align(4));
  return embedded;
}

void add_prefix(Function& handler, GlobalVariable& bitcode, bool sliced) {
  LLVMContext& context = handler.getContext();
  Type* wide = Type::getInt64Ty(context);
  Type* narrow = Type::getInt32Ty(context);
  Constant* distance =
      ConstantExpr::getSub(ConstantExpr::getPtrToInt(&bitcode, wide),
                           ConstantExpr::getPtrToInt(DSOLocalEquivalent::get(&handler), wide));
  handler.setPrefixData(ConstantStruct::getAnon(
      {ConstantInt::get(wide, StepPrefix::magic + (sliced ? 1 : 0)),
       ConstantExpr::getTrunc(distance, narrow),
       ConstantInt::get(narrow, bitcode.getValueType()->getArrayNumElements())}));
}

struct EmbedSteps : PassInfoMixin<EmbedSteps> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    const DenseMap<Function*, Function*> slices = take_slices(module);
    DenseMap<Function*, GlobalVariable*> embedded;
    for (Function& handler : module) {
      Function* slice = slices.lookup(&handler);
      Function& source = slice != nullptr ? *slice : handler;
      if (!is_handler(handler) ||
          !is_self_contained(source, slice != nullptr ? longest_slice : longest_step))
        continue;
      GlobalVariable*& bitcode = embedded[&source];
      if (bitcode == nullptr) bitcode = embed(source);
      add_prefix(handler, *bitcode, slice != nullptr);
    }
    return PreservedAnalyses::none();
  }
};

void register_passes(PassBuilder& builder) {
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(EmbedSteps());
        passes.addPass(GlobalDCEPass());
      });
}

}  // namespace
}  // namespace rasm::jit

// NOLINTNEXTLINE(readability-identifier-naming): the name that LLVM looks for.
extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "rasm-embed-steps", "1", rasm::jit::register_passes};
}

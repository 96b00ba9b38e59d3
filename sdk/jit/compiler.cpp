// The module's entry: regions go through a few cheap passes and ORC to the host's machine code.
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/EHFrameRegistrationPlugin.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar.h>

#include "rasm/core/diagnostic.hpp"
#include "translator.hpp"

namespace rasm::jit {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw Error("the loop compiler failed: " + llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> outcome) {
  check(outcome.takeError());
  return std::move(*outcome);
}

orc::JITTargetMachineBuilder describe_host() {
  // These passes took a third of the time and made the code no faster. This LLVM is the module's
  // own.
  constexpr std::array options{
      "rasm",         "-disable-post-ra",     "-enable-misched=false", "-disable-lsr",
      "-disable-cgp", "-disable-machine-cse", "-disable-machine-licm", "-disable-machine-sink"};
  llvm::cl::ParseCommandLineOptions(options.size(), options.data());
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  orc::JITTargetMachineBuilder host = checked(orc::JITTargetMachineBuilder::detectHost());
  host.setCodeModel(llvm::CodeModel::Small).setRelocationModel(llvm::Reloc::PIC_);
  host.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return host;
}

/// Called handlers report faults by exceptions, which must be able to pass through compiled code.
std::unique_ptr<orc::LLJIT> make_linker(const orc::JITTargetMachineBuilder& host) {
  auto jit = checked(orc::LLJITBuilder()
                         .setJITTargetMachineBuilder(host)
                         .setPlatformSetUp(orc::setUpInactivePlatform)
                         .create());
  llvm::cast<orc::ObjectLinkingLayer>(jit->getObjLinkingLayer())
      .addPlugin(checked(orc::EHFrameRegistrationPlugin::Create(jit->getExecutionSession())));
  return jit;
}

class Compiler {
 public:
  void compile(std::span<Region> regions) {
    llvm::Module module("", context_);
    module.setDataLayout(machine_->createDataLayout());
    module.setTargetTriple(machine_->getTargetTriple());
    std::vector<std::pair<Region*, std::string>> made;
    for (Region& region : regions) {
      llvm::Function* function = translate(region, steps_, module);
      if (function == nullptr) continue;
      function->setName("region" + llvm::Twine(++count_));
      // Without these, LLVM keeps to 256 bits on some hosts that have 512.
      function->addFnAttr("prefer-vector-width", "512");
      function->addFnAttr("min-legal-vector-width", "512");
      made.emplace_back(&region, function->getName());
    }
    if (made.empty()) return;
    tidy(module);
    check(jit_->addObjectFile(checked(orc::SimpleCompiler(*machine_)(module))));
    for (const auto& [region, name] : made)
      region->code = checked(jit_->lookup(name)).toPtr<MicroOp::Handler>();
  }

 private:
  /// The steps were optimised when they were built. What is left is to join them up.
  void tidy(llvm::Module& module) const {
    llvm::legacy::PassManager passes;
    passes.add(llvm::createTargetTransformInfoWrapperPass(machine_->getTargetIRAnalysis()));
    passes.add(llvm::createSROAPass());
    passes.add(llvm::createEarlyCSEPass());
    passes.add(llvm::createInstructionCombiningPass());
    passes.add(llvm::createCFGSimplificationPass());
    passes.run(module);
  }

  orc::JITTargetMachineBuilder host_ = describe_host();
  std::unique_ptr<llvm::TargetMachine> machine_ = checked(host_.createTargetMachine());
  std::unique_ptr<orc::LLJIT> jit_ = make_linker(host_);
  llvm::LLVMContext context_;
  StepLibrary steps_{context_};
  u64 count_ = 0;
};

}  // namespace
}  // namespace rasm::jit

extern "C" [[gnu::visibility("default")]] void rasm_compile(std::span<rasm::jit::Region> regions) {
  // Never destroyed, since other threads may run its code until the process ends.
  static auto* const compiler = new rasm::jit::Compiler;
  compiler->compile(regions);
}

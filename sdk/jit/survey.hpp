// Decides how each instruction of a region is to be compiled.
#pragma once

#include <llvm/IR/Module.h>

#include "interface.hpp"

namespace rasm::jit {

/// The handlers' bitcode, read as it is first needed.
class StepLibrary {
 public:
  struct Step {
    llvm::Function* function = nullptr;  ///< Null if the handler has none.
    bool sliced = false;
  };

  explicit StepLibrary(llvm::LLVMContext& context) : context_(&context) {}
  Step find(MicroOp::Handler handler);

 private:
  llvm::LLVMContext* context_;
  llvm::DenseMap<const char*, std::unique_ptr<llvm::Module>> modules_;
};

/// Whole instructions that are treated alike.
struct Stretch {
  enum class Treatment : u8 {
    called,
    unrolled,  ///< Inlined once for each slice, so values can stay in host registers around a loop.
    looped,    ///< Inlined once, in a loop over the slices: less code, and fewer values at a time.
  };

  Treatment treatment;
  u32 first;
  u32 end;
};

/// Tries each step out in `scratch`, and leaves that as it was.
std::vector<Stretch> survey(Region& region, StepLibrary& steps, llvm::Module& scratch);

}  // namespace rasm::jit

// Makes a region into a function with a handler's signature.
#pragma once

#include "survey.hpp"

namespace rasm::jit {

/// Null if none of the region can be inlined.
llvm::Function* translate(Region& region, StepLibrary& steps, llvm::Module& module);

}  // namespace rasm::jit

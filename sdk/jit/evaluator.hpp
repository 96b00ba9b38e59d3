// Runs a step's bitcode with its arguments known, and leaves code for what is not.
//
// Reads of the micro-op become constants, branches on them vanish, and accesses at fixed places in
// the wave go to the wave's model. A step that does anything else with the wave, stores elsewhere
// or calls out is refused, and the compiled code calls its handler instead.
#pragma once

#include "interface.hpp"
#include "wave_model.hpp"

namespace rasm::jit {

struct Refusal {};

/// The code around one step.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  virtual Value* load_scalar(RegisterOffset offset, Type* type) = 0;
  virtual void store_scalar(RegisterOffset offset, Value* value) = 0;
  virtual Value* load_row(RegisterOffset offset) = 0;
  virtual void store_row(RegisterOffset offset, Value* value) = 0;
  virtual Value* load_mask(RegisterOffset offset) = 0;
  virtual void store_mask(RegisterOffset offset, Value* value) = 0;
  virtual void doubt(Value* lanes) = 0;

  /// Hands over to the interpreter if the condition holds.
  virtual void give_up_if(Value* condition) = 0;
  /// If the condition holds, does what `way` makes, and goes on at the micro-op that it gives.
  virtual void leave_if(Value* condition, llvm::function_ref<Value*()> way) = 0;
};

struct StepCall {
  llvm::Function* step;
  Region::Op* op;
  Value* op_address;
  Value* first_lane = nullptr;  ///< For a slice function.
};

/// Throws `Refusal`.
void evaluate(Builder& builder, Surroundings& surroundings, const StepCall& call);

}  // namespace rasm::jit

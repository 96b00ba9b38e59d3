// A wave's registers as values of the code being made, in front of their places in memory.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>

#include "rasm/core/slice.hpp"

namespace rasm::jit {

using Builder = llvm::IRBuilder<>;
using llvm::Type;
using llvm::Value;

/// Gives what memory holds at an offset: by a load, or as a value that a loop carries.
using Fetch = llvm::function_ref<Value*(RegisterOffset, Type*)>;

Value* byte_address(Builder& builder, Value* base, i64 offset);
/// The same bits as another type of the same size, pointers included.
Value* recast(Builder& builder, Value* value, Type* type);
llvm::FixedVectorType* slice_of(Type* element);

/// The lanes of one slice that EXEC has on.
struct ActiveLanes {
  Value* exec = nullptr;
  Value* first = nullptr;

  bool all() const;
  Value* bits(Builder& builder) const;
  Value* flags(Builder& builder) const;
  auto operator<=>(const ActiveLanes&) const = default;
};

/// The `Wave` itself, which accesses of any size may cut up as they like.
class Scalars {
 public:
  Scalars(Builder& builder, Fetch fetch, u32 lanes);

  Value* load(RegisterOffset offset, Type* type);
  /// A store to `lane_mask` is only noted, since that follows from EXEC.
  void store(RegisterOffset offset, Value* value);
  /// Says what memory is known to hold.
  void assume(RegisterOffset offset, Value* value);
  Value* exec();
  void commit(Value* wave);

 private:
  struct Byte {
    Value* source = nullptr;
    u8 index = 0;  ///< In the source.
    bool dirty = false;
  };

  u32 size_of(Type* type) const;
  u32 count_while(RegisterOffset offset, u32 most, llvm::function_ref<bool(u32)> holds) const;
  Value* piece(RegisterOffset offset, u32 size);

  Builder* builder_;
  Fetch fetch_;
  u32 lanes_;
  bool lane_mask_stale_ = false;
  std::array<Byte, sizeof(Wave)> bytes_{};
};

/// Slices of vector registers. A result is blended with its inactive lanes only when a reader under
/// another EXEC, or memory, needs that.
class Rows {
 public:
  Rows(Builder& builder, Fetch fetch) : builder_(&builder), fetch_(fetch) {}

  /// Right in the active lanes.
  Value* read(RegisterOffset offset, const ActiveLanes& active);
  void write(RegisterOffset offset, Value* value, const ActiveLanes& active);
  Value* whole(RegisterOffset offset);
  /// Those below `end` whose old values were used, and that a commit would change.
  std::vector<RegisterOffset> overwritten_inputs(RegisterOffset end) const;
  /// Stores results that replace no input where they are made, which frees their host registers.
  /// Right only in straight code, which makes them all again if it is run again.
  void commit_early(Value* base, RegisterOffset end);
  /// Rows from `end` on are temporaries.
  void commit(Value* base, RegisterOffset end);

 private:
  struct Row {
    Value* whole = nullptr;
    Value* latest = nullptr;  ///< Not yet blended into `whole`.
    ActiveLanes latest_lanes;
    bool input = false;
    bool dirty = false;
  };

  Builder* builder_;
  Fetch fetch_;
  std::map<RegisterOffset, Row> rows_;
};

/// Lanes whose results may be wrong, gathered so that one branch covers many operations.
class Doubts {
 public:
  void add(Value* lanes, const ActiveLanes& active);
  /// Whether any active lane is in doubt; null if none can be. Forgets them.
  Value* settle(Builder& builder);

 private:
  std::vector<std::pair<Value*, ActiveLanes>> doubts_;
};

}  // namespace rasm::jit

// Builds a kernel for any target from values and memory ops: no register numbers, waits or no-ops.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rasm/builder/descriptors.hpp"
#include "rasm/code_object/writer.hpp"
#include "rasm/core/memory_op.hpp"

namespace rasm {

struct KernelOptions {
  /// The workgroup's size. Without it, any size is allowed that the kernel's registers leave room
  /// for.
  std::optional<Dim3> block{};
  /// Lower limits than the target's, for the sake of occupancy.
  std::optional<u32> max_vgprs{};
  std::optional<u32> max_sgprs{};
  // The most dwords that one instruction may move.
  u32 load_global_width = 4;
  u32 store_global_width = 4;
  u32 load_local_width = 4;
  u32 store_local_width = 4;
  u32 load_buffer_width = 4;
  u32 store_buffer_width = 4;
  u32 load_scalar_width = 16;
  u32 store_scalar_width = 4;
  // For debugging: wait for everything after each such instruction.
  bool wait_after_load = false;
  bool wait_after_store = false;
};

enum class ArgumentAccess : u8 { read_write, read_only, write_only };

/// `base + index + offset`, in bytes. The base is a pointer, an LDS address or a buffer.
struct Address {
  Address(const Value& start, const Value& bytes = {}, i64 constant = 0)
      : base(start), index(bytes), offset(constant) {}
  Address(const Buffer& buffer, const Value& bytes = {}, i64 constant = 0)
      : Address(buffer.descriptor(), bytes, constant) {}

  Value base;
  Value index;
  i64 offset;
};

/// How much of a value is loaded or stored.
struct Portion {
  u32 bytes = 0;      ///< The first so many; 0 is all.
  bool high = false;  ///< One or two bytes at bit 16. A load keeps the lower half.
};

/// Sums of `m` x `n` elements gain the product of A, `m` x `k`, and B, `k` x `n`. A target whose
/// instructions have a smaller `k` uses several.
struct MatrixShape {
  u32 m = 16;
  u32 n = 16;
  u32 k = 32;
  Type a = Type::f16;
  Type b = a;
  Type sums = Type::f32;

  bool operator==(const MatrixShape&) const = default;
};

enum class MatrixRole : u8 { a, b, sums };

/// A matrix in memory. `stride` is the bytes from one row to the next, or one column to the next.
struct MatrixAddress {
  MemoryKind kind;
  Address start;
  Value stride;
  bool column_major = false;
};

struct Label {
  u32 index = 0;
};

/// For one thread at a time. Whatever is wrong, or beyond the target, throws `Error`.
class KernelBuilder {
 public:
  KernelBuilder(const Target& target, std::string name, const KernelOptions& options = {});
  KernelBuilder(KernelBuilder&&) noexcept;
  KernelBuilder& operator=(KernelBuilder&&) noexcept;
  ~KernelBuilder();

  const Target& target() const;

  // Arguments, in the order of their declaration.
  Value pointer(std::string_view name, ArgumentAccess access = ArgumentAccess::read_write);
  Value argument(std::string_view name, Type type, u32 count = 1);

  // Each axis is 0, 1 or 2.
  Value local_id(u32 axis);
  Value group_id(u32 axis);
  Value global_id(u32 axis);
  Value group_size(u32 axis);
  Value group_count(u32 axis);
  Value lane_id();
  /// The wave's place in its workgroup.
  Value wave_id();

  /// Allocates LDS, and gives its address.
  Value lds(std::string_view name, u64 bytes, u32 alignment = 16);

  /// Consecutive registers, whose first is a multiple of `alignment` and of what the target needs.
  Variable variable(Storage storage, Type type, u32 count = 1, u32 alignment = 1);
  Variable scalar(Type type, u32 count = 1) { return variable(Storage::scalar, type, count); }
  Variable vector(Type type, u32 count = 1) { return variable(Storage::vector, type, count); }
  Variable accumulator(Type type, u32 count = 1) {
    return variable(Storage::accumulator, type, count);
  }
  /// These start as a copy. A per-lane condition is a `mask`.
  Variable scalar(const Value& initial) {
    return scalar(initial.type(), initial.count()) = initial;
  }
  Variable vector(const Value& initial);

  Value load(MemoryKind kind, const Address& from, Type type, u32 count = 1);
  /// As `u32` elements, or as `u8` if the bytes do not fill their dwords.
  Value load(MemoryKind kind, const Address& from, u32 bytes);
  void load(MemoryKind kind, const Address& from, const Variable& into, Portion portion = {});
  void store(MemoryKind kind, const Address& to, const Value& data, Portion portion = {});

  // The same, by kind. `size` is a number of bytes, or a type.
  Value load_scalar(const Address& from, auto... size) {
    return load(MemoryKind::scalar, from, size...);
  }
  Value load_global(const Address& from, auto... size) {
    return load(MemoryKind::global, from, size...);
  }
  Value load_local(const Address& from, auto... size) {
    return load(MemoryKind::local, from, size...);
  }
  Value load_buffer(const Address& from, auto... size) {
    return load(MemoryKind::buffer, from, size...);
  }
  void store_scalar(const Address& to, const Value& data, Portion portion = {}) {
    store(MemoryKind::scalar, to, data, portion);
  }
  void store_global(const Address& to, const Value& data, Portion portion = {}) {
    store(MemoryKind::global, to, data, portion);
  }
  void store_local(const Address& to, const Value& data, Portion portion = {}) {
    store(MemoryKind::local, to, data, portion);
  }
  void store_buffer(const Address& to, const Value& data, Portion portion = {}) {
    store(MemoryKind::buffer, to, data, portion);
  }

  /// Two 16-bit elements from two places, in one register.
  Value load_and_pack(MemoryKind kind, const Address& low, const Address& high, Type type);
  void pack_and_store(MemoryKind kind, const Address& to, std::initializer_list<Value> values) {
    store(kind, to, pack(values));
  }

  /// What one transposing instruction gives a lane, and the LDS that each lane's address covers.
  TransposeWidth transpose_width(Type element) const;
  /// One instruction's worth, unless `count` asks for more; those follow at the padded width.
  Value load_transposed(const Address& from, Type element, u32 count = 0);

  Buffer buffer(const Value& base, const Value& bytes);
  /// Each lane's bytes go in the widest pieces that the target and `load_buffer_width` allow. A
  /// piece takes a slot of 4 bytes, or of 16 if it is larger; the first pieces of a wave lie at
  /// `local` by lane, and each further piece a workgroup's worth of slots on. Changes M0.
  void load_buffer_to_local(const Address& from, const Value& local, u32 bytes);

  /// Two descriptor groups for up to two dimensions, else four.
  Value tensor(const TensorTile& tile);
  void load_tensor(const Value& descriptor);
  void store_tensor(const Value& descriptor);

  /// The workgroup's waves meet, and then see each other's earlier stores.
  void barrier();

  /// A wave's registers for one matrix, in the target's layout.
  Variable fragment(const MatrixShape& shape, MatrixRole role);
  void load_matrix(const MatrixShape& shape, MatrixRole role, const MatrixAddress& from,
                   const Variable& into);
  Value load_matrix(const MatrixShape& shape, MatrixRole role, const MatrixAddress& from);
  void store_matrix(const MatrixShape& shape, const MatrixAddress& to, const Value& sums);
  void multiply_accumulate(const MatrixShape& shape, const Variable& sums, const Value& a,
                           const Value& b);

  // A condition that differs between lanes narrows EXEC; one that does not is a plain branch.
  template <class Then>
  void when(const Value& condition, const Then& then) {
    begin_if(condition);
    then();
    end_if();
  }
  template <class Then, class Otherwise>
  void when(const Value& condition, const Then& then, const Otherwise& otherwise) {
    begin_if(condition);
    then();
    begin_else();
    otherwise();
    end_if();
  }
  /// Repeats until every lane has left by `break_if`.
  template <class Body>
  void loop(const Body& body) {
    begin_loop();
    body();
    end_loop();
  }
  /// `body(i)` for `i = first; i < end; i += step`; while `i > end` if the step is a negative
  /// number.
  template <class Body>
  void for_range(const Value& first, const Value& end, const Value& step, const Body& body) {
    const bool per_lane = first.raw().per_lane() || end.raw().per_lane() || step.raw().per_lane();
    Variable index = variable(per_lane ? Storage::vector : Storage::scalar, (first + end).type());
    index = first;
    loop([&] {
      break_if_reached(index, end, step);
      body(Value(index));
      index += step;
    });
  }
  void break_if(const Value& condition);
  /// The test of `for_range`.
  void break_if_reached(const Value& index, const Value& end, const Value& step);
  void begin_if(const Value& condition);
  void begin_else();
  void end_if();
  void begin_loop();
  void end_loop();

  /// Any instruction of the target, by any generation's name. `%0`, `%1[2:3]` and so on are the
  /// operands; those that it writes must be variables.
  void emit(std::string_view text, std::initializer_list<Value> operands = {});
  /// A branch's operand is an expression whose index is a label's.
  void emit(const Instruction& instruction);
  Label label(std::string_view name = "");
  void place(Label label);
  /// Such as `branch("s_cbranch_vccnz", label)`.
  void branch(std::string_view name, Label to);

  // The first of these ends the kernel, allocates its registers and inserts waits and no-ops.
  CodeObject finish();
  /// For `make_code_object`, which takes several kernels. Its code is the builder's.
  KernelImage image();
  /// A whole file for `rasm as` or llvm-mc, with the values' names in comments.
  std::string assembly();

 private:
  friend class builder::KernelDraft;
  std::unique_ptr<builder::KernelDraft> kernel_;
};

}  // namespace rasm

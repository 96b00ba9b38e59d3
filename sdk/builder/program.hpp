// A kernel's instructions on virtual registers, from when they are emitted until they are placed.
#pragma once

#include <bit>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "rasm/core/diagnostic.hpp"
#include "rasm/core/lowering.hpp"
#include "rasm/core/target.hpp"

namespace rasm::builder {

inline constexpr u32 nothing = ~u32{0};

/// A mistake that shows only once the kernel is whole. `source` is as given to `set_source`.
class LateError : public Error {
 public:
  LateError(const std::string& message, u32 source) : Error(message), source_(source) {}
  u32 source() const { return source_; }

 private:
  u32 source_;
};

struct VirtualRegister {
  enum class Kind : u8 {
    result,    ///< Each dword is written once, before it is read.
    variable,  ///< Written at will.
    input,     ///< A hardware register that the entry code reads.
    pinned,    ///< A hardware register that the kernel names; nothing else goes there.
  };

  Storage storage = Storage::vector;
  Kind kind = Kind::result;
  Type type = Type::u32;
  u16 dwords = 1;
  u16 alignment = 1;
  u32 number = nothing;  ///< Of its first register, once it is placed.
  u32 reads = 0;
  u32 written_at = 0;  ///< By `Program::clock`.
  u32 region = 0;      ///< The branch or loop that it was made in.
  u32 name = nothing;
  u32 source = 0;
};

/// An instruction's use of some dwords of a virtual register.
struct Mention {
  enum Flag : u8 {
    read = 1,
    written = 2,
    partial = 4,  ///< The write keeps some of what was there.
    early = 8,    ///< The write must not land on a source.
    birth = 16,   ///< No instruction: the variable holds nothing here.
  };

  u32 value = 0;
  u16 offset = 0;
  u16 dwords = 0;
  u8 flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

/// An instruction, packed, or a mark between instructions.
struct Step {
  enum Flag : u16 {
    is_label = 1 << 0,
    is_birth = 1 << 1,
    dead = 1 << 2,
    pure = 1 << 3,          ///< Its group can go if nothing reads what the group writes.
    starts_group = 1 << 4,  ///< A group is what one operation was lowered to.
    copy = 1 << 5,
    guards_scc = 1 << 6,  ///< Saves or restores the author's SCC around its group.
    needs_scc = 1 << 7,   ///< These two are only for the author's own instructions.
    sets_scc = 1 << 8,
    sets_exec = 1 << 9,
    divergent = 1 << 10,  ///< EXEC may be other than it was at the start.
    crosses_lanes = 1 << 11,
    native = 1 << 12,
    unchecked = 1 << 13,
  };

  Opcode opcode = no_opcode;
  Opcode paired = no_opcode;
  u16 flags = 0;
  u8 form = Instruction::any_form;
  Flow flow = Flow::next;
  u8 slots = 0;  ///< A bit for each operand that is present.
  u8 mention_count = 0;
  u32 first_operand = 0;
  u32 first_mention = 0;
  u32 modifiers = nothing;
  u32 label = nothing;  ///< Its own, or its destination.
  u32 source = 0;

  bool has(u16 flag) const { return (flags & flag) != 0; }
  bool is_instruction() const { return !has(is_label | is_birth); }
};

class Program final : public Emitter {
 public:
  /// What an operation's instructions are, beyond what each says of itself.
  enum class Group : u8 {
    pure,
    effect,
    memory,
    control,  ///< May branch, and so cannot keep the author's SCC.
    native,   ///< The author's own instruction, and the copies that make it legal.
  };

  explicit Program(const Target& target);

  const Target& target() const { return *target_; }
  const Lowering& lowering() const { return *lowering_; }

  RegisterValue temporary(Storage storage, Type type = Type::u32, u32 count = 1) override;
  void emit(const Instruction& instruction, bool is_copy) override;

  template <class Lower>
  void group(Group kind, const Lower& lower) {
    open_group(kind);
    lower();
    close_group();
  }
  /// Puts what `generate` emits before the body, where it serves every branch of the kernel.
  template <class Generate>
  void hoist(const Generate& generate) {
    if (hoisting_) return generate();
    const u32 region = std::exchange(region_, 0);
    toggle_hoisting();
    generate();
    toggle_hoisting();
    region_ = region;
  }
  /// A value that the entry code is to set.
  RegisterValue entry_value(Storage storage, Type type, u32 count = 1);
  /// Says that a variable holds nothing yet, even if this is in a loop.
  void mark_birth(const RegisterValue& variable);
  /// Makes the current memory group wait after each of its accesses.
  void wait_after_accesses() { waits_ = true; }
  /// Marks what follows with the caller's number for a place in its source.
  void set_source(u32 source) { source_ = source; }

  u32 new_label(std::string_view name = "");
  void place(u32 label);
  u32 label_count() const { return static_cast<u32>(labels_.size()); }
  std::string_view label_name(u32 label) const { return name_at(labels_[label].name); }

  /// Values made until `close_region` cannot be used after it. Gives the region that it is in.
  u32 open_region();
  void close_region(u32 outer);
  bool in_scope(const RegisterValue& value) const {
    return open_regions_[values_[value.index].region];
  }
  void mark_divergent(u32 first_step);

  /// Counts instructions and labels as they are emitted.
  u32 clock() const { return clock_; }
  /// Whether the value is still what it was at that time, on every path to here.
  bool unchanged_since(const RegisterValue& value, u32 time) const;

  void set_name(const RegisterValue& value, std::string_view name);
  std::string_view name(u32 value) const { return name_at(values_[value].name); }
  /// For messages.
  std::string describe(u32 value) const;

  /// Joins the hoisted code to the body, and drops what nothing needs.
  void prune();
  /// Puts what `generate` emits before everything else.
  template <class Generate>
  void prepend(const Generate& generate) {
    hoist(generate);
    join_hoisted();
  }
  /// Leads each branch that goes far through a chain of short ones.
  void relay_far_branches();

  std::span<const Step> steps() const { return steps_; }
  std::span<const Mention> mentions(const Step& step) const {
    return {mentions_.data() + step.first_mention, step.mention_count};
  }
  std::span<VirtualRegister> values() { return values_; }
  std::span<const VirtualRegister> values() const { return values_; }
  /// With its registers placed, if they are by now.
  Instruction instruction(const Step& step) const;

 private:
  struct LabelState {
    u32 name = nothing;
    bool placed = false;
  };

  std::string_view name_at(u32 name) const {
    return name == nothing ? std::string_view() : names_[name];
  }
  u32 add_name(std::string_view name);
  void open_group(Group kind);
  void close_group();
  void toggle_hoisting();
  void join_hoisted();
  Step& add_step(u16 flags);
  void store_operands(Step& step, const Instruction& instruction);
  void note_use(Step& step, const RegisterUse& use);
  void add_mention(Step& step, const Mention& mention);
  u32 hardware_register(OperandKind file, u32 number);
  void wait_for_everything();

  void check_labels() const;
  bool sweep_group(std::span<Step> group);
  void kill(Step& step);
  void forward_copy(Step& producer, Step& copy);

  const Target* target_;
  const Lowering* lowering_;
  const Scheduling* scheduling_;
  u32 general_scalars_;

  std::vector<Step> steps_;
  std::vector<Step> set_aside_;  ///< The hoisted code, or the body while that is being added to.
  std::vector<Operand> operands_;
  std::vector<Modifiers> modifiers_;
  std::vector<Mention> mentions_;
  std::vector<VirtualRegister> values_;
  std::vector<std::string> names_;
  std::vector<LabelState> labels_;
  std::vector<bool> open_regions_{true};
  std::map<std::pair<OperandKind, u32>, u32> hardware_registers_;

  Group group_ = Group::control;
  u32 group_start_ = 0;
  RegisterValue saved_scc_;
  bool group_set_scc_ = false;
  bool waits_ = false;
  bool hoisting_ = false;
  bool author_set_scc_ = false;
  bool scc_set_in_block_ = false;
  bool scc_crosses_blocks_ = false;
  u32 region_ = 0;
  u32 source_ = 0;
  u32 clock_ = 0;
  u32 block_began_ = 0;  ///< The time of the last label.
};

}  // namespace rasm::builder

// Puts compiled code in the place of one program's micro-ops, and takes it out again.
#pragma once

#include <map>

#include "code_cache.hpp"
#include "rasm/emulator/jit.hpp"

namespace rasm::emulator {

class Patcher {
 public:
  Patcher(Jit mode, const RegisterLayout& layout) : mode_(mode), layout_(layout) {}

  Jit mode() const { return mode_; }
  const RegisterLayout& layout() const { return layout_; }

  /// Takes a block that has just been bound. Throws `Error` if `Jit::always` cannot compile.
  void adopt(std::span<MicroOp> block);
  /// Installs whatever has been compiled since the last call.
  void catch_up() {
    if (mode_ != Jit::off && CodeCache::instance().version() != version_) patch_all();
  }

  /// The block that holds a micro-op, from that one on; empty if there is none.
  std::span<const MicroOp> rest_of_block(const MicroOp* op) const;
  bool starts_block(const MicroOp* op) const { return blocks_.contains(op); }
  const Compiled* installed_at(const MicroOp* op) const;
  void remove(const MicroOp* op);

  /// The micro-ops from `op` to its block's end, as they were bound. Valid until the next call.
  Entrance entrance(const MicroOp* op);

 private:
  struct Patch {
    MicroOp* op;
    const Compiled* compiled;
  };

  void patch_all();
  void patch(std::span<MicroOp> block);

  Jit mode_;
  RegisterLayout layout_;
  u64 version_ = CodeCache::instance().version();
  std::map<const MicroOp*, std::span<MicroOp>, std::greater<>> blocks_;
  std::map<const MicroOp*, Patch> patches_;
  std::vector<MicroOp> unpatched_;
};

/// A region of the first `size` micro-ops.
jit::Region make_region(const Entrance& entrance, std::size_t size, const RegisterLayout& layout);

}  // namespace rasm::emulator

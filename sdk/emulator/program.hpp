// One thread's micro-ops for a kernel, bound block by block as waves first reach them.
#pragma once

#include <map>
#include <vector>

#include "rasm/core/codec.hpp"
#include "rasm/core/emulation.hpp"
#include "rasm/core/observer.hpp"
#include "rasm/core/target.hpp"
#include "rasm/emulator/device_memory.hpp"
#include "tier/patcher.hpp"

namespace rasm::emulator {

/// The words from `address` to the end of its allocation; none if there is no code there.
std::span<const u32> code_at(const AddressMap& memory, u64 address);

/// Runs micro-ops until the wave stops.
inline void run_slice(Wave& wave) {
  for (const MicroOp* op = wave.next; op != nullptr; op = op->run(wave, op)) wave.current = op;
}

class Program final : Binder {
 public:
  Program(const Target& target, const AddressMap& memory, const DispatchState& dispatch,
          const Dispatcher& dispatcher, Jit jit = default_jit());

  Patcher& patcher() { return patcher_; }
  const Block& block_at(u64 start, u32 start_mode);

 private:
  /// Until it is bound, its entry is a stub that binds it.
  struct LazyBlock : Block {
    MicroOp stub;
    u32 mode = 0;
    Program* program = nullptr;
  };

  static const MicroOp* enter(Wave& wave, LazyBlock* const& block, const MicroOp* next);
  void bind_block(LazyBlock& block);
  void bind_instruction(u64 start, bool starts_block);
  void decode_and_bind(bool starts_block);

  const Block& block(u64 target) override { return block_at(target, mode); }
  void end_block() override { ended_ = true; }
  bool observed(Space space) const override;
  bool cached() const override { return dispatcher_->cache != nullptr; }
  MicroOp& append(MicroOp::Handler handler) override;
  std::pmr::memory_resource& arena() override { return arena_; }

  const Target* target_;
  const AddressMap* memory_;
  const Dispatcher* dispatcher_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::map<std::pair<u64, u32>, LazyBlock> blocks_{&arena_};
  Patcher patcher_;
  std::vector<MicroOp> draft_;
  std::vector<std::unique_ptr<Error>> failures_;
  bool ended_ = false;
};

}  // namespace rasm::emulator

#include "program.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rasm::emulator {
namespace {

// A block runs on past conditional branches and, while it is short, past other blocks' starts:
// some code is bound twice, but hot loops are straight lines.
constexpr u32 short_block = 48;
constexpr u32 longest_block = 512;

const MicroOp* go_on(Wave& /*wave*/, const Block* const& block, const MicroOp* /*next*/) {
  return block->entry;
}

void raise(Wave& /*wave*/, const Error* const& error) { throw Error(*error); }

}  // namespace

std::span<const u32> code_at(const AddressMap& memory, u64 address) {
  const Allocation* allocation = memory.find(address);
  if (allocation == nullptr || address % 4 != 0) return {};
  return {reinterpret_cast<const u32*>(allocation->at(address)),
          (allocation->address + allocation->size - address) / 4};
}

Program::Program(const Target& target, const AddressMap& memory, const DispatchState& dispatch,
                 const Dispatcher& dispatcher, Jit jit)
    : target_(&target), memory_(&memory), dispatcher_(&dispatcher), patcher_(jit, dispatch.layout) {
  descriptor = dispatch.descriptor;
  layout = dispatch.layout;
}

const Block& Program::block_at(u64 start, u32 start_mode) {
  const auto [found, is_new] = blocks_.try_emplace({start, start_mode});
  LazyBlock& block = found->second;
  if (is_new) {
    block.entry = &block.stub;
    block.stub.run = &run_step<enter, LazyBlock*>;
    block.stub.address = start;
    new (block.stub.storage.data()) LazyBlock*(&block);
    block.mode = start_mode;
    block.program = this;
  }
  return block;
}

const MicroOp* Program::enter(Wave& /*wave*/, LazyBlock* const& block, const MicroOp* /*next*/) {
  if (block->entry == &block->stub) block->program->bind_block(*block);
  return block->entry;
}

void Program::bind_block(LazyBlock& block) {
  draft_.clear();
  ended_ = false;
  mode = block.mode;
  bind_instruction(block.stub.address, true);
  for (u32 count = 1; !ended_; ++count) {
    if (count >= longest_block ||
        (count >= short_block && blocks_.contains({next_address, mode}))) {
      emit<go_on>(&block_at(next_address, mode));
      break;
    }
    bind_instruction(next_address, false);
  }
  // With a gap after it, or a jump to the next block in memory would pass for going straight on.
  MicroOp* ops = std::pmr::polymorphic_allocator<MicroOp>(&arena_).allocate(draft_.size() + 1);
  std::ranges::uninitialized_copy(draft_, std::span(ops, draft_.size()));
  block.entry = ops;
  patcher_.adopt({ops, draft_.size()});
}

void Program::bind_instruction(u64 start, bool starts_block) {
  const std::size_t bound = draft_.size();
  address = start;
  try {
    decode_and_bind(starts_block);
  } catch (const Error& error) {
    draft_.resize(bound);
    const Error* kept = failures_.emplace_back(std::make_unique<Error>(error)).get();
    emit<raise>(kept);
    end_block();
  }
}

void Program::decode_and_bind(bool starts_block) {
  const std::span<const u32> words = code_at(*memory_, address);
  if (words.empty()) throw Error("the wave has left the code; is an s_endpgm missing?");
  Site site{.address = address, .mode = mode, .starts_block = starts_block};
  const Decoded decoded = target_->codec().decode(words, site.instruction);
  if (decoded.reading == Reading::graphics)
    throw Error("graphics instructions cannot run on the emulator");
  if (decoded.reading == Reading::invalid)
    throw Error(fmt::format("{:#010x} is an illegal instruction on {}", words[0], target_->name()));

  site.next_address = address + 4 * decoded.size;
  begin_instruction(address, site.next_address);
  Observer* observer = dispatcher_->observer;
  const Site* kept = observer != nullptr ? keep(site) : nullptr;
  if (kept != nullptr) observer->bind_before(*kept, *this);
  target_->emulation().bind(site.instruction, *this);
  if (kept != nullptr) observer->bind_after(*kept, *this);
}

bool Program::observed(Space space) const {
  return dispatcher_->observer != nullptr && dispatcher_->observer->watches(space);
}

MicroOp& Program::append(MicroOp::Handler handler) {
  return draft_.emplace_back(MicroOp{.run = handler, .address = address});
}

}  // namespace rasm::emulator

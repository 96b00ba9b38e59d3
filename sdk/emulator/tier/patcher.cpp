#include "patcher.hpp"

#include <utility>

namespace rasm::emulator {

jit::Region make_region(const Entrance& entrance, std::size_t size, const RegisterLayout& layout) {
  jit::Region region{.layout = layout};
  for (const MicroOp& op : entrance.ops.first(size)) region.ops.push_back({.copy = op});
  return region;
}

void Patcher::adopt(std::span<MicroOp> block) {
  if (mode_ == Jit::off) return;
  blocks_.emplace(block.data(), block);
  CodeCache& cache = CodeCache::instance();
  if (mode_ == Jit::always) {
    const Entrance start{block, nullptr};
    jit::Region region = make_region(start, block.size(), layout_);
    for (jit::Region::Op& op : region.ops) op.loops = true;
    if (cache.find_same(start, region) == nullptr) cache.compile({{std::move(region)}, {nullptr}});
  }
  if (cache.size() != 0) patch(block);
}

std::span<const MicroOp> Patcher::rest_of_block(const MicroOp* op) const {
  const auto found = blocks_.lower_bound(op);
  if (found == blocks_.end() || op >= std::to_address(found->second.end())) return {};
  return found->second.subspan(op - found->first);
}

const Compiled* Patcher::installed_at(const MicroOp* op) const {
  const auto found = patches_.find(op);
  return found == patches_.end() ? nullptr : found->second.compiled;
}

void Patcher::remove(const MicroOp* op) {
  const Patch patch = patches_.extract(op).mapped();
  patch.op->run = patch.compiled->region.ops.front().copy.run;
}

Entrance Patcher::entrance(const MicroOp* op) {
  const auto own_handler = [&](const MicroOp& bound) {
    const Compiled* compiled = installed_at(&bound);
    return compiled != nullptr ? compiled->region.ops.front().copy.run : bound.run;
  };
  unpatched_.clear();
  for (const MicroOp& bound : rest_of_block(op))
    unpatched_.emplace_back(bound).run = own_handler(bound);
  return {unpatched_, starts_block(op) ? nullptr : own_handler(op[-1])};
}

void Patcher::patch_all() {
  version_ = CodeCache::instance().version();
  while (!patches_.empty()) remove(patches_.begin()->first);
  for (const auto& [first, block] : blocks_) patch(block);
}

/// Going forwards, all that lies ahead still has its own handler.
void Patcher::patch(std::span<MicroOp> block) {
  MicroOp::Handler after = nullptr;
  for (std::size_t at = 0; at < block.size(); ++at) {
    MicroOp& op = block[at];
    const Entrance entrance{block.subspan(at), std::exchange(after, op.run)};
    if (at > 0 && block[at - 1].address == op.address) continue;
    if (const Compiled* compiled = CodeCache::instance().find(entrance, layout_)) {
      patches_[&op] = {&op, compiled};
      op.run = compiled->region.code;
    }
  }
}

}  // namespace rasm::emulator

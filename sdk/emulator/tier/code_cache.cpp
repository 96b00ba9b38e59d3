#include "code_cache.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "rasm/core/diagnostic.hpp"
#include "rasm/emulator/jit.hpp"

namespace rasm {
namespace emulator {
namespace {

/// Code and its records are never freed.
constexpr u64 most_compiled_ops = u64{1} << 19;

/// A module that is loaded again keeps its place within a page.
u64 key_of(const MicroOp& first) {
  return reinterpret_cast<std::uintptr_t>(first.run) << 12 ^ (first.address & 0xfff);
}

bool agree(const MicroOp& a, const MicroOp& b, u64 bytes) {
  for (; bytes != 0; bytes &= bytes - 1) {
    const int at = std::countr_zero(bytes);
    if (reinterpret_cast<const u8*>(&a)[at] != reinterpret_cast<const u8*>(&b)[at]) return false;
  }
  return a.run == b.run;
}

jit::Compile* load_compiler() {
  Dl_info own{};
  ::dladdr(reinterpret_cast<void*>(&load_compiler), &own);
  const auto path = std::filesystem::path(own.dli_fname).parent_path() / "rasm" / "jit.so";
  void* module = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = module != nullptr ? ::dlsym(module, "rasm_compile") : nullptr;
  if (entry == nullptr) throw Error(fmt::format("cannot load the loop compiler: {}", ::dlerror()));
  return reinterpret_cast<jit::Compile*>(entry);
}

}  // namespace

bool Compiled::fits(const Entrance& entrance, const RegisterLayout& layout, bool with_hints) const {
  const std::span<const MicroOp> ops = entrance.ops;
  const std::size_t size = region.ops.size();
  if (entrance.after != after || layout.lanes != region.layout.lanes ||
      layout.rows != region.layout.rows || ops.size() < size ||
      (ops.size() > size && ops[size].address == ops[size - 1].address))
    return false;
  return std::ranges::equal(region.ops, ops.first(size), [&](const auto& own, const MicroOp& op) {
    return own.copy.address - region.ops[0].copy.address == op.address - ops[0].address &&
           agree(own.copy, op, own.assumed | (with_hints ? own.hinted : 0));
  });
}

CodeCache& CodeCache::instance() {
  // Never destroyed, since launches may still be running while the process ends.
  static auto* const cache = new CodeCache;
  return *cache;
}

template <class Accept>
const Compiled* CodeCache::newest(const Entrance& entrance, const Accept& accept) const {
  const std::shared_lock lock(mutex_);
  const auto found = by_first_op_.find(key_of(entrance.ops.front()));
  if (found == by_first_op_.end()) return nullptr;
  const auto chosen = std::ranges::find_if(found->second, accept);
  return chosen == found->second.end() ? nullptr : &*chosen;
}

const Compiled* CodeCache::find(const Entrance& entrance, const RegisterLayout& layout) const {
  return newest(entrance, [&](const Compiled& compiled) {
    return compiled.region.code != nullptr && !compiled.shelved &&
           compiled.fits(entrance, layout, false);
  });
}

const Compiled* CodeCache::find_same(const Entrance& entrance, const jit::Region& wanted) const {
  return newest(entrance, [&](const Compiled& compiled) {
    return compiled.region.all_active == wanted.all_active &&
           compiled.fits(entrance, wanted.layout, true);
  });
}

void CodeCache::unshelve(const Compiled& compiled) {
  if (compiled.shelved.exchange(false)) ++version_;
}

void CodeCache::compile(Order order) {
  const std::scoped_lock compiling(compiler_mutex_);
  open_ = false;
  if (compile_ == nullptr) compile_ = load_compiler();
  compile_(order.regions);

  const std::scoped_lock lock(mutex_);
  for (std::size_t at = 0; jit::Region& region : order.regions) {
    compiled_ops_ += region.ops.size();
    size_ += region.code != nullptr ? 1 : 0;
    Compiled& compiled = by_first_op_[key_of(region.ops.front().copy)].emplace_front();
    compiled.region = std::move(region);
    compiled.after = order.afters[at++];
  }
  ++version_;
  open_ = compiled_ops_ < most_compiled_ops;
}

}  // namespace emulator

Jit parse_jit(std::string_view text) {
  if (text == "off") return Jit::off;
  if (text == "auto") return Jit::automatic;
  if (text == "always") return Jit::always;
  throw Error(fmt::format("'{}' is not off, auto or always", text));
}

Jit default_jit() try {
  const char* text = std::getenv("RASM_JIT");
  return text == nullptr || *text == '\0' ? Jit::automatic : parse_jit(text);
} catch (const Error& error) {
  throw Error(fmt::format("RASM_JIT: {}", error.what()));
}

u64 compiled_regions() { return emulator::CodeCache::instance().size(); }

}  // namespace rasm

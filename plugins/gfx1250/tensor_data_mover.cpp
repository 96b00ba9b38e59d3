// A tile is cut into runs of bytes that are contiguous on both sides, and runs of one size go
// through the ordinary checked path together, as if each were a lane's.
//
// The copy finishes at once. A multicast load reaches only the workgroups that ask for the same
// tile, so each loads it for itself.
#include "tensor_data_mover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "rasm/amdgpu/memory_operations.hpp"
#include "rasm/core/diagnostic.hpp"

namespace rasm::gfx1250 {
namespace {

using amdgpu::Route;

constexpr u32 dimensions = 5;
constexpr std::array<u32, 4> group_dwords{4, 8, 4, 4};
/// Many times the size of LDS.
constexpr u64 largest_tile = u64{4} << 20;

/// One of the descriptor's four groups of scalar registers.
struct Group {
  std::array<u32, 10> words{};

  u64 operator()(u32 first, u32 width) const {
    unsigned __int128 bits = 0;
    std::memcpy(&bits, &words[first / 32], 3 * sizeof(u32));
    return static_cast<u64>(bits >> first % 32) & low_bits<u64>(width);
  }
};

/// Sizes and strides count elements, innermost dimension first; a stride leads to the next one.
struct Tile {
  u64 global = 0;
  u64 lds = 0;
  u64 element_bytes = 0;
  std::array<u64, dimensions> size{};
  std::array<u64, dimensions> tensor{};  ///< How much of the tensor there is from the tile's start.
  std::array<u64, dimensions - 1> stride{};
  u64 pad_interval = 0;  ///< In bytes; 0 without padding.
  u64 pad_bytes = 0;
  u64 iterations = 1;
  u64 global_step = 0;
  u64 lds_step = 0;
  bool gathers = false;
  std::array<u32, 16> rows{};  ///< Those of the tensor, when it gathers.
};

void read_row_indices(Tile& tile, const std::array<Group, 4>& groups) {
  const u32 width = groups[0](30, 1) != 0 ? 32 : 16;
  const u32 per_group = 128 / width;
  tile.size[1] = std::min<u64>(tile.size[1], 2 * per_group);
  for (u32 row = 0; row < tile.size[1]; ++row)
    tile.rows[row] = groups[2 + row / per_group](row % per_group * width, width);
}

Tile decode(const std::array<Group, 4>& groups) {
  const auto& [start, shape, outer, outermost] = groups;
  Tile tile{
      .global = start(64, 57),
      .lds = start(32, 32),
      .element_bytes = u64{1} << shape(16, 2),
      .size = {shape(112, 16), shape(128, 16), shape(144, 16), outer(112, 16), outermost(80, 16)},
      .tensor = {shape(48, 32), shape(80, 32), outer(0, 32), outer(32, 32), outermost(48, 32)},
      .stride = {shape(160, 48), shape(208, 48), outer(64, 48), outermost(0, 48)},
      .pad_interval = shape(20, 1) != 0 ? u64{8} << shape(22, 3) : 0,
      .pad_bytes = 4 * (shape(25, 7) + 1),
      .gathers = start(31, 1) != 0,
  };
  if (tile.gathers) {
    read_row_indices(tile, groups);
    if (tile.size[1] == 0) tile.size[0] = 0;
    tile.size[2] = tile.size[3] = tile.size[4] = 0;
  } else if (shape(19, 1) != 0) {
    // Iteration takes over the fourth dimension's fields.
    tile.iterations = tile.size[3] + 1;
    tile.lds_step = tile.tensor[3];
    tile.global_step = tile.stride[2];
    tile.size[3] = tile.size[4] = 0;
  }
  // A dimension of size 0 is unused, and clips nothing.
  for (u32 dimension = 1; dimension < dimensions; ++dimension) {
    if (tile.size[dimension] == 0) tile.size[dimension] = tile.tensor[dimension] = 1;
  }
  return tile;
}

void check_size(const Tile& tile) {
  u64 bytes = tile.element_bytes * tile.iterations;
  for (const u64 size : tile.size) bytes = std::min(bytes, largest_tile + 1) * size;
  if (bytes > largest_tile) {
    throw Error(fmt::format("the tensor descriptor's tile has over {} MiB, far more than LDS holds",
                            largest_tile >> 20));
  }
}

struct TensorSite {
  std::array<RegisterOffset, 4> groups{};  ///< 0 for `null`, which reads as zeros.
  Route route;
  AccessKind kind = AccessKind::load;  ///< Of the global side.
};

/// Runs of one size that wait to be copied.
class Batch {
 public:
  static constexpr u64 longest_run = 256;

  Batch(Wave& wave, const TensorSite& site) : wave_(&wave), site_(&site) {}

  /// A run outside the tensor loads zeros and stores nothing.
  void add(u64 global, u64 lds, u32 bytes, bool in_tensor) {
    if (!in_tensor && site_->kind == AccessKind::store) return;
    if (count_ == capacity || bytes != bytes_) flush();
    bytes_ = bytes;
    global_[count_] = global;
    lds_[count_] = lds;
    in_tensor_ |= u64{in_tensor} << count_;
    if (!in_tensor || site_->kind == AccessKind::store)
      std::memset(&stage_[count_ * bytes], 0, bytes);
    ++count_;
  }

  void flush() {
    if (count_ == 0) return;
    const bool loading = site_->kind == AccessKind::load;
    copy(loading ? Space::global : Space::local, AccessKind::load);
    copy(loading ? Space::local : Space::global, AccessKind::store);
    count_ = 0;
    in_tensor_ = 0;
  }

 private:
  static constexpr u32 capacity = 32;

  void copy(Space space, AccessKind kind) {
    const bool global = space == Space::global;
    const MemoryAccess access{.space = space,
                              .kind = kind,
                              .policy = site_->route.policy,
                              .bytes = bytes_,
                              .lanes = global ? in_tensor_ : low_bits<u64>(count_),
                              .addresses = global ? global_ : lds_};
    try {
      amdgpu::transfer(*wave_, access, site_->route, std::span(stage_).first(capacity * bytes_));
    } catch (MemoryFault& fault) {
      fault.lane = MemoryFault::no_lane;
      throw;
    }
  }

  Wave* wave_;
  const TensorSite* site_;
  u32 count_ = 0;
  u32 bytes_ = 0;
  u64 in_tensor_ = 0;
  std::array<u64, capacity> global_{};
  std::array<u64, capacity> lds_{};
  alignas(64) std::array<std::byte, capacity * longest_run> stage_;
};

/// LDS has the tile's rows one after another, but for a load's padding.
void copy_tile(const Tile& tile, Batch& batch) {
  const u64 row_bytes = tile.size[0] * tile.element_bytes;
  const u64 rows = row_bytes == 0 ? 0 : tile.size[1] * tile.size[2] * tile.size[3] * tile.size[4];
  std::array<u64, dimensions> position{};
  u64 lds = tile.lds;
  u64 until_pad = tile.pad_interval != 0 ? tile.pad_interval : ~u64{0};
  for (u64 row = 0; row < rows; ++row) {
    u64 global = tile.global;
    u64 in_tensor = tile.tensor[0] * tile.element_bytes;
    for (u32 dimension = 1; dimension < dimensions; ++dimension) {
      const u64 index = tile.gathers && dimension == 1 ? tile.rows[row] : position[dimension];
      global += index * tile.stride[dimension - 1] * tile.element_bytes;
      if (index >= tile.tensor[dimension]) in_tensor = 0;
    }
    for (u64 at = 0; at < row_bytes;) {
      const u64 end = at < in_tensor ? std::min(in_tensor, row_bytes) : row_bytes;
      const u64 bytes = std::min({end - at, until_pad, Batch::longest_run});
      batch.add(global + at, lds, bytes, at < in_tensor);
      at += bytes;
      lds += bytes;
      until_pad -= bytes;
      if (until_pad != 0) continue;
      lds += tile.pad_bytes;
      until_pad = tile.pad_interval;
    }
    for (u32 dimension = 1; dimension < dimensions; ++dimension) {
      if (++position[dimension] < tile.size[dimension]) break;
      position[dimension] = 0;
    }
  }
}

void move_tensor(Wave& wave, const TensorSite& site) {
  std::array<Group, 4> groups;
  for (u32 at = 0; at < groups.size(); ++at) {
    if (site.groups[at] != 0)
      std::copy_n(wave.at(site.groups[at]), group_dwords[at], groups[at].words.begin());
  }
  const bool valid = groups[0](0, 2) != 0;
  if (!valid) return;

  Tile tile = decode(groups);
  check_size(tile);
  if (site.kind == AccessKind::store) tile.pad_interval = 0;
  Batch batch(wave, site);
  for (u64 iteration = 0; iteration < tile.iterations; ++iteration) {
    copy_tile(tile, batch);
    tile.global += tile.global_step * tile.element_bytes;
    tile.lds += tile.lds_step * tile.element_bytes;
  }
  batch.flush();
  if (groups[1](18, 1) != 0) amdgpu::arrive_at_lds_barrier(wave, 8 * groups[1](32, 16), site.route);
}

template <AccessKind Kind>
void bind_tensor(amdgpu::Binding& binding) {
  TensorSite site{.route = route_of(binding, Kind), .kind = Kind};
  for (u32 at = 0; at < site.groups.size(); ++at) {
    const Operand& group = binding.instruction.src[at];
    if (group.kind == OperandKind::scalar && !group.is_null())
      site.groups[at] = binding.binder.source(group.part(0, group_dwords[at]));
  }
  binding.binder.emit<move_tensor>(site);
}

}  // namespace

void add_tensor_operations(amdgpu::OperationSet& operations) {
  operations.add("tensor_load_to_lds", bind_tensor<AccessKind::load>);
  operations.add("tensor_store_from_lds", bind_tensor<AccessKind::store>);
  for (const char* row : {"tensor_save", "tensor_stop"})
    operations.refuse(row, "it is for the trap handler's context switch");
}

}  // namespace rasm::gfx1250

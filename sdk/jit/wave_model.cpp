#include "wave_model.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <set>

namespace rasm::jit {
namespace {

using namespace llvm::PatternMatch;

constexpr RegisterOffset first_scalar = Wave::scalar_offset(0);
constexpr llvm::Align row_alignment = llvm::Align::Constant<64>();

bool is_temporary(RegisterOffset offset) {
  return offset >= Wave::scalar_offset(Wave::sink) &&
         offset < Wave::scalar_offset(Wave::scalar_slots);
}

Value* without_casts(Value* value) {
  while (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(value)) value = cast->getOperand(0);
  return value;
}

/// The vector that these lanes come from testing for NaNs, if they do.
Value* tested_for_nan(Value* lanes) {
  Value* tested = nullptr;
  return match(lanes,
               m_BitCast(m_SpecificFCmp(llvm::CmpInst::FCMP_UNO, m_Value(tested), m_AnyZeroFP())))
             ? tested
             : nullptr;
}

bool passes_nans_on(Value* value) {
  return match(value, m_FAdd(m_Value(), m_Value())) || match(value, m_FSub(m_Value(), m_Value())) ||
         match(value, m_FMul(m_Value(), m_Value())) ||
         match(value, m_Intrinsic<llvm::Intrinsic::fma>());
}

Value* either(Builder& builder, Value* so_far, Value* more) {
  return so_far == nullptr ? more : builder.CreateOr(so_far, more);
}

}  // namespace

Value* byte_address(Builder& builder, Value* base, i64 offset) {
  return offset == 0 ? base : builder.CreateInBoundsPtrAdd(base, builder.getInt64(offset));
}

Value* recast(Builder& builder, Value* value, Type* type) {
  return builder.CreateBitOrPointerCast(without_casts(value), type);
}

llvm::FixedVectorType* slice_of(Type* element) {
  return llvm::FixedVectorType::get(element, Slice::lanes);
}

bool ActiveLanes::all() const { return match(exec, m_AllOnes()); }

Value* ActiveLanes::bits(Builder& builder) const {
  return builder.CreateTrunc(builder.CreateLShr(exec, builder.CreateZExt(first, exec->getType())),
                             builder.getInt16Ty());
}

Value* ActiveLanes::flags(Builder& builder) const {
  return builder.CreateBitCast(bits(builder), slice_of(builder.getInt1Ty()));
}

Scalars::Scalars(Builder& builder, Fetch fetch, u32 lanes)
    : builder_(&builder), fetch_(fetch), lanes_(lanes) {
  assume(offsetof(Wave, lanes), builder.getInt32(lanes));
  assume(Wave::scalar_offset(Wave::zero), builder.getInt64(0));
}

u32 Scalars::size_of(Type* type) const {
  return builder_->GetInsertBlock()->getDataLayout().getTypeStoreSize(type);
}

u32 Scalars::count_while(RegisterOffset offset, u32 most,
                         llvm::function_ref<bool(u32)> holds) const {
  u32 count = 0;
  while (count < most && offset + count < bytes_.size() && holds(count)) ++count;
  return count;
}

/// Bytes that have one source and follow one another in it, as an integer.
Value* Scalars::piece(RegisterOffset offset, u32 size) {
  const Byte& first = bytes_[offset];
  Value* bits =
      recast(*builder_, first.source, builder_->getIntNTy(8 * size_of(first.source->getType())));
  if (first.index != 0) bits = builder_->CreateLShr(bits, 8 * first.index);
  return builder_->CreateTrunc(bits, builder_->getIntNTy(8 * size));
}

Value* Scalars::load(RegisterOffset offset, Type* type) {
  const u32 size = size_of(type);
  Type* integer = builder_->getIntNTy(8 * size);
  Value* joined = nullptr;
  for (u32 at = 0; at < size;) {
    const Byte* bytes = &bytes_[offset + at];
    const u32 length = count_while(offset + at, size - at, [&](u32 next) {
      return bytes[next].source == bytes->source &&
             (bytes->source == nullptr || bytes[next].index == bytes->index + next);
    });
    if (bytes->source == nullptr)
      assume(offset + at,
             fetch_(offset + at, length == size ? type : builder_->getIntNTy(8 * length)));
    if (length == size && bytes->source->getType() == type) return bytes->source;
    Value* part = builder_->CreateZExt(piece(offset + at, length), integer);
    joined = either(*builder_, joined, at == 0 ? part : builder_->CreateShl(part, 8 * at));
    at += length;
  }
  // The next load gets this very value, by which EXEC is known to be unchanged.
  assume(offset, joined);
  return recast(*builder_, joined, type);
}

void Scalars::assume(RegisterOffset offset, Value* value) {
  for (u32 at = 0; at < size_of(value->getType()); ++at) {
    bytes_[offset + at].source = value;
    bytes_[offset + at].index = at;
  }
}

void Scalars::store(RegisterOffset offset, Value* value) {
  if (offset < first_scalar) {
    lane_mask_stale_ = true;
    return;
  }
  assume(offset, value);
  for (u32 at = 0; at < size_of(value->getType()); ++at)
    bytes_[offset + at].dirty = !is_temporary(offset + at);
}

Value* Scalars::exec() {
  return load(Wave::scalar_offset(sreg::exec), builder_->getIntNTy(lanes_));
}

void Scalars::commit(Value* wave) {
  Builder& builder = *builder_;
  for (RegisterOffset offset = first_scalar; offset < bytes_.size(); ++offset) {
    if (!bytes_[offset].dirty) continue;
    const Byte* bytes = &bytes_[offset];
    const u32 size = std::bit_floor(count_while(offset, sizeof(u64), [&](u32 next) {
      return bytes[next].dirty && (next != sizeof(u32) || bytes[next].source == bytes->source);
    }));
    builder.CreateAlignedStore(load(offset, builder.getIntNTy(8 * size)),
                               byte_address(builder, wave, offset), llvm::Align(1));
    for (u32 at = 0; at < size; ++at) bytes_[offset + at].dirty = false;
  }
  if (!std::exchange(lane_mask_stale_, false)) return;
  for (u32 first = 0; first < lanes_; first += Slice::lanes) {
    Value* flags = ActiveLanes{exec(), builder.getInt32(first)}.flags(builder);
    builder.CreateAlignedStore(builder.CreateSExt(flags, slice_of(builder.getInt32Ty())),
                               byte_address(builder, wave, sizeof(u32) * first), row_alignment);
  }
}

Value* Rows::read(RegisterOffset offset, const ActiveLanes& active) {
  Row& row = rows_[offset];
  if (row.latest != nullptr && row.latest_lanes == active) return row.latest;
  row.input |= row.whole == nullptr || row.latest != nullptr || !row.dirty;
  return whole(offset);
}

void Rows::write(RegisterOffset offset, Value* value, const ActiveLanes& active) {
  Row& row = rows_[offset];
  row.dirty = true;
  if (active.all()) {
    row.whole = value;
    row.latest = nullptr;
    return;
  }
  if (row.latest != nullptr && row.latest_lanes != active) {
    row.input = true;
    whole(offset);
  }
  row.latest = value;
  row.latest_lanes = active;
}

Value* Rows::whole(RegisterOffset offset) {
  Row& row = rows_[offset];
  if (row.whole == nullptr) row.whole = fetch_(offset, slice_of(builder_->getInt32Ty()));
  if (Value* latest = std::exchange(row.latest, nullptr)) {
    row.whole = builder_->CreateSelect(row.latest_lanes.flags(*builder_), latest,
                                       recast(*builder_, row.whole, latest->getType()));
  }
  return row.whole;
}

std::vector<RegisterOffset> Rows::overwritten_inputs(RegisterOffset end) const {
  std::vector<RegisterOffset> offsets;
  for (const auto& [offset, row] : rows_)
    if (offset < end && row.input && row.dirty) offsets.push_back(offset);
  return offsets;
}

void Rows::commit_early(Value* base, RegisterOffset end) {
  for (auto& [offset, row] : rows_) {
    auto* made = llvm::dyn_cast_if_present<llvm::Instruction>(row.whole);
    if (offset >= end || !row.dirty || row.input || row.latest != nullptr || made == nullptr)
      continue;
    Builder there(made->getParent(), std::next(made->getIterator()));
    there.CreateAlignedStore(made, byte_address(there, base, offset), row_alignment);
    row.dirty = false;
  }
}

void Rows::commit(Value* base, RegisterOffset end) {
  for (auto& [offset, row] : rows_) {
    if (offset < end && std::exchange(row.dirty, false))
      builder_->CreateAlignedStore(whole(offset), byte_address(*builder_, base, offset),
                                   row_alignment);
  }
}

void Doubts::add(Value* lanes, const ActiveLanes& active) {
  if (!match(lanes, m_Zero())) doubts_.emplace_back(lanes, active);
}

/// A NaN that arithmetic passes on to another tested value needs no test of its own, so a chain of
/// sums is tested once, at its end.
Value* Doubts::settle(Builder& builder) {
  std::set<std::pair<Value*, ActiveLanes>> covered;
  llvm::MapVector<ActiveLanes, Value*, std::map<ActiveLanes, unsigned>> by_lanes;
  for (const auto& [lanes, active] : llvm::reverse(doubts_)) {
    if (Value* tested = tested_for_nan(lanes)) {
      if (passes_nans_on(tested)) {
        for (Value* operand : llvm::cast<llvm::User>(tested)->operand_values())
          covered.emplace(without_casts(operand), active);
      }
      if (covered.contains({tested, active})) continue;
    }
    Value*& flags = by_lanes[active];
    flags = either(builder, flags, recast(builder, lanes, slice_of(builder.getInt1Ty())));
  }
  doubts_.clear();
  Value* any = nullptr;
  for (const auto& [active, flags] : by_lanes)
    any = either(builder, any,
                 active.all() ? flags : builder.CreateAnd(flags, active.flags(builder)));
  return any == nullptr ? nullptr
                        : builder.CreateIsNotNull(builder.CreateBitCast(any, builder.getInt16Ty()));
}

}  // namespace rasm::jit

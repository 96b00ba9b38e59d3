#include "streamer.hpp"

#include <fmt/core.h>
#include <llvm/MC/MCAssembler.h>
#include <llvm/MC/MCExpr.h>
#include <llvm/MC/MCSection.h>
#include <llvm/MC/MCSymbol.h>
#include <llvm/MC/MCValue.h>

#include "code_object/byte_io.hpp"
#include "limits.hpp"

namespace rasm::assembler {
namespace {

std::string too_large() {
  return fmt::format("the output would be larger than the limit of {} GiB",
                     limits::output_bytes >> 30);
}

}  // namespace

void ByteStream::reserve_for_sections() {
  constexpr u64 room_for_tables = 1 << 16;
  u64 total = 0;
  for (const llvm::MCSection& section : *assembler_) {
    const u64 size = assembler_->getSectionFileSize(section);
    if (size > limits::output_bytes - total) throw Error(too_large());
    total += size;
  }
  bytes_.reserve(total + total / 8 + room_for_tables);
}

void ByteStream::write_impl(const char* data, std::size_t size) {
  if (bytes_.empty() && assembler_ != nullptr) reserve_for_sections();
  if (bytes_.size() + size > limits::output_bytes) throw Error(too_large());
  append(bytes_, as_bytes({data, size}));
}

void ByteStream::pwrite_impl(const char* data, std::size_t size, u64 offset) {
  flush();
  std::memcpy(&bytes_[offset], data, size);
}

void Streamer::expect_room(u64 count, u64 size) {
  if (size != 0 && count > (limits::output_bytes - data_bytes_) / size)
    sources->abandon(too_large(), getStartTokLoc().getPointer());
}

void Streamer::charge(const llvm::MCExpr& count, u64 size) {
  i64 value = 0;
  if (!count.evaluateAsAbsolute(value, getAssembler()) || value < 0) return;
  if (size == 1 && getCurrentSectionOnly()->isBssSection()) return;
  expect_room(value, size);
  data_bytes_ += value * size;
}

void Streamer::emitBytes(llvm::StringRef data) {
  expect_room(data.size(), 1);
  data_bytes_ += data.size();
  MCELFStreamer::emitBytes(data);
}

void Streamer::emitFill(const llvm::MCExpr& bytes, u64 value, llvm::SMLoc at) {
  charge(bytes, 1);
  MCELFStreamer::emitFill(bytes, value, at);
}

void Streamer::emitFill(const llvm::MCExpr& count, i64 size, i64 value, llvm::SMLoc at) {
  const u64 before = data_bytes_;
  charge(count, size);
  const u64 after = std::exchange(data_bytes_, before);  // A short fill comes back as bytes.
  MCELFStreamer::emitFill(count, size, value, at);
  data_bytes_ = after;
}

void Streamer::emitValueToOffset(const llvm::MCExpr* offset, u8 value, llvm::SMLoc at) {
  i64 bytes = 0;
  if (offset->evaluateAsAbsolute(bytes) && bytes > 0) expect_room(bytes, 1);
  MCELFStreamer::emitValueToOffset(offset, value, at);
}

void Streamer::emitValueToAlignment(llvm::Align alignment, i64 value, u8 size, u32 most) {
  if (alignment > limits::alignment) {
    sources->abandon(
        fmt::format("the alignment is larger than the limit of {} MiB", limits::alignment >> 20),
        getStartTokLoc().getPointer());
  }
  MCELFStreamer::emitValueToAlignment(alignment, value, size, most);
}

void Streamer::emitCodeAlignment(llvm::Align alignment, const llvm::MCSubtargetInfo* subtarget,
                                 u32 most) {
  // LLVM searches without end for whole no-ops that fill a part of a dword.
  constexpr llvm::Align dword = llvm::Align::Constant<4>();
  emitValueToAlignment(std::min(alignment, dword), 0, 1, 0);
  if (alignment > dword) MCELFStreamer::emitCodeAlignment(alignment, subtarget, most);
}

void Streamer::emitELFSize(llvm::MCSymbol* symbol, const llvm::MCExpr* size) {
  sizes_.push_back(size);
  MCELFStreamer::emitELFSize(symbol, size);
}

void Streamer::check_sizes() {
  const auto section_of = [](const llvm::MCSymbol* symbol) {
    return symbol != nullptr && symbol->isInSection() ? &symbol->getSection() : nullptr;
  };
  for (const llvm::MCExpr* size : sizes_) {
    llvm::MCValue value;
    if (!size->evaluateAsRelocatable(value, nullptr) || value.isAbsolute()) continue;
    const llvm::MCSection* section = section_of(value.getAddSym());
    if (section == nullptr || section != section_of(value.getSubSym())) {
      sources->error("a size must be a number, or the distance between two labels of one section",
                     size->getLoc().getPointer());
    }
  }
}

}  // namespace rasm::assembler

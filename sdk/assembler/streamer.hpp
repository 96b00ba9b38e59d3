// LLVM's ELF streamer and an output for it, both held to the limit on size.
#pragma once

#include <llvm/MC/MCELFStreamer.h>
#include <llvm/Support/raw_ostream.h>

#include <functional>

#include "sources.hpp"

namespace rasm::assembler {

class ByteStream final : public llvm::raw_pwrite_stream {
 public:
  explicit ByteStream(Bytes& bytes) : raw_pwrite_stream(true), bytes_(bytes) {}

  /// For an object file, whose sections have been laid out by the time its first bytes come.
  void expect_object(const llvm::MCAssembler& assembler) {
    assembler_ = &assembler;
    SetBuffered();
  }

 private:
  void reserve_for_sections();
  void write_impl(const char* data, std::size_t size) override;
  void pwrite_impl(const char* data, std::size_t size, u64 offset) override;
  u64 current_pos() const override { return bytes_.size(); }

  Bytes& bytes_;
  const llvm::MCAssembler* assembler_ = nullptr;
};

class Streamer final : public llvm::MCELFStreamer {
 public:
  using MCELFStreamer::MCELFStreamer;

  /// LLVM has no hook for the start of a macro, but has these for an empty statement.
  void addBlankLine() override { on_empty_statement(); }
  void addExplicitComment(const llvm::Twine& /*comment*/) override { on_empty_statement(); }

  void emitBytes(llvm::StringRef data) override;
  using MCELFStreamer::emitFill;
  void emitFill(const llvm::MCExpr& bytes, u64 value, llvm::SMLoc at) override;
  void emitFill(const llvm::MCExpr& count, i64 size, i64 value, llvm::SMLoc at) override;
  void emitValueToOffset(const llvm::MCExpr* offset, u8 value, llvm::SMLoc at) override;
  void emitValueToAlignment(llvm::Align alignment, i64 value, u8 size, u32 most) override;
  void emitCodeAlignment(llvm::Align alignment, const llvm::MCSubtargetInfo* subtarget,
                         u32 most) override;
  void emitELFSize(llvm::MCSymbol* symbol, const llvm::MCExpr* size) override;

  /// Abandons the assembly if `count` more items of `size` bytes would pass the limit.
  void expect_room(u64 count, u64 size);
  /// Reports each `.size` that is not a number, for which LLVM would stop without saying where.
  void check_sizes();

  Sources* sources = nullptr;
  std::function<void()> on_empty_statement;

 private:
  void charge(const llvm::MCExpr& count, u64 size);

  u64 data_bytes_ = 0;
  std::vector<const llvm::MCExpr*> sizes_;
};

}  // namespace rasm::assembler

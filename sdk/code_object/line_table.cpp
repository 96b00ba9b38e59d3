#include "line_table.hpp"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Support/MemoryBuffer.h>

#include <mutex>

namespace rasm {
namespace {

class DwarfSourceMap final : public SourceMap {
 public:
  explicit DwarfSourceMap(const elf::File& file) : file_(&file) {}

  std::optional<Location> find(u64 address) const override {
    using Specifier = llvm::DILineInfoSpecifier;
    const std::scoped_lock lock(mutex_);
    if (!context_) read();
    const std::optional<llvm::DILineInfo> line = context_->getLineInfoForAddress(
        {address}, Specifier(Specifier::FileLineInfoKind::RelativeFilePath));
    if (!line || line->Line == 0) return std::nullopt;
    return Location{.file = line->FileName, .line = line->Line, .column = line->Column};
  }

 private:
  void read() const {
    for (const elf::Section& section : file_->sections) {
      if (!section.name.starts_with(".debug_")) continue;
      sections_[section.name.substr(1)] =
          llvm::MemoryBuffer::getMemBuffer(as_text(section.bytes), "", false);
    }
    context_ =
        llvm::DWARFContext::create(sections_, 8, true, llvm::consumeError, llvm::consumeError);
  }

  const elf::File* file_;
  mutable std::mutex mutex_;
  mutable llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> sections_;
  mutable std::unique_ptr<llvm::DWARFContext> context_;
};

}  // namespace

std::shared_ptr<const SourceMap> dwarf_source_map(const elf::File& file) {
  return std::make_shared<DwarfSourceMap>(file);
}

}  // namespace rasm

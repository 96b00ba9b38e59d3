// The buffers that LLVM reads (files, expansions, inserted text), and the diagnostics about them.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/SourceMgr.h>

#include <map>

#include "buffer.hpp"
#include "limits.hpp"
#include "rasm/assembler/assembler.hpp"
#include "source_files.hpp"

namespace llvm {
class MCAsmParser;
}

namespace rasm::assembler {

inline llvm::SMLoc loc(const char* at) { return llvm::SMLoc::getFromPointer(at); }

/// Thrown to end the assembly at once. The reason has been reported.
class Abandoned : public std::exception {};

class Sources {
 public:
  Sources(std::shared_ptr<SourceFiles> files, const AssemblerOptions& options);
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;
  ~Sources();

  llvm::SourceMgr& manager() { return manager_; }
  void attach(llvm::MCAsmParser& parser) { parser_ = &parser; }

  /// Holds the buffers that LLVM has added to the limits.
  void open_new_buffers();
  /// Does that, and makes the buffer of the statement at `at` the current one.
  void enter(const char* at);
  const Buffer& current() const { return open_.back(); }
  /// From `at` to the end of the current buffer.
  std::string_view from(const char* at) const { return {at, current().text().end()}; }
  void leave_expansion();
  /// Makes LLVM's next token the one at `at`, in the current buffer.
  void resume(const char* at);

  /// For a place in the current buffer, where it is written.
  Origin origin(const char* at) { return open_.back().origin(at); }
  /// Where the lines after the one at `at` are written, as the body of a macro or a repetition.
  Body body_after(const char* at);
  /// Gives the text for LLVM to keep as a macro's body. It opens with a comment that says which
  /// macro it is, and by which LLVM's streamer learns that an expansion has begun.
  std::string_view tag_macro(std::string_view name, std::string_view text, const Body& body);
  void expect_repetition(const Body& body) { next_repetition_ = body; }

  /// Call before LLVM handles `.include` or `.incbin`.
  void expect_file(const char* at, bool binary);
  /// Refuses a repetition that would pass the limit, before LLVM makes it.
  void expect_expansion(const char* at, u64 times, u64 bytes);
  /// Gives the quoted name by which `.include` finds the text, once.
  std::string_view stage(std::string text, std::vector<Origin> origins);

  void report(Severity severity, const std::string& message, std::string_view where);
  void error(const std::string& message, const char* at) {
    report(Severity::error, message, {at, at});
  }
  [[noreturn]] void abandon(const std::string& message, const char* at);
  void record(const llvm::SMDiagnostic& diagnostic);
  std::vector<Diagnostic> take_diagnostics() { return std::move(diagnostics_); }

 private:
  class FileSystem;
  struct Inserted {
    std::string text;
    std::vector<Origin> origins;
  };

  struct Macro {
    std::string_view name;
    std::string text;
    Body body;
    u64 parameter_uses = 0;
  };

  Buffer describe(u32 id) const;
  void open(u32 id);
  u64 depth_of(Buffer::Kind kind) const;
  void check_calls(const Macro& macro, std::string_view text);
  Diagnostic translate(const llvm::SMDiagnostic& diagnostic) const;
  llvm::ErrorOr<std::string_view> read(const std::string& path);

  llvm::SourceMgr manager_;
  llvm::MCAsmParser* parser_ = nullptr;
  std::shared_ptr<SourceFiles> files_;
  std::map<std::string, std::string_view> included_;
  std::map<std::string, std::string> binaries_;
  std::deque<Inserted> inserted_;
  std::deque<Macro> macros_;
  llvm::DenseMap<u32, Body> repetitions_;  ///< By buffer.
  Body next_repetition_;

  std::vector<Buffer> open_;  ///< Outermost first. A file that has ended may linger.
  u32 buffers_seen_ = 0;
  const char* include_at_ = nullptr;
  bool include_is_binary_ = false;
  u64 includes_ = 0;
  u64 expansions_left_ = limits::expansions;
  u64 expanded_bytes_ = 0;
  u64 most_parameter_uses_ = 0;

  std::vector<Diagnostic> diagnostics_;
  u64 errors_ = 0;
  u64 others_ = 0;
  const char* last_stray_ = nullptr;
  bool takes_notes_ = false;
};

}  // namespace rasm::assembler

#include "pass.hpp"

#include <fmt/core.h>
#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormattedStream.h>

#include "streamer.hpp"
#include "target_parser.hpp"

namespace rasm::assembler {
namespace {

llvm::MCStreamer* make_streamer(const llvm::Triple& /*triple*/, llvm::MCContext& context,
                                std::unique_ptr<llvm::MCAsmBackend>&& backend,
                                std::unique_ptr<llvm::MCObjectWriter>&& writer,
                                std::unique_ptr<llvm::MCCodeEmitter>&& encoder) {
  return new Streamer(context, std::move(backend), std::move(writer), std::move(encoder));
}

std::unique_ptr<llvm::MCStreamer> open_output(McTarget& mc, llvm::MCContext& context,
                                              ByteStream& stream, bool as_text) {
  std::unique_ptr<llvm::MCCodeEmitter> encoder(
      mc.factory.createMCCodeEmitter(*mc.instructions, context));
  std::unique_ptr<llvm::MCAsmBackend> backend(
      mc.factory.createMCAsmBackend(*mc.subtarget, *mc.registers, mc.options));
  if (as_text) {
    std::unique_ptr<llvm::MCInstPrinter> printer(
        mc.factory.createMCInstPrinter(mc.triple, 0, *mc.syntax, *mc.instructions, *mc.registers));
    if (!mc.options.ShowMCEncoding) encoder = nullptr;
    return std::unique_ptr<llvm::MCStreamer>(
        mc.factory.createAsmStreamer(context, std::make_unique<llvm::formatted_raw_ostream>(stream),
                                     std::move(printer), std::move(encoder), std::move(backend)));
  }
  llvm::TargetRegistry::RegisterELFStreamer(mc.factory, make_streamer);
  std::unique_ptr<llvm::MCObjectWriter> writer = backend->createObjectWriter(stream);
  return std::unique_ptr<llvm::MCStreamer>(
      mc.factory.createMCObjectStreamer(mc.triple, context, std::move(backend), std::move(writer),
                                        std::move(encoder), *mc.subtarget));
}

void ask_for_line_tables(llvm::MCContext& context, const SourceFile& main, u32 version) {
  if (version < 2 || version > 5)
    throw Error(fmt::format("DWARF version {} is not supported; use 2 to 5", version));
  llvm::SmallString<128> folder;
  if (!llvm::sys::fs::current_path(folder)) context.setCompilationDir(folder);
  context.setGenDwarfForAssembly(true);
  context.setDwarfVersion(version);
  context.setGenDwarfRootFile(main.name, main.text);
}

void assemble_into(PassResult& result, Sources& sources, const SourceFile& main,
                   const Target& target, const AssemblerOptions& options, bool as_text) {
  McTarget mc(target, options.triple, options.llvm_features);
  mc.options.AsmVerbose = true;
  mc.options.ShowMCEncoding = options.show_encoding;
  mc.syntax->setPreserveAsmComments(!as_text);
  llvm::MCContext context(mc.triple, mc.syntax.get(), mc.registers.get(), mc.subtarget.get(),
                          &sources.manager(), &mc.options);
  context.setDiagnosticHandler(
      [&](const llvm::SMDiagnostic& diagnostic, auto&&...) { sources.record(diagnostic); });
  const std::unique_ptr<llvm::MCObjectFileInfo> sections(
      mc.factory.createMCObjectFileInfo(context, false));
  context.setObjectFileInfo(sections.get());
  if (options.dwarf_version != 0) ask_for_line_tables(context, main, options.dwarf_version);

  ByteStream stream(result.bytes);
  const std::unique_ptr<llvm::MCStreamer> streamer = open_output(mc, context, stream, as_text);
  auto* object = as_text ? nullptr : static_cast<Streamer*>(streamer.get());
  if (object != nullptr) {
    object->sources = &sources;
    stream.expect_object(object->getAssembler());
  }
  const std::unique_ptr<llvm::MCAsmParser> parser(
      llvm::createMCAsmParser(sources.manager(), context, *streamer, *mc.syntax));
  sources.attach(*parser);
  TargetParser hooks(*parser, object, mc, sources, target, options);
  parser->setTargetParser(hooks);
  if (parser->Run(false) || object == nullptr) return;
  stream.flush();

  if (options.check_registers) {
    for (const Excess& excess :
         find_excess_registers(result.bytes, target, hooks.emitter().register_uses()))
      sources.error(excess.message, excess.origin);
  }
  result.code = hooks.emitter().code_origins();
}

}  // namespace

PassResult run_pass(const std::shared_ptr<SourceFiles>& files, const Target& target,
                    const AssemblerOptions& options, bool as_text) {
  PassResult result;
  Sources sources(files, options);
  std::vector<Diagnostic> last;
  try {
    assemble_into(result, sources, files->front(), target, options, as_text);
  } catch (const Abandoned&) {
    result.bytes = {};
  } catch (const Error& error) {
    last.assign(error.diagnostics().begin(), error.diagnostics().end());
  }
  result.diagnostics = sources.take_diagnostics();
  result.diagnostics.insert(result.diagnostics.end(), last.begin(), last.end());
  return result;
}

}  // namespace rasm::assembler

#include "assembly_options.hpp"
#include "rasm/assembler/disassembler.hpp"

namespace rasm::cli {

int dis(const Arguments& arguments) {
  ListingOptions listing;
  Arguments inputs;
  std::string output = "-";
  Options options(
      "rasm dis FILE [OPTION]...\n\nFILE is a code object, a relocatable object, an offload "
      "bundle, "
      "a HIP program or library,\nraw machine code or assembly.");
  options.value("arch", "A", listing.source.arch, "the target, where FILE has none or several");
  options.value("output,o", "OUT.s", output, "by default standard output");
  options.value("kernel", "NAME", listing.source.kernel,
                "only the code object that has this kernel");
  options.flag("addresses", listing.addresses, "add each instruction's address and words");
  options.flag("llvm", listing.llvm_dialect, "write only what llvm-mc takes");
  options.flag("raw", listing.raw, "take FILE as machine code, whatever it looks like");
  const AssemblyOptions assembly(options);
  options.files(inputs, 1, 1);
  options.parse(arguments);
  listing.source.assembler = assembly.get();
  listing.source.assembler.file_name = inputs.front() == "-" ? "<stdin>" : inputs.front();

  keep_input(inputs.front(), output);
  const std::string contents = read_file(inputs.front());
  OutputFile file(output);
  disassemble(as_bytes(contents), listing,
              [&](std::string_view text) { file.write(as_bytes(text)); });
  file.commit();
  return 0;
}

}  // namespace rasm::cli

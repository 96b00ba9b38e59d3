#include "rasm/explain/explain.hpp"

#include <fmt/core.h>

#include "assembly_options.hpp"
#include "rasm/core/files.hpp"
#include "rasm/core/registry.hpp"
#include "run_options.hpp"

namespace rasm::cli {

int explain(const Arguments& arguments) {
  Arguments names;
  Arguments layouts;
  std::string arch;
  std::string wave_size = "0";
  std::string types;
  std::string picture;
  Options options(R"(rasm explain [--arch A] [MNEMONIC] [OPTION]...

Lists a target's capabilities, or an instruction's forms, fields and the targets that have it.
For a matrix instruction, --layout and --svg show the lane and register of each element.)");
  options.files(names, 0, 1);
  options.value("arch", "A", arch, "the target");
  options.value("wave-size", "32|64", wave_size, "by default the target's own");
  options.values("layout", "LIST", layouts,
                 "all, or some of a,b,c,d,selectors,a_scales,b_scales, as tables");
  options.value("svg", "FILE.svg", picture, "draw those matrices instead");
  options.value("types", "A,B", types, "the types of A and B, where modifiers choose them");
  options.parse(arguments);

  const bool wants_matrices = !layouts.empty() || !picture.empty() || !types.empty();
  if (arch.empty() && (names.empty() || wants_matrices)) throw UsageError("--arch is missing");
  if (names.empty() && wants_matrices) throw UsageError("name a matrix instruction");
  if (arch.empty()) {
    fmt::print("{}", explain_availability(names.front()));
    return 0;
  }
  const Target& target = find_target(arch, {.wave_size = parse_count("--wave-size", wave_size)});
  if (names.empty()) {
    fmt::print("{}", explain_target(target));
    return 0;
  }
  const Opcode opcode = find_instruction(target, names.front());
  if (!wants_matrices) {
    fmt::print("{}", explain_instruction(target, opcode));
    return 0;
  }

  const MatrixInstruction& matrix = find_matrix(target, opcode, types);
  const Arguments operands = layouts == Arguments{"all"} ? Arguments() : split_lists(layouts);
  if (picture.empty()) {
    fmt::print("{}", matrix_tables(target, matrix, operands));
  } else {
    write_file(picture, as_bytes(matrix_picture(target, matrix, operands)));
  }
  return 0;
}

}  // namespace rasm::cli

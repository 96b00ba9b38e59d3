// rasm-import: adds the instructions that LLVM knows to arch-db's opcode tables.
#include <fmt/core.h>

#include <boost/program_options.hpp>

#include "importer.hpp"
#include "rasm/core/diagnostic.hpp"

namespace po = boost::program_options;

int main(int argc, char** argv) try {
  rasm::import::ImportOptions chosen;
  std::vector<std::string> rows;
  po::options_description options;
  options.add_options()("db", po::value(&chosen.folder)->required())(
      "generations", po::value(&chosen.generations)->multitoken())("row",
                                                                   po::value(&rows)->multitoken());
  po::variables_map values;
  po::store(po::parse_command_line(argc, argv, options), values);
  po::notify(values);
  for (const std::string& row : rows) {
    const std::size_t equals = row.find('=');
    if (equals == std::string::npos) throw rasm::Error("write --row SPELLING=ROW");
    chosen.rows[row.substr(0, equals)] = row.substr(equals + 1);
  }
  fmt::print("{} rows gained entries\n", rasm::import::import_opcodes(chosen));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr,
             "{}\nusage: rasm-import --db FOLDER [--generations NAME...] [--row SPELLING=ROW...]\n",
             error.what());
  return 1;
}

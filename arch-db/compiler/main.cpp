// rasm-tables: compiles arch-db's TOML into the C++ tables of one plugin.
#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <filesystem>

#include "rasm/core/files.hpp"
#include "table_kinds.hpp"

namespace po = boost::program_options;

int main(int argc, char** argv) try {
  std::vector<std::string> folders;
  std::vector<std::string> generations;
  std::string output;
  po::options_description options;
  options.add_options()("db", po::value(&folders)->multitoken()->required())(
      "generations", po::value(&generations)->multitoken())("output",
                                                            po::value(&output)->required());
  po::variables_map values;
  po::store(po::parse_command_line(argc, argv, options), values);
  po::notify(values);

  rasm::tables::Database database(folders, generations);
  if (generations.empty()) database.choose_added_generations();
  std::filesystem::create_directories(output);
  for (const rasm::tables::TableKind& kind : rasm::tables::table_kinds) {
    const std::string path = fmt::format("{}/{}.cpp", output, kind.name);
    const std::string text = "// Generated from arch-db by rasm-tables.\n" + kind.compile(database);
    // An unchanged file keeps its time, and is not compiled again.
    if (!std::filesystem::exists(path) || rasm::read_file(path) != text)
      rasm::write_file(path, rasm::as_bytes(text));
  }
  database.require_all_read();
  return 0;
} catch (const po::error& error) {
  std::fprintf(stderr, "%s\nusage: %s\n", error.what(),
               "rasm-tables --db FOLDER... [--generations NAME...] --output FOLDER");
  return 2;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}

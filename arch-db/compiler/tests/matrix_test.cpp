#include <fmt/core.h>

#include "support/matchers.hpp"
#include "support/support.hpp"
#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

TEST(MatrixTables, AMistakeNamesItsLine) {
  struct Mistake {
    std::string_view shape;
    std::string_view lanes;
    std::string_view types;
    u32 line;
    std::string_view message;
  };
  for (const Mistake& mistake : std::initializer_list<Mistake>{
           {"16x16", "m0-3 k2 k3", "f16 f16 f32", 4, "MxNxK"},
           {"16x16x12", "m0-3 k2 k3", "f16 f16 f32", 4, "powers of two"},
           {"16x16x16", "m0-3 k2", "f16 f16 f32", 5, "names 5 lane bits"},
           {"16x16x16", "m0-3 k2 k4", "f16 f16 f32", 5, "does not have"},
           {"16x16x16", "m0-3 k2 k2", "f16 f16 f32", 5, "named twice"},
           {"16x16x16", "n0-3 k2 k3", "f16 f16 f32", 5, "'n0-3' is not a bit"},
           {"16x16x16", "m0-x k2 k3", "f16 f16 f32", 5, "expected a number"},
           {"16x16x16", "m0-3 k2 k3", "f16 f32", 7, "types of A, B and C"},
           {"16x16x16", "m0-3 k2 k3", "f16 fp16 f32", 7, "unknown type 'fp16'"},
       }) {
    const testing::TemporaryFolder folder;
    folder.write("matrix.toml", fmt::format(R"(generations = ["cdna3"]
wave_sizes = [64]
[[layout]]
shape = "{}"
a = "{}"
d = "n0-3 m2 m3"
rows.v_new = "{}"
)",
                                            mistake.shape, mistake.lanes, mistake.types));
    const Database database({testing::source_path("arch-db"), folder.path()},
                            std::array{std::string("cdna3")});
    EXPECT_THAT([&] { compile_matrices(database); },
                testing::fails_with(fmt::format("matrix.toml:{}:", mistake.line),
                                    std::string(mistake.message)));
  }
}

}  // namespace
}  // namespace rasm::tables

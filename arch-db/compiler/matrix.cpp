// Compiles arch-db/matrix, whose notation is described in docs/matrix.md.
#include "rasm/core/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "table_kinds.hpp"

namespace rasm::tables {
namespace {

using Axis = LaneBit::Axis;
using Choice = MatrixInstruction::Choice;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end != 0) words.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

u8 number_in(std::string_view digits, const Node& where) {
  u8 value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end())
    where.fail(fmt::format("expected a number below 256, not '{}'", digits));
  return value;
}

/// The letters that name one operand's axes, in the order of `Axis`.
struct Letters {
  std::string_view axes;
  u32 k_step = 1;  ///< How many values of k share one column or row.
};

/// Appends the lane bits that a word such as `k2` or `m0-3` stands for.
void read_lane_word(std::string_view word, const Letters& letters, const Node& where,
                    std::vector<LaneBit>& bits) {
  if (word == "*" || word == "-") {
    bits.push_back({word == "*" ? Axis::copy : Axis::unused});
    return;
  }
  // B's lanes may be given by A's, with n in place of m.
  const bool borrowed = word[0] == 'm' && letters.axes == "nkb";
  const std::size_t axis = letters.axes.find(borrowed ? 'n' : word[0]);
  const std::vector<std::string_view> range = split(word.substr(1), '-');
  if (axis == std::string_view::npos || range.empty() || range.size() > 2) {
    where.fail(fmt::format("'{}' is not a bit or a range of bits of {}", word,
                           fmt::join(letters.axes, ", ")));
  }
  const int dropped = word[0] == 'k' ? std::countr_zero(letters.k_step) : 0;
  for (int bit = number_in(range.front(), where); bit <= number_in(range.back(), where); ++bit)
    bits.push_back({static_cast<Axis>(axis), static_cast<u8>(bit - dropped)});
}

void read_lanes(const Node& text, const Letters& letters, u32 wave_size, MatrixLayout& layout) {
  std::vector<LaneBit> bits;
  for (const std::string_view word : split(text.string(), ' '))
    read_lane_word(word, letters, text, bits);
  const u32 needed = std::countr_zero(wave_size);
  if (bits.size() < needed || bits.size() > layout.lanes.size())
    text.fail(
        fmt::format("this names {} lane bits; wave{} has {}", bits.size(), wave_size, needed));
  const std::array<u32, 3> extent{layout.columns, layout.rows, layout.blocks};
  for (u32 at = 0; at < needed; ++at) {
    layout.lanes[at] = bits[at];
    if (bits[at].axis >= Axis::copy) continue;
    if (bits[at].bit >= std::countr_zero(extent[static_cast<u8>(bits[at].axis)]))
      text.fail(fmt::format("lane bit {} names a bit that the matrix does not have", at));
    if (std::ranges::count(bits, bits[at]) > 1)
      text.fail(fmt::format("lane bit {} is named twice", at));
  }
}

struct TypeChoice {
  Choice choice = Choice::none;
  std::vector<MatrixType> types;  ///< By code.
};

TypeChoice read_type(std::string_view name, const Node& where) {
  using enum MatrixType;
  if (name == "f8f6f4") return {Choice::format, {fp8, bf8, fp6, bf6, fp4}};
  if (name == "iu8") return {Choice::signedness, {MatrixType::u8, MatrixType::i8}};
  if (name == "iu4") return {Choice::signedness, {u4, i4}};
  const auto* found = std::ranges::find(matrix_type_names, name);
  if (found == matrix_type_names.end())
    where.fail(fmt::format("unknown type '{}'{}", name, did_you_mean(name, matrix_type_names)));
  return {.types = {static_cast<MatrixType>(found - matrix_type_names.begin())}};
}

/// Reads one `[[layout]]` for one wave size.
class GroupReader {
 public:
  GroupReader(const Node& group, u32 wave_size) : group_(group), wave_size_(wave_size) {
    group.allow({"shape", "blocks", "a", "b", "d", "a_below_8_bits", "d_pitch", "selectors",
                 "scale_group", "a_scales", "b_scales", "rows"});
    const Node shape = group["shape"];
    const std::vector<std::string_view> sizes = split(shape.string(), 'x');
    if (sizes.size() != 3) shape.fail("a shape is written MxNxK");
    shape_.m = number_in(sizes[0], shape);
    shape_.n = number_in(sizes[1], shape);
    shape_.k = number_in(sizes[2], shape);
    shape_.blocks = integer_or("blocks", 1);
    for (const u8 size : {shape_.m, shape_.n, shape_.k, shape_.blocks})
      if (!std::has_single_bit(size)) shape.fail("sizes and blocks must be powers of two");
  }

  void read(std::vector<MatrixInstruction>& instructions) const {
    for (const Node& row : group_["rows"].members()) {
      const std::vector<std::string_view> names = split(row.string(), ' ');
      if (names.size() != 3 && names.size() != 4)
        row.fail("expected the types of A, B and C, and of D if that differs");
      const TypeChoice a = read_type(names[0], row);
      const TypeChoice b = read_type(names[1], row);
      MatrixInstruction matrix = shape_;
      matrix.name = row.key();
      matrix.choice = a.choice;
      matrix.c = accumulator(read_type(names[2], row).types[0]);
      matrix.d = accumulator(read_type(names.back(), row).types[0]);
      read_extras(matrix);
      for (std::size_t pair = 0; pair < a.types.size() * b.types.size(); ++pair) {
        matrix.codes = {static_cast<u8>(pair / b.types.size()),
                        static_cast<u8>(pair % b.types.size())};
        const MatrixType a_type = a.types[matrix.codes[0]];
        const MatrixType b_type = b.types[matrix.codes[1]];
        matrix.a = like_a(a_type, factor_lanes(a_type, "a"), matrix.sparse() ? 2 : 1);
        matrix.b = like_b(b_type, factor_lanes(b_type, "b"), 1);
        instructions.push_back(matrix);
      }
    }
  }

 private:
  u8 integer_or(std::string_view key, u8 absent) const {
    const std::optional<Node> value = group_.find(key);
    return value ? value->integer(1, 128) : absent;
  }

  Node factor_lanes(MatrixType type, std::string_view key) const {
    if (const std::optional<Node> narrow = group_.find("a_below_8_bits"))
      if (bits_of(type) < 8) return *narrow;
    return group_.find(key).value_or(group_["a"]);
  }

  MatrixLayout layout(MatrixType type, u32 rows, u32 columns, const Node& lanes,
                      const Letters& letters) const {
    MatrixLayout result{type, static_cast<u8>(rows), static_cast<u8>(columns), shape_.blocks,
                        static_cast<u8>(bits_of(type))};
    read_lanes(lanes, letters, wave_size_, result);
    return result;
  }
  MatrixLayout like_a(MatrixType type, const Node& lanes, u32 k_step) const {
    return layout(type, shape_.m, shape_.k / k_step, lanes, {"kmb", k_step});
  }
  MatrixLayout like_b(MatrixType type, const Node& lanes, u32 k_step) const {
    return layout(type, shape_.k / k_step, shape_.n, lanes, {"nkb", k_step});
  }
  MatrixLayout accumulator(MatrixType type) const {
    MatrixLayout result = layout(type, shape_.m, shape_.n, group_["d"], {"nmb"});
    result.pitch = integer_or("d_pitch", result.pitch);
    return result;
  }

  void read_extras(MatrixInstruction& matrix) const {
    if (const std::optional<Node> lanes = group_.find("selectors"))
      matrix.selectors = like_a(MatrixType::selector, *lanes, 2);
    if (const u32 run = integer_or("scale_group", 0); run != 0) {
      const Node lanes = group_["a_scales"];
      matrix.a_scales = like_a(MatrixType::scale, lanes, run);
      matrix.b_scales = like_b(MatrixType::scale, group_.find("b_scales").value_or(lanes), run);
    }
  }

  Node group_;
  u32 wave_size_;
  MatrixInstruction shape_;
};

std::string initializer(const MatrixLayout& layout) {
  if (!layout.present()) return "{}";
  std::string lanes;
  for (const LaneBit& lane : layout.lanes)
    lanes += fmt::format("{{Axis({}), {}}},", static_cast<int>(lane.axis), lane.bit);
  return fmt::format("{{MatrixType::{}, {}, {}, {}, {}, {{{{{}}}}}}}", name_of(layout.type),
                     layout.rows, layout.columns, layout.blocks, layout.pitch, lanes);
}

std::string initializer(const MatrixInstruction& matrix) {
  std::string text = fmt::format("  {{{}, no_opcode, {}, {}, {}, {}, Choice({}), {{{}}}",
                                 quoted(matrix.name), matrix.m, matrix.n, matrix.k, matrix.blocks,
                                 static_cast<int>(matrix.choice), fmt::join(matrix.codes, ", "));
  for (const MatrixLayout& layout :
       {matrix.a, matrix.b, matrix.c, matrix.d, matrix.selectors, matrix.a_scales, matrix.b_scales})
    text += ",\n    " + initializer(layout);
  return text + "},\n";
}

/// The chosen generations that the file is for, or that inherit from one that it is for.
std::vector<std::string_view> users_of(const Database& database, const Node& file) {
  std::vector<std::string_view> users;
  for (const Node& name : file["generations"].elements()) {
    if (database.find_generation(name.string()) == nullptr)
      name.fail(fmt::format("'{}' is not a generation", name.string()));
    for (const Generation* generation : database.chosen())
      if (std::ranges::count(generation->lineage, name.string()) != 0)
        users.push_back(generation->name);
  }
  return users;
}

}  // namespace

std::string compile_matrices(const Database& database) {
  std::string arrays;
  std::string tables;
  u32 count = 0;
  for (const Node& file : database.files("matrix")) {
    file.allow({"generations", "wave_sizes", "layout"});
    const std::vector<std::string_view> users = users_of(database, file);
    for (const Node& size : file["wave_sizes"].elements()) {
      if (size.integer() != 32 && size.integer() != 64) size.fail("a wave has 32 or 64 lanes");
      std::vector<MatrixInstruction> instructions;
      for (const Node& group : file.list("layout"))
        GroupReader(group, size.integer()).read(instructions);
      if (users.empty() || instructions.empty()) continue;
      arrays += fmt::format("constexpr MatrixInstruction instructions{}[] = {{\n", ++count);
      for (const MatrixInstruction& matrix : instructions) arrays += initializer(matrix);
      arrays += "};\n";
      for (const std::string_view user : users)
        tables +=
            fmt::format("  {{{}, {}, instructions{}}},\n", quoted(user), size.integer(), count);
    }
  }
  return fmt::format(R"(#include "rasm/amdgpu/family_tables.hpp"
namespace rasm::generated {{
using Axis = LaneBit::Axis;
using Choice = MatrixInstruction::Choice;
{}constexpr amdgpu::MatrixTable tables[] = {{
{}  {{}}}};
std::span<const amdgpu::MatrixTable> matrices() {{ return {{tables, std::size(tables) - 1}}; }}
}}
)",
                     arrays, tables);
}

}  // namespace rasm::tables

// Where a matrix instruction's elements are: by lane in a table, and by element in a picture.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "markup.hpp"
#include "rasm/core/codec.hpp"
#include "rasm/explain/explain.hpp"

namespace rasm {
namespace {

struct MatrixOperand {
  std::string_view key;
  std::string_view title;
  MatrixLayout MatrixInstruction::* layout;
};

constexpr std::array matrix_operands{
    MatrixOperand{"a", "A", &MatrixInstruction::a},
    MatrixOperand{"b", "B", &MatrixInstruction::b},
    MatrixOperand{"c", "C", &MatrixInstruction::c},
    MatrixOperand{"d", "D", &MatrixInstruction::d},
    MatrixOperand{"selectors", "A's selectors", &MatrixInstruction::selectors},
    MatrixOperand{"a_scales", "A's scales", &MatrixInstruction::a_scales},
    MatrixOperand{"b_scales", "B's scales", &MatrixInstruction::b_scales},
};

struct Panel {
  std::string title;
  MatrixLayout layout;
};

std::string caption(std::string_view title, const MatrixLayout& layout) {
  std::string text = fmt::format(
      "{}: {}{} x {} of {} in {} register{}", title,
      layout.blocks > 1 ? fmt::format("{} blocks of ", layout.blocks) : "", layout.rows,
      layout.columns, name_of(layout.type), layout.dwords(), layout.dwords() == 1 ? "" : "s");
  if (const u32 copies = layout.copy_mask(); copies != 0)
    text += fmt::format(", repeated every {} lanes", 1U << std::countr_zero(copies));
  return text;
}

std::vector<Panel> panels_of(const MatrixInstruction& matrix, std::span<const std::string> keys) {
  std::vector<std::string_view> present;
  std::vector<Panel> panels;
  for (const auto& [key, title, member] : matrix_operands) {
    const MatrixLayout& layout = matrix.*member;
    if (!layout.present()) continue;
    present.push_back(key);
    if (!keys.empty() && std::ranges::count(keys, key) == 0) continue;
    const bool stored_half = key == "a" && matrix.sparse();
    panels.push_back({caption(stored_half ? "A's stored half" : title, layout), layout});
  }
  for (const std::string& key : keys) {
    if (std::ranges::count(present, key) == 0)
      throw Error(
          fmt::format("{} has no matrix '{}'; use {}", matrix.name, key, fmt::join(present, ", ")));
  }
  return panels;
}

/// `+1` for all of an operand's second register, `+1.16` for the element at its bit 16.
std::string register_part(const MatrixLayout& layout, const MatrixPlace& place) {
  if (bits_of(layout.type) >= 32) return fmt::format("+{}", place.dword);
  return fmt::format("+{}.{}", place.dword, place.bit);
}

std::string table(const Panel& panel, u32 lanes) {
  const MatrixLayout& layout = panel.layout;
  std::vector<std::vector<std::string>> rows(1 + lanes, std::vector<std::string>(layout.items()));
  std::size_t width = 0;
  for (u32 at = 0; at < u32{layout.blocks} * layout.rows * layout.columns; ++at) {
    const u32 column = at % layout.columns;
    const u32 row = at / layout.columns % layout.rows;
    const u32 block = at / layout.columns / layout.rows;
    const MatrixPlace place = layout.locate(row, column, block);
    std::string& heading = rows[0][place.item] = register_part(layout, place);
    std::string& cell = rows[1 + place.lane][place.item] =
        fmt::format("{}{},{}", layout.blocks > 1 ? fmt::format("{}:", block) : "", row, column);
    width = std::max({width, heading.size(), cell.size()});
  }

  std::string text =
      fmt::format("{}\nEach cell is {}row,column, under +register{}.\n", panel.title,
                  layout.blocks > 1 ? "block:" : "", bits_of(layout.type) < 32 ? ".bit" : "");
  text += fmt::format("lane  {:>{}}\n", fmt::join(rows[0], " "), width);
  for (u32 lane = 0; lane < lanes; ++lane) {
    const std::vector<std::string>& cells = rows[1 + (lane & ~layout.copy_mask())];
    if (!cells.front().empty())
      text += fmt::format("{:4}  {:>{}}\n", lane, fmt::join(cells, " "), width);
  }
  return text;
}

class Picture {
 public:
  Picture(const std::string& title, std::span<const Panel> panels) {
    write(margin, y_ += 18, "title", title);
    write(margin, y_ += 20, "note",
          "Each element has its lane, and below that its +register or +register.bit. A colour is a "
          "register, and its shade changes with every 16 lanes.");
    for (const Panel& panel : panels) draw(panel);
  }

  std::string svg() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">
<style>
text {{ font: 12px sans-serif; fill: #111 }}
.title {{ font-size: 18px; font-weight: bold }}
.panel {{ font-size: 14px; font-weight: bold }}
.note {{ fill: #555 }}
.axis, .register {{ font-size: 9px; text-anchor: middle; fill: #444 }}
.lane {{ text-anchor: middle }}
rect {{ stroke: white }}
</style>
<rect width="100%" height="100%" fill="white"/>
{2}</svg>
)",
        right_ + margin, y_ + margin, body_);
  }

 private:
  static constexpr u32 margin = 20;
  static constexpr u32 cell_width = 34;
  static constexpr u32 cell_height = 28;
  static constexpr u32 axis = 22;
  static constexpr u32 page_width = 1200;

  void write(u32 x, u32 y, std::string_view style, std::string_view text) {
    body_ += fmt::format("<text x=\"{}\" y=\"{}\" class=\"{}\">{}</text>\n", x, y, style,
                         markup_text(text));
  }

  /// Blocks go side by side while they fit.
  void draw(const Panel& panel) {
    const MatrixLayout& layout = panel.layout;
    write(margin, y_ += 36, "panel", panel.title);
    const u32 heading = layout.blocks > 1 ? 18 : 0;
    const u32 width = axis + layout.columns * cell_width;
    const u32 height = heading + axis + layout.rows * cell_height;
    const u32 abreast = std::max(1U, page_width / (width + margin));
    for (u32 block = 0; block < layout.blocks; ++block) {
      const u32 left = margin + block % abreast * (width + margin) + axis;
      const u32 top = y_ + block / abreast * height + heading + axis;
      if (heading != 0) write(left, top - axis + 2, "note", fmt::format("block {}", block));
      draw_block(layout, block, left, top);
      right_ = std::max(right_, left + width - axis);
    }
    y_ += divide_up(u32{layout.blocks}, abreast) * height;
  }

  void draw_block(const MatrixLayout& layout, u32 block, u32 left, u32 top) {
    for (u32 column = 0; column < layout.columns; ++column)
      write(left + column * cell_width + cell_width / 2, top - 5, "axis", fmt::to_string(column));
    for (u32 row = 0; row < layout.rows; ++row) {
      const u32 y = top + row * cell_height;
      write(left - axis / 2, y + 17, "axis", fmt::to_string(row));
      for (u32 column = 0; column < layout.columns; ++column) {
        const u32 x = left + column * cell_width;
        const MatrixPlace place = layout.locate(row, column, block);
        // The golden angle keeps neighbouring registers' hues far apart.
        body_ += fmt::format(
            R"svg(<rect x="{}" y="{}" width="{}" height="{}" fill="hsl({},65%,{}%)"/>)svg", x, y,
            cell_width, cell_height, (210 + 137 * place.dword) % 360, 92 - 6 * (place.lane / 16));
        write(x + cell_width / 2, y + 13, "lane", fmt::to_string(place.lane));
        write(x + cell_width / 2, y + 24, "register", register_part(layout, place));
      }
    }
  }

  std::string body_;
  u32 y_ = margin;
  u32 right_ = 900;
};

}  // namespace

const MatrixInstruction& find_matrix(const Target& target, Opcode opcode, std::string_view types) {
  std::vector<std::string> choices;
  for (const MatrixInstruction& matrix : target.matrix_instructions()) {
    if (matrix.opcode != opcode) continue;
    choices.push_back(fmt::format("{},{}", name_of(matrix.a.type), name_of(matrix.b.type)));
    if (types.empty() || types == choices.back()) return matrix;
  }
  const std::string_view mnemonic = target.codec().mnemonic(opcode);
  if (choices.empty()) throw Error(fmt::format("{} is no matrix instruction", mnemonic));
  throw Error(fmt::format("{} does not take the types '{}'; use {}", mnemonic, types,
                          fmt::join(choices, " or ")));
}

std::string matrix_tables(const Target& target, const MatrixInstruction& matrix,
                          std::span<const std::string> operands) {
  std::string text;
  for (const Panel& panel : panels_of(matrix, operands))
    text += (text.empty() ? "" : "\n") + table(panel, target.wave_size());
  return text;
}

std::string matrix_picture(const Target& target, const MatrixInstruction& matrix,
                           std::span<const std::string> operands) {
  const std::string title = fmt::format("{} on {}, wave{}", target.codec().mnemonic(matrix.opcode),
                                        target.name(), target.wave_size());
  return Picture(title, panels_of(matrix, operands)).svg();
}

}  // namespace rasm

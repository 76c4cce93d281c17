#include "tool/page/graph.hpp"

#include <algorithm>
#include <cmath>

namespace graft::tool {
namespace {
using codegen::TracedNode;

constexpr std::size_t most_columns = 3;
constexpr double box_width = 168, box_height = 36, column_pitch = 180, row_pitch = 62, margin = 50;
constexpr double graph_width = most_columns * column_pitch + 2 * margin;

struct Corner {
  double x, y;
};

/// Puts each node in the first row that is below all that it reads, and has room. A node that reads
/// nothing goes just above its first reader, to keep edges short.
std::vector<Corner> place_boxes(std::span<const TracedNode> nodes) {
  constexpr std::size_t unplaced = -1;
  std::vector<std::vector<std::size_t>> rows;
  std::vector<std::size_t> row_of(nodes.size(), unplaced);
  const auto place = [&](std::size_t node, std::size_t row) {
    while (row < rows.size() && rows[row].size() == most_columns) ++row;
    rows.resize(std::max(rows.size(), row + 1));
    rows[row].push_back(node);
    row_of[node] = row;
  };
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    std::size_t row = 0;
    for (const std::size_t read : nodes[node].reads)
      row = std::max(row, row_of[read] == unplaced ? 1 : row_of[read] + 1);
    if (row == 0) continue;
    const std::size_t above = row - 1;
    for (const std::size_t read : nodes[node].reads) {
      if (row_of[read] == unplaced) place(read, above);
      row = std::max(row, row_of[read] + 1);
    }
    place(node, row);
  }
  std::vector<Corner> corners(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (row_of[node] == unplaced) place(node, 0);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    double x = (graph_width - column_pitch * static_cast<double>(rows[row].size())) / 2;
    for (const std::size_t node : rows[row]) {
      corners[node] = {x, 8 + row_pitch * static_cast<double>(row)};
      x += column_pitch;
    }
  }
  return corners;
}

/// Cuts between two UTF-8 characters.
std::string fit_box(std::string_view text) {
  std::size_t end = 25;
  if (text.size() <= end + 1) return std::string(text);
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return std::string(text.substr(0, end)) + "…";
}

/// An edge that skips rows leaves by the right side, and arcs past the boxes between.
void draw_edge(Html& html, Corner from, Corner to) {
  constexpr std::string_view path = "<path d='M{} {}C{:.0f} {} {:.0f} {} {} {}'/>\n";
  if (to.y - from.y <= row_pitch) {
    const double x0 = from.x + box_width / 2, x1 = to.x + box_width / 2, y0 = from.y + box_height;
    html.add(path, x0, y0, x0, y0 + 14, x1, to.y - 14, x1, to.y);
    return;
  }
  const double x0 = from.x + box_width, x1 = to.x + box_width;
  const double y0 = from.y + box_height / 2, y1 = to.y + box_height / 2;
  const double bend = std::min(std::max(x0, x1) + 12 * std::sqrt(y1 - y0), graph_width + margin);
  html.add(path, x0, y0, bend, y0, bend, y1, x1, y1);
}

}  // namespace

void draw_graph(Html& html, std::span<const TracedNode> nodes, std::span<const double> shares) {
  const std::vector<Corner> corners = place_boxes(nodes);
  double height = 0;
  for (const Corner corner : corners) height = std::max(height, corner.y + row_pitch);
  html.add("<svg viewBox='0 0 {} {}'>\n", graph_width, height);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::size_t read : nodes[i].reads) draw_edge(html, corners[read], corners[i]);
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const TracedNode& node = nodes[i];
    const std::vector<std::string>& types =
        node.result_types.empty() ? node.operand_types : node.result_types;
    const char* kind = node.kind == TracedNode::Kind::kernel ? "kernel" : "call";
    html.add("<a href='#node-{}' class='{}'><g transform='translate({} {})'><title>{}</title>", i,
             node.is_step() ? kind : "port", corners[i].x, corners[i].y, node.name);
    html.add("<rect width='{}' height='{}' rx='5'/>", box_width, box_height);
    html.add("<rect class='heat' width='{:.0f}' height='{}' rx='5'/>", box_width * shares[i],
             box_height);
    html.add("<text x='6' y='15'>{}</text><text class='type' x='6' y='29'>{}</text></g></a>\n",
             fit_box(node.name), fit_box(types.empty() ? "" : types[0]));
  }
  html.add("</svg>\n");
}

}  // namespace graft::tool

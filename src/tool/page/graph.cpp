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
    std::vector<std::size_t> earlier = nodes[node].reads;
    std::erase_if(earlier, [&](std::size_t read) { return read >= node; });
    for (const std::size_t read : earlier)
      row = std::max(row, row_of[read] == unplaced ? 1 : row_of[read] + 1);
    if (row == 0) continue;
    const std::size_t above = row - 1;
    for (const std::size_t read : earlier) {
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
      corners[node] = {x, 20 + row_pitch * static_cast<double>(row)};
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

/// Writes the rest of a `path`, from the bottom of one box to the top of another. An edge that
/// skips rows bends to the right, and one that goes back to the left.
void draw_edge(Html& html, Corner from, Corner to) {
  const double x0 = from.x + box_width / 2, y0 = from.y + box_height, x1 = to.x + box_width / 2;
  double bend = 0;
  if (to.y > from.y + row_pitch) bend = std::min(110 + 5 * std::sqrt(to.y - y0), graph_width / 2);
  if (to.y <= from.y) bend = -box_width;
  const auto bent = [&](double x) { return std::clamp(x + bend, 0.0, graph_width); };
  const double reach = bend == 0 ? 14 : 40;
  html.add(" d='M{} {}C{:.0f} {} {:.0f} {} {} {}'/>\n", x0, y0, bent(x0), y0 + reach, bent(x1),
           to.y - reach, x1, to.y);
}

}  // namespace

void draw_graph(Html& html, std::span<const TracedNode> nodes, std::span<const double> shares) {
  const std::vector<Corner> corners = place_boxes(nodes);
  double height = 0;
  for (const Corner corner : corners) height = std::max(height, corner.y + row_pitch);
  html.add("<svg viewBox='0 0 {} {}'>\n", graph_width, height);
  html.add(
      "<marker id='head' viewBox='0 0 6 6' refX='6' refY='3' markerWidth='6' markerHeight='6' "
      "orient='auto'><polygon points='0,0 6,3 0,6'/></marker>\n");
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const TracedNode& node = nodes[i];
    const std::vector<std::string>& types =
        node.result_types.empty() ? node.operand_types : node.result_types;
    const char* kind = node.kind == TracedNode::Kind::kernel ? "kernel" : "call";
    html.add("<a href='#node-{}' class='{} {}'><g transform='translate({} {})'><title>{}</title>",
             i, node.is_step() ? kind : "port", node.is_in_control_flow ? "nested" : "",
             corners[i].x, corners[i].y, node.name);
    html.add("<rect width='{}' height='{}' rx='5'/>", box_width, box_height);
    html.add("<rect class='heat' width='{:.0f}' height='{}' rx='5'/>", box_width * shares[i],
             box_height);
    html.add("<text x='6' y='15'>{}</text><text class='type' x='6' y='29'>{}</text></g></a>\n",
             fit_box(node.name), fit_box(types.empty() ? "" : types[0]));
  }
  // Edges lie over the boxes, so that one that crosses a box does not seem to end there.
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::size_t read : nodes[i].reads) {
      html.add("<path data-edge='{} {}' class='{}'", read, i, read < i ? "forward" : "carried");
      draw_edge(html, corners[read], corners[i]);
    }
  }
  html.add("</svg>\n");
}

}  // namespace graft::tool

#include "tool/page/page.hpp"

#include <algorithm>
#include <filesystem>

#include "tool/page/graph.hpp"
#include "tool/page/line_diff.hpp"

namespace graft::tool {
namespace {
using codegen::Trace;
using codegen::TracedNode;

constexpr const char* style_sheet =
#include "page_style.inc"
    ;

/// A step's measurements, summed over its launches. One in a loop has a launch for each trip.
struct Timing {
  std::string name{};
  std::size_t launches = 0;
  double bytes = 0, ms = 0;
};

/// Returns a timing for each node. A module has no nodes, so the profile supplies them.
std::vector<Timing> timings_by_node(std::vector<TracedNode>& nodes,
                                    std::span<const ProfileEntry> profile) {
  std::map<std::size_t, Timing> by_step;
  for (const ProfileEntry& entry : profile) {
    Timing& timing = by_step[entry.step];
    timing = {entry.name, timing.launches + 1, timing.bytes + static_cast<double>(entry.bytes),
              timing.ms + entry.ms};
  }
  std::vector<Timing> timings;
  timings.reserve(nodes.size());
  std::size_t step = 0;
  for (const TracedNode& node : nodes)
    timings.push_back(node.is_step() ? by_step[step++] : Timing{});
  if (!nodes.empty()) return timings;
  for (const auto& [number, timing] : by_step) {
    nodes.push_back({TracedNode::Kind::kernel, timing.name});
    timings.push_back(timing);
  }
  return timings;
}

void write_list(Html& html, const char* title, const std::vector<std::string>& items) {
  if (items.empty()) return;
  html.add("<h3>{}</h3><ul>", title);
  for (const std::string& item : items) html.add("<li>{}</li>", item);
  html.add("</ul>\n");
}

/// `source_node` is the first launch of the node's kernel.
void write_node(Html& html, const TracedNode& node, std::size_t number, std::size_t source_node,
                const Timing& timing, double share) {
  const char* role = node.kind == TracedNode::Kind::input ? "input " : "output ";
  html.add("<details class='node'><summary><span class='name'>{}{}</span>",
           node.is_step() ? "" : role, timing.launches != 0 ? timing.name : node.name);
  if (timing.launches != 0) {
    html.add("<meter value='{:.3f}'></meter><span class='ms'>{:.4f} ms</span>", share, timing.ms);
    html.add("<span class='bandwidth'>{:.1f} GB/s</span>",
             timing.ms > 0 ? timing.bytes / timing.ms / 1e6 : 0);
  }
  html.add("</summary><div id='node-{}'>", number);
  if (!node.place.empty()) html.add("<p>From {}</p>", node.place);
  if (timing.launches != 0) {
    html.add("<p>Launches: {}. Bytes of its tensors: {:.0f}</p>", timing.launches, timing.bytes);
  } else if (node.is_step()) {
    html.add("<p>Bytes of its tensors: {}</p>", node.bytes);
  }
  write_list(html, "Reads", node.operand_types);
  write_list(html, "Writes", node.result_types);
  write_list(html, "Ops", node.ops);
  if (!node.source.empty()) html.add("<h3>Source</h3><pre class='source'>{}</pre>", node.source);
  if (source_node != number)
    html.add("<p>The source is with <a href='#node-{}'>its first launch</a>.</p>", source_node);
  html.add("</div></details>\n");
}

void write_kernels(Html& html, std::span<const TracedNode> nodes, std::span<const Timing> timings,
                   bool has_graph) {
  double slowest = 0;
  for (const Timing& timing : timings) slowest = std::max(slowest, timing.ms);
  std::vector<double> shares;
  for (const Timing& timing : timings) shares.push_back(slowest > 0 ? timing.ms / slowest : 0);

  html.add("<h2 id='kernels'>Kernels</h2>\n<div class='panes'>");
  if (has_graph) {
    html.add("<div>");
    draw_graph(html, nodes, shares);
    html.add("</div>");
  }
  html.add("<div>\n");
  std::map<std::string_view, std::size_t> first_launches;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].source.empty()) first_launches[nodes[i].name] = i;
    const auto first = first_launches.find(nodes[i].name);
    const bool is_launch = nodes[i].is_step() && first != first_launches.end();
    write_node(html, nodes[i], i, is_launch ? first->second : i, timings[i], shares[i]);
  }
  html.add("</div></div>\n");
}

/// Writes the changed lines, with a few unchanged ones around each.
void write_diff(Html& html, std::span<const DiffLine> lines) {
  constexpr std::size_t context = 3;
  bool is_skipping = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool is_shown = std::any_of(lines.begin() + (i - std::min(i, context)),
                                      lines.begin() + std::min(i + context + 1, lines.size()),
                                      [](const DiffLine& near) { return near.mark != ' '; });
    if (is_shown) {
      const char mark = lines[i].mark;
      html.add(mark == ' '   ? "  {}\n"
               : mark == '+' ? "<ins>+ {}\n</ins>"
                             : "<del>- {}\n</del>",
               lines[i].text);
    } else if (!is_skipping) {
      html.add("⋮\n");
    }
    is_skipping = !is_shown;
  }
}

void write_passes(Html& html, const Trace& trace) {
  html.add("<h2 id='passes'>Passes</h2>\n");
  html.add("<details><summary>The imported program</summary><pre>{}</pre></details>\n",
           trace.first_ir);
  std::string_view ir = trace.first_ir, stage;
  for (const codegen::TracedPass& pass : trace.passes) {
    if (pass.name == "show-progress" || pass.name == "explain-launches") continue;
    if (pass.stage != stage) html.add("<h3>{}</h3>\n", pass.stage);
    stage = pass.stage;
    const bool changed = !pass.ir.empty() && pass.ir != ir;
    const std::vector<DiffLine> lines = changed ? diff_lines(ir, pass.ir) : std::vector<DiffLine>();
    html.add("<details class='pass {}'><summary><span class='name'>{}</span>",
             changed ? "changed" : "unchanged", pass.name);
    html.add("<span>+{} −{}</span><span>{:.2f} ms</span></summary><pre>",
             std::ranges::count(lines, '+', &DiffLine::mark),
             std::ranges::count(lines, '-', &DiffLine::mark), pass.ms);
    write_diff(html, lines);
    html.add("{}</pre></details>\n", changed ? "" : "No change.");
    if (changed) ir = pass.ir;
  }
  html.add("<details id='lowered'><summary>The lowered program</summary><pre>{}</pre></details>\n",
           ir);
}

}  // namespace

std::string write_page(const std::string& model, std::string_view target, Trace trace,
                       std::span<const ProfileEntry> profile) {
  const bool has_graph = !trace.nodes.empty();
  const std::vector<Timing> timings = timings_by_node(trace.nodes, profile);
  const std::string title = std::filesystem::path(model).filename();

  Html html;
  html.add(
      "<!doctype html>\n<html lang='en'><meta charset='utf-8'>\n"
      "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
      "style-src 'unsafe-inline'\">\n"
      "<meta name='viewport' content='width=device-width'><title>{}</title>\n",
      title);
  html.add_style(style_sheet);
  html.add("<h1>{}</h1>\n<p>Target: {}. Steps: {}.", title, target,
           std::ranges::count_if(trace.nodes, &TracedNode::is_step));
  if (!profile.empty()) {
    double ms = 0;
    for (const Timing& timing : timings) ms += timing.ms;
    html.add(" Their times add up to {:.4f} ms.", ms);
    if (std::ranges::any_of(timings, [](const Timing& each) { return each.name.starts_with('+'); }))
      html.add(" A + marks one that is in a tiled sequence with the step before it.");
  }
  html.add("</p>\n");
  write_kernels(html, trace.nodes, timings, has_graph);
  if (!trace.refusals.empty()) {
    html.add("<h2>Fusion</h2>\n");
    write_list(html, "Why the kernels are not fewer", trace.refusals);
  }
  if (!trace.passes.empty()) write_passes(html, trace);
  return html.take();
}

}  // namespace graft::tool

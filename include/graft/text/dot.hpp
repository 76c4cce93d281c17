// Draws the IR for Graphviz: a node for each op and argument, a box for each block.
#pragma once

#include <graft/ir.hpp>
#include <string>

namespace graft {
namespace detail {

/// Returns `text` as a quoted Graphviz string, with every special character escaped.
inline std::string dot_label(std::string_view text) {
  std::string label = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') label += '\\';
    if (c == '&') {
      label += "&amp;";
    } else if (c == '\n') {
      label += "\\n";
    } else {
      label += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
  }
  return label + '"';
}

inline std::string dot_caption(Operation op) {
  constexpr std::size_t longest = 40;
  TextWriter caption;
  caption << op.name();
  caption.result_type = op.num_results() > 0 ? op.result().type() : Type();
  const OpDescriptor* descriptor = op.impl()->info->descriptor;
  for (const FieldInfo& field :
       descriptor != nullptr ? descriptor->fields : std::span<const FieldInfo>()) {
    if (field.attribute == nullptr || field.attribute->is_buffer || field.attribute->has_default)
      continue;
    TextWriter value;
    value.result_type = caption.result_type;
    field.attribute->print(value, op.impl()->attributes() + field.position);
    caption << '\n'
            << field.name << " = " << value.view().substr(0, longest)
            << (value.view().size() > longest ? "..." : "");
  }
  if (op.num_results() > 0) (caption << '\n').list(op.results().types());
  return caption.take();
}

}  // namespace detail

/// Returns a Graphviz `digraph` of the ops inside `root`. Names are quoted.
[[gnu::noinline]] inline std::string to_dot(Operation root) {
  TextWriter out, edges;
  SideTable<Operation, std::size_t> ops;
  SideTable<Value, std::size_t> arguments;
  const auto number = [](auto& table, auto key) {
    std::size_t& entry = table[key];
    return entry != 0 ? entry : entry = table.size();
  };
  std::vector<Block> open;
  out << "digraph {\nnode [shape=box, fontname=monospace];\n";
  root.walk_preorder([&](Operation op) {
    if (op == root) return;
    for (; !open.empty() && open.back() != op.block() && open.back() != op.parent_op().block();
         open.pop_back()) {
      out << "}\n";
    }
    const std::size_t id = number(ops, op);
    if (open.empty() || open.back() != op.block()) {
      open.push_back(op.block());
      out << "subgraph cluster_" << id
          << " {\nlabel=" << detail::dot_label(op.parent_op() == root ? "" : op.parent_op().name())
          << ";\n";
      for (const Value argument : op.block().arguments()) {
        out << 'a' << number(arguments, argument) << " [shape=ellipse, label="
            << detail::dot_label(
                   detail::concat("argument ", argument.index(), '\n', argument.type()))
            << "];\n";
      }
      if (op.parent_op() != root && op.block().is_entry()) {
        edges << 'n' << number(ops, op.parent_op()) << " -> n" << id << " [style=dotted];\n";
      }
    }
    out << 'n' << id << " [label=" << detail::dot_label(detail::dot_caption(op)) << "];\n";
    for (const Value value : op.operands()) {
      if (value.is_argument()) {
        edges << 'a' << number(arguments, value);
      } else {
        edges << 'n' << number(ops, value.defining_op());
      }
      edges << " -> n" << id << ";\n";
    }
    for (std::size_t i = 0; i < op.num_successors(); ++i) {
      if (op.successor(i).empty()) continue;
      edges << 'n' << id << " -> n" << number(ops, op.successor(i).front()) << " [style=dashed];\n";
    }
  });
  for (; !open.empty(); open.pop_back()) out << "}\n";
  return (out << edges.view() << "}\n").take();
}

}  // namespace graft

// A block of ops as a Boost.Graph, for `merge_groups` and Boost's own algorithms.
#pragma once

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <graft/ir.hpp>

namespace graft {

/// Vertex i is the block's op number i, and `graph[i]` gives it.
using OpGraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, Operation>;

/// Returns the dataflow graph of `block`. An edge leads from each op to each op that uses one of
/// its results, directly or in its regions. The graph is a snapshot: later edits do not show in it.
inline OpGraph make_op_graph(Block block) {
  OpGraph graph;
  SideTable<Operation, std::size_t> vertex_of;
  for (const Operation op : block.ops()) vertex_of[op] = add_vertex(op, graph);
  std::vector<std::size_t> last_user(num_vertices(graph), num_vertices(graph));
  for (std::size_t user = 0; user < num_vertices(graph); ++user) {
    graph[user].walk([&](Operation inner) {
      for (const Value operand : inner.operands()) {
        const std::size_t* producer = vertex_of.find(operand.defining_op());
        if (producer != nullptr && std::exchange(last_user[*producer], user) != user)
          add_edge(*producer, user, graph);
      }
    });
  }
  return graph;
}

/// Returns, for each vertex index, whether a path leads there from `source`, which reaches itself.
template <class Graph>
std::vector<bool> reachable_from(const Graph& graph,
                                 typename boost::graph_traits<Graph>::vertex_descriptor source) {
  std::vector<boost::default_color_type> colours(num_vertices(graph), boost::white_color);
  boost::depth_first_visit(
      graph, source, boost::default_dfs_visitor(),
      boost::make_iterator_property_map(colours.begin(), get(boost::vertex_index, graph)));
  std::vector<bool> reached(colours.size());
  for (std::size_t i = 0; i < colours.size(); ++i) reached[i] = colours[i] != boost::white_color;
  return reached;
}

}  // namespace graft

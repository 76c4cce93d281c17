// A region's control-flow graph and a module's call graph, as Boost graphs for Boost's own
// algorithms. Each is a snapshot: later edits do not show in it.
#pragma once

#include <boost/graph/adjacency_list.hpp>
#include <graft/ir.hpp>

namespace graft {

/// Vertex i is the region's block number i, so the entry is 0. `graph[vertex]` gives the Block, and
/// `graph[edge]` the Edge.
using BlockGraph =
    boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Block, Edge>;

/// Returns the control-flow graph of `region`.
inline BlockGraph make_block_graph(Region region) {
  BlockGraph graph;
  SideTable<Block, std::size_t> vertex_of;
  for (const Block block : region.blocks()) vertex_of[block] = add_vertex(block, graph);
  for (const Block block : region.blocks()) {
    for (std::size_t i = 0; !block.empty() && i < block.back().num_successors(); ++i) {
      const Edge edge = block.back().edge(i);
      if (const std::size_t* target = vertex_of.find(edge.target()))
        add_edge(*vertex_of.find(block), *target, edge, graph);
    }
  }
  return graph;
}

/// `graph[vertex]` gives a function, and `graph[edge]` the call op, from caller to callee.
using CallGraph =
    boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Operation, Operation>;

/// Returns the call graph of `root`. Its vertices are the symbols that have regions and are not
/// symbol tables, in preorder.
inline CallGraph make_call_graph(Operation root) {
  CallGraph graph;
  SideTable<Operation, std::size_t> vertex_of;
  root.walk_preorder([&](Operation op) {
    if (op.num_regions() > 0 && !op.has(symbol_table) && !symbol_name(op).empty())
      vertex_of[op] = add_vertex(op, graph);
  });
  SymbolTables symbols;
  for (std::size_t caller = 0; caller < num_vertices(graph); ++caller) {
    graph[caller].walk_preorder([&](Operation op) {
      if (op != graph[caller] && vertex_of.contains(op)) return WalkResult::skip;
      const CallLike* call = op.interface<CallLike>();
      const Operation callee = call != nullptr ? symbols.lookup(op, call->callee(op)) : Operation();
      if (const std::size_t* target = vertex_of.find(callee)) add_edge(caller, *target, op, graph);
      return WalkResult::advance;
    });
  }
  return graph;
}

}  // namespace graft

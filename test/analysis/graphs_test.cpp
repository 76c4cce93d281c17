// The analyses of control flow, against their definitions and Boost's algorithms.
#include <doctest/doctest.h>

#include <boost/graph/dominator_tree.hpp>
#include <boost/graph/strong_components.hpp>
#include <graft/analysis/frontiers.hpp>
#include <graft/analysis/liveness.hpp>
#include <graft/analysis/loops.hpp>
#include <graft/analysis/post_dominance.hpp>
#include <graft/graph/control_flow_graph.hpp>
#include <random>

#include "harness/sample_dialect.hpp"

namespace graphs {
namespace {
using namespace sample;

/// A function of random blocks. Each defines a value, and uses those of some of its dominators.
struct RandomCfg : Fixture {
  std::vector<Block> blocks{entry};
  Region region = function->body;

  explicit RandomCfg(unsigned seed) {
    std::mt19937 random(seed);
    while (blocks.size() < 2 + seed % 11) blocks.push_back(region.add_block());
    const auto any = [&] { return blocks[1 + random() % (blocks.size() - 1)]; };
    for (const Block block : blocks) {
      Builder at(block);
      at.create(Const{0});
      if (block != entry && random() % 5 == 0) {
        at.create(func::Return{});
      } else {
        at.create(Branch{any(), any()});
      }
    }
    std::erase_if(blocks, [&](Block block) { return !reaches(entry, block); });
    for (const Block block : blocks) {
      for (const Block above : blocks) {
        if (dominates(above, block) && random() % 3 == 0)
          Builder::before(block.back()).create(Sink{{above.front().result()}});
      }
    }
  }

  static std::vector<Block> successors(Block block) {
    std::vector<Block> all(block.back().num_successors());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = block.back().successor(i);
    return all;
  }
  /// By a path that does not have `avoided`.
  static bool reaches(Block from, Block to, Block avoided = {}) {
    std::vector<Block> seen;
    if (from != avoided) seen.push_back(from);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      for (const Block next : successors(seen[i])) {
        if (next != avoided && std::ranges::count(seen, next) == 0) seen.push_back(next);
      }
    }
    return std::ranges::count(seen, to) != 0;
  }
  bool dominates(Block above, Block below) const { return !reaches(entry, below, above); }
  bool returns(Block from, Block avoided = {}) const {
    return std::ranges::any_of(
        blocks, [&](Block end) { return successors(end).empty() && reaches(from, end, avoided); });
  }
  bool is_in_frontier(Block of, Block block) const {
    return (of == block || !dominates(of, block)) && std::ranges::any_of(blocks, [&](Block source) {
             return dominates(of, source) && std::ranges::count(successors(source), block) != 0;
           });
  }
};

bool has(const auto& range, const auto& element) { return std::ranges::count(range, element) != 0; }
constexpr unsigned seeds = 150;

}  // namespace

TEST_CASE("dominators are those that Boost finds in the block graph") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const RandomCfg cfg(seed);
    for (const Block block : cfg.region.blocks()) {
      if (!has(cfg.blocks, block)) block.back().erase();  // Boost wants every edge reachable.
    }
    const BlockGraph graph = make_block_graph(cfg.region);
    std::vector<std::size_t> parents(num_vertices(graph), BlockGraph::null_vertex());
    boost::lengauer_tarjan_dominator_tree(
        graph, 0,
        boost::make_iterator_property_map(parents.begin(), get(boost::vertex_index, graph)));
    const DominatorTree tree(cfg.region);
    for (std::size_t i = 0; i < parents.size(); ++i) {
      const Block expected = parents[i] != BlockGraph::null_vertex() ? graph[parents[i]] : Block();
      REQUIRE(tree.immediate_dominator(graph[i]) == expected);
    }
    for (const auto edge : boost::make_iterator_range(edges(graph)))
      REQUIRE(graph[edge].target() == graph[target(edge, graph)]);
  }
}

TEST_CASE("post-dominance and frontiers meet their definitions") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const RandomCfg cfg(seed);
    const DominatorTree tree(cfg.region);
    const PostDominatorTree post(cfg.region);
    DominanceFrontiers frontiers(tree);
    const bool always_ends =
        std::ranges::all_of(cfg.blocks, [&](Block block) { return cfg.returns(block); });
    for (const Block a : cfg.blocks) {
      const std::vector<Block> frontier = frontiers.frontier(a);
      std::vector<Block> iterated = frontier;
      for (std::size_t i = 0; i < iterated.size(); ++i) {
        for (const Block next : frontiers.frontier(iterated[i])) {
          if (!has(iterated, next)) iterated.push_back(next);
        }
      }
      REQUIRE(std::ranges::is_permutation(frontiers.iterated_frontier({&a, 1}), iterated));
      for (const Block b : cfg.blocks) {
        REQUIRE(has(frontier, b) == cfg.is_in_frontier(a, b));
        if (always_ends) REQUIRE(post.post_dominates(a, b) == !cfg.returns(b, a));
        if (post.immediate_post_dominator(b) == a) REQUIRE(!cfg.returns(b, a));
      }
    }
  }
}

TEST_CASE("a loop has the blocks that reach a latch without passing its header") {
  std::size_t nested = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const RandomCfg cfg(seed);
    const DominatorTree tree(cfg.region);
    const LoopInfo loops(tree);
    for (const Block header : cfg.blocks) {
      std::vector<Block> latches, body;
      std::ranges::copy_if(cfg.blocks, std::back_inserter(latches), [&](Block block) {
        return cfg.dominates(header, block) && has(RandomCfg::successors(block), header);
      });
      REQUIRE(loops.is_header(header) == !latches.empty());
      if (latches.empty()) continue;
      std::ranges::copy_if(cfg.blocks, std::back_inserter(body), [&](Block block) {
        return block == header || std::ranges::any_of(latches, [&](Block latch) {
                 return RandomCfg::reaches(block, latch, header);
               });
      });
      const LoopInfo::Loop loop = loops.loop_of(header);
      REQUIRE(std::ranges::is_permutation(loops.blocks(loop), body));
      REQUIRE(loops.blocks(loop).front() == header);
      nested += loops.depth(loop) > 1 ? 1 : 0;
    }
  }
  CHECK(nested > 10);
}

TEST_CASE("a value is live where a use can be reached without passing its definition") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const RandomCfg cfg(seed);
    const Liveness liveness(cfg.region);
    for (const Block home : cfg.blocks) {
      const Value value = home.front().result();
      const auto is_live_in = [&](Block block) {
        return std::ranges::any_of(value.uses(), [&](Use use) {
          return RandomCfg::reaches(block, use.user().block(), home);
        });
      };
      for (const Block block : cfg.blocks) {
        REQUIRE(has(liveness.live_in(block), value) == is_live_in(block));
        REQUIRE(has(liveness.live_out(block), value) ==
                std::ranges::any_of(RandomCfg::successors(block), is_live_in));
      }
    }
  }
}

TEST_CASE_FIXTURE(Fixture, "Boost finds mutual recursion in the call graph") {
  const auto define = [&](std::string_view name, std::string_view callee) {
    Builder top(program.body());
    Builder(func::create(top, name, {}, {})->body.front()).create(func::Call{{callee}});
  };
  define("even", "odd");
  define("odd", "even");
  define("start", "odd");
  const CallGraph graph = make_call_graph(program.module());
  std::vector<int> component(num_vertices(graph));
  CHECK(boost::strong_components(graph, component.data()) == 3);
  CHECK((symbol_name(graph[1]) == "even" && component[1] == component[2]));
  CHECK((in_degree(2, graph) == 2 && graph[*out_edges(3, graph).first].is<func::Call>()));
}

}  // namespace graphs

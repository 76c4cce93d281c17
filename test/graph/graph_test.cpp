#include <doctest/doctest.h>

#include <graft/graph/merge_groups.hpp>
#include <graft/graph/op_graph.hpp>
#include <graft/pass/ssa_scopes.hpp>
#include <numeric>
#include <random>

#include "harness/sample_dialect.hpp"

using namespace sample;

namespace {

using Dag = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;
using Edges = std::vector<std::pair<std::size_t, std::size_t>>;
using Groups = std::vector<std::vector<std::size_t>>;

struct SameColour {
  std::vector<int> colour;
  bool can_merge(MergeKind, std::size_t a, std::size_t b) const { return colour[a] == colour[b]; }
};

/// Whether a path from group `a` to group `b` runs through a third, by a search of everything.
bool has_detour(const Edges& edges, const std::vector<std::size_t>& group, std::size_t a,
                std::size_t b) {
  Dag without_direct(group.size());
  for (const auto& [u, v] : edges) {
    if (group[u] != a || group[v] != b) add_edge(group[u], group[v], without_direct);
  }
  return reachable_from(without_direct, a)[b];
}

/// Holds each decision of the merger against the full search.
struct Audited : SameColour {
  const Edges& edges;
  std::vector<std::size_t> group;

  void merged(std::size_t kept, std::size_t dropped) {
    REQUIRE(!has_detour(edges, group, kept, dropped));
    REQUIRE(!has_detour(edges, group, dropped, kept));
    std::ranges::replace(group, dropped, kept);
  }
  void refused(std::size_t a, std::size_t b, std::size_t) const {
    REQUIRE(has_detour(edges, group, a, b));
  }
};

}  // namespace

TEST_CASE("ops joined by a path through another are not merged around it") {
  const Edges edges{{0, 1}, {1, 2}, {0, 2}, {2, 3}};
  const Dag dag(edges.begin(), edges.end(), 4);
  CHECK(*merge_groups(dag, SameColour{{0, 1, 0, 0}}) == Groups{{0}, {1}, {2, 3}});
  CHECK(*merge_groups(dag, SameColour{{0, 0, 0, 0}}) == Groups{{0, 1, 2, 3}});
}

TEST_CASE("readers of one vertex merge horizontally") {
  const Edges edges{{0, 1}, {0, 2}, {0, 3}};
  CHECK(merge_groups(Dag(edges.begin(), edges.end(), 4), SameColour{{1, 0, 2, 0}})->size() == 3);
}

TEST_CASE("a graph with a cycle is refused") {
  const Edges edges{{0, 1}, {1, 0}};
  CHECK(failed(merge_groups(Dag(edges.begin(), edges.end(), 2), SameColour{{0, 0}})));
}

TEST_CASE("on random DAGs each cycle check agrees with a full search, and groups come in order") {
  std::mt19937 random(7);
  for (int round = 0; round < 150; ++round) {
    const std::size_t count = 2 + random() % 24;
    std::vector<std::size_t> name(count);
    std::iota(name.begin(), name.end(), 0);
    Edges edges;
    Audited policy{{}, edges, name};
    std::shuffle(name.begin(), name.end(), random);
    for (std::size_t v = 0; v < count; ++v) {
      policy.colour.push_back(static_cast<int>(random() % (2 + round % 3)));
      for (std::size_t n = random() % 3; v > 0 && n > 0; --n)
        edges.emplace_back(name[random() % v], name[v]);
    }
    const Groups groups = *merge_groups(Dag(edges.begin(), edges.end(), count), policy);
    std::vector<std::size_t> place(count);
    for (std::size_t g = 0; g < groups.size(); ++g) {
      for (const std::size_t v : groups[g]) place[v] = g;
    }
    for (const auto& [u, v] : edges) {
      REQUIRE(place[u] <= place[v]);
      if (place[u] != place[v] && policy.colour[u] == policy.colour[v])
        REQUIRE(has_detour(edges, place, place[u], place[v]));
    }
  }
}

TEST_CASE("an order list keeps its order when one gap is filled again and again") {
  std::vector<std::uint32_t> items(500);
  std::iota(items.begin(), items.end(), 0);
  graft::detail::OrderList list(items);
  for (std::uint32_t item = 2; item < items.size(); ++item) {
    list.remove(item);
    list.insert_after(0, item);
  }
  std::reverse(items.begin() + 1, items.end());
  CHECK(list.items() == items);
  for (std::size_t i = 1; i < items.size(); ++i) REQUIRE(list.before(items[i - 1], items[i]));
}

TEST_CASE_FIXTURE(Fixture, "a block is a graph of its ops") {
  const Value sum = builder.create(Add{a, b});
  builder.create(Const{2});
  finish({builder.create(Mul{sum, sum})});
  const OpGraph graph = make_op_graph(entry);
  CHECK(num_edges(graph) == 2);
  CHECK(graph[0] == sum.defining_op());
  CHECK(reachable_from(graph, 0) == std::vector{true, false, true, true, false});
}

TEST_CASE_FIXTURE(Fixture, "scope passes run on the SSA IR, and may erase their op") {
  builder.create(Const{1});
  builder.create(Const{2});
  finish({builder.create(Add{a, b})});
  Operation root = program.module();
  int blocks = 0;
  const auto erase_constants = [](Operation op) {
    if (op.is<Const>()) op.erase();
  };
  CHECK(succeeded(pipeline(each_stmt(erase_constants), each_block([&](Block) { ++blocks; }))
                      .run<SsaScopes>(root)));
  CHECK(entry.front().is<Add>());
  CHECK(blocks == 2);
}

// merge_groups beside the same merges with a fresh search for each cycle check.
#include <benchmark/benchmark.h>

#include <boost/graph/adjacency_list.hpp>
#include <graft/graph/merge_groups.hpp>
#include <random>

namespace {

using Dag = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;
enum class Form { chain, fan, diamonds, layers };

Dag make_dag(Form form, std::size_t count) {
  constexpr std::size_t layer = 32;
  std::mt19937 random(1);
  Dag dag(count);
  for (std::size_t v = 1; v < count; ++v) {
    switch (form) {
      case Form::chain: add_edge(v - 1, v, dag); break;
      case Form::fan:
        add_edge(0, v, dag);
        if (v + 1 < count) add_edge(v, count - 1, dag);
        break;
      case Form::diamonds:
        add_edge(v % 3 == 0 ? v - 2 : v - v % 3, v, dag);
        if (v % 3 == 0) add_edge(v - 1, v, dag);
        break;
      case Form::layers:
        for (int i = 0; v >= layer && i < 2; ++i)
          add_edge((v / layer - 1) * layer + random() % layer, v, dag);
        break;
    }
  }
  return dag;
}

/// One op in eight is a library call, which joins nothing, and a group holds at most 64 ops.
struct Bounded {
  std::vector<std::size_t> size;

  explicit Bounded(std::size_t count) : size(count) {
    std::mt19937 random(2);
    for (std::size_t& each : size) each = random() % 8 == 0 ? 64 : 1;
  }
  bool can_merge(graft::MergeKind, std::size_t a, std::size_t b) const {
    return size[a] + size[b] <= 64;
  }
  void merged(std::size_t kept, std::size_t dropped) { size[kept] += size[dropped]; }
};

void merge_groups(benchmark::State& state, Form form) {
  const Dag dag = make_dag(form, state.range(0));
  for ([[maybe_unused]] auto _ : state)
    state.counters["groups"] = graft::merge_groups(dag, Bounded(state.range(0)))->size();
}

/// Does only one round of the vertical merges, which flatters it.
void fresh_search(benchmark::State& state, Form form) {
  const std::size_t count = state.range(0);
  const Dag dag = make_dag(form, count);
  for ([[maybe_unused]] auto _ : state) {
    Bounded policy(count);
    boost::disjoint_sets_with_storage<> groups(count);
    std::vector<std::vector<std::size_t>> next(count);
    for (const auto edge : boost::make_iterator_range(edges(dag)))
      next[source(edge, dag)].push_back(target(edge, dag));
    std::vector<std::size_t> seen(count), stack;
    std::size_t search = 0;
    const auto has_detour = [&](std::size_t a, std::size_t b) {
      seen[a] = ++search;
      for (stack = {a}; !stack.empty();) {
        const std::size_t from = stack.back();
        stack.pop_back();
        for (const std::size_t vertex : next[from]) {
          const std::size_t to = groups.find_set(vertex);
          if (to == b && from != a) return true;
          if (to != b && std::exchange(seen[to], search) != search) stack.push_back(to);
        }
      }
      return false;
    };
    std::size_t left = count;
    for (const auto edge : boost::make_iterator_range(edges(dag))) {
      const std::size_t a = groups.find_set(source(edge, dag));
      const std::size_t b = groups.find_set(target(edge, dag));
      if (a == b || !policy.can_merge(graft::MergeKind::vertical, a, b) || has_detour(a, b))
        continue;
      groups.link(a, b);
      const std::size_t kept = groups.find_set(a);
      const std::size_t dropped = kept == a ? b : a;
      policy.merged(kept, dropped);
      next[kept].insert(next[kept].end(), next[dropped].begin(), next[dropped].end());
      --left;
    }
    state.counters["groups"] = static_cast<double>(left);
  }
}

#define GRAFT_BENCH_FORM(form)                      \
  BENCHMARK_CAPTURE(merge_groups, form, Form::form) \
      ->RangeMultiplier(10)                         \
      ->Range(1000, 1000000)                        \
      ->Unit(benchmark::kMillisecond);              \
  BENCHMARK_CAPTURE(fresh_search, form, Form::form) \
      ->RangeMultiplier(10)                         \
      ->Range(1000, 10000)                          \
      ->Unit(benchmark::kMillisecond)
GRAFT_BENCH_FORM(chain);
GRAFT_BENCH_FORM(fan);
GRAFT_BENCH_FORM(diamonds);
GRAFT_BENCH_FORM(layers);

}  // namespace

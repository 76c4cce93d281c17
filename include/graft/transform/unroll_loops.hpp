// Fully unrolls short innermost loops that have a constant trip count. The count is found by
// folding the loop's ops one iteration at a time, so it works for the counters of any dialect. The
// pass only peels the iterations; `sccp` then removes the tests, and the loop itself.
//
//   for (i = 0; i < 3; ++i) use(i)    =>    use(0); use(1); use(2)
#pragma once

#include <graft/analysis/loops.hpp>
#include <graft/transform/block_copier.hpp>

namespace graft {

/// The limit on unrolling. The fields are also the options of `unroll-loops` in a textual pipeline.
struct UnrollOptions {
  /// The most ops in all the copies of one loop together, not counting constants.
  std::uint32_t max_ops = 400;
  GRAFT_FIELDS(UnrollOptions, max_ops);
};

namespace detail {

class LoopUnroller {
 public:
  LoopUnroller(Region region, const UnrollOptions& options)
      : options_(options),
        dominators_(region),
        loops_(dominators_),
        folder_(region.parent_op()),
        copier_(region) {}

  [[gnu::noinline]] std::size_t run() {
    erase_unreachable_blocks(dominators_.cfg());
    std::vector<std::pair<LoopInfo::Loop, std::size_t>> chosen;
    for (LoopInfo::Loop loop = 1; loop < loops_.size(); ++loop) {
      if (const std::size_t trips = loops_.is_innermost(loop) ? count_trips(loop) : 0)
        chosen.emplace_back(loop, trips);
    }
    for (const auto& [loop, trips] : chosen) peel(loop, trips);
    if (!chosen.empty()) copier_.repair();
    return chosen.size();
  }

 private:
  /// Returns how many times the header runs at most, or 0 if that is unknown or too many.
  std::size_t count_trips(LoopInfo::Loop loop) {
    const std::vector<Edge> entries = loops_.entries(loop), back_edges = loops_.back_edges(loop);
    if (entries.size() != 1 || std::ranges::none_of(entries[0].operands(), is_constant)) return 0;
    const std::optional<std::size_t> size = size_within(loops_.blocks(loop), options_.max_ops);
    if (!size) return 0;

    Block last = back_edges[0].source();
    for (const Edge edge : back_edges) {
      while (!dominators_.dominates(last, edge.source()))
        last = dominators_.immediate_dominator(last);
    }
    std::vector<Block> every_trip{last};  // The blocks that every full iteration runs, last first.
    while (every_trip.back() != loops_.header(loop))
      every_trip.push_back(dominators_.immediate_dominator(every_trip.back()));

    PathEvaluator path(folder_);
    path.follow(entries[0]);
    for (std::size_t trips = 1; trips * *size <= options_.max_ops; ++trips) {
      bool is_decided = false;
      for (auto block = every_trip.rbegin(); block != every_trip.rend(); ++block) {
        const std::optional<std::size_t> taken = path.run(*block);
        if (taken && !loops_.contains(loop, block->back().successor(*taken))) return trips;
        is_decided |= taken && loops_.exits(loop, *block);
      }
      if (!is_decided) return 0;
      path.follow_any(back_edges);
    }
    return 0;
  }

  // Peels `trips` iterations. Each copy is entered from the one before it, and the last one leads
  // to the original loop.
  void peel(LoopInfo::Loop loop, std::size_t trips) {
    const Block header = loops_.header(loop);
    std::vector<Edge> entries = loops_.entries(loop);
    for (std::size_t trip = 0; trip < trips; ++trip) {
      const Block copy = copier_.copy(loops_.blocks(loop), header).lookup(header);
      std::vector<Edge> back_edges = copy.incoming().to_vector();
      for (const Edge edge : back_edges) edge.branch().set_successor(edge.index(), header);
      for (const Edge edge : entries) edge.branch().set_successor(edge.index(), copy);
      entries = std::move(back_edges);
    }
  }

  UnrollOptions options_;
  DominatorTree dominators_;
  LoopInfo loops_;
  ConstantFolder folder_;
  BlockCopier copier_;
};

}  // namespace detail

/// The pass `unroll-loops`: fully unrolls short innermost loops that have a constant trip count.
class UnrollLoops : public Pass {
 public:
  explicit UnrollLoops(UnrollOptions options = {}) : Pass("unroll-loops", 3), options_(options) {}

  LogicalResult run(Operation op, PassState& state) const override {
    state.count("unrolled", for_each_cfg(op, [&](Region region) {
                  return BlockCopier::can_work_on(region)
                             ? detail::LoopUnroller(region, options_).run()
                             : 0;
                }));
    return success();
  }

 private:
  UnrollOptions options_;
};

}  // namespace graft

// Cleans up control flow, and threads jumps: if an incoming edge decides a block's branch, that
// edge gets its own copy of the block, which ends in a jump.
//
//   ^a: br ^test(true)                           ^a: br ^yes
//   ^b: br ^test(%c)                        =>   ^b: cond_br %c, ^yes, ^no
//   ^test(%x): cond_br %x, ^yes, ^no
#pragma once

#include <graft/analysis/loops.hpp>
#include <graft/transform/block_copier.hpp>
#include <graft/transform/clean_up_cfg.hpp>

namespace graft {
namespace detail {

class JumpThreader {
 public:
  explicit JumpThreader(Region region)
      : dominators_(region),
        loops_(dominators_),
        folder_(region.parent_op()),
        path_(folder_),
        copier_(region) {}

  [[gnu::noinline]] std::size_t run() {
    std::size_t threaded = 0;
    for (const Block block : dominators_.cfg().blocks()) {
      const Operation branch = block.back();
      if (branch.num_successors() > 1 && as_plain_branch(branch) != nullptr && !block.is_entry() &&
          !block.only_incoming() && size_within({&block, 1}, most_ops)) {
        threaded += thread(block);
      }
    }
    if (threaded != 0) copier_.repair();
    return threaded;
  }

 private:
  static constexpr std::size_t most_ops = 16;  // The largest block that is copied.
  static constexpr int most_branches_read = 4;

  // Assumes the conditions that the nearest branches on the way to `edge` imply. The search stops
  // at a block that has been copied, since the copy defines its values anew.
  void assume_conditions(Edge edge) {
    for (int i = 0; edge && i < most_branches_read; ++i, edge = edge.source().only_incoming()) {
      if (!dominators_.is_reachable(edge.source()) || (i > 0 && is_copied_.contains(edge.target())))
        return;
      const Operation op = edge.branch();
      const BranchLike* branch = op.interface<BranchLike>();
      if (branch == nullptr || op.own_operands().empty() || op.operand(0).has_one_use()) continue;
      const auto implied = [&](Builder& builder) {
        return branch->implied(op, edge.index(), builder);
      };
      path_.assume(op.operand(0), folder_.build(implied));
    }
  }

  /// Threads the incoming edges that decide the block's branch, and returns their number.
  std::size_t thread(Block block) {
    const LoopInfo::Loop loop = loops_.loop_of(block);
    std::vector<std::vector<Edge>> edges_to(block.back().num_successors());
    for (const Edge edge : block.incoming()) {
      path_.forget_all();
      assume_conditions(edge);
      path_.follow(edge);
      const std::optional<std::size_t> taken = path_.run(block);
      if (!taken || edge.source() == block) continue;
      // Threading past a loop's header into its body would give the loop a second entry.
      const Block target = block.back().successor(*taken);
      if (!loops_.is_header(block) ||
          (dominators_.is_reachable(target) && !loops_.contains(loop, target)))
        edges_to[*taken].push_back(edge);
    }
    std::size_t threaded = 0;
    for (std::size_t successor = 0; successor < edges_to.size(); ++successor) {
      if (edges_to[successor].empty() || block.back().successor(successor) == block) continue;
      const Block copy = copier_.copy({&block, 1}, block).lookup(block);
      is_copied_[block] = true;
      replace_with_jump(copy.back(), successor);
      for (const Edge edge : edges_to[successor]) edge.branch().set_successor(edge.index(), copy);
      threaded += edges_to[successor].size();
    }
    return threaded;
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  ConstantFolder folder_;
  PathEvaluator path_;
  BlockCopier copier_;
  SideTable<Block, bool> is_copied_;
};

}  // namespace detail

/// Alternates CFG clean-up and jump threading inside `root`. Returns the number of changes.
inline std::size_t simplify_cfg(Operation root) {
  return for_each_cfg(root, [](Region region) {
    constexpr int most_rounds = 4;
    std::size_t total = clean_up_cfg(region);
    for (int round = 0; round < most_rounds && detail::has_several_blocks(region); ++round) {
      std::size_t changes =
          BlockCopier::can_work_on(region) ? detail::JumpThreader(region).run() : 0;
      if (changes != 0 || total != 0) changes += clean_up_cfg(region);
      if (changes == 0) break;
      total += changes;
    }
    return total;
  });
}

/// `simplify_cfg` as the pass `simplify-cfg`.
struct SimplifyCfg : detail::CountingPass {
  SimplifyCfg() : CountingPass("simplify-cfg", 2, "changes", simplify_cfg) {}
};

}  // namespace graft

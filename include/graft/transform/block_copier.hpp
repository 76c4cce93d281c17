// Duplicates blocks within their region, for passes that give some edges their own copy of the
// code: jump threading, loop rotation and unrolling.
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/analysis/liveness.hpp>
#include <graft/transform/cfg_edits.hpp>
#include <graft/transform/ssa_updater.hpp>

namespace graft {

/// Copies blocks, and then restores SSA form. A value and its copies act as one variable, and a
/// later use must get whichever was defined last. Call `repair` after all copying and rewiring;
/// until then the region is not valid.
class BlockCopier {
 public:
  explicit BlockCopier(Region region) : region_(region) {}

  /// Whether the region's branches let `repair` add any block argument that it needs.
  static bool can_work_on(Region region) {
    return std::ranges::all_of(region.blocks(), [](Block block) {
      const Operation last = block.back();
      return last.num_successors() == 0 || (last.has(branch_like) && last.num_results() == 0);
    });
  }

  /// Copies `blocks` in front of `before`, or to the region's end if that is null. The copies
  /// branch to each other, and no other edge leads to them yet. Returns the map from originals to
  /// copies.
  [[gnu::noinline]] ValueMap copy(std::span<const Block> blocks, Block before) {
    std::vector<Value> shared;
    for (const Block block : blocks) {
      std::ranges::copy_if(block.arguments(), std::back_inserter(shared), is_used_elsewhere);
      for (const Operation op : block.ops()) {
        if (op.num_results() == 1 && is_constant(op.result())) {
          op.move_to(InsertionPoint::at_start(region_.front()));  // A constant needs no copy.
        } else {
          std::ranges::copy_if(op.results(), std::back_inserter(shared), is_used_elsewhere);
        }
      }
    }
    ValueMap map;
    clone_blocks(blocks, region_, map, before);
    for (const Value value : shared) {
      if (!variable_of_.contains(value)) {
        variable_of_[value] = variables_.size();
        variables_.push_back({value});
      }
      const std::size_t variable = *variable_of_.find(value);
      variable_of_[map.lookup(value)] = variable;
      variables_[variable].push_back(map.lookup(value));
    }
    return map;
  }

  /// Restores SSA form, and erases the unreachable blocks.
  [[gnu::noinline]] void repair() {
    const DominatorTree dominators(region_);
    SsaUpdater ssa(dominators);
    for (const std::vector<Value>& versions : variables_) repair(dominators, ssa, versions);
    ssa.finish();
    erase_unreachable_blocks(dominators.cfg());
    variables_.clear();
    variable_of_.clear();
  }

 private:
  static Block block_of(Use use) {
    return detail::ancestor_in(use.value().block().region(), use.user()).block();
  }
  static bool is_used_elsewhere(Value value) {
    return std::ranges::any_of(value.uses(),
                               [&](Use use) { return block_of(use) != value.block(); });
  }

  static void repair(const DominatorTree& dominators, SsaUpdater& ssa,
                     const std::vector<Value>& versions) {
    const Cfg& cfg = dominators.cfg();
    Cfg::Id top = Cfg::none;
    std::vector<std::pair<Use, Cfg::Id>> reads;
    for (const Value value : versions) {
      const Cfg::Id home = cfg.id(value.block());
      if (home != Cfg::none)
        top = top == Cfg::none ? home : dominators.tree().common_ancestor(top, home);
      for (const Use use : value.uses()) {
        const Cfg::Id id = cfg.id(block_of(use));
        if (id != home && id != Cfg::none) reads.emplace_back(use, id);
      }
    }
    if (reads.empty()) return;
    const auto unset = []() -> Value {
      detail::contract_broken("repair: a path to a use has no definition");
    };
    ssa.start(versions[0].type(), top, unset);
    for (const Value value : versions) {
      if (cfg.id(value.block()) != Cfg::none) ssa.define(cfg.id(value.block()), value);
    }
    std::vector<Cfg::Id> reading;
    reading.reserve(reads.size());
    for (const auto& [use, block] : reads) reading.push_back(block);
    ssa.place(reading);
    for (const auto& [use, block] : reads) use.set(ssa.value_at_start(block));
  }

  Region region_;
  std::vector<std::vector<Value>> variables_;
  SideTable<Value, std::size_t> variable_of_;
};

}  // namespace graft

// Removes block arguments that are copies of one other value, that equal another argument of their
// block, or that are dead. The region must have no unreachable block.
//
//   br ^loop(%a)                       =>   br ^loop
//   ^loop(%x): use %x; br ^loop(%x)         ^loop: use %a; br ^loop
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/transform/cfg_edits.hpp>

namespace graft::detail {

/// Erases a set of block arguments, together with the operands that branches pass to them.
class ArgumentEraser {
 public:
  void add(Value argument) {
    is_erased_[argument] = true;
    if (!std::exchange(is_listed_[argument.block()], true)) blocks_.push_back(argument.block());
  }

  void drop_operands() {
    SideTable<Operation, bool> is_done;
    for (const Block block : blocks_) {
      for (const Edge edge : block.incoming()) {
        if (std::exchange(is_done[edge.branch()], true)) continue;
        edge.branch().edit_successors(
            [&](std::size_t, Block& target, std::vector<Value>& operands) {
              std::size_t kept = 0;
              for (std::size_t i = 0; i < operands.size(); ++i) {
                if (!is_erased_.contains(target.argument(i))) operands[kept++] = operands[i];
              }
              operands.resize(kept);
            });
      }
    }
  }
  /// Erases the arguments, which must have no uses left. Returns their number.
  std::size_t drop_arguments() {
    for (const Block block : blocks_) {
      const std::vector<Value> arguments = block.arguments().to_vector();
      block.erase_arguments([&](std::size_t i) { return is_erased_.contains(arguments[i]); });
    }
    return is_erased_.size();
  }
  std::size_t drop_both() {
    drop_operands();
    return drop_arguments();
  }

 private:
  SideTable<Value, bool> is_erased_;
  SideTable<Block, bool> is_listed_;
  std::vector<Block> blocks_;
};

/// Returns the blocks that have arguments, and whose incoming edges allow removing them.
inline std::vector<Block> blocks_with_arguments(const Cfg& cfg) {
  std::vector<Block> blocks;
  for (const Block block : cfg.blocks()) {
    if (block.num_arguments() > 0 && has_only_branches_to(block)) blocks.push_back(block);
  }
  return blocks;
}

/// Returns the arguments that may be copies. An argument is not a copy if it is passed two
/// different values that are not copies themselves.
inline std::vector<Value> possible_copies(std::span<const Block> blocks) {
  std::vector<Value> candidates;
  SideTable<Value, bool> is_original;
  for (const Block block : blocks) {
    for (const Value argument : block.arguments()) {
      Value first;
      const bool has_two = std::ranges::any_of(block.incoming(), [&](Edge edge) {
        const Value passed = edge.operands().unchecked(argument.index());
        if (passed.is_argument() && !passed.block().is_entry() && !is_original.contains(passed))
          return false;
        if (!first) first = passed;
        return passed != first;
      });
      if (has_two) {
        is_original[argument] = true;
      } else {
        candidates.push_back(argument);
      }
    }
  }
  return candidates;
}

/// Replaces each argument that is a copy by its source, and returns their number. In the graph of
/// which values are passed to which arguments, an argument that a value dominates can hold only
/// that value. This finds copies around any loop, even an irreducible one, in one step.
[[gnu::noinline]] inline std::size_t forward_copied_arguments(std::span<const Block> blocks) {
  std::vector<Value> values = possible_copies(blocks);  // Indexed by vertex; 0 will be the root.
  if (values.empty()) return 0;
  values.insert(values.begin(), Value());
  const auto arguments = static_cast<Vertex>(values.size());
  SideTable<Value, Vertex> vertices;
  for (Vertex vertex = 1; vertex < arguments; ++vertex) vertices[values[vertex]] = vertex;
  Digraph::Edges edges;
  edges.reserve(4 * values.size());
  for (Vertex to = 1; to < arguments; ++to) {
    for (const Edge edge : values[to].block().incoming()) {
      const Value passed = edge.operands().unchecked(values[to].index());
      Vertex& from = vertices[passed];
      if (from == 0) {
        from = static_cast<Vertex>(values.size());
        edges.emplace_back(0, from);
        values.push_back(passed);
      }
      edges.emplace_back(from, to);
    }
  }
  std::vector<Vertex> source = immediate_dominators(Digraph(values.size(), edges));
  ArgumentEraser eraser;
  for (Vertex vertex = 1; vertex < arguments; ++vertex) {
    Vertex top = vertex;
    while (source[top] != 0) top = source[top];
    for (Vertex at = vertex; at != top;) at = std::exchange(source[at], top);
    if (top == vertex) continue;
    values[vertex].replace_all_uses_with(values[top]);
    eraser.add(values[vertex]);
  }
  return eraser.drop_both();
}

/// Returns the only value passed to `argument`, ignoring poison and the argument itself. Returns
/// poison if it gets nothing else, and null if it gets several values.
inline Value only_value_passed(Value argument) {
  Value found, poison;
  for (const Edge edge : argument.block().incoming()) {
    const Value passed = edge.operands()[argument.index()];
    if (is_constant(passed) && passed.defining_op().has(poison_like)) {
      poison = passed;
    } else if (passed != argument) {
      if (found && !is_same_value(found, passed)) return {};
      found = passed;
    }
  }
  return found ? found : poison;
}

/// Replaces the arguments that are passed only equal constants, or only poison and one value whose
/// definition dominates them. Returns their number.
[[gnu::noinline]] inline std::size_t forward_equal_operands(const DominatorTree& dominators,
                                                            std::span<const Block> blocks) {
  ArgumentEraser eraser;
  for (const Block block : blocks) {
    for (const Value argument : block.arguments()) {
      Value value = only_value_passed(argument);
      if (!value) continue;
      const Block home = value.block();
      if (home == block ||
          (home.region() == block.region() && !dominators.dominates(home, block))) {
        if (!is_constant(value)) continue;
        Builder builder(InsertionPoint::at_start(block), value.location());
        value = ConstantFolder::materialize(value, builder);
      }
      argument.replace_all_uses_with(value);
      eraser.add(argument);
    }
  }
  return eraser.drop_both();
}

/// Whether `x` equals `y`, assuming that the arguments `a` and `b` are equal. It looks through at
/// most `depth` levels of pure ops.
inline bool is_equal_given(Value x, Value y, Value a, Value b, int depth) {
  if (is_same_value(x, y) || (x == a && y == b)) return true;
  const Operation first = x.defining_op(), second = y.defining_op();
  if (depth == 0 || !first || !second || !first.has(pure) || first.num_regions() > 0 ||
      first.num_operands() > 3 || x.index() != y.index() ||
      !is_same_kind(first.impl(), second.impl())) {
    return false;
  }
  for (std::size_t i = 0; i < first.num_operands(); ++i) {
    if (!is_equal_given(first.operand(i), second.operand(i), a, b, depth - 1)) return false;
  }
  return true;
}

/// Merges arguments of one block that start equal and are updated alike, such as twin loop
/// counters. Returns the number removed.
[[gnu::noinline]] inline std::size_t merge_congruent_arguments(const Cfg& cfg) {
  constexpr std::size_t most_tries = 16;  // How many earlier arguments each is compared with.
  const auto are_congruent = [](Value a, Value b) {
    return a.type() == b.type() && std::ranges::all_of(a.block().incoming(), [&](Edge edge) {
             return is_equal_given(edge.operands()[a.index()], edge.operands()[b.index()], a, b, 2);
           });
  };
  ArgumentEraser eraser;
  for (const Block block : blocks_with_arguments(cfg)) {
    for (const Value argument : block.arguments()) {
      const std::size_t index = argument.index();
      for (std::size_t i = index - std::min(index, most_tries); i < index; ++i) {
        if (!block.argument(i).is_used() || !are_congruent(block.argument(i), argument)) continue;
        argument.replace_all_uses_with(block.argument(i));
        eraser.add(argument);
        break;
      }
    }
  }
  return eraser.drop_both();
}

/// Erases dead arguments by mark and sweep, starting from the ops with effects. So it also finds a
/// value that only feeds itself around a loop.
class DeadArgumentFinder {
 public:
  DeadArgumentFinder(const Cfg& cfg, std::span<const Block> blocks) : cfg_(cfg), blocks_(blocks) {}

  [[gnu::noinline]] std::size_t run() {
    if (are_all_trivially_live()) return 0;
    for (const Block block : blocks_) can_shrink_[block] = true;
    for (const Block block : cfg_.blocks()) {
      for (const Operation op : block.ops()) {
        if (!is_removable(op)) need_operands(op);
      }
    }
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      if (!value.is_argument()) {
        need(value.defining_op().operands());
        continue;
      }
      for (const Edge edge : value.block().incoming()) need({edge.operands()[value.index()]});
    }
    return erase_rest();
  }

 private:
  static bool is_removable(Operation op) {
    return op.has(pure | reads | allocates) && !op.has(terminator | writes) &&
           op.num_regions() == 0;
  }

  // A fast path: usually no argument is dead, and a short search forwards from each proves it.
  bool are_all_trivially_live() {
    constexpr int most_steps = 48;
    SideTable<Value, bool> known;
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      for (const Value argument : block->arguments()) {
        if (!reaches_effect(argument, known, most_steps)) return false;
        known[argument] = true;
      }
    }
    return true;
  }
  bool reaches_effect(Value start, const SideTable<Value, bool>& known, int steps) {
    pending_ = {start};
    bool found = false;
    for (std::size_t i = 0; !found && i < pending_.size(); ++i) {
      for (Use use(pending_[i].impl()->first_use.get()); use && !found && --steps > 0;
           use = use.next()) {
        const Operation user = use.user();
        const Value next =
            is_removable(user) && user.num_results() > 0 ? user.result() : receiver_of(use);
        found = next ? next.is_argument() && known.contains(next) : !is_removable(user);
        if (next) pending_.push_back(next);
      }
    }
    pending_.clear();
    return found;
  }

  void need(ValueRange values) {
    for (const Value value : values) {
      const Operation op = value.defining_op();
      const bool matters =
          op ? op.num_operands() > 0 && is_removable(op) && op.block().region() == cfg_.region()
             : can_shrink_.contains(value.block());
      if (matters && !std::exchange(is_needed_[value], true)) pending_.push_back(value);
    }
  }

  void need_operands(Operation op) {
    need(op.own_operands());
    for (std::size_t i = 0; i < op.num_successors(); ++i) {
      if (!can_shrink_.contains(op.successor(i))) need(op.successor_operands(i));
    }
    for (const Region region : op.regions())
      region.walk([&](Operation inner) { need(inner.operands()); });
  }

  std::size_t erase_rest() {
    ArgumentEraser eraser;
    bool found = false;
    for (const Block block : blocks_) {
      for (const Value argument : block.arguments()) {
        if (is_needed_.contains(argument)) continue;
        eraser.add(argument);
        found = true;
      }
    }
    if (!found) return 0;
    eraser.drop_operands();
    for (std::size_t id = cfg_.size(); id-- > 0;) {
      for (const Operation op : cfg_.block(id).reversed_ops()) {
        if (is_removable(op) && !op.is_used()) op.erase();
      }
    }
    return eraser.drop_arguments();
  }

  const Cfg& cfg_;
  std::span<const Block> blocks_;
  SideTable<Block, bool> can_shrink_;
  SideTable<Value, bool> is_needed_;
  std::vector<Value> pending_;
};

/// Removes copied and dead arguments, and returns their number.
inline std::size_t simplify_block_arguments(const DominatorTree& dominators) {
  const std::vector<Block> blocks = blocks_with_arguments(dominators.cfg());
  if (blocks.empty()) return 0;
  std::size_t removed = forward_copied_arguments(blocks);
  removed += forward_equal_operands(dominators, blocks);
  return removed + DeadArgumentFinder(dominators.cfg(), blocks).run();
}

}  // namespace graft::detail

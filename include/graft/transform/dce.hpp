// Dead code elimination: erases unreachable blocks, and unused ops that need not run.
//
//   %x = addi %a, %b        =>   return %a
//   %y = muli %x, %x
//   return %a
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/unreachable.hpp>
#include <graft/pass/pass.hpp>

namespace graft {
namespace detail {

/// Erases dead ops with a worklist, for IR in which a use may come before its definition. It
/// revisits an op whenever one of its users is erased.
class DeadOpWorklist final : Listener {
 public:
  [[gnu::noinline]] std::size_t run(Operation root) {
    root.walk([&](Operation op) {
      if (op == root) return;
      queued_[op] = true;
      pending_.push_back(op);
    });
    const ListenerScope scope(root.context(), *this);
    std::size_t erased = 0;
    while (!pending_.empty()) {
      const Operation op = pending_.back();
      pending_.pop_back();
      bool* queued = queued_.find(op);
      if (queued == nullptr) continue;
      *queued = false;
      if (!dead_.is_dead(op)) continue;
      op.erase();
      ++erased;
    }
    return erased;
  }

 private:
  void op_erased(Operation op) override {
    queued_.erase(op);
    for (const Value operand : op.operands()) {
      bool* queued = queued_.find(operand.defining_op());
      if (queued != nullptr && !std::exchange(*queued, true))
        pending_.push_back(operand.defining_op());
    }
  }

  SideTable<Operation, bool> queued_;  // Has exactly the surviving ops inside the root.
  std::vector<Operation> pending_;
  DeadOpFinder dead_;
};

/// Erases dead ops in one backward sweep, which is enough where definitions come before uses.
[[gnu::noinline]] inline std::size_t erase_dead_ops_backwards(Operation root) {
  std::size_t erased = 0;
  DeadOpFinder dead;
  std::vector<Operation> resume;  // The next op to visit in each unfinished block.
  const auto enter = [&](Operation op) {
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) resume.push_back(block.back());
    }
  };
  for (enter(root); !resume.empty();) {
    Operation op = resume.back();
    resume.pop_back();
    while (op) {
      const Operation current = std::exchange(op, op.previous());
      if (dead.is_dead(current)) {
        current.erase();
        ++erased;
      } else if (current.num_regions() > 0) [[unlikely]] {
        resume.push_back(std::exchange(op, {}));
        enter(current);
      }
    }
  }
  return erased;
}

}  // namespace detail

/// Erases the unreachable blocks inside `root`, and the ops for which `is_dead` holds. Returns the
/// number of ops erased, not counting those inside an erased op or block.
[[gnu::noinline]] inline std::size_t eliminate_dead_code(Operation root) {
  bool out_of_order = false;
  detail::for_each_region(root, [&](Region region) {
    const Operation owner = region.parent_op();
    if (detail::has_several_blocks(region)) {
      if (owner.is_registered()) detail::erase_together(detail::unreachable_blocks(region));
      out_of_order = true;
    } else if (detail::is_graph(region) && detail::has_forward_use(region.front())) {
      out_of_order = true;
    }
  });
  const std::size_t erased = detail::erase_dead_ops_backwards(root);
  return out_of_order && erased > 0 ? erased + detail::DeadOpWorklist().run(root) : erased;
}

/// `eliminate_dead_code` as the pass `dce`.
class Dce : public Pass {
 public:
  Dce() : Pass("dce", 1) {}
  LogicalResult run(Operation op, PassState& state) const override {
    state.count("erased", eliminate_dead_code(op));
    return success();
  }
};

}  // namespace graft

// Lowers `scf` to blocks and the branches of `cf`.
//
//   %r = scf.if %c { yield %a }          cond_br %c, ^then, ^else
//        else { yield %b }         =>    ^then: br ^rest(%a)
//                                        ^else: br ^rest(%b)
//                                        ^rest(%r):
#pragma once

#include <graft/dialect/arith.hpp>
#include <graft/dialect/cf.hpp>
#include <graft/dialect/scf.hpp>
#include <graft/ir/unreachable.hpp>
#include <graft/pass/pass.hpp>

namespace graft::scf {
namespace detail {

/// Lowers one op. The ops after it move to a new block, whose arguments replace its results.
class Lowering {
 public:
  explicit Lowering(Operation op)
      : op_(op), rest_(op.block().split_before(op.next())), builder_(Builder::before(op)) {}

  /// Returns the blocks that were moved out of the op's regions.
  std::vector<Block> run() {
    for (const Value result : op_.results())
      result.replace_all_uses_with(rest_.add_argument(result.type()));
    if (op_.is<If>()) lower(*op_.cast<If>());
    if (op_.is<For>()) lower(*op_.cast<For>());
    if (op_.is<While>()) lower(*op_.cast<While>());
    op_.erase();
    return moved_;
  }

 private:
  Block take(Region region) {
    moved_.push_back(region.front());
    moved_.back().move_to(rest_.region(), rest_);
    return moved_.back();
  }
  template <class Branch>
  static void end_with(Block block, const Branch& branch) {
    const Operation old = block.back();
    Builder::before(old).create(branch);
    old.erase();
  }

  void lower(const If& op) {
    const auto arm = [&](Region region) {
      if (region.empty()) return rest_;
      const Block block = take(region);
      end_with(block, cf::Br{{rest_, block.back().operands()}});
      return block;
    };
    builder_.create(cf::CondBr{op.condition, arm(op.then_region), arm(op.else_region)});
  }

  void lower(const For& op) {
    const Block test = rest_.region().add_block(op.body.front().arguments().types());
    test.move_to(rest_.region(), rest_);
    const Block body = take(op.body);
    const auto with_counter = [](Value counter, ValueRange carried) {
      std::vector<Value> values{counter};
      values.insert(values.end(), carried.begin(), carried.end());
      return values;
    };
    builder_.create(cf::Br{{test, with_counter(op.lower, op.initial)}});
    Builder tester(test, op_.location());
    const auto less = op.unsignedCmp ? arith::Predicate::ult : arith::Predicate::slt;
    const Value goes_on = tester.create(arith::CmpI{less, test.argument(0), op.upper});
    tester.create(cf::CondBr{
        goes_on, {body, test.arguments()}, {rest_, test.arguments().slice(1, op.initial.size())}});
    const Value next = Builder::before(body.back()).create(arith::AddI{body.argument(0), op.step});
    end_with(body, cf::Br{{test, with_counter(next, body.back().operands())}});
  }

  void lower(const While& op) {
    const Op<Condition> test = op.test();
    const Block before = take(op.before), after = take(op.after);
    builder_.create(cf::Br{{before, op.initial}});
    end_with(before, cf::CondBr{test->condition, {after, test->args}, {rest_, test->args}});
    end_with(after, cf::Br{{before, after.back().operands()}});
  }

  Operation op_;
  Block rest_;
  Builder builder_;
  std::vector<Block> moved_;
};

}  // namespace detail

/// Lowers the `scf` ops in the regions of functions, and in other regions that already have several
/// blocks. Returns the number of ops lowered.
[[gnu::noinline]] inline std::size_t lower_to_cf(Operation root) {
  std::size_t lowered = 0;
  graft::detail::for_each_region(root, [&](Region region) {
    const Operation owner = region.parent_op();
    if (!graft::detail::has_control_flow(owner) || owner.has(single_block) ||
        (!owner.has(isolated) && region.has_one_block()))
      return;
    // Go from the last op to the first, so that each split of a block moves few ops.
    for (std::vector<Block> pending = region.blocks().to_vector(); !pending.empty();) {
      const Block block = pending.back();
      pending.pop_back();
      for (const Operation op : block.reversed_ops()) {
        if (!op.is<If>() && !op.is<For>() && !op.is<While>()) continue;
        for (const Block inner : detail::Lowering(op).run()) pending.push_back(inner);
        ++lowered;
      }
    }
  });
  return lowered;
}

/// `lower_to_cf` as the pass `lower-scf`.
class LowerToCf : public Pass {
 public:
  LowerToCf() : Pass("lower-scf") {}
  LogicalResult run(Operation op, PassState& state) const override {
    state.count("lowered", lower_to_cf(op));
    return success();
  }
};

}  // namespace graft::scf

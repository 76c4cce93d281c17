#include <graft/dialect/arith_rules.hpp>
#include <graft/opt.hpp>

#include "harness/sample_dialect.hpp"

using namespace sample;
using namespace graft::variables;

namespace {

/// What a user's CFG simplification does. Where only a loop's own end leads to it, this would merge
/// a block into itself, or make a value that uses itself.
LogicalResult merge_blocks(Op<Jump> jump, PatternRewriter& rewriter) {
  const Block from = jump.block(), to = jump->target;
  if (to.predecessors().size() != 1) return rewriter.decline("others lead there too");
  const std::vector<Value> values = jump.operands().to_vector();
  jump.erase();
  to.inline_at(InsertionPoint::at_end(from), values);
  return success();
}

LogicalResult forward_arguments(Op<Jump> jump, PatternRewriter& rewriter) {
  const Block to = jump->target;
  if (to.predecessors().size() != 1) return rewriter.decline("others lead there too");
  for (const Value argument : to.arguments())
    argument.replace_all_uses_with(jump.operand(argument.index()));
  return success();
}

LogicalResult take_first(Op<Branch> branch, PatternRewriter& rewriter) {
  return rewriter.replace(branch, Jump{{}, branch->first});
}

LogicalResult skip_loop(Op<Jump> jump, PatternRewriter& rewriter) {
  if (!jump.has_attribute("skip")) return rewriter.decline("it is taken");
  return rewriter.replace(jump, func::Return{});
}

}  // namespace

int main(int argc, char** argv) {
  return opt_main(argc, argv, [](OptRegistry& registry) {
    registry.context.load<sample::Dialect>();
    PatternSet skipping = arith::canonicalization;
    skipping.add<Branch>("take-first", take_first).add<Jump>("skip-loop", skip_loop);
    registry.add_patterns("merge", "Simplifies branches and merges blocks",
                          PatternSet(skipping).add<Jump>("merge-blocks", merge_blocks));
    registry.add_patterns("forward", "Simplifies branches and forwards arguments",
                          PatternSet(skipping).add<Jump>("forward-arguments", forward_arguments));
    registry.add_patterns("cycle", "Never ends",
                          patterns(rule("there", op<Add>(x, y), op<Mul>(x, y)),
                                   rule("back", op<Mul>(x, y), op<Add>(x, y))));
    registry.passes.add("refuse", "Fails on any sink", [](PassPipeline& pipeline) {
      pipeline.add("refuse", [](Operation root) {
        return success(root.walk<Sink>([](Op<Sink> sink) {
          (void)sink.error("is not welcome");
          return WalkResult::interrupt;
        }) == WalkResult::advance);
      });
    });
  });
}

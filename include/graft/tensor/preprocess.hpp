// The first stage of the pipeline. It leaves only `prim` ops, `flow` ops and users' ops that have
// no decomposition; every size that an op relies on is then either proved or checked by a
// `prim.require` before it.
//
//   nn.add_n(%x: [n, 4], %y: [4])   =>   prim.add(%x, prim.broadcast(%y, [n, 4]))
#pragma once

#include <graft/pass/pass_manager.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/pass/registry.hpp>
#include <graft/rewrite/derive.hpp>
#include <graft/tensor/detail/check_formula.hpp>
#include <graft/tensor/passes/decompose.hpp>
#include <graft/tensor/passes/move_views.hpp>
#include <graft/tensor/passes/simplify_views.hpp>
#include <graft/tensor/passes/state_sizes.hpp>
#include <graft/tensor/passes/substitute_sizes.hpp>
#include <graft/transform/cse.hpp>
#include <graft/transform/licm.hpp>

namespace graft {

namespace detail {

/// Returns the exact rewrites of `prim` ops: folding, shape arithmetic, views and identities.
inline PatternSet prim_simplifications(bool widens_weights = false) {
  PatternSet all = patterns(FoldSplats{}, FoldSizes{}, FoldConstants{{}, widens_weights});
  all.add(prim_rules::views).add(prim_rules::arithmetic);
  return all.add(patterns(GatherToSlice{}, SinkBroadcast{}));
}

/// A pass that applies `body` to each function. It runs on the module, and so on one thread,
/// because the shape analysis belongs to the whole program.
class TensorPass : public Pass {
 public:
  using Body = std::function<LogicalResult(Op<func::Func>, PassState&)>;
  TensorPass(std::string name, Body body) : Pass(std::move(name)), body_(std::move(body)) {}

  bool can_apply_on(Operation op) const override { return op.is<ModuleOp>(); }
  LogicalResult run(Operation module, PassState& state) const override {
    for (const Operation op : module.region().front().ops()) {
      const auto function = op.as<func::Func>();
      if (function && function->body.has_one_block() && failed(body_(function, state)))
        return failure();
    }
    return success(!ShapeAnalysis::of(module.program()).has_conflict());
  }

 private:
  Body body_;
};

inline TensorPass tensor_rewrite_pass(std::string name, const PatternSet& set) {
  return {std::move(name), [set](Op<func::Func> function, PassState& state) -> LogicalResult {
            return apply_greedily(function, set, {}, state.rewrite_options());
          }};
}

/// Returns a pass that applies `rules` and decomposes ops. Formulas are checked afterwards too,
/// since a rule or a decomposition may create users' ops.
inline TensorPass decomposing_pass(std::string name, PatternSet rules = {}) {
  return {std::move(name),
          [set = rules.add(patterns(DecomposeOp{}))](Op<func::Func> function,
                                                     PassState& state) -> LogicalResult {
            if (failed(check_formulas(function)) ||
                failed(apply_greedily(function, set, {}, state.rewrite_options())))
              return failure();
            return check_formulas(function);
          }};
}
inline TensorPass decompose_pass() { return decomposing_pass("decompose"); }
inline TensorPass simplify_pass() {
  return tensor_rewrite_pass("simplify-prim", prim_simplifications());
}

inline TensorPass state_sizes_pass() {
  return {"state-sizes", [](Op<func::Func> function, PassState&) {
            return RequireInserter().run(function->body.front());
          }};
}

inline TensorPass unify_sizes_pass() {
  return {"unify-sizes", [](Op<func::Func> function, PassState&) {
            SizeUnifier(function).run();
            return success();
          }};
}

/// Compares the shape analysis with a fresh inference; add it after a pass that you suspect.
inline TensorPass check_shapes_pass() {
  return {"check-shapes", [](Op<func::Func> function, PassState&) {
            return ShapeAnalysis::of(function.program()).check(function);
          }};
}

/// Whether LICM should hoist `op`. An op that fuses costs little in the loop, and outside it would
/// have to be stored.
inline bool is_worth_hoisting(Operation op) {
  return op.num_operands() > 0 &&
         (op.interface<Reduction>() != nullptr || op.interface<Fusible>() == nullptr);
}

/// Returns the rules that must run before decomposition: those whose patterns name a Decomposable
/// op, and patterns that have no descriptor to inspect.
inline PatternSet rules_on_composite_ops(const PatternSet& rules) {
  std::vector<BoundPattern> chosen = rules.in_order();
  std::erase_if(chosen, [](const BoundPattern& pattern) {
    const SharedRule rule = descriptor_of(pattern);
    return rule && std::ranges::none_of(rule->preorder, [&](TermId id) {
             const OpDescriptor* op = (*rule)[id].op;
             return op != nullptr &&
                    std::ranges::count(op->interface_names, Decomposable::spec.name) != 0;
           });
  });
  return PatternSet().add(chosen);
}

/// Adds the preprocessing passes. A user's `rules` are tried before Graft's own.
inline void add_preprocess_passes(PassPipeline& pipeline, const PatternSet& rules = {}) {
  if (const PatternSet early = rules_on_composite_ops(rules); early.size() != 0)
    pipeline.add(tensor_rewrite_pass("apply-rules", early));
  pipeline.add(decompose_pass());
  pipeline.add(state_sizes_pass());  // Before any op is simplified away, with its constraints.
  pipeline.add(unify_sizes_pass());
  pipeline.add(Cse());
  pipeline.add(rules.size() == 0 ? simplify_pass()
                                 : decomposing_pass("simplify-prim",
                                                    PatternSet(rules).add(prim_simplifications())));
  pipeline.add(Licm(is_worth_hoisting));
  pipeline.add(Cse());
  pipeline.add(state_sizes_pass());  // Drops what unifying has proved.
}

}  // namespace detail

/// Adds `preprocess` and its passes, which docs/shapes.md lists, to the registry of an `opt`
/// command.
inline void register_tensor_passes(PassRegistry& registry) {
  registry.add("preprocess", "The first stage of the tensor pipeline.",
               [](PassPipeline& pipeline) { detail::add_preprocess_passes(pipeline); });
  registry.add(detail::decompose_pass(), "Replaces `nn` ops by `prim` ops.");
  registry.add(detail::state_sizes_pass(),
               "Gives each unproved constraint on sizes a `prim.require`.");
  registry.add(detail::unify_sizes_pass(), "Gives sizes that must be equal one name.");
  registry.add(detail::simplify_pass(),
               "Folds constants and shape arithmetic, and simplifies `prim` ops.");
  registry.add(detail::check_shapes_pass(), "Compares the shape analysis with a fresh inference.");
  registry.add(detail::tensor_rewrite_pass("expand-conv", patterns(detail::ExpandConv{})),
               "Replaces `prim.conv` by windows and a matmul.");
}

}  // namespace graft

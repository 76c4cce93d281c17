// Tracks the contents of small integer tensors as DimExprs. (Shapes themselves are in the types.)
// This is how chains of Shape, Gather, Concat and Reshape are resolved:
//
//   if (auto sizes = ShapeAnalysis::of(program).sizes(op->shape)) ...
//
// The program owns the analysis, so it outlives each pass manager. It infers on demand and listens
// to every edit: when one value replaces another, it unifies what was known of the two.
#pragma once

#include <graft/tensor/detail/size_evaluator.hpp>
#include <graft/tensor/prim/sources.hpp>

namespace graft {

/// Infers the contents of small integer tensors. Get it with `of`, or in a pattern with
/// `rewriter.analysis<ShapeAnalysis>()`.
class ShapeAnalysis final : private Listener {
 public:
  /// One entry for each element, in row-major order; nothing where it is not known.
  using Contents = std::vector<std::optional<DimExpr>>;

  /// Returns the program's analysis. Do not use it in a pass that runs in parallel.
  static ShapeAnalysis& of(Program& program) { return program.state<ShapeAnalysis>(); }
  explicit ShapeAnalysis(Context& context) : listening_(context, *this) {}

  /// Whether `value` is a tensor of integers or bools with a constant shape and few elements.
  static bool tracks(Value value) {
    const auto* type = value.type().as<TensorType>();
    if (type == nullptr || is_float(type->element) || !type->is_static()) return false;
    const auto count = detail::checked_element_count(*as_constants(type->dims));
    return count && *count <= prim::GenerateShape::max_elements;
  }

  /// Returns what is known of each element of `value`, which must be tracked.
  Contents contents(Value value) {
    if (value.is_argument()) return Contents(size(value));
    for (std::vector<Value> pending{value}; !pending.empty();) {
      const Value top = pending.back();
      const std::size_t depth = pending.size();
      const Operation op = top.defining_op();
      for (const Value operand :
           known_.contains(top) || !has_formula(op) ? ValueRange() : op.operands()) {
        if (!operand.is_argument() && tracks(operand) && !known_.contains(operand))
          pending.push_back(operand);
      }
      if (pending.size() > depth) continue;
      if (!known_.contains(top)) known_[top] = infer(top);
      pending.pop_back();
    }
    return *known_.find(value);
  }

  /// Returns the elements of `value`, or nothing unless it is tracked and all of them are known.
  std::optional<Dims> sizes(Value value) {
    if (!tracks(value)) return std::nullopt;
    Dims all;
    for (const auto& element : contents(value)) {
      if (!element) return std::nullopt;
      all.push_back(*element);
    }
    return all;
  }

  /// Returns what must hold at run time for the contents of a tracked result to be right, given
  /// that its operands' contents are: that no size has wrapped, and that no divisor is 0.
  Constraints assumptions(Value value) {
    Constraints all;
    if (std::ranges::any_of(contents(value), [](const auto& size) { return size.has_value(); }))
      infer(value, &all);
    return all;
  }

  /// Whether a value has been replaced by one that provably differs. Each case also emits an error.
  bool has_conflict() const { return has_conflict_; }

  /// Compares the cached contents of the values in `root` with a fresh inference.
  LogicalResult check(Operation root) {
    ShapeAnalysis fresh(root.context());
    const WalkResult result = root.walk([&](Operation op) {
      for (const Value value : op.results()) {
        const Contents* held = known_.find(value);
        if (held == nullptr || !contradict(*held, fresh.contents(value))) continue;
        (void)op.error("has contents that differ from what the shape analysis holds");
        return WalkResult::interrupt;
      }
      return WalkResult::advance;
    });
    return success(result != WalkResult::interrupt && !has_conflict_);
  }

 private:
  static std::size_t size(Value value) { return tensor_type(value).element_count().value(); }
  static bool has_formula(Operation op) {
    return op.interface<Fusible>() != nullptr || op.interface<Reduction>() != nullptr;
  }

  template <class A, class B>
  static bool contradict(const A& a, const B& b) {
    return !std::ranges::equal(a, b, [](detail::MaybeSize x, detail::MaybeSize y) {
      return !x || !y || !provably_different(*x, *y);
    });
  }

  detail::MaybeSize element(Value value, std::int64_t position) const {
    const Contents* found = known_.find(value);
    return found != nullptr && position >= 0 && position < std::ssize(*found) ? (*found)[position]
                                                                              : std::nullopt;
  }

  /// Infers the contents of `value`. Those of its op's operands must already be inferred.
  Contents infer(Value value, Constraints* assumed = nullptr) const {
    const Operation op = value.defining_op();
    const TensorType& type = tensor_type(value);
    const auto read = [&](Value operand, std::int64_t position) {
      return element(operand, position);
    };
    detail::SizeEvaluator evaluator(read);
    Contents contents(size(value));
    if (const auto constant = op.as<prim::Constant>()) {
      const Tensor data = constant->tensor();
      for (std::int64_t i = 0; i < data.size(); ++i)
        contents[i] = evaluator[evaluator.constant_bits(type.element, data.bits(i))];
    } else if (const auto* fusible = op.interface<Fusible>()) {
      std::vector<Scalar> at(type.dims.size());
      for (std::int64_t i = 0; i < std::ssize(contents); ++i) {
        for (std::int64_t axis = type.rank() - 1, rest = i; axis >= 0;
             rest /= type.dims[axis--].value()) {
          at[axis] = evaluator.index(rest % type.dims[axis].value());
        }
        contents[i] = evaluator[fusible->element(op, evaluator, at)];
      }
    } else if (const auto* reduction = op.interface<Reduction>();
               reduction != nullptr && contents.size() == 1) {
      const auto [input, kind, axes] = reduction->reduction(op);
      if (detail::gives_position(kind) || !tracks(input) || size(input) == 0) return contents;
      std::vector<Scalar> at(tensor_type(input).dims.size(), evaluator.index(0));
      Scalar total = evaluator.read(input, at);
      for (std::int64_t i = 1; i < static_cast<std::int64_t>(size(input)); ++i) {
        // Past its extent, the last index runs on in row-major order.
        at.back() = evaluator.index(i);
        total = evaluator.apply(combiner_of(kind), total, evaluator.read(input, at));
      }
      contents[0] = evaluator[total];
    }
    if (assumed != nullptr) *assumed = std::move(evaluator.assumptions);
    return contents;
  }

  /// Invalidates the contents of the results of `op`, and all that was inferred from them.
  void forget(Operation op) {
    for (std::vector<Operation> pending{op}; !pending.empty();) {
      const Operation stale = pending.back();
      pending.pop_back();
      for (const Value result : stale.results()) {
        if (!known_.contains(result)) continue;
        known_.erase(result);
        for (const Use use : result.uses()) pending.push_back(use.user());
      }
    }
  }

  /// Whether an op between `earlier` and `later`, which are in one block, may bind a symbol.
  static bool may_bind_between(Value earlier, Value later) {
    const Operation last = later.defining_op();
    for (Operation op = earlier.defining_op(); op && op.is_before(last); op = op.next()) {
      if (!op.has(pure)) return true;
    }
    return false;
  }

  void op_modified(Operation op) override {
    if (!known_.empty()) forget(op);
  }
  void op_erased(Operation op) override {
    for (const Value result : op.results()) known_.erase(result);
  }

  void value_replaced(const Replacement& replacement) override {
    const auto [from, to, all_uses, user] = replacement;
    // After a partial replacement, `op_modified` is called for each changed user instead.
    if (!all_uses || user || !known_.contains(from)) return;
    const Contents old = *known_.find(from);
    const bool comparable = tracks(to) && tensor_type(to).dims == tensor_type(from).dims;
    Contents merged = comparable ? contents(to) : Contents();
    const bool conflict = !comparable || contradict(old, merged);
    if (conflict) {
      has_conflict_ = true;
      (void)from.context().error(from.location(), "a ", from.type(),
                                 " is replaced by a value that differs from it");
    }
    // What held in one block need not hold outside it.
    const bool shares_facts = !conflict && !to.is_argument() && to.block() == from.block();
    for (std::size_t i = 0; shares_facts && i < old.size(); ++i) {
      const bool is_better =
          old[i] && (!merged[i] || detail::simpler(*merged[i], *old[i]) != merged[i]);
      if (is_better && (old[i]->is_constant() || !may_bind_between(to, from))) merged[i] = old[i];
    }
    if (shares_facts) known_[to] = merged;
    if (shares_facts && merged == old) return;
    for (const Use use : from.uses()) forget(use.user());
  }

  SideTable<Value, Contents> known_;
  bool has_conflict_ = false;
  ListenerScope listening_;
};

}  // namespace graft

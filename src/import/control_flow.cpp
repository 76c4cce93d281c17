// Builds control-flow ops. Their regions are filled inside a draft of the op, since the result
// types depend on what the regions yield.
#include "import/control_flow.hpp"

namespace graft::import {
namespace {

/// A tensor type in which each extent that control flow may change is left unknown ("loose").
struct LooseType {
  ElementType element;
  std::vector<std::optional<DimExpr>> dims;

  explicit LooseType(Expr x) : element(x.element()) {
    for (const DimExpr dim : x.dims()) dims.emplace_back(dim);
  }

  /// Loosens the type to cover `x` too. Returns whether it changed.
  bool admit(Expr x) {
    if (x.element() != element || x.rank() != std::ssize(dims)) {
      refuse("a value must keep its element type and rank, but {} of rank {} becomes {}",
             name_of(element), dims.size(), x.type().str());
    }
    bool changed = false;
    for (std::int64_t i = 0; i < x.rank(); ++i) {
      if (dims[i] && dims[i] != x.dim(i)) {
        dims[i].reset();
        changed = true;
      }
    }
    return changed;
  }

  /// Loosens the axes that are set in `other`.
  void loosen(const std::vector<bool>& other) {
    for (std::size_t i = 0; i < std::min(dims.size(), other.size()); ++i) {
      if (other[i]) dims[i].reset();
    }
  }
  std::vector<bool> loose_axes() const {
    std::vector<bool> loose(dims.size());
    for (std::size_t i = 0; i < dims.size(); ++i) loose[i] = !dims[i];
    return loose;
  }

  Type with_new_symbols(Context& context) const {
    Dims named;
    for (const auto& dim : dims) named.push_back(dim ? *dim : fresh_symbol(context, "n"));
    return context.type(TensorType{element, named});
  }
};

std::vector<Type> with_new_symbols(Context& context, const std::vector<LooseType>& types) {
  std::vector<Type> named;
  named.reserve(types.size());
  for (const LooseType& type : types) named.push_back(type.with_new_symbols(context));
  return named;
}

/// Returns the symbols that the arguments and ops of `block` bind.
std::set<DimExpr> local_symbols(Block block, const std::vector<LooseType>& arguments) {
  std::set<DimExpr> local;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for (std::size_t axis = 0; axis < arguments[i].dims.size(); ++axis) {
      if (!arguments[i].dims[axis]) local.insert(tensor_type(block.argument(i)).dims[axis]);
    }
  }
  for (const Operation op : block.ops()) {
    if (const auto symbols = prim::symbols_defined_by(op))
      local.insert(symbols->begin(), symbols->end());
    for (std::size_t i = 0; op.num_regions() > 0 && i < op.num_results(); ++i) {
      const Shape& dims = tensor_type(op.result(i)).dims;
      const Shape& yielded = tensor_type(op.region(1).front().back().operand(i)).dims;
      for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] != yielded[axis]) local.insert(dims[axis]);
      }
    }
  }
  return local;
}

/// Adds an argument to `body` that stacks one `slab` for each iteration, and returns the stack with
/// `slab` appended. Adds the argument's type to `carried`, and its initial dims to `starts`.
Expr append_to_stack(Block body, Expr slab, std::vector<LooseType>& carried,
                     std::vector<Dims>& starts) {
  ops::Builder& builder = slab.builder();
  const std::set<DimExpr> local = local_symbols(body, carried);
  const auto is_local = [&](DimExpr dim) {
    return std::ranges::any_of(dim.symbols(),
                               [&](DimExpr symbol) { return local.contains(symbol); });
  };
  const auto in_first_trip = [&](DimExpr atom) {
    for (std::size_t i = 0; local.contains(atom) && i < starts.size(); ++i) {
      const Shape& dims = tensor_type(body.argument(i)).dims;
      const auto* const at = std::ranges::find(dims, atom);
      if (at != dims.end()) return starts[i][at - dims.begin()];
    }
    return atom;
  };
  // After zero iterations, the stack has the extents that the first iteration would have given it,
  // if those are known.
  LooseType type(slab);
  Dims empty{0};
  for (auto& dim : type.dims) {
    const DimExpr first = substitute(*dim, in_first_trip);
    empty.push_back(is_local(first) ? 0 : max(first, 0));
    if (is_local(*dim) || empty.back() != *dim) dim.reset();
  }
  type.dims.emplace(type.dims.begin());
  carried.push_back(type);
  starts.push_back(empty);

  const Expr stack = builder(body.add_argument(type.with_new_symbols(slab.context())));
  return builder.create(prim::Append{.stack = stack, .slab = slab});
}

Exprs build_if(Expr condition, FunctionRef<Exprs(bool)> build) {
  ops::Builder& builder = condition.builder();
  const auto draft = builder.create_op(flow::If{.condition = condition});
  std::array<Exprs, 2> yielded;
  for (std::size_t i = 0; i < 2; ++i) {
    const InsertionGuard guard(builder.ir(), InsertionPoint::at_end(draft.region(i).add_block()));
    yielded[i] = build(i == 0);
    builder.create_op(flow::Yield{yielded[i].values()});
  }
  if (yielded[0].size() != yielded[1].size())
    refuse("its branches give different numbers of values");
  std::vector<LooseType> types;
  for (std::size_t i = 0; i < yielded[0].size(); ++i)
    types.emplace_back(yielded[0][i]).admit(yielded[1][i]);
  const auto op = builder.create_op(flow::If{condition, draft.region(0), draft.region(1),
                                             with_new_symbols(draft.context(), types)});
  draft.erase();
  return builder(op.results());
}

}  // namespace

std::optional<bool> known_condition(Expr condition) {
  if (condition.element() != ElementType::boolean)
    refuse("a condition must be a bool, not {}", condition.type().str());
  const auto known = known_number(reshape(condition, {}));
  return known ? std::optional(*known != 0) : std::nullopt;
}

Exprs branch(Expr condition, FunctionRef<Exprs(bool)> build) {
  if (const auto known = known_condition(condition)) return build(*known);
  condition = reshape(condition, {});
  try {
    return build_if(condition, build);
  } catch (const std::runtime_error&) {
    // Branches may differ in rank, or make sense only for the sizes that choose them.
    ask_for_constant(condition);
    throw;
  }
}

Exprs loop(ModelBuilder& builder, const Exprs& initial,
           FunctionRef<Expr(const Exprs&)> should_continue, FunctionRef<Exprs(const Exprs&)> step) {
  Context& context = builder.ir().context();
  std::vector<LooseType> carried(initial.begin(), initial.end());
  std::vector<Dims> starts;
  for (const Expr value : initial) starts.push_back(value.dims());
  const auto draft = builder.create_op(flow::While{.initial = {}});

  // An outer loop rebuilds its body whenever it loosens a type. Inner loops remember their loose
  // axes, because starting afresh would double the time with each level of nesting.
  int depth = 0;
  for (Operation outer = draft.parent_op(); outer; outer = outer.parent_op())
    depth += outer.is<flow::While>() ? 1 : 0;
  if (depth == 0) builder.loose_axes.clear();
  auto& loose_axes = builder.loose_axes[{depth, std::string(draft.location().name())}];
  loose_axes.resize(initial.size());
  for (std::size_t i = 0; i < initial.size(); ++i) carried[i].loosen(loose_axes[i]);

  // Iterates to a fixed point: each extent is assumed to be invariant until the body changes it.
  for (bool loosened = true; loosened;) {
    draft->body.clear();
    const Block body = draft->body.add_block(with_new_symbols(context, carried));
    const InsertionGuard guard(builder.ir(), InsertionPoint::at_end(body));
    Exprs next = step(builder(body.arguments()));
    if (next.size() < initial.size()) refuse("its body gives too few values");
    loosened = false;
    for (std::size_t i = 0; i < initial.size(); ++i) loosened |= carried[i].admit(next[i]);
    for (std::size_t i = initial.size(); !loosened && i < next.size(); ++i)
      next[i] = append_to_stack(body, next[i], carried, starts);
    builder.create_op(flow::Yield{next.values()});
  }
  for (std::size_t i = 0; i < initial.size(); ++i) loose_axes[i] = carried[i].loose_axes();
  {
    const Block test = draft->condition.add_block(with_new_symbols(context, carried));
    const InsertionGuard guard(builder.ir(), InsertionPoint::at_end(test));
    builder.create_op(flow::Yield{{reshape(should_continue(builder(test.arguments())), {})}});
  }

  std::vector<Value> operands = initial.values();
  for (std::size_t i = initial.size(); i < carried.size(); ++i) {
    operands.push_back(builder.splat(carried[i].element, 0, starts[i]));
  }
  const auto op = builder.create_op(
      flow::While{operands, draft.region(0), draft.region(1), with_new_symbols(context, carried)});
  draft.erase();
  return builder(op.results());
}

Exprs repeat(ModelBuilder& builder, DimExpr count, const Exprs& initial,
             FunctionRef<Exprs(Expr, const Exprs&)> step) {
  Exprs counted = initial;
  counted.insert(counted.begin(), builder.splat(ElementType::i64, 0));
  Exprs results = loop(
      builder, counted, [&](const Exprs& state) { return state[0] < index_of(state[0], count); },
      [&](const Exprs& state) {
        Exprs next =
            builder.in_order([&] { return step(state[0], {state.begin() + 1, state.end()}); });
        next.insert(next.begin(), state[0] + 1);
        return next;
      });
  results.erase(results.begin());
  for (std::size_t i = initial.size(); i < results.size(); ++i)
    results[i] = reshape_axes(results[i], 0, 1, {count});
  return results;
}

}  // namespace graft::import

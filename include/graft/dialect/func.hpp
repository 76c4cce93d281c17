// The `func` dialect: functions, calls and returns, in MLIR's syntax.
#pragma once

#include <graft/ir.hpp>

namespace graft::func {

namespace detail {
[[gnu::noinline]] inline LogicalResult check_types(Operation op, std::string_view what,
                                                   ValueRange values, const Array<Type>& types) {
  bool equal = values.size() == types.size();
  for (std::size_t i = 0; equal && i < types.size(); ++i) equal = values[i].type() == types[i];
  if (equal) return success();
  return op.error("has the ", what, " (", TextWriter().list(values.types()).view(),
                  "), but the function's type says (", TextWriter().list(types).view(), ")");
}
}  // namespace detail

/// `func.func`: a named function, or a declaration if its body is empty.
struct Func {
  static constexpr OpSpec spec{
      "func.func", isolated,
      "A named function. With no blocks it is a declaration. One whose `sym_visibility` is "
      "\"private\" may be erased once nothing calls it."};
  String sym_name;
  Type function_type;
  std::optional<String> sym_visibility{};
  RegionField body{};
  GRAFT_FIELDS(Func, sym_name, function_type, sym_visibility, body);

  const FunctionType& signature() const { return function_type.cast<FunctionType>(); }

  LogicalResult verify(InferContext& context) const {
    if (!function_type.is<FunctionType>()) return context.error("needs a function type");
    if (body.empty()) return success();
    return detail::check_types(context.op(), "arguments", body.front().arguments(),
                               signature().inputs);
  }
};

/// `func.return`: ends a function, and returns its results.
struct Return {
  static constexpr OpSpec spec{"func.return", pure | terminator | return_like,
                               "Ends a function, and gives its results."};
  Operands<> values{};
  GRAFT_FIELDS(Return, values);
  static constexpr Syntax syntax{"attr-dict ($values `:` type($values))?"};

  LogicalResult verify(InferContext& context) const {
    const Operation parent = context.op().parent_op();
    if (!parent.is_registered()) return success();
    if (!parent.is<Func>()) return context.error("must be directly inside a 'func.func'");
    const FunctionType* type = parent.cast<Func>()->function_type.as<FunctionType>();
    if (type == nullptr) return success();  // The function's verifier reports this.
    return detail::check_types(context.op(), "operands", values, type->results);
  }
};

/// `func.call`: a direct call of a function by its name.
struct Call {
  static constexpr OpSpec spec{"func.call", Traits::none, "Calls a function by its name."};
  using Interfaces = Implements<CallLike, SymbolUser>;
  SymbolRef callee;
  Operands<> arguments{};
  Results<> results{};
  GRAFT_FIELDS(Call, callee, arguments, results);
  static constexpr Syntax syntax{
      "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)"};

  LogicalResult verify_symbols(Operation op, SymbolTables& tables) const {
    const Op<Func> function = tables.lookup(op, callee.name).as<Func>();
    if (!function) return op.error("calls ", callee, ", which is not a function");
    const FunctionType* type = function->function_type.as<FunctionType>();
    if (type == nullptr) return success();
    return success(succeeded(detail::check_types(op, "operands", arguments, type->inputs)) &&
                   succeeded(detail::check_types(op, "results", results, type->results)));
  }
};

/// All the ops of `func`, for `context.load`.
using Dialect = graft::Dialect<Func, Return, Call>;

/// Creates a function with an entry block that has its arguments.
inline Op<Func> create(Builder& builder, std::string_view name, const Array<Type>& inputs,
                       const Array<Type>& results) {
  const Op<Func> function = builder.create(
      Func{.sym_name = name, .function_type = builder.type(FunctionType{inputs, results})});
  function->body.add_block(inputs);
  return function;
}

/// Sets the function's type from its entry block's arguments and the operands of its last return. A
/// function that never returns keeps its result types, and a declaration keeps its whole type.
inline void update_type(Op<Func> function) {
  const Region body = function->body;
  if (body.empty()) return;
  FunctionType type{body.front().arguments().types(), {}};
  if (const auto* old = function->function_type.as<FunctionType>()) type.results = old->results;
  for (Block block = body.back(); block; block = block.previous()) {
    if (block.empty() || !block.back().has(return_like)) continue;
    type.results = block.back().operands().types();
    break;
  }
  function.set(&Func::function_type, function.context().type(type));
}

}  // namespace graft::func

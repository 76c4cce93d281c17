// Binds `graft::ops`, the builder of tensor programs, for the PyTorch backend. The binding is not
// public, since an `Expr` or a `Dim` must not outlive its builder.
#include <nanobind/operators.h>
#include <nanobind/stl/tuple.h>

#include <graft/dialect/func.hpp>
#include <graft/tensor/nn.hpp>

#include "codegen/or_throw.hpp"
#include "import/library/library.hpp"
#include "python/workspace.hpp"

namespace graft::python {
namespace {

using ops::Expr;
using ExprList = std::vector<Expr>;

ops::Exprs exprs(const ExprList& list) { return {list.begin(), list.end()}; }
ElementType element(std::string_view name) {
  return named<ElementType>(name, detail::element_infos.size(), "element type");
}

/// Builds the function `main` of a new program.
struct FunctionBuilder {
  static Op<func::Func> start(Workspace& workspace) {
    Builder top(workspace.program.emplace(workspace.context).body());
    return func::create(top, "main", {}, {});
  }

  ProgramHandle finish(const ExprList& results) {
    ops.create_op(func::Return{exprs(results).values()});
    func::update_type(function);
    (void)runtime::or_throw(workspace->context, [&] { return verify(*workspace->program); });
    return {workspace};
  }

  std::shared_ptr<Workspace> workspace = std::make_shared<Workspace>();
  Op<func::Func> function = start(*workspace);
  ops::Builder ops{Builder(function->body.front())};
};

void bind_dim(nb::module_& module) {
  nb::class_<DimExpr> type(module, "Dim");
  type.def(nb::init_implicit<std::int64_t>())
      // NOLINTNEXTLINE(misc-redundant-expression): this is how nanobind names the operator
      .def(nb::self == nb::self, nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def_prop_ro("constant", &DimExpr::as_constant);
  using Function = DimExpr (*)(DimExpr, DimExpr);
  const std::pair<const char*, Function> functions[]{
      {"__add__", [](DimExpr a, DimExpr b) { return a + b; }},
      {"__sub__", [](DimExpr a, DimExpr b) { return a - b; }},
      {"__mul__", [](DimExpr a, DimExpr b) { return a * b; }},
      {"__floordiv__", [](DimExpr a, DimExpr b) { return floor_div(a, b); }},
      {"__mod__", [](DimExpr a, DimExpr b) { return floor_mod(a, b); }},
      {"min", [](DimExpr a, DimExpr b) { return min(a, b); }},
      {"max", [](DimExpr a, DimExpr b) { return max(a, b); }}};
  for (const auto& [name, function] : functions) {
    type.def(name, function);
    type.def(name, [function](DimExpr a, std::int64_t b) { return function(a, b); });
  }
}

void bind_arithmetic(nb::class_<Expr>& type) {
  using Function = Expr (*)(ops::Term, ops::Term);
  // clang-format off
  const std::pair<const char*, Function> functions[]{
      {"__add__",     ops::operator+},
      {"__sub__",     ops::operator-},
      {"__mul__",     ops::operator*},
      {"__truediv__", ops::operator/},
      {"__and__",     ops::operator&},
      {"__or__",      ops::operator|},
      {"__lt__",      ops::operator<},
      {"__le__",      ops::operator<=},
      {"__gt__",      ops::operator>},
      {"__ge__",      ops::operator>=},
      {"equal",       ops::equal},
      {"not_equal",   ops::not_equal},
      {"min",         ops::min},
      {"max",         ops::max}};
  // clang-format on
  for (const auto& [name, function] : functions) {
    type.def(name, [function](Expr a, Expr b) { return function(a, b); });
    type.def(name, [function](Expr a, double b) { return function(a, b); });
  }
  type.def(
      "apply",
      [](Expr x, std::string_view op, const ExprList& others) {
        return elementwise(named<ScalarOp>(op, detail::scalar_op_names.size(), "op"),
                           exprs(detail::joined({x}, others)));
      },
      "op"_a, "others"_a = nb::tuple());
  type.def("where", [](Expr condition, Expr a, Expr b) { return where(condition, a, b); })
      .def("like", &Expr::like)
      .def("cast", [](Expr x, std::string_view to) { return cast(x, element(to)); })
      .def("wrapping_cast",
           [](Expr x, std::string_view to) { return import::wrapping_cast(x, element(to)); })
      .def("widen", &ops::widen)
      .def("power", &import::power)
      .def("logarithm", &import::logarithm)
      .def("floor_divide", &import::floor_divide)
      .def("floor_remainder", &import::floor_remainder)
      .def("gelu", [](Expr x, bool approximate) {
        return x.builder().create(nn::Gelu{.input = x, .approximate = approximate});
      });
}

void bind_views(nb::class_<Expr>& type) {
  type.def("broadcast_to", &ops::broadcast_to)
      .def("reshape", &ops::reshape)
      .def("conform", &ops::conform)
      .def("transpose", &ops::transpose)
      .def("unsqueeze", &ops::unsqueeze)
      .def("slice", &ops::slice)
      .def("flip", &ops::flip)
      .def("pad", &ops::pad)
      .def("pad_axis", &import::pad_axis)
      .def("windows", &ops::windows)
      .def("tile", &import::tile)
      .def("repeat_each", &import::repeat_each)
      .def("not_negative", &import::not_negative)
      .def("take", &ops::take)
      .def("take_along", &ops::take_along)
      .def("gather",
           [](Expr x, const ExprList& indices, std::int64_t first_axis, const Ints& sources) {
             return gather(x, exprs(indices), first_axis, sources);
           })
      .def("scatter",
           [](Expr x, Expr at, Expr updates, std::string_view combiner) {
             constexpr auto names = enum_names(prim::Combiner{});
             const auto* found = std::ranges::find(names, combiner);
             if (found == names.end()) ops::fail(detail::concat("no scatter does ", combiner));
             return import::scatter(x, at, updates,
                                    static_cast<prim::Combiner>(found - names.begin()));
           })
      .def_static("concat", [](const ExprList& parts, std::int64_t axis) {
        return concat(exprs(parts), axis);
      });
}

void bind_reductions(nb::class_<Expr>& type) {
  type.def("reduce",
           [](Expr x, std::string_view kind, const Ints& axes) {
             return reduce(named<ReduceKind>(kind, detail::reduce_kind_names.size(), "reduction"),
                           x, axes, true);
           })
      .def("mean", [](Expr x, const Ints& axes) { return mean(x, axes, true); })
      .def("softmax",
           [](Expr x, std::int64_t axis) {
             return x.builder().create(nn::Softmax{.input = x, .axes = {x.axis(axis)}});
           })
      .def("log_softmax",
           [](Expr x, std::int64_t axis) {
             return x.builder().create(nn::LogSoftmax{.input = x, .axes = {x.axis(axis)}});
           })
      .def("standardize",
           [](Expr x, const Ints& axes, double epsilon) {
             const ops::Standardized parts = standardize(x, axes, epsilon);
             return std::tuple(parts.values, parts.mean, parts.inverse_deviation);
           })
      .def("cumsum", &ops::cumsum)
      .def("cumprod", &ops::cumprod)
      .def("argsort", &ops::argsort)
      .def("top_k", [](Expr x, std::int64_t axis, DimExpr k,
                       bool largest) { return ExprList(import::top_k(x, axis, k, largest)); })
      .def("__matmul__", [](Expr a, Expr b) { return matmul(a, b); })
      .def("unrounded_matmul", [](Expr a, Expr b) { return matmul(a, b, unrounded(a)); })
      .def("convolve", &import::convolve)
      .def("convolve_transposed", &import::convolve_transposed)
      .def("pooling_windows", &import::pooling_windows)
      .def("average_pool", &import::average_pool)
      .def("adaptive_pool", &import::adaptive_pool);
}

}  // namespace

void bind_builder(nb::module_& module) {
  const nb::exception<ops::BuildError> error(module, "BuildError");
  bind_dim(module);

  nb::class_<Expr> expr(module, "Expr");
  nb::class_<import::Sliding>(module, "Sliding")
      .def("__init__",
           [](import::Sliding* self, Expr x, const Ints& sizes, const Ints& steps,
              const Ints& dilations, const Ints& low, const Ints& high, bool ceil_mode) {
             import::Sliding window{
                 sizes,    steps, dilations, {low.begin(), low.end()}, {high.begin(), high.end()},
                 ceil_mode};
             window.complete(x);
             new (self) import::Sliding(std::move(window));
           });
  expr.def_prop_ro("element", [](Expr x) { return name_of(x.element()); })
      .def_prop_ro("rank", &Expr::rank)
      .def_prop_ro("dims", [](Expr x) { return x.dims(); });
  bind_arithmetic(expr);
  bind_views(expr);
  bind_reductions(expr);

  using B = FunctionBuilder;
  nb::class_<B>(module, "Builder")
      .def(nb::init<>())
      .def("at",
           [](B& b, std::string_view name) {
             b.ops.ir().set_location(b.workspace->context.location(name));
           })
      .def("symbol",
           [](B& b, std::string_view name) { return DimExpr::symbol(b.workspace->context, name); })
      .def("argument",
           [](B& b, std::string_view type, const Dims& dims) {
             if (std::ssize(dims) > max_rank)
               ops::fail(detail::concat("its rank is above ", max_rank));
             return b.ops(b.function->body.front().add_argument(
                 b.workspace->context.type(TensorType{element(type), dims})));
           })
      .def("number", [](B& b, std::string_view type,
                        double value) { return b.ops.splat(element(type), value); })
      .def("scalar", [](B& b, std::string_view type,
                        DimExpr size) { return b.ops.scalar(element(type), size); })
      .def("positions", [](B& b, const Dims& dims) { return import::positions(b.ops, dims); })
      .def("finish", &B::finish);
}

}  // namespace graft::python

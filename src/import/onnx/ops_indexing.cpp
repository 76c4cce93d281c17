// Importers for ONNX's gathers, scatters and other indexing operators.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

prim::Combiner scatter_combiner(OnnxNode& n) {
  using enum prim::Combiner;
  return std::array{replace, add, mul, min,
                    max}[n.choice("reduction", {"none", "add", "mul", "min", "max"})];
}

/// Imports ScatterElements. Gathering from a tensor of positions both checks the indices and gives
/// the flat positions to scatter to.
Exprs read_scatter_elements(OnnxNode& n) {
  const Expr at = take_along(positions(n.builder(), n[0].dims()), n[1], n.integer("axis", 0));
  return scatter(n[0], at, n[2], scatter_combiner(n));
}

Expr read_one_hot(OnnxNode& n) {
  const DimExpr depth = sizes_in(cast(reshape(n[1], {}), ElementType::i64))[0];
  const Ints axis = ops::sorted_axes({n.integer("axis", -1)}, n[0].rank() + 1);
  Expr indices = unsqueeze(cast(n[0], ElementType::i64), axis);
  indices = where(indices < 0, indices + n.builder().scalar(ElementType::i64, depth), indices);
  const Expr classes = unsqueeze(n.builder().iota(ElementType::i64, depth),
                                 detail::other_axes(axis, indices.rank()));
  return where(equal(indices, classes), select(n[2], 0, 1), select(n[2], 0, 0));
}

Expr read_eye_like(OnnxNode& n) {
  if (n[0].rank() != 2) refuse("the input must be a matrix");
  const Expr rows = unsqueeze(n.builder().iota(ElementType::i64, n[0].dim(0)), {1});
  const Expr diagonal = n.builder().iota(ElementType::i64, n[0].dim(1)) - rows;
  return cast(equal(diagonal, n.builder().scalar(ElementType::i64, n.integer("k", 0))),
              n.element_type("dtype", n[0].element()));
}

/// Writes `update` into a cache along `axis`, at an offset for each sample.
Expr read_tensor_scatter(OnnxNode& n) {
  const Expr cache = n[0];
  const std::int64_t axis = cache.axis(n.integer("axis", -2));
  Expr at = unsqueeze(n.builder().iota(ElementType::i64, n[1].dim(axis)),
                      detail::other_axes(Ints{axis}, cache.rank()));
  if (n.has_input(2)) at = at + unsqueeze(n[2], axis_range(1, cache.rank()));
  if (n.choice("mode", {"linear", "circular"}) == 1)
    at = at % n.builder().scalar(ElementType::i64, cache.dim(axis));
  at = take_along(positions(n.builder(), cache.dims()), broadcast_to(at, n[1].dims()), axis);
  return scatter(cache, at, n[1], prim::Combiner::replace);
}

Expr read_reverse_sequence(OnnxNode& n) {
  const Expr x = n[0];
  const std::int64_t time = x.axis(n.integer("time_axis", 0));
  const std::int64_t batch = x.axis(n.integer("batch_axis", 1));
  if (time == batch) refuse("time_axis and batch_axis must differ");
  const Expr lengths = unsqueeze(conform(n[1], {x.dim(batch)}, "each sequence must have a length"),
                                 axis_range(1, x.rank() - batch));
  const Expr step = along_axis(n.builder(), ElementType::i64, x.dim(time), x.rank() - time - 1);
  return take_along(x, broadcast_to(where(step < lengths, lengths - 1 - step, step), x.dims()),
                    time);
}

Expr read_non_zero(OnnxNode& n) {
  const Expr x = n[0];
  const Expr at = true_positions(flatten(x));
  const auto number = [&](DimExpr value) { return n.builder().scalar(ElementType::i64, value); };
  Exprs coordinates;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    coordinates.push_back(at / number(element_count(x.dims(axis + 1, x.rank()))) %
                          number(x.dim(axis)));
  }
  return x.rank() == 0 ? n.builder().splat(ElementType::i64, 0, {0, at.dim(0)})
                       : stack(coordinates, 0);
}

}  // namespace

void add_indexing_operators(OperatorTable& table) {
  table.add("Gather", [](OnnxNode& n) { return take(n[0], n[1], n.integer("axis", 0)); });
  table.add("GatherElements",
            [](OnnxNode& n) { return take_along(n[0], n[1], n.integer("axis", 0)); });
  table.add("GatherND",
            [](OnnxNode& n) { return gather_nd(n[0], n[1], n.integer("batch_dims", 0)); });
  table.readers.insert(
      {{"Scatter", read_scatter_elements}, {"ScatterElements", read_scatter_elements}});
  table.add("ScatterND", [](OnnxNode& n) {
    return scatter(n[0], gather_nd(positions(n.builder(), n[0].dims()), n[1], 0), n[2],
                   scatter_combiner(n));
  });
  table.add("TensorScatter", [](OnnxNode& n) { return read_tensor_scatter(n); });
  table.add("Trilu", [](OnnxNode& n) {
    const Expr k = n.has_input(1) ? reshape(n[1], {}) : n.builder().splat(ElementType::i64, 0);
    return triangle(n[0], k, n.integer("upper", 1) != 0);
  });
  table.add("OneHot", [](OnnxNode& n) { return read_one_hot(n); });
  table.add("EyeLike", [](OnnxNode& n) { return read_eye_like(n); });
  table.add("ReverseSequence", [](OnnxNode& n) { return read_reverse_sequence(n); });
  table.add("NonZero", [](OnnxNode& n) { return read_non_zero(n); });
  table.add("Compress", [](OnnxNode& n) {
    return take(n.has_attribute("axis") ? n[0] : flatten(n[0]), true_positions(flatten(n[1])),
                n.integer("axis", 0));
  });
}

}  // namespace graft::import::onnx

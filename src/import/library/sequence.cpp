// Implements sequences, in their listed and their packed form.
#include "import/library/sequence.hpp"

#include "import/model_builder.hpp"

namespace graft::import {
namespace {

Sequence::Form form_of(Expr tensor) {
  const Dims dims = tensor.dims();
  return {tensor.element(), std::vector<std::optional<DimExpr>>(dims.begin(), dims.end())};
}

Expr table_row(DimExpr offset, Expr tensor) {
  return tensor.builder().sizes(detail::joined({offset}, tensor.dims()));
}

/// Returns `position` as an index into a sequence of `length`, and requires it to be from 0 to
/// `last`.
DimExpr checked_position(Expr position, DimExpr length, DimExpr last) {
  const DimExpr at = from_either_end(integers_in(reshape(position, {}))[0], length);
  const char* what = "a position is outside the sequence";
  position.builder().require(Relation::at_most, 0, at, what);
  position.builder().require(Relation::at_most, at, last, what);
  return at;
}

/// Maps each element of a concatenation of shape [outer, total, inner] to its position among the
/// packed elements. The pieces have `lengths` along the middle axis, and start at `offsets`.
Expr packed_positions(Expr offsets, Expr lengths, DimExpr outer, DimExpr total, DimExpr inner) {
  ops::Builder& builder = offsets.builder();
  const Expr ends = cumsum(lengths, 0);
  const Expr pieces_ended =
      scatter(builder.splat(ElementType::i64, 0, {total + 1}), ends,
              builder.splat(ElementType::i64, 1, ends.dims()), prim::Combiner::add);
  const Expr piece = unsqueeze(slice(cumsum(pieces_ended, 0), 0, 0, total), {1});
  const Expr within =
      along_axis(builder, ElementType::i64, total, 1) - take(ends - lengths, piece, 0);
  const Expr line =
      along_axis(builder, ElementType::i64, outer, 2) * take(lengths, piece, 0) + within;
  return take(offsets, piece, 0) + line * index_of(line, inner) +
         builder.iota(ElementType::i64, inner);
}

/// Returns the value of all the elements of a vector, if it is a broadcast constant.
std::optional<DimExpr> uniform_extent(Expr vector) {
  const auto broadcast = vector.defining_op<prim::Broadcast>();
  const auto known = broadcast ? known_number(vector.builder()(broadcast->input)) : std::nullopt;
  if (!known || *known < 0 || *known > INT32_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*known);
}

/// Returns the extent in a column of the table, and requires all the rows to agree on it.
DimExpr common_extent(Expr column) {
  const DimExpr greatest = sizes_in(reduce(ReduceKind::max, column, {0}))[0];
  column.builder().require(Relation::equal, sizes_in(reduce(ReduceKind::min, column, {0}))[0],
                           greatest, "tensors to concatenate differ on another axis");
  return greatest;
}

}  // namespace

void Sequence::Form::admit(const Form& other) {
  if (element != other.element)
    refuse("a sequence of {} cannot hold {}", name_of(element), name_of(other.element));
  if (!dims) dims = other.dims;
  if (!dims || !other.dims) return;
  if (dims->size() != other.dims->size()) {
    refuse("a sequence whose length is not fixed must keep to one rank, but has {} and {}",
           dims->size(), other.dims->size());
  }
  for (std::size_t i = 0; i < dims->size(); ++i) {
    if ((*dims)[i] != (*other.dims)[i]) (*dims)[i].reset();
  }
}

Sequence::Form Sequence::Form::without_symbols() const {
  Form form = *this;
  if (!form.dims) return form;
  for (auto& dim : *form.dims) {
    if (dim && !dim->is_constant()) dim.reset();
  }
  return form;
}

Sequence::Sequence(ops::Builder& builder, ElementType element, Exprs tensors)
    : builder_(&builder), form_{element}, listed_(std::move(tensors)) {
  for (const Expr tensor : *listed_) form_.admit({tensor.element()});
}

Sequence::Sequence(Form form, Expr elements, Expr table)
    : builder_(&elements.builder()), form_(std::move(form)), packed_{elements, table} {}

Sequence Sequence::split(Expr x, std::int64_t axis, Expr lengths, bool keeps_axis) {
  ops::Builder& builder = x.builder();
  const DimExpr outer = element_count(x.dims(0, axis));
  const DimExpr inner = element_count(x.dims(axis + 1, x.rank()));
  const Expr offsets = cumulative_sum(lengths, 0, true, false) * index_of(x, outer * inner);
  Form form = form_of(x);
  Exprs columns{offsets};
  for (std::int64_t i = 0; i < x.rank(); ++i) {
    if (i != axis) columns.push_back(broadcast_to(index_of(x, x.dim(i)), lengths.dims()));
    if (i == axis && keeps_axis) columns.push_back(lengths);
  }
  (*form.dims)[axis] = uniform_extent(lengths);
  if (!keeps_axis) form.dims->erase(form.dims->begin() + axis);

  Expr elements = flatten(keeps_axis ? x : move_axis(x, axis, 0));
  if (keeps_axis && outer != 1) {
    const Expr at = packed_positions(offsets, lengths, outer, x.dim(axis), inner);
    elements = scatter(builder.splat(x.element(), 0, elements.dims()), flatten(at), elements,
                       prim::Combiner::replace);
  }
  return {form, elements, flatten(stack(columns, 1))};
}

Sequence::Form Sequence::form() const {
  Form form = form_;
  for (const Expr tensor : listed_.value_or(Exprs())) form.admit(form_of(tensor));
  return form;
}

std::array<Expr, 2> Sequence::packed() const {
  if (!listed_) return {packed_[0], packed_[1]};
  Exprs elements{builder_->splat(form().element, 0, {0})};
  Exprs table{builder_->splat(ElementType::i64, 0, {0})};
  DimExpr offset = 0;
  for (const Expr tensor : *listed_) {
    elements.push_back(flatten(tensor));
    table.push_back(table_row(offset, tensor));
    offset = offset + elements.back().dim(0);
  }
  return {concat(elements, 0), concat(table, 0)};
}

Exprs Sequence::values() const { return listed_.value_or(packed_); }

DimExpr Sequence::length() const {
  if (listed_) return std::ssize(*listed_);
  return form_.dims ? floor_div(packed_[1].dim(0), std::ssize(*form_.dims) + 1) : 0;
}

Expr Sequence::rows() const {
  const Form known = form();
  if (!known.dims) refuse("the sequence is empty");
  return reshape(packed()[1], {length(), std::ssize(*known.dims) + 1});
}

Expr Sequence::at(Expr position) const {
  const DimExpr at = checked_position(position, length(), length() - 1);
  if (listed_ && at.is_constant()) return (*listed_)[at.value()];
  const Dims row = sizes_in(select(rows(), 0, at));
  const Form known = form();
  Dims dims;
  for (const auto& dim : *known.dims) dims.push_back(dim.value_or(row[dims.size() + 1]));
  return reshape(slice(packed()[0], 0, row[0], element_count(dims)), dims);
}

Sequence Sequence::inserted(Expr position, Expr tensor) const {
  const DimExpr at = checked_position(position, length(), length());
  if (listed_ && at.is_constant()) {
    Exprs tensors = *listed_;
    tensors.insert(tensors.begin() + at.value(), tensor);
    return {*builder_, form_.element, tensors};
  }
  Form wider = form();
  wider.admit(form_of(tensor));
  const auto [elements, table] = packed();
  const DimExpr cut = at == length() ? table.dim(0) : at * (tensor.rank() + 1);
  return {wider, concat({elements, flatten(tensor)}, 0),
          concat({slice(table, 0, 0, cut), table_row(elements.dim(0), tensor),
                  slice(table, 0, cut, table.dim(0) - cut)},
                 0)};
}

Sequence Sequence::erased(Expr position) const {
  const DimExpr at = checked_position(position, length(), length() - 1);
  if (listed_ && at.is_constant()) {
    Exprs tensors = *listed_;
    tensors.erase(tensors.begin() + at.value());
    return {*builder_, form_.element, tensors};
  }
  const Expr table = rows();
  return {form(), packed()[0],
          flatten(concat({slice(table, 0, 0, at), slice(table, 0, at + 1, length() - at - 1)}, 0))};
}

Expr Sequence::joined(std::int64_t axis, bool is_new_axis) const {
  if (listed_) return is_new_axis ? stack(*listed_, axis) : concat(*listed_, axis);
  const Expr table = rows();
  builder_->require(Relation::at_most, 1, length(), "there is nothing to concatenate");
  const std::int64_t rank = std::ssize(*form_.dims);
  axis = ops::checked_axis(axis, is_new_axis ? rank + 1 : rank);
  Dims dims;
  for (std::int64_t i = 0; i < rank; ++i) {
    const Expr column = select(table, 1, i + 1);
    const auto& known = (*form_.dims)[i];
    if (i == axis && !is_new_axis) {
      dims.push_back(known ? *known * length() : sizes_in(sum(column, {0}))[0]);
    } else {
      dims.push_back(known ? *known : common_extent(column));
    }
  }
  if (is_new_axis) dims.insert(dims.begin() + axis, length());
  const Expr lengths =
      is_new_axis ? builder_->splat(ElementType::i64, 1, {length()}) : select(table, 1, axis + 1);
  const Expr at =
      packed_positions(select(table, 1, 0), lengths, element_count(std::span(dims).first(axis)),
                       dims[axis], element_count(std::span(dims).subspan(axis + 1)));
  return reshape(take(packed_[0], at, 0), dims);
}

}  // namespace graft::import

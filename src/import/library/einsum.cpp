// Decomposes einsum into diagonals, sums, and one matmul for each operand after the first, from
// left to right.
#include <cctype>

#include "import/library/library.hpp"

namespace graft::import {
namespace {

/// A tensor with a label for each axis. The axes of an ellipsis are labelled with the bytes 1, 2,
/// ... from its right end, so that they differ from every letter.
struct Labelled {
  Expr tensor;
  std::string labels;
};

bool has_label(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

std::string ellipsis_labels(std::int64_t count) {
  std::string labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

/// Spells out the ellipsis of `term`, if it has one, as `count` labels.
std::string expand_term(std::string term, std::int64_t count) {
  const std::size_t dots = term.find("...");
  if (dots != term.npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    ops::fail("the equation may hold only letters, commas, '...' and '->'");
  }
  return dots == term.npos ? term : term.insert(dots, ellipsis_labels(count));
}

/// Transposes `x` so that its labels are in `order`.
Expr arranged(const Labelled& x, std::string_view order) {
  Ints permutation;
  for (const char label : order)
    permutation.push_back(static_cast<std::int64_t>(x.labels.find(label)));
  return transpose(x.tensor, permutation);
}

Labelled take_diagonals(Labelled x) {
  for (std::int64_t axis = x.tensor.rank() - 1; axis > 0; --axis) {
    const auto first = static_cast<std::int64_t>(x.labels.find(x.labels[axis]));
    if (first == axis) continue;
    ops::Builder& builder = x.tensor.builder();
    builder.require(Relation::equal, x.tensor.dim(first), x.tensor.dim(axis),
                    "a diagonal needs equal extents");
    const Ints sources = detail::joined(detail::joined(axis_range(0, axis), {-1}),
                                        axis_range(axis, x.tensor.rank() - 1));
    x.tensor =
        gather(x.tensor, builder.iota(ElementType::i64, x.tensor.dim(first)), first, sources);
    x.labels.erase(axis, 1);
  }
  return x;
}

Labelled sum_all_but(const Labelled& x, std::string_view kept) {
  Ints axes;
  std::string labels;
  for (std::int64_t axis = 0; axis < x.tensor.rank(); ++axis) {
    if (has_label(kept, x.labels[axis])) {
      labels.push_back(x.labels[axis]);
    } else {
      axes.push_back(axis);
    }
  }
  return {sum(x.tensor, axes), labels};
}

/// Multiplies `a` and `b`, and sums over the labels that are not `needed` later.
Labelled contract(Labelled a, Labelled b, const std::string& needed) {
  a = sum_all_but(a, needed + b.labels);
  b = sum_all_but(b, needed + a.labels);
  std::string batch, rows, columns, inner;
  for (const char label : a.labels) {
    if (!has_label(b.labels, label)) {
      rows += label;
    } else if (has_label(needed, label)) {
      batch += label;
    } else {
      inner += label;
    }
  }
  for (const char label : b.labels) {
    if (!has_label(a.labels, label)) columns += label;
  }

  // Both operands become [batch..., own..., inner...], with their inner axes broadcast together.
  Expr lhs = arranged(a, batch + rows + inner);
  Expr rhs = arranged(b, batch + columns + inner);
  const std::int64_t lead = std::ssize(batch);
  const Dims row_dims = lhs.dims(lead, lead + std::ssize(rows));
  const Dims column_dims = rhs.dims(lead, lead + std::ssize(columns));
  const Dims inner_dims = broadcast_shapes(lhs.dims(lead + std::ssize(rows), lhs.rank()),
                                           rhs.dims(lead + std::ssize(columns), rhs.rank()));
  const auto as_matrices = [&](Expr x, const Dims& own) {
    const Expr full =
        broadcast_to(x, detail::joined(detail::joined(x.dims(0, lead), own), inner_dims));
    return reshape_axes(full, lead, full.rank(), {element_count(own), element_count(inner_dims)});
  };
  lhs = as_matrices(lhs, row_dims);
  rhs = move_axis(as_matrices(rhs, column_dims), -1, -2);
  const Expr product = inner.empty() ? lhs * rhs : matmul(lhs, rhs);
  return {reshape_axes(product, lead, lead + 2, detail::joined(row_dims, column_dims)),
          batch + rows + columns};
}

}  // namespace

Expr einsum(std::string_view equation, const Exprs& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const std::size_t arrow = std::min(text.find("->"), text.size());
  std::string inputs = text.substr(0, arrow) + ',';
  if (operands.empty() || std::ranges::count(inputs, ',') != std::ssize(operands)) {
    ops::fail("the equation must have one term for each operand");
  }

  std::vector<Labelled> factors;
  std::string all_labels;
  std::int64_t ellipsis = 0;
  for (const Expr operand : operands) {
    const std::string term = inputs.substr(0, inputs.find(','));
    inputs.erase(0, term.size() + 1);
    const std::int64_t unnamed = operand.rank() - std::ssize(expand_term(term, 0));
    const std::string labels = expand_term(term, unnamed);
    if (std::ssize(labels) != operand.rank()) ops::fail("a term does not match its operand's rank");
    ellipsis = std::max(ellipsis, unnamed);
    all_labels += labels;
    factors.push_back(take_diagonals({operand, labels}));
  }

  std::string output = expand_term(arrow < text.size() ? text.substr(arrow + 2) : "...", ellipsis);
  for (char letter = 'A'; arrow == text.size() && letter <= 'z'; ++letter) {
    if (std::ranges::count(all_labels, letter) == 1) output += letter;
  }
  for (const char label : output) {
    if (!has_label(all_labels, label) || std::ranges::count(output, label) != 1) {
      ops::fail("each letter of the result must be in an operand, and in the result only once");
    }
  }

  // Half precision must be rounded only once, so all but a plain product of two operands is
  // computed in f32.
  const auto is_summed_alone = [&](char label) {
    const auto has_it = [label](const Labelled& x) { return has_label(x.labels, label); };
    return !has_label(output, label) && std::ranges::count_if(factors, has_it) == 1;
  };
  if (factors.size() > 2 || std::ranges::any_of(all_labels, is_summed_alone)) {
    for (Labelled& factor : factors) factor.tensor = widen(factor.tensor);
  }

  Labelled result = factors[0];
  for (std::size_t i = 1; i < factors.size(); ++i) {
    std::string needed = output;
    for (std::size_t later = i + 1; later < factors.size(); ++later)
      needed += factors[later].labels;
    result = contract(result, factors[i], needed);
  }
  const Expr total = arranged(sum_all_but(result, output), output);
  return is_half(operands[0].element()) ? cast(total, operands[0].element()) : total;
}

}  // namespace graft::import

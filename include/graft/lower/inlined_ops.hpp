// Fuses the ops around a generated product into its kernel. Cheap producers are inlined where they
// are read, and elementwise consumers become its epilogue.
#pragma once

#include <graft/lower/draft.hpp>
#include <graft/lower/viewed.hpp>
#include <graft/target/cuda/epilogue.hpp>

namespace graft::detail {

/// Reads an element of a tensor, inlining cheap producers. Any other tensor becomes an input of the
/// draft.
class InlinedReader {
 public:
  enum class Computes : std::uint8_t { views, arithmetic };
  InlinedReader(KernelDraft& draft, Computes what) : draft_(draft), what_(what) {}

  loop::Expr operator()(Value x, const loop::Exprs& at, loop::Expr guard) {
    Formulas& formulas = draft_.formulas;
    const Operation op = x.defining_op();
    if (!op || !is_cheap(op) || --budget_ < 0)
      return loop::load(draft_.input(x), formulas.position(x, at), guard);
    return formulas.element(op, at, guard,
                            [this](Value operand, const loop::Exprs& from, loop::Expr when) {
                              return (*this)(operand, from, when);
                            });
  }

 private:
  bool is_cheap(Operation op) const {
    if (op.interface<Fusible>() == nullptr) return false;
    if (is_plain_view(op) || op.num_operands() == 0) return true;
    const auto bytes = [](Value x) { return size_of(tensor_type(x).element); };
    if (op.is<prim::Cast>())
      return what_ == Computes::arithmetic || bytes(op.operand(0)) < bytes(op.result());
    const auto* elementwise = op.interface<Elementwise>();
    return what_ == Computes::arithmetic && elementwise != nullptr &&
           !is_transcendental(elementwise->op);
  }

  KernelDraft& draft_;
  Computes what_;
  int budget_ = 64;  // How many more ops may be inlined.
};

/// A product and its epilogue: the longest sequence of ops after it in which only the last result
/// is used outside.
class EpilogueOps {
 public:
  explicit EpilogueOps(Operation product) : ops_{product} {
    constexpr std::size_t most_ops = 24;
    std::size_t closed = 1;
    while (ops_.size() < most_ops) {
      const Operation next = first_outside_user();
      if (!next || !(is_pointwise(next) || (ops_.size() == closed && keeps_rows(next)))) break;
      ops_.push_back(next);
      const auto is_needed = [this](Operation op) {
        return std::ranges::any_of(op.result().uses(),
                                   [this](Use use) { return !has(use.user()); });
      };
      if (std::none_of(ops_.begin(), ops_.end() - 1, is_needed)) closed = ops_.size();
    }
    ops_.resize(closed);
  }

  /// Returns the ops in order, starting with the product.
  std::span<const Operation> ops() const { return ops_; }
  /// Returns the op whose result the kernel stores.
  Operation last() const { return ops_.back(); }

  /// Builds the epilogue, and adds the draft's output. `at` is the index in the product's result
  /// that corresponds to `matrix`, `row` and `column`.
  loop::detail::Epilogue write(KernelDraft& draft, loop::Expr matrix, loop::Expr row,
                               loop::Expr column, loop::Exprs at) const {
    Formulas& formulas = draft.formulas;
    const Value product = ops_[0].result();
    SideTable<Value, loop::Expr> known;
    known[product] =
        formulas.pool().declare("sum", loop::Role::value, {tensor_type(product).element});
    const auto fetch = [&](Value x, const loop::Exprs& from, loop::Expr guard) {
      if (known.contains(x)) return known[x];
      return InlinedReader(draft, InlinedReader::Computes::views)(x, from, guard);
    };
    for (const Operation op : std::span(ops_).subspan(1)) {
      if (const auto transpose = op.as<prim::Transpose>()) {
        const loop::Exprs before = at;
        for (std::size_t i = 0; i < at.size(); ++i) at[i] = before[transpose->permutation[i]];
      } else if (op.is<prim::Reshape>()) {
        const loop::Expr flat = formulas.position(op.operand(0), at);
        at = loop::detail::delinearize(flat, formulas.extents(op.result()));
      }
      const loop::Expr value = formulas.element(op, at, formulas.always(), fetch);
      known[op.result()] = value;
    }
    const Value result = last().result();
    return {
        matrix,
        row,
        column,
        known[product],
        {draft.output(result), formulas.position(result, at), known[result], formulas.always()}};
  }

 private:
  bool has(Operation op) const { return std::ranges::count(ops_, op) != 0; }

  /// Whether `op` is elementwise and cannot fail. The epilogue also runs on a tile's padding, where
  /// a failure would be spurious.
  static bool is_pointwise(Operation op) {
    if (op.is<prim::Cast>()) return true;
    return op.interface<Elementwise>() != nullptr && op.interface<Fusible>() != nullptr &&
           !may_divide_by_zero(op);
  }
  /// Whether `op` is a view that keeps the elements of a row contiguous.
  static bool keeps_rows(Operation op) {
    const auto transpose = op.as<prim::Transpose>();
    if (!transpose) return op.is<prim::Reshape>();
    return transpose->permutation.back() + 1 == std::ssize(transpose->permutation);
  }

  /// Returns the first user of the ops so far that is not one of them. Returns null if there is
  /// none, or if any user is in another block.
  Operation first_outside_user() const {
    Operation first;
    for (const Operation op : ops_) {
      for (const Use use : op.result().uses()) {
        const Operation user = use.user();
        if (user.block() != op.block()) return {};
        if (!has(user) && (!first || user.is_before(first))) first = user;
      }
    }
    return first;
  }

  std::vector<Operation> ops_;
};

}  // namespace graft::detail

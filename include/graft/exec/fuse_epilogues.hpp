// Gathers a product and the following steps that work on the same rows into a tiled sequence, so
// that each tile of rows passes through all of them while it is in cache. Examples are a matmul
// with its bias and activation, and an attention with the preceding kernel that computes its mask.
//
//   %p = jit.matmul %x, %w          %y = exec.tiled body {
//   %y = jit.kernel %p, %b    =>      %p = jit.matmul %x, %w
//                                     %q = jit.kernel %p, %b
//                                     exec.yield %q
//                                   }
#pragma once

#include <graft/exec/ops.hpp>
#include <graft/target.hpp>
#include <graft/tensor/prim/sizes.hpp>

namespace graft::detail {

/// Builds one tiled sequence, starting from a product and scanning the ops after it.
class TiledSequence {
 public:
  TiledSequence(Operation product, const Target& target)
      : first_(product), rows_(*rows_of(product)), most_weight_bytes_(target.cache_bytes / 2) {
    if (product.is<AttentionOp>() && product.num_operands() == 4) add_mask(product);
    add(product);
  }

  /// Builds the sequence, if it has several steps. Returns the op at which to resume the search for
  /// products.
  Operation fuse() {
    int steps = first_ == members_.front() ? 1 : 2;
    int gap = 0;
    std::vector<Operation> pending;  // These ops move only if a later step joins the sequence.
    for (Operation op = first_.next(); op && gap < longest_gap && steps < most_steps;) {
      const Operation next = op.next();
      if (!is_step(op) && !op.is<AliasOp>() && !is_data(op) && !op.is<prim::Require>()) break;
      const Place place = place_for(op);
      places_[op] = place;
      if (place != Place::after) pending.push_back(op);
      gap += is_step(op) ? 1 : 0;
      if (is_step(op) && place == Place::within) {
        for (const Operation each : std::exchange(pending, {})) take(each);
        ++steps;
        gap = 0;
      }
      op = next;
    }
    return (steps > 1 ? wrap() : first_).next();
  }

 private:
  /// The search stops after `longest_gap` steps in a row that do not join, or at `most_steps`
  /// members.
  static constexpr int longest_gap = 8, most_steps = 16;

  /// Where an op must run, relative to the sequence.
  enum class Place : std::uint8_t { before, within, after };

  /// Returns the size of the weights that every tile reads in full. An unknown size counts as its
  /// lower bound, and at least 1.
  static std::int64_t weight_bytes(Operation op) {
    const auto matmul = op.as<LibraryMatmulOp>();
    if (!is_product(op) || op.is<AttentionOp>() || (matmul && matmul->extents.size() > 3)) return 0;
    const TensorType& type = tensor_type(op.operand(1));
    const DimExpr count = matmul ? matmul->extents[1] * matmul->extents[2] : type.element_count();
    if (const auto coded = op.operand(1).defining_op<CodedWeightsOp>())
      return type.element_count().value() * coded->layouts[0] / 8;
    return std::clamp<std::int64_t>(count.bounds().low, 1, std::int64_t{1} << 40) *
           static_cast<std::int64_t>(size_of(type.element));
  }

  Place place_of(Value value) const {
    const Operation source = value.defining_op();
    const Place* place = source ? places_.find(source) : nullptr;
    return place != nullptr ? *place : Place::before;
  }

  Place place_for(Operation op) const {
    bool reads_member = false;
    bool by_rows = true;
    for (std::size_t i = 0; i < op.num_operands(); ++i) {
      if (place_of(op.operand(i)) == Place::after) return Place::after;
      if (place_of(op.operand(i)) == Place::before) continue;
      reads_member = true;
      by_rows = by_rows && is_read_by_rows(op, i) && is_written_by_rows(unaliased(op.operand(i)));
    }
    if (op.is<AliasOp>()) return reads_member ? Place::within : Place::before;
    const bool fits = rows_of(op) == rows_ &&
                      weights_ + weight_bytes(op) <= std::max(most_weight_bytes_, weights_);
    if (reads_member) return fits && by_rows ? Place::within : Place::after;
    if (!is_product(op)) return Place::before;
    // Matmuls with the same left operand can share each tile of it.
    const bool is_sibling = op.is<LibraryMatmulOp>() && first_.is<LibraryMatmulOp>() &&
                            exec::storage_of(op.operand(0)) == exec::storage_of(first_.operand(0));
    return is_sibling && fits ? Place::within : Place::after;
  }

  /// Adds the kernel that computes the mask of `attention`, if it can run on the same tiles.
  void add_mask(Operation attention) {
    std::vector<Operation> makers;
    for (Value mask = attention.operand(3); mask.has_one_use() && mask.defining_op();) {
      const Operation op = makers.emplace_back(mask.defining_op());
      if (op.block() != attention.block()) return;
      if (!op.is<AliasOp>()) break;
      mask = op.operand(0);
    }
    if (makers.empty() || !makers.back().is<JitKernelOp>() || makers.back().num_results() != 1 ||
        rows_of(makers.back()) != rows_ || !is_written_by_rows(makers.back().result()) ||
        !is_read_by_rows(attention, 3))
      return;
    for (; !makers.empty(); makers.pop_back()) {
      makers.back().move_before(attention);
      add(makers.back());
    }
  }

  void take(Operation op) {
    if (places_[op] == Place::before) return op.move_before(members_.front());
    op.move_after(members_.back());
    add(op);
  }

  void add(Operation op) {
    members_.push_back(op);
    places_[op] = Place::within;
    weights_ += weight_bytes(op);
    const auto matmul = op.as<LibraryMatmulOp>();
    if (matmul && height_ == rows_) height_ = matmul->extents[matmul->extents.size() - 3];
  }

  Operation wrap() {
    exec::Tiled fields{rows_, height_, tile_grain, least_tile_rows};
    if (const auto conv = first_.as<LibraryConvOp>(); conv && conv->winograd) {
      // Winograd's tiles must be whole pairs of image lines.
      const Shape& dims = conv->output.typed().dims;
      fields = {rows_, dims[1] * dims[2], 2 * dims[2], 2 * least_tile_rows};
    }
    if (const auto conv = first_.as<LibraryConvOp>(); conv && conv->direct) {
      const Shape& dims = conv->output.typed().dims;
      fields = {rows_, height_, min(dims[dims.size() - 2], longest_whole_line), least_tile_rows};
    }
    if (const auto heads = first_.as<AttentionOp>()) {
      constexpr std::int64_t widest_vector = 16;  // The routine has a query in each lane.
      fields = {rows_, heads->extents[2], widest_vector, least_tile_rows};
    }
    const auto is_outside = [this](Use use) {
      return std::ranges::count(members_, use.user()) == 0;
    };
    std::vector<Value> yielded;
    for (const Operation op : members_) {
      for (const Value result : op.results()) {
        if (std::ranges::any_of(result.uses(), is_outside)) yielded.push_back(result);
      }
    }
    const std::vector<Type> types = ValueRange(yielded).types();
    fields.results = types;
    const Op<exec::Tiled> tiled = Builder::before(members_.front()).create(fields);
    for (std::size_t i = 0; i < yielded.size(); ++i)
      yielded[i].replace_uses_if(tiled.result(i), is_outside);
    const Block body = tiled->body.empty() ? tiled->body.add_block() : tiled->body.front();
    for (const Operation op : members_) op.move_to(InsertionPoint::at_end(body));
    Builder(body, tiled.location()).create(exec::Yield{yielded});
    return tiled;
  }

  Operation first_;
  DimExpr rows_, height_ = rows_;
  std::int64_t most_weight_bytes_, weights_ = 0;
  std::vector<Operation> members_;
  SideTable<Operation, Place> places_;
};

inline void fuse_epilogues(Operation root, const Target& target) {
  for (const Block block : exec::blocks_of_steps(root)) {
    for (Operation op = block.front(); op;)
      op = is_product(op) ? TiledSequence(op, target).fuse() : op.next();
  }
}

}  // namespace graft::detail

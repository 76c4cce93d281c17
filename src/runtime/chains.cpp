#include "runtime/chains.hpp"

#include <graft/tensor/prim/sizes.hpp>
#include <graft/tensor/prim/sources.hpp>
#include <list>

namespace graft::runtime {
namespace {

Value unaliased(Value value) {
  while (value.defining_op().is<detail::AliasOp>()) value = value.defining_op().operand(0);
  return value;
}

/// Whether the rows of all matrices, in order, are evenly spaced over all of `tensor`.
bool lies_by_rows(const Shape& extents, const Shape& layout, Value tensor) {
  std::optional<DimExpr> next;
  for (std::size_t i = extents.size() - 2; i-- > 0;) {
    if (extents[i] == 1) continue;
    if (next && layout[i + 1] != *next) return false;
    next = layout[i + 1] * extents[i];
  }
  return layout.back() == 1 && (!next || *next == tensor_type(tensor).element_count());
}

bool is_read_by_rows(Operation op, std::size_t operand) {
  if (const auto kernel = op.as<JitKernelOp>())
    return std::ranges::count(kernel->by_rows, static_cast<std::int64_t>(operand)) != 0;
  const auto matmul = op.as<detail::LibraryMatmulOp>();
  return matmul && operand == 0 && lies_by_rows(matmul->extents, matmul->lhs_layout, matmul->lhs);
}

bool is_product(Operation op) {
  return op.is<detail::LibraryMatmulOp>() || op.is<detail::LibraryConvOp>();
}

/// What each block of rows reads in full. Sizes that are not known count as 1.
std::int64_t weight_bytes(Operation op) {
  const auto matmul = op.as<detail::LibraryMatmulOp>();
  if (!is_product(op) || (matmul && matmul->extents.size() > 3)) return 0;
  const TensorType& type = tensor_type(op.operand(1));
  const DimExpr count = matmul ? matmul->extents[1] * matmul->extents[2] : type.element_count();
  return std::clamp<std::int64_t>(count.bounds().low, 1, std::int64_t{1} << 40) *
         static_cast<std::int64_t>(size_of(type.element));
}

class ChainFinder {
 public:
  ChainFinder(Block block, std::int64_t cache_bytes) : most_weight_bytes_(cache_bytes / 2) {
    for (const Operation op : block.ops()) waiting_.push_back(op);
  }

  std::vector<OpRun> run() {
    while (!waiting_.empty()) {
      const Operation op = waiting_.front();
      waiting_.pop_front();
      is_product(op) ? grow_chain(op) : void(runs_.push_back({{op}}));
    }
    return std::move(runs_);
  }

 private:
  /// How many steps may stand between two links, and how many links there may be.
  static constexpr int longest_gap = 8, most_links = 16;

  enum class Place : std::uint8_t { before, within, after };

  Place place_of(Value value) const {
    const Operation source = value.defining_op();
    const Place* place = source ? places_.find(source) : nullptr;
    return place != nullptr ? *place : Place::before;
  }

  Place place_for(Operation op, const OpRun& chain) const {
    Place place = Place::before;
    bool by_rows = true;
    for (std::size_t i = 0; i < op.num_operands(); ++i) {
      place = std::max(place, place_of(op.operand(i)));
      if (place_of(op.operand(i)) == Place::within)
        by_rows = by_rows && is_read_by_rows(op, i) && is_made_by_rows(unaliased(op.operand(i)));
    }
    if (op.is<detail::AliasOp>() || place == Place::after) return place;
    const bool fits = rows_of(op) == chain.rows &&
                      weights_ + weight_bytes(op) <= std::max(most_weight_bytes_, weights_);
    if (place == Place::within) return fits && by_rows ? place : Place::after;
    // Products of one input take their turns on each block of it.
    const bool is_sibling = op.is<detail::LibraryMatmulOp>() &&
                            chain.ops[0].is<detail::LibraryMatmulOp>() &&
                            unaliased(op.operand(0)) == unaliased(chain.ops[0].operand(0));
    if (!is_product(op)) return Place::before;
    return is_sibling && fits ? Place::within : Place::after;
  }

  void add_link(OpRun& chain, Operation op) {
    chain.ops.push_back(op);
    places_[op] = Place::within;
    weights_ += weight_bytes(op);
    const auto matmul = op.as<detail::LibraryMatmulOp>();
    if (matmul && chain.height == chain.rows)
      chain.height = matmul->extents[matmul->extents.size() - 3];
  }

  void grow_chain(Operation first) {
    places_ = {};
    weights_ = 0;
    OpRun chain{{}, *rows_of(first), *rows_of(first)};
    add_link(chain, first);
    int links = 1;
    int gap = 0;
    std::vector<std::list<Operation>::iterator> passed;  // They move only if a link follows.
    for (auto at = waiting_.begin();
         at != waiting_.end() && gap < longest_gap && links < most_links;) {
      const Operation op = *at;
      const bool is_step = is_product(op) || op.is<JitKernelOp>();
      if (!is_step && !op.is<detail::AliasOp>() && !op.is<prim::Constant>() &&
          !op.is<prim::Require>())
        break;
      const Place place = places_[op] = place_for(op, chain);
      if (place != Place::after) passed.push_back(at);
      ++at;
      gap += is_step ? 1 : 0;
      if (!is_step || place != Place::within) continue;
      for (const auto each : std::exchange(passed, {})) {
        places_[*each] == Place::within ? add_link(chain, *each) : runs_.push_back({{*each}});
        waiting_.erase(each);
      }
      ++links;
      gap = 0;
    }
    runs_.push_back(std::move(chain));
  }

  std::int64_t most_weight_bytes_;
  std::list<Operation> waiting_;
  std::vector<OpRun> runs_;
  // Of the chain that is growing.
  SideTable<Operation, Place> places_;
  std::int64_t weights_ = 0;
};

}  // namespace

bool is_made_by_rows(Value result) {
  const Operation op = result.defining_op();
  if (const auto matmul = op.as<detail::LibraryMatmulOp>())
    return lies_by_rows(matmul->extents, matmul->output_layout, result);
  return op.is<detail::LibraryConvOp>() || is_read_by_rows(op, op.num_operands() + result.index());
}

std::vector<OpRun> order_in_chains(Block block, std::int64_t cache_bytes) {
  return ChainFinder(block, cache_bytes).run();
}

}  // namespace graft::runtime

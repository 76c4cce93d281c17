// Checks what declarations promise: type constraints, traits, terminators, dominance, isolation,
// symbols, and each op's own `verify` and `infer`.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/dominance.hpp>
#include <optional>
#include <vector>

namespace graft {
namespace detail {

class Verifier {
 public:
  explicit Verifier(bool check_symbols = true) : check_symbols_(check_symbols) {}

  [[gnu::noinline]] LogicalResult verify(Operation root) {
    std::vector<Operation> around;
    for (Operation op = root; op.block(); op = op.parent_op()) around.push_back(op);
    for (; !around.empty(); around.pop_back()) enter(around.back());
    // An op's own checks come after those of the ops inside it, and so may rely on them.
    for (Operation op = root;;) {
      if (op.block()) enter(op);
      if (!check_place(op) || !check_operands(op) || !check_types(op)) return failure();
      if (op.num_regions() > 0) [[unlikely]] {
        if (!check_regions(op)) return failure();
        if (OpData* child = first_child(op.impl())) {
          op = Operation(child);
          continue;
        }
      }
      for (;; op = op.parent_op()) {
        if (!check_own(op)) return failure();
        if (op == root) return success();
        if (OpData* sibling = next_sibling(op.impl())) {
          if (!op.next()) leave(Operation(sibling).block().region());
          op = Operation(sibling);
          break;
        }
        leave({});
      }
    }
  }

  /// Checks the type constraints of the operands and results, or of the operands alone if `last` is
  /// `FieldKind::operand`.
  [[gnu::noinline]] static bool check_constraints(Operation op, const OpDescriptor& descriptor,
                                                  FieldKind last = FieldKind::result) {
    Type first;
    for (std::size_t i = 0; i < descriptor.fields.size(); ++i) {
      const FieldInfo& field = descriptor.fields[i];
      const bool is_operand = field.kind == FieldKind::operand;
      if (!is_operand && field.kind != last) continue;
      const Segment segment =
          is_operand
              ? operand_segment(op.impl(), descriptor.layout, field.position)
              : segment_of(descriptor.layout.results, field.position, op.impl()->num_results());
      const auto refuse = [&](const auto&... why) {
        return succeeded(op.error(is_operand ? "operand '" : "result '", field.name, "' ", why...));
      };
      if (field.arity == Arity::optional && segment.size > 1) return refuse("is at most one value");
      for (const Value value :
           (is_operand ? op.operands() : op.results()).slice(segment.begin, segment.size)) {
        const Type type = value.type();
        if (field.constraint != nullptr && !field.constraint->accepts(type)) {
          return refuse("must be ", field.constraint->description, ", but is ", type);
        }
        if (!first) first = type;
        if (op.has(same_types) && type != first) {
          return refuse("must be ", first, " like the others, but is ", type);
        }
      }
    }
    return true;
  }

 private:
  // A region that holds the current op.
  struct Frame {
    Region region;
    Operation op;          // The current op, or the op around it in this region.
    std::size_t isolated;  // The depth of the nearest isolated region.
    bool ordered;          // Whether definitions must come first.
    std::optional<DominatorTree> dominators;
  };

  [[gnu::always_inline]] void enter(Operation op) {
    if (frames_.empty() || frames_.back().region != op.block().region()) [[unlikely]]
      push(op);
    frames_.back().op = op;
  }
  [[gnu::noinline]] void push(Operation op) {
    const Region region = op.block().region();
    const Operation owner = region.parent_op();
    const std::size_t depth = depths_[region] = frames_.size();
    const bool graph =
        region.has_one_block() && (owner.has(graph_regions) || !owner.is_registered());
    frames_.push_back({region,
                       op,
                       owner.has(isolated) || depth == 0 ? depth : frames_.back().isolated,
                       !graph,
                       {}});
  }
  void leave(Region next) {
    if (frames_.back().region == next) return;
    depths_.erase(frames_.back().region);
    frames_.pop_back();
  }

  // Checks that a terminator ends its block, and that its successors are valid.
  [[gnu::always_inline]] static bool check_place(Operation op) {
    if (!op.has(terminator) && op.num_successors() == 0) [[likely]]
      return true;
    if (op.next()) return succeeded(op.error("must be the last of its block"));
    for (std::size_t i = 0; i < op.num_successors(); ++i) {
      const Block target = op.successor(i);
      if (target.region() != op.block().region()) {
        return succeeded(op.error("successor #", i, " is in another region"));
      }
      if (target.is_entry()) return succeeded(op.error("successor #", i, " is the entry block"));
      if (op.has(branch_like) && !check_carried(op, i)) return false;
    }
    return true;
  }

  [[gnu::noinline]] static bool check_carried(Operation op, std::size_t index) {
    const ValueRange passed = op.successor_operands(index);
    const ValueRange taken = op.successor(index).arguments();
    return have_same_types(passed, taken) ||
           succeeded(op.error("passes (", TextWriter().list(passed.types()).view(),
                              ") to successor #", index, ", which takes (",
                              TextWriter().list(taken.types()).view(), ")"));
  }

  // Is like `is_before`, but renumbers a stale block at once, since every op in it will be queried.
  [[gnu::always_inline]] static bool ordered_before(const OpData* a, const OpData* b) {
    if (!a->block->order_valid) [[unlikely]]
      renumber(&*a->block);
    return a->order < b->order;
  }

  [[gnu::always_inline]] bool check_operands(Operation op) {
    for (std::size_t i = 0; i < op.num_operands(); ++i) {
      const OpData* definition = operand_at(op, i).defining_op().impl();
      if (definition != nullptr && definition->block.offset == op.impl()->block.offset &&
          ordered_before(definition, op.impl())) [[likely]] {
        continue;
      }
      if (!check_distant_operand(op, i)) return false;
    }
    return true;
  }

  // Checks dominance and isolation for an operand that no earlier op of the same block defines.
  [[gnu::noinline]] bool check_distant_operand(Operation op, std::size_t index) {
    const Value value = op.operand(index);
    const Block block = value.block();
    if (block == op.block() ? value.is_argument() : block == op.block().region().front())
      return true;
    if (const std::size_t* depth = depths_.find(block.region())) {
      if (*depth < frames_.back().isolated) {
        return succeeded(op.error("operand #", index, " comes from outside '",
                                  frames_[frames_.back().isolated].region.parent_op().name(),
                                  "', which is isolated"));
      }
      Frame& frame = frames_[*depth];
      if (block == frame.op.block() &&
          (value.is_argument() || value.defining_op().is_before(frame.op) || !frame.ordered)) {
        return true;
      }
      if (!frame.dominators) frame.dominators.emplace(frame.region);
      if (block == frame.op.block() ? !frame.dominators->is_reachable(block)
                                    : frame.dominators->dominates(block, frame.op.block())) {
        return true;
      }
    }
    (void)op.error("operand #", index, " does not dominate this use");
    if (value.location())
      op.context().report({Severity::note, value.location(), "it is defined here"});
    return false;
  }

  // Caches the signatures that have been checked, so that an op with the same kind and types is not
  // checked again. This makes long runs of scalar code cheap.
  [[gnu::always_inline]] bool check_types(Operation op) {
    const OpInfo& info = *op.impl()->info;
    if (info.descriptor == nullptr) return true;
    const std::size_t operands =
        op.has(branch_like) ? op.impl()->num_own_operands() : op.num_operands();
    const std::size_t results = op.num_results();
    if (operands + results > Signature::capacity || info.descriptor->layout.has_segments()) {
      return check_constraints(op, *info.descriptor);
    }
    Signature signature{op.impl()->info.offset, static_cast<std::uint32_t>(operands), {}};
    for (std::size_t i = 0; i < operands; ++i)
      signature.types[i] = operand_at(op, i).impl()->type_offset();
    for (std::size_t i = 0; i < results; ++i) {
      signature.types[operands + i] = op.impl()->result(i)->type_offset();
    }
    Signature& known = accepted_[signature.info / sizeof(OpInfo) % accepted_.size()];
    if (known == signature) return true;
    known = signature;
    return check_constraints(op, *info.descriptor);
  }

  [[gnu::noinline]] bool check_regions(Operation op) {
    if (!op.is_registered()) return true;
    for (std::size_t i = 0; i < op.num_regions(); ++i) {
      if (op.has(single_block) && !op.region(i).has_one_block()) {
        return succeeded(op.error("region #", i, " must have exactly one block"));
      }
      for (const Block block : op.region(i).blocks()) {
        if (op.has(no_terminator) || block.terminator()) continue;
        if (!block.empty() && !block.back().is_registered()) continue;
        return succeeded(
            op.error("region #", i, " has a block that does not end with a terminator"));
      }
    }
    return !op.has(symbol_table) || check_symbol_names(op);
  }

  bool check_symbol_names(Operation table) {
    return table.walk_preorder([&](Operation op) {
      if (op == table) return WalkResult::advance;
      const std::string_view name = symbol_name(op);
      if (name.empty() || symbols_.lookup(table, name) == op) return WalkResult::skip;
      (void)op.error("defines the symbol @", name, " a second time");
      return WalkResult::interrupt;
    }) != WalkResult::interrupt;
  }

  [[gnu::always_inline]] bool check_own(Operation op) {
    const OpDescriptor* descriptor = op.impl()->info->descriptor;
    if (descriptor == nullptr) return true;
    if (descriptor->verify != nullptr && failed(descriptor->verify(op))) return false;
    const SymbolUser* user = op.interface<SymbolUser>();
    return user == nullptr || !check_symbols_ || succeeded(user->verify_symbols(op, symbols_));
  }

  struct Signature {
    static constexpr std::size_t capacity = 4;
    std::uint32_t info, operands;
    std::uint32_t types[capacity];
    bool operator==(const Signature&) const = default;
  };

  bool check_symbols_;
  std::vector<Frame> frames_;
  SideTable<Region, std::size_t> depths_;
  SymbolTables symbols_;
  std::array<Signature, 32> accepted_{};
};

}  // namespace detail

/// Checks `op` and all inside it, and reports the first fault.
inline LogicalResult verify(Operation op) { return detail::Verifier().verify(op); }
/// Checks the whole program, and reports the first fault.
inline LogicalResult verify(const Program& program) { return verify(program.module()); }

}  // namespace graft

// Alias analysis: whether two accesses may touch the same memory. It knows three things:
// - An allocation overlaps neither another allocation nor a function's argument.
// - No other pointer reaches an allocation whose address does not escape.
// - Constant offsets tell elements apart: `a[i]` is not `a[i + 1]`.
#pragma once

#include <graft/ir.hpp>

namespace graft {

/// The memory that an `Effect` on a value touches: an object and, if known, one element of it.
class Address {
 public:
  /// The sum `root + offset`. The root is null for a constant.
  struct Term {
    Value root;
    std::uint64_t offset = 0;
    bool operator==(const Term&) const = default;
  };
  /// The most steps of pointer arithmetic that are followed back to a base.
  static constexpr int most_steps = 16;

  explicit Address(const Effect& effect) : object_(effect.base) {
    for (int i = 0; i < most_steps && offset_of(object_).base; ++i)
      object_ = offset_of(object_).base;
    if (!effect.value || effect.indices.size() >= terms_.size()) return;
    type_ = effect.value.type();
    terms_[size_++] = term_of(effect.base);
    for (const Value index : effect.indices) terms_[size_++] = term_of(index);
  }

  /// The underlying object: the effect's base pointer, with pointer arithmetic stripped.
  Value object() const { return object_; }
  /// The terms of the base and then of each index. Empty if the effect may touch any element.
  std::span<const Term> terms() const { return {terms_.data(), size_}; }
  Type element_type() const { return type_; }

  /// Whether the address may change when `op` runs again, since `op` defines one of its roots.
  bool depends_on(Operation op) const {
    return std::ranges::any_of(
        terms(), [&](const Term& term) { return term.root && term.root.defining_op() == op; });
  }
  /// Whether the address may change when `block` is entered again, with new arguments.
  bool depends_on_arguments_of(Block block) const {
    return std::ranges::any_of(terms(), [&](const Term& term) {
      return term.root && term.root.is_argument() && term.root.block() == block;
    });
  }

  /// Whether both addresses certainly name the same element (must-alias).
  bool is_same_as(const Address& other) const {
    return size_ != 0 && type_ == other.type_ && std::ranges::equal(terms(), other.terms());
  }

  /// Splits `value` into a base and an offset. The base is null unless an `Offset` op defines it.
  static OffsetFrom offset_of(Value value) {
    const Operation op = value.defining_op();
    const Offset* offset = op ? op.interface<Offset>() : nullptr;
    return offset != nullptr ? offset->from(op) : OffsetFrom{};
  }

 private:
  static Term term_of(Value value) {
    Term term{value};
    for (int i = 0; i < most_steps; ++i) {
      if (const auto constant = integer_value(term.root)) return {{}, term.offset + *constant};
      const OffsetFrom step = offset_of(term.root);
      if (!step.base || !step.amount) break;
      term = {step.base, term.offset + *step.amount};
    }
    return term;
  }

  Value object_;
  Type type_;
  std::array<Term, 5> terms_;
  std::size_t size_ = 0;
};

/// Answers may-alias queries. It caches which allocations escape, so it is valid until a pass gives
/// an allocation a new kind of use.
class AliasAnalysis {
 public:
  /// Whether two addresses may overlap. Both must be taken at the same moment of a run, and not
  /// from different iterations of a loop.
  bool may_alias(const Address& a, const Address& b) {
    if (a.object() != b.object())
      return may_overlap(a.object(), b.object()) && may_overlap(b.object(), a.object());
    const std::span<const Address::Term> x = a.terms(), y = b.terms();
    if (x.empty() || x.size() != y.size() || a.element_type() != b.element_type() ||
        x[0].root != y[0].root)
      return true;
    if (x[0].offset != y[0].offset) return x.size() > 1;
    for (std::size_t i = 1; i < x.size(); ++i) {
      if (x[i].root == y[i].root && x[i].offset != y[i].offset) return false;
    }
    return true;
  }

  /// Whether `op` may write or free the address. It does not look into the op's regions.
  bool may_change(Operation op, const Address& address) {
    return !op.has(pure) && (op.has(writes) || detail::has_unknown_effects(op)) &&
           may_touch(op, address, true);
  }
  /// Whether `op` may read the address. It does not look into the op's regions.
  bool may_read(Operation op, const Address& address) {
    return !op.has(pure) && (op.has(reads | writes) || detail::has_unknown_effects(op)) &&
           may_touch(op, address, false);
  }

  static bool is_allocation(Value value) {
    const Operation op = value.defining_op();
    if (!op || !op.has(allocates)) return false;
    const Effects effects = Effects::of(op);
    return std::ranges::any_of(effects.list(), [&](const Effect& effect) {
      return effect.kind == Effect::Kind::allocate && effect.base == value;
    });
  }

  /// Whether `object` is an allocation that does not escape, so that only ops with declared effects
  /// on it can reach it.
  bool is_private(Value object) {
    if (const bool* known = is_private_.find(object)) return *known;
    return is_private_[object] = is_allocation(object) && !escapes(object, 0);
  }

 private:
  bool may_overlap(Value a, Value b) {
    if (!is_allocation(a)) return true;
    const bool is_parameter =
        b.is_argument() && b.block().is_entry() && b.block().parent_op().has(isolated);
    return !is_parameter && !is_allocation(b) && !is_private(a);
  }

  bool may_touch(Operation op, const Address& address, bool changes) {
    const Effects effects = Effects::of(op);
    if (!effects.is_complete()) return !is_private(address.object());
    return std::ranges::any_of(effects.list(), [&](const Effect& effect) {
      const bool counts = changes ? effect.changes_memory() : effect.kind == Effect::Kind::read;
      return counts && effect.base && may_alias(address, Address(effect));
    });
  }

  // Loads, stores and frees do not leak the pointer that they access. Any other use might.
  static bool escapes(Value pointer, int steps) {
    for (const Use use : pointer.uses()) {
      const Operation user = use.user();
      if (is_captured(pointer, user)) return true;
      if (user.num_results() == 1 && Address::offset_of(user.result()).base == pointer) {
        if (steps + 1 == Address::most_steps || escapes(user.result(), steps + 1)) return true;
        continue;
      }
      const Effects effects = Effects::of(user);
      if (effects.list().size() != 1) return true;
      const Effect& effect = effects.list()[0];
      if (effect.base != pointer || effect.value == pointer ||
          (!effect.value && effect.kind != Effect::Kind::free)) {
        return true;
      }
    }
    return false;
  }

  // Whether `user` is in a region that may run at another time, such as a closure or a thread.
  static bool is_captured(Value pointer, Operation user) {
    constexpr int most_levels = 64;
    for (int level = 0; user.block().region() != pointer.block().region(); ++level) {
      user = user.parent_op();
      const bool runs_in_place =
          user.has(effects_of_regions) || user.interface<RegionBranch>() != nullptr;
      if (!runs_in_place || level == most_levels) return true;
    }
    return false;
  }

  SideTable<Value, bool> is_private_;
};

/// If `allocation` is only stored to and freed, returns it and all those users, in an order in
/// which they can be erased. Otherwise returns an empty list.
[[gnu::noinline]] inline std::vector<Operation> ops_of_unread_allocation(Operation allocation) {
  if (allocation.num_results() != 1 || allocation.has(writes) ||
      !AliasAnalysis::is_allocation(allocation.result()))
    return {};
  std::vector<Operation> ops{allocation};  // Each comes after the op whose result it uses.
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (ops[i].num_results() == 0) continue;
    const Value pointer = ops[i].result();
    for (const Use use : pointer.uses()) {
      const Operation user = use.user();
      const Effects effects = Effects::of(user);
      const Effect* effect = effects.list().size() == 1 ? effects.list().data() : nullptr;
      const bool only_changes = effect != nullptr && effect->changes_memory() &&
                                effect->base == pointer && user.num_results() == 0;
      const bool derives = user.has(pure) && user.num_results() == 1 &&
                           Address::offset_of(user.result()).base == pointer;
      if ((!only_changes && !derives) || user.has(terminator) ||
          std::ranges::count(user.operands().types(), pointer.type()) != 1) {
        return {};
      }
      ops.push_back(user);
    }
  }
  return {ops.rbegin(), ops.rend()};
}

}  // namespace graft

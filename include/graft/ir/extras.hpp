// Extra attributes: those that an op carries in addition to its declared fields.
//
// They form a treap: a search tree by name, and a heap by the name's hash. So each set has a unique
// shape, of logarithmic depth. Its nodes are interned, so equal sets have equal pointers, and an
// edit creates only the nodes on one path.
#pragma once

#include <graft/ir/operation.hpp>
#include <span>
#include <utility>
#include <vector>

namespace graft::detail {

/// An attribute that is not one of the op's fields, kept as text.
struct ExtraAttribute {
  String name, text;
  bool is_property;  ///< Whether it is written inside `<{...}>`.
};

struct ExtraNode {
  Link<Interned> name, text;
  Link<const ExtraNode> left, right;
  std::uint32_t is_property, priority;
};

/// Builds immutable sets of extra attributes. A set is a pointer to its root, or null if it is
/// empty.
class ExtraSets {
 public:
  using Set = const ExtraNode*;

  explicit ExtraSets(Context& context) : context_(context), interner_(context.impl().interner) {}

  /// Returns the attribute's node, or null if it is absent.
  static const ExtraNode* find(Set set, std::string_view name, bool is_property) {
    while (set != nullptr) {
      const int order = compare(name, is_property, set->name->text(), set->is_property != 0);
      if (order == 0) break;
      set = order < 0 ? set->left.get() : set->right.get();
    }
    return set;
  }

  /// Appends the attributes of `set` to `all`, sorted by name.
  static void append_all(Set set, std::vector<ExtraAttribute>& all) {
    for (; set != nullptr; set = set->right.get()) {
      append_all(set->left.get(), all);
      all.push_back(
          {{View{}, set->name->text()}, {View{}, set->text->text()}, set->is_property != 0});
    }
  }

  /// Returns the set of `extras`. No two may agree in both `name` and `is_property`.
  Set of(std::span<const ExtraAttribute> extras) {
    std::vector<ExtraNode> leaves;
    leaves.reserve(extras.size());
    for (const ExtraAttribute& extra : extras) leaves.push_back(leaf(extra));
    return build(leaves);
  }

  /// Returns `set` with `extra` added. It must not be there yet.
  Set with(Set set, const ExtraAttribute& extra) { return insert(set, leaf(extra)); }

  /// Returns `set` with `node` removed. `node` must be a result of `find`, and may be null.
  Set without(Set set, const ExtraNode* node) {
    if (node == nullptr) return set;
    if (set == node) return join(set->left.get(), set->right.get());
    if (precedes(*node, *set)) return make(*set, without(set->left.get(), node), set->right.get());
    return make(*set, set->left.get(), without(set->right.get(), node));
  }

 private:
  static int compare(std::string_view a, bool a_is_property, std::string_view b,
                     bool b_is_property) {
    const int order = a.compare(b);
    return order != 0 ? order : int{b_is_property} - int{a_is_property};
  }
  // A node on the stack lies outside the window, so its links cannot be dereferenced directly.
  std::string_view name_of(const ExtraNode& node) const {
    return at_offset<Interned>(context_.impl().header, node.name.offset)->text();
  }
  bool precedes(const ExtraNode& a, const ExtraNode& b) const {
    return compare(name_of(a), a.is_property != 0, name_of(b), b.is_property != 0) < 0;
  }
  bool lies_above(const ExtraNode& a, const ExtraNode& b) const {
    return a.priority != b.priority ? a.priority > b.priority : precedes(a, b);
  }

  ExtraNode leaf(const ExtraAttribute& extra) {
    const std::string_view name = extra.name, text = extra.text;
    ExtraNode node{};
    node.name.set(interner_.intern(name.data(), name.size()));
    node.text.set(interner_.intern(text.data(), text.size()));
    node.is_property = extra.is_property ? 1 : 0;
    node.priority = static_cast<std::uint32_t>(hash_name(name));
    return node;
  }
  Set make(ExtraNode node, Set left, Set right) {
    node.left.set(left);
    node.right.set(right);
    return reinterpret_cast<Set>(interner_.intern(&node, sizeof node)->bytes());
  }

  Set build(std::span<ExtraNode> leaves) {
    if (leaves.empty()) return nullptr;
    for (ExtraNode& each : leaves) {
      if (lies_above(each, leaves.front())) std::swap(each, leaves.front());
    }
    const ExtraNode root = leaves.front();
    const std::span<ExtraNode> rest = leaves.subspan(1);
    std::size_t smaller = 0;
    for (ExtraNode& each : rest) {
      if (precedes(each, root)) std::swap(each, rest[smaller++]);
    }
    const Set left = build(rest.first(smaller));
    return make(root, left, build(rest.subspan(smaller)));
  }

  Set insert(Set set, const ExtraNode& node) {
    if (set == nullptr || lies_above(node, *set)) {
      const auto [left, right] = split(set, node);
      return make(node, left, right);
    }
    if (precedes(node, *set)) return make(*set, insert(set->left.get(), node), set->right.get());
    return make(*set, set->left.get(), insert(set->right.get(), node));
  }

  std::pair<Set, Set> split(Set set, const ExtraNode& at) {
    if (set == nullptr) return {};
    if (precedes(at, *set)) {
      const auto [left, right] = split(set->left.get(), at);
      return {left, make(*set, right, set->right.get())};
    }
    const auto [left, right] = split(set->right.get(), at);
    return {make(*set, set->left.get(), left), right};
  }

  Set join(Set left, Set right) {
    if (left == nullptr || right == nullptr) return left != nullptr ? left : right;
    if (lies_above(*left, *right))
      return make(*left, left->left.get(), join(left->right.get(), right));
    return make(*right, join(left, right->left.get()), right->right.get());
  }

  Context& context_;
  Interner& interner_;
};

inline ExtraSets::Set extras_of(Operation op) {
  return op.impl()->has(OpData::has_side) ? op.impl()->side().extras.get() : nullptr;
}

/// Returns the op's extra attributes, sorted by name.
inline std::vector<ExtraAttribute> extra_attributes(Operation op) {
  std::vector<ExtraAttribute> all;
  if (const ExtraSets::Set set = extras_of(op)) ExtraSets::append_all(set, all);
  return all;
}

}  // namespace graft::detail

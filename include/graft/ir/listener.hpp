// Listeners, which observe edits. Every edit of the IR goes through a few primitives, which notify
// them.
#pragma once

#include <graft/ir/operation.hpp>

namespace graft {

/// Uses of `from` are about to become uses of `to`. Both can still be read.
struct Replacement {
  Value from, to;
  bool all_uses;   ///< Whether `from` will be left with no use.
  Operation user;  ///< Set if just one operand of this op is being edited.
};

namespace detail {
template <auto event, class Argument>
[[gnu::always_inline]] inline void notify(Lane& lane, const Argument& argument);
}  // namespace detail

/// Is notified of edits while a `ListenerScope` registers it. It must not edit the IR.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Is called after an op is created or moved. An op inside a moved op or block is not reported.
  virtual void op_inserted(Operation) {}
  /// Is called before an op is erased: first for the ops nested in it, then for the op itself.
  virtual void op_erased(Operation) {}
  /// Is called after a change to an op's operands, successors, attributes or result types, or to
  /// the blocks of its regions or their arguments. Replacing all uses of a value calls only
  /// `value_replaced`.
  virtual void op_modified(Operation) {}
  virtual void value_replaced(const Replacement&) {}

 private:
  friend class ListenerScope;
  template <auto event, class Argument>
  friend void detail::notify(detail::Lane&, const Argument&);

  Listener* next_ = nullptr;
};

/// Registers `listener`, during the scope, for this thread's edits to any program of the context. A
/// parallel pass manager forwards the edits of its threads, one at a time.
class ListenerScope {
 public:
  ListenerScope(Context& context, Listener& listener)
      : lane_(&detail::lane_of(context.impl().header)), listener_(&listener) {
    listener.next_ = std::exchange(lane_->listeners, &listener);
  }
  ListenerScope(const ListenerScope&) = delete;
  ListenerScope& operator=(const ListenerScope&) = delete;
  ~ListenerScope() {
    Listener** link = &lane_->listeners;
    while (*link != listener_) link = &(*link)->next_;
    *link = listener_->next_;
  }

 private:
  detail::Lane* lane_;
  Listener* listener_;
};

namespace detail {
template <auto event, class Argument>
[[gnu::always_inline]] inline void notify(Lane& lane, const Argument& argument) {
  for (Listener* each = lane.listeners; each != nullptr; each = each->next_) {
    (each->*event)(argument);
  }
}
}  // namespace detail

}  // namespace graft

// A program: a module of ops, and state that belongs with them.
#pragma once

#include <graft/ir/constant.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <typeinfo>
#include <vector>

namespace graft {

/// The root op of every program. It holds functions and other symbols.
struct ModuleOp {
  static constexpr OpSpec spec{
      "builtin.module", isolated | symbol_table | no_terminator | single_block | graph_regions,
      "Holds functions and other symbols. It is the root of every program."};
  RegionField body{};
  GRAFT_FIELDS(ModuleOp, body);
};

/// Owns a module and all that is in it. Handles into it survive a move.
class Program {
 public:
  /// Creates an empty module. The context must outlive the program.
  [[gnu::noinline]] explicit Program(Context& context) {
    detail::WindowHeader& header = *context.impl().header;
    detail::Lane& lane = detail::lane_of(&header);
    module_ = detail::allocate_op(lane, detail::info_of<ModuleOp>(header), 0, 0, 0, {});
    module_->block = {};
    module_->next = module_->previous = {};
    detail::add_side(lane, module_, 1).program = this;
    detail::link_block(detail::allocate_block(lane), module_->side().regions(), nullptr);
    ++context.impl().programs;
  }
  Program(Program&& other) noexcept { swap(other); }
  Program& operator=(Program other) noexcept {
    swap(other);
    return *this;
  }
  [[gnu::noinline]] ~Program() {
    if (module_ == nullptr) return;
    while (!states_.empty()) states_.pop_back();
    detail::ContextState& state = context().impl();
    if (--state.programs > 0) {
      detail::free_tree(detail::lane_of(module_), module_);
      return;
    }
    if (state.header->has_buffers) {
      walk([](Operation op) {
        const detail::OpInfo& info = *op.impl()->info;
        if (info.has_buffers) detail::release_buffers(info, op.impl()->attributes());
      });
    }
    state.recycle();
  }

  Context& context() const { return module().context(); }
  Op<ModuleOp> module() const { return Op<ModuleOp>(module_); }
  Block body() const { return module().region().front(); }

  template <class T = void, class Visit>
  WalkResult walk(Visit&& visit) const {
    return module().template walk<T>(visit);
  }

  /// Returns the program's only T, which is constructed on first use from the `Context&` or from
  /// nothing. It moves with the program, and so must not keep the program's address.
  template <class T>
  T& state() {
    const std::lock_guard lock(mutex_);
    if (T* found = find_state<T>()) return *found;
    std::shared_ptr<T> made;
    if constexpr (std::is_constructible_v<T, Context&> && !std::is_aggregate_v<T>) {
      made = std::make_shared<T>(context());
    } else {
      made = std::make_shared<T>();
    }
    states_.push_back({&typeid(T), made});
    return *made;
  }
  /// Returns the program's T, or null if `state<T>()` has not been called.
  template <class T>
  T* find_state() const {
    const std::lock_guard lock(mutex_);
    for (const State& state : states_) {
      if (*state.type == typeid(T)) return static_cast<T*>(state.object.get());
    }
    return nullptr;
  }

 private:
  struct State {
    const std::type_info* type;
    std::shared_ptr<void> object;
  };

  void swap(Program& other) noexcept {
    std::swap(module_, other.module_);
    states_.swap(other.states_);
    for (Program* each : {this, &other}) {
      if (each->module_ != nullptr) each->module_->side().program = each;
    }
  }

  detail::OpData* module_ = nullptr;
  std::vector<State> states_;
  mutable std::recursive_mutex mutex_;
};

}  // namespace graft

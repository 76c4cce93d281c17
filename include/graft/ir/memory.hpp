// The interfaces through which an op describes its memory accesses to passes. An op implements one
// automatically if it has the required members.
#pragma once

#include <array>
#include <graft/ir/op.hpp>
#include <span>

namespace graft {

/// State that no value points to, such as the program's output. It aliases no memory that a value
/// points to, and no resource of another name.
struct Resource {
  std::string_view name;
};

/// One effect of an op, on the memory that `base` points into or else on a resource.
struct Effect {
  enum class Kind : std::uint8_t { read, write, allocate, free };
  Kind kind = Kind::read;
  Value base{};
  std::string_view resource{};
  /// For a load or a store, the value that is loaded or stored, and its indices in `base`.
  Value value{};
  ValueRange indices{};

  bool changes_memory() const { return kind == Kind::write || kind == Kind::free; }
};

/// The list of effects that an op's `effects` member fills in.
class Effects {
 public:
  /// Records a read of any part of the memory that `base` points into. `write` is similar.
  void read(Value base) { add({Effect::Kind::read, base}); }
  void write(Value base) { add({Effect::Kind::write, base}); }
  void read(Resource resource) { add({Effect::Kind::read, {}, resource.name}); }
  void write(Resource resource) { add({Effect::Kind::write, {}, resource.name}); }
  /// Records that `result` points to fresh memory, which nothing else aliases.
  void allocate(Value result) { add({Effect::Kind::allocate, result}); }
  void free(Value base) { add({Effect::Kind::free, base}); }
  /// The op does nothing but read its result from one element, or write `value` to one.
  void load(Value result, Value base, ValueRange indices = {}) {
    add({Effect::Kind::read, base, {}, result, indices});
  }
  void store(Value value, Value base, ValueRange indices = {}) {
    add({Effect::Kind::write, base, {}, value, indices});
  }

  /// False if the op may do more than the list says.
  bool is_complete() const { return is_complete_; }
  std::span<const Effect> list() const { return {list_.data(), size_}; }
  /// Returns the only effect of a load or a store, or null for any other op.
  const Effect* access() const { return size_ == 1 && list_[0].value ? list_.data() : nullptr; }

  /// Returns the effects of an op without regions.
  static Effects of(Operation op);

 private:
  void add(const Effect& effect) {
    if (size_ == list_.size()) {
      is_complete_ = false;
    } else {
      list_[size_++] = effect;
    }
  }

  std::array<Effect, 3> list_;
  std::size_t size_ = 0;
  bool is_complete_ = true;
};

/// An op with `void effects(Effects&) const`, which says where its traits `reads`, `writes` and
/// `allocates` apply; freeing counts as writing. An op that lists more than three effects may touch
/// anything.
struct MemoryEffects {
  static constexpr InterfaceSpec spec{"graft.memory_effects"};
  void (*effects)(Operation, Effects&);

  template <class T>
    requires requires(const T& op, Effects& effects) { op.effects(effects); }
  static constexpr MemoryEffects of() {
    return {[](Operation op, Effects& effects) { op.cast<T>()->effects(effects); }};
  }
};

inline Effects Effects::of(Operation op) {
  Effects effects;
  if (const MemoryEffects* declared = op.interface<MemoryEffects>()) {
    declared->effects(op, effects);
  } else {
    effects.is_complete_ = op.has(pure);
  }
  return effects;
}

/// An allocation that mem2reg may turn into values, if only loads and stores use it. It has:
///
///   Type slot_type() const                  the type of its one element; null if it has more
///   Value initial_value(Builder&) const     what a load gives before any store
///
/// The allocation lasts until its function returns. If it has several elements, it may say how
/// many:
///
///   std::optional<std::uint64_t> num_elements() const
struct PromotableSlot {
  static constexpr InterfaceSpec spec{"graft.promotable_slot"};
  Type (*slot_type)(Operation);
  Value (*initial_value)(Operation, Builder&);
  std::optional<std::uint64_t> (*num_elements)(Operation);

  template <class T>
    requires requires { &T::slot_type; }
  static constexpr PromotableSlot of() {
    return {[](Operation op) -> Type { return op.cast<T>()->slot_type(); },
            [](Operation op, Builder& builder) -> Value {
              return op.cast<T>()->initial_value(builder);
            },
            []([[maybe_unused]] Operation op) -> std::optional<std::uint64_t> {
              if constexpr (requires { &T::num_elements; }) return op.cast<T>()->num_elements();
              return std::nullopt;
            }};
  }
};

}  // namespace graft

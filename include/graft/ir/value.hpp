// SSA values and their uses. Like all handles they are pointers: pass them by value.
#pragma once

#include <array>
#include <graft/ir/range.hpp>
#include <graft/ir/type.hpp>
#include <graft/support/function_ref.hpp>
#include <initializer_list>
#include <vector>

namespace graft {

class Block;
class Operation;
class Value;
template <class T>
class Op;

namespace detail {
enum class ValueSource : std::uint32_t { values, operands, results, arguments };
}  // namespace detail

/// One operand of one op.
class Use : public detail::Handle<detail::UseData> {
 public:
  using Handle::Handle;

  Value value() const;
  Operation user() const;
  std::size_t index() const { return data_ - &*data_->owner->operands; }
  /// Another use of the same value, or null.
  Use next() const { return Use(data_->next.get()); }
  void set(Value value) const;
};

/// A result of an op or an argument of a block.
class Value : public detail::Handle<detail::ValueData> {
 public:
  using Handle::Handle;

  [[gnu::always_inline]] Type type() const {
    return Type(detail::at_offset<const detail::Interned>(data_, data_->type_offset()));
  }
  bool is_argument() const { return data_->tag() == detail::ValueData::argument; }
  /// Its index among the op's results or the block's arguments.
  std::size_t index() const {
    if (is_argument()) return static_cast<detail::ArgumentData*>(data_)->index;
    if (data_->tag() < detail::ValueData::far_result) return data_->tag();
    return static_cast<detail::FarResultData*>(data_)->index;
  }

  /// Returns the op that defines it, or null for a block argument.
  Operation defining_op() const;
  /// Returns the op that defines it if that is a T, and otherwise null.
  template <class T>
  Op<T> defining_op() const;
  /// The block that it is an argument of, or that holds its op.
  Block block() const;
  Location location() const;

  /// Returns its uses in no particular order, but the same in every run.
  detail::ListRange<Use, &Use::next> uses() const {
    return detail::ListRange<Use, &Use::next>(Use(data_->first_use.get()));
  }
  bool is_used() const { return static_cast<bool>(data_->first_use); }
  bool has_one_use() const { return is_used() && !data_->first_use->next; }

  void replace_all_uses_with(Value other) const;
  /// Replaces the uses that satisfy `predicate`, which is called on every use before any is edited.
  void replace_uses_if(Value other, FunctionRef<bool(Use)> predicate) const;
  void set_type(Type type) const;
};

/// A view of operands, results, arguments or an array of values. It lasts until those are edited.
class ValueRange {
 public:
  using value_type = Value;
  using Iterator = detail::IndexIterator<ValueRange, Value>;

  ValueRange() = default;
  ValueRange(const Value* values, std::size_t size)
      : ValueRange(detail::ValueSource::values, values, size) {}
  /// Use this only for a function's argument, as in `f({a, b})`, since the list is not copied.
  ValueRange(std::initializer_list<Value> values) : ValueRange(values.begin(), values.size()) {}
  template <class Range>
    requires requires(const Range& range, const Value* data) {
      data = range.data();
      range.size();
    }
  ValueRange(const Range& values) : ValueRange(values.data(), values.size()) {}
  ValueRange(detail::ValueSource source, const void* base, std::size_t size, std::size_t first = 0)
      : base_(base),
        first_(static_cast<std::uint32_t>(first)),
        size_(static_cast<std::uint32_t>(size)),
        source_(source) {}

  [[gnu::always_inline]] Value operator[](std::size_t index) const {
    detail::require_index("value", index, size_);
    return unchecked(index);
  }
  /// Is like `operator[]`, without the bounds check.
  [[gnu::always_inline]] Value unchecked(std::size_t index) const {
    index += first_;
    switch (source_) {
      case detail::ValueSource::values: return static_cast<const Value*>(base_)[index];
      case detail::ValueSource::operands:
        return Value(&*static_cast<const detail::UseData*>(base_)[index].value);
      case detail::ValueSource::results:
        return Value(static_cast<detail::OpData*>(const_cast<void*>(base_))->result(index));
      default: return Value(&*static_cast<const detail::Link<detail::ArgumentData>*>(base_)[index]);
    }
  }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Value front() const { return (*this)[0]; }
  Value back() const { return (*this)[empty() ? 0 : size_ - 1]; }
  Iterator begin() const;
  Iterator end() const;
  ValueRange slice(std::size_t first, std::size_t size) const {
    detail::require(first <= size_ && size <= size_ - first, "slice: it reaches past the end");
    return {source_, base_, size, first_ + first};
  }

  std::vector<Value> to_vector() const {
    std::vector<Value> values(size_);
    for (std::size_t i = 0; i < size_; ++i) values[i] = unchecked(i);
    return values;
  }
  std::vector<Type> types() const {
    std::vector<Type> types(size_);
    for (std::size_t i = 0; i < size_; ++i) types[i] = unchecked(i).type();
    return types;
  }

 private:
  const void* base_ = nullptr;
  std::uint32_t first_ = 0, size_ = 0;
  detail::ValueSource source_ = detail::ValueSource::values;
};

inline ValueRange::Iterator ValueRange::begin() const { return {*this, 0}; }
inline ValueRange::Iterator ValueRange::end() const { return {*this, size_}; }
/// Whether the two ranges have the same length, and pairwise equal types.
inline bool have_same_types(ValueRange a, ValueRange b) {
  bool same = a.size() == b.size();
  for (std::size_t i = 0; same && i < a.size(); ++i)
    same = a.unchecked(i).type() == b.unchecked(i).type();
  return same;
}

inline Value Use::value() const { return Value(&*data_->value); }

}  // namespace graft

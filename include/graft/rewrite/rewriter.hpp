// What a pattern is given: a builder that stands before the matched op, with that op's location.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/analysis.hpp>
#include <string>

namespace graft {

namespace detail {
class Applier;

/// What a conversion adds to the rewriter.
class TypeBridge {
 public:
  virtual Type convert(Type type) = 0;
  /// `value` as a `type`, at the builder's insertion point.
  virtual Value bridge(Builder& builder, Value value, Type type) = 0;

 protected:
  ~TypeBridge() = default;
};
}  // namespace detail

/// The drivers hear of every edit, so editing through the handles is as good as through this.
class PatternRewriter : public Builder {
 public:
  /// Says why the pattern does not apply, which costs nothing unless somebody asked.
  template <class... Parts>
  LogicalResult decline(const Parts&... why) {
    if (explaining_) [[unlikely]]
      reason_ = detail::concat(why...);
    return failure();
  }

  /// Reports an error and stops the driver.
  template <class... Parts>
  LogicalResult fail(Operation op, const Parts&... why) {
    failed_ = true;
    return op.error(why...);
  }

  /// Replaces each result, and erases `op`. A null value, from a `create` that failed, stops the
  /// driver. It declines one of the op's own results, which a pattern finds where ops use each
  /// other in a circle.
  LogicalResult replace(Operation op, ValueRange values) {
    if (values.size() != op.num_results()) {
      return fail(op, "has ", op.num_results(), " results, but is replaced by ", values.size());
    }
    for (const Value value : values) {
      if (!value) return stop();
      if (value.defining_op() == op)
        return decline(std::string_view("it would be replaced by its own result"));
    }
    if (types_ != nullptr) return replace_bridged(op, values);
    op.replace_with(values);
    return success();
  }
  LogicalResult replace(Operation op, Value value) {
    if (!value || types_ != nullptr || op.num_results() != 1 || value == op.result()) [[unlikely]] {
      return replace_rarely(op, value);
    }
    op.result().replace_all_uses_with(value);
    op.erase();
    return success();
  }
  LogicalResult replace(Operation op, std::initializer_list<Value> values) {
    return replace(op, ValueRange(values));
  }
  template <std::derived_from<Operation> Other>
  LogicalResult replace(Operation op, const Other& other) {
    if (!other) return stop();
    return other.num_results() == 1 ? replace(op, other.result()) : replace(op, other.results());
  }
  /// Creates the op first.
  template <DeclaredOp T>
  LogicalResult replace(Operation op, const T& fields) {
    return replace(op, Operation(create(fields)));
  }

  LogicalResult erase(Operation op) {
    op.erase();
    return success();
  }

  template <class T, class M>
  LogicalResult update(Op<T> op, M T::* member, const std::type_identity_t<M>& value) {
    op.set(member, value);
    return success();
  }

  /// An analysis of the op that the driver runs on. It is not recomputed while the driver runs.
  template <class A>
  A& analysis() {
    return analyses_->get<A>();
  }

  /// In a conversion, what the type becomes. Under other drivers these three change nothing.
  Type converted(Type type) { return types_ != nullptr ? types_->convert(type) : type; }
  /// The value, with its converted type.
  Value converted(Value value) {
    return types_ != nullptr ? types_->bridge(*this, value, converted(value.type())) : value;
  }
  /// Converts the types of the arguments of the region's blocks.
  [[gnu::noinline]] void convert_arguments(Region region) {
    const InsertionGuard guard(*this);
    for (const Block block : region.blocks()) {
      for (const Value argument : block.arguments()) {
        const Type old = argument.type();
        if (converted(old) == old) continue;
        const std::vector<Use> uses = argument.uses().to_vector();
        argument.set_type(converted(old));
        set_insertion_point(InsertionPoint::at_start(block));
        const Value as_before = types_->bridge(*this, argument, old);
        for (const Use use : uses) use.set(as_before);
      }
    }
  }

 private:
  friend class detail::Applier;
  explicit PatternRewriter(AnalysisCache& analyses)
      : Builder(InsertionPoint{}), analyses_(&analyses) {}

  LogicalResult stop() {
    failed_ = true;
    return failure();
  }
  [[gnu::noinline]] LogicalResult replace_rarely(Operation op, Value value) {
    return replace(op, ValueRange(&value, 1));
  }
  [[gnu::noinline]] LogicalResult replace_bridged(Operation op, ValueRange values) {
    std::vector<Value> bridged = values.to_vector();
    for (std::size_t i = 0; i < bridged.size(); ++i) {
      // After the later of the two, so that it dominates every use.
      const Operation definition = bridged[i].defining_op();
      const bool later = definition && definition.block() == op.block() && op.is_before(definition);
      Builder builder(InsertionPoint::after(later ? definition : op), op.location());
      bridged[i] = types_->bridge(builder, bridged[i], op.result(i).type());
    }
    op.replace_with(bridged);
    return success();
  }

  AnalysisCache* analyses_;
  detail::TypeBridge* types_ = nullptr;
  bool explaining_ = false;
  bool failed_ = false;
  std::string reason_;
};

}  // namespace graft

// The PatternRewriter, through which a pattern builds, replaces and erases ops.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/analysis.hpp>
#include <string>

namespace graft {

namespace detail {
class Applier;

/// The type conversions and casts that the conversion driver provides to the rewriter.
class TypeBridge {
 public:
  virtual Type convert(Type type) = 0;
  /// Returns `value` as a `type`, with a cast at the builder's insertion point if it needs one.
  virtual Value bridge(Builder& builder, Value value, Type type) = 0;

  // These do the same for a type that expands to any number of types.
  virtual std::vector<Type> expand(Type type) = 0;
  virtual std::vector<Value> split(Builder& builder, Value value,
                                   const std::vector<Type>& types) = 0;
  virtual Value join(Builder& builder, ValueRange parts, Type type) = 0;

 protected:
  ~TypeBridge() = default;
};
}  // namespace detail

/// A builder that inserts before the matched op, with that op's location. The drivers listen to
/// every edit, so a pattern may also edit directly through the IR's handles.
class PatternRewriter : public Builder {
 public:
  /// Returns failure, and records why the pattern does not apply. The text is built only if a
  /// monitor asks for explanations.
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
  /// driver. Declines if a value is one of the op's own results, as can happen in a use-def cycle.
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
      return replace_slow_path(op, value);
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
  /// Creates an op from `fields`, and replaces `op` by its results.
  template <DeclaredOp T>
  LogicalResult replace(Operation op, const T& fields) {
    return replace(op, Operation(create(fields)));
  }

  LogicalResult erase(Operation op) {
    op.erase();
    return success();
  }

  /// Sets one field of `op` in place.
  template <class T, class M>
  LogicalResult update(Op<T> op, M T::* member, const std::type_identity_t<M>& value) {
    op.set(member, value);
    return success();
  }

  /// Returns an analysis of the driver's root op. It is not recomputed while the driver runs.
  template <class A>
  A& analysis() {
    return analyses_->get<A>();
  }

  bool is_converting() const { return types_ != nullptr; }
  /// Returns the converted type. Outside a conversion, `converted` and `expanded` change nothing.
  Type converted(Type type) { return types_ != nullptr ? types_->convert(type) : type; }
  /// Returns the value with its converted type, through a cast if it needs one.
  Value converted(Value value) {
    return types_ != nullptr ? types_->bridge(*this, value, converted(value.type())) : value;
  }
  /// Returns the converted types in one list. One type may expand to several.
  [[gnu::noinline]] std::vector<Type> expanded(const std::vector<Type>& types) {
    if (types_ == nullptr) return types;
    std::vector<Type> all;
    for (const Type type : types) {
      for (const Type part : types_->expand(type)) all.push_back(part);
    }
    return all;
  }
  /// Returns the converted values in one list. One value may expand to several.
  [[gnu::noinline]] std::vector<Value> expanded(ValueRange values) {
    if (types_ == nullptr) return values.to_vector();
    std::vector<Value> all;
    for (const Value value : values) {
      for (const Value part : types_->split(*this, value, types_->expand(value.type())))
        all.push_back(part);
    }
    return all;
  }
  /// Replaces the op's results by `parts`, which have the expanded types of all of them.
  [[gnu::noinline]] LogicalResult replace_expanded(Operation op, ValueRange parts) {
    if (types_ == nullptr) return replace(op, parts);
    if (std::ranges::count(parts, Value()) != 0) return stop();
    if (parts.types() != expanded(op.results().types()))
      return fail(op, "is replaced by values that do not have the expanded types of its results");
    Builder builder = Builder::after(op);
    op.replace_with(joined(builder, parts, op.results().types()));
    return success();
  }

  /// Converts the types of the arguments of the region's blocks.
  [[gnu::noinline]] void convert_arguments(Region region) {
    for (const Block block : region.blocks()) {
      const std::vector<Type> old = block.arguments().types(), types = expanded(old);
      if (types == old) continue;
      for (std::size_t i = 0; i < old.size(); ++i) {
        for (const Type part : types_->expand(old[i]))
          block.add_argument(part, block.argument(i).location());
      }
      Builder builder(InsertionPoint::at_start(block), location());
      const std::vector<Value> as_before =
          joined(builder, block.arguments().slice(old.size(), types.size()), old);
      for (std::size_t i = 0; i < old.size(); ++i)
        block.argument(i).replace_all_uses_with(as_before[i]);
      block.erase_arguments([&](std::size_t i) { return i < old.size(); });
    }
  }

 private:
  friend class detail::Applier;
  explicit PatternRewriter(AnalysisCache& analyses)
      : Builder(InsertionPoint{}), analyses_(&analyses) {}

  std::vector<Value> joined(Builder& builder, ValueRange parts, const std::vector<Type>& types) {
    std::vector<Value> values;
    std::size_t next = 0;
    for (const Type type : types) {
      const std::size_t count = types_->expand(type).size();
      values.push_back(types_->join(builder, parts.slice(next, count), type));
      next += count;
    }
    return values;
  }

  LogicalResult stop() {
    failed_ = true;
    return failure();
  }
  [[gnu::noinline]] LogicalResult replace_slow_path(Operation op, Value value) {
    return replace(op, ValueRange(&value, 1));
  }
  [[gnu::noinline]] LogicalResult replace_bridged(Operation op, ValueRange values) {
    std::vector<Value> bridged = values.to_vector();
    for (std::size_t i = 0; i < bridged.size(); ++i) {
      // The cast goes after the later of `op` and the definition, so that it dominates every use.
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

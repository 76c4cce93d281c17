// Creates ops.
//
//   Builder builder(InsertionPoint::at_end(block));
//   Value wide = builder.create(Broadcast{.input = x, .axes = {1}});
#pragma once

#include <graft/ir/clone.hpp>
#include <graft/ir/declaration.hpp>

namespace graft {
namespace detail {

constexpr bool has_simple_layout(const OpLayout& layout) {
  return layout.operands.flexible + layout.results.flexible == 0 && layout.results.fields == 1 &&
         layout.regions.fields + layout.successors.fields == 0;
}
/// Most ops have one result and a fixed number of operands. They share the code that builds them.
template <class T>
inline constexpr bool is_simple = has_simple_layout(placed<T>.layout);

}  // namespace detail

/// Creates ops in order at an insertion point, and gives them its location. It is cheap to copy.
class Builder {
 public:
  explicit Builder(InsertionPoint point, Location location = {})
      : point_(point), location_(location) {}
  /// Inserts at the end of `block`.
  explicit Builder(Block block, Location location = {})
      : Builder(InsertionPoint::at_end(block), location) {}
  /// Returns a builder that inserts before `op`, and uses its location.
  static Builder before(Operation op) { return Builder(InsertionPoint::before(op), op.location()); }
  /// Returns a builder that inserts after `op`, and uses its location.
  static Builder after(Operation op) { return Builder(InsertionPoint::after(op), op.location()); }

  Context& context() const { return point_.block.context(); }
  InsertionPoint insertion_point() const { return point_; }
  void set_insertion_point(InsertionPoint point) { point_ = point; }
  /// The location that new ops are given.
  Location location() const { return location_; }
  void set_location(Location location) { location_ = location; }

  template <DeclaredType T>
  Type type(const T& value) const {
    return context().type(value);
  }

  /// Creates an op from its fields. If an operand has the wrong type for `infer`, or `infer` fails,
  /// this reports an error and returns a null op. A null operand also gives a null op, so it is
  /// enough to check the last op of a chain.
  template <DeclaredOp T>
  Op<T> create(const T& fields) {
    if constexpr (!detail::check_op<T>()) {
      return {};
    } else if constexpr (detail::is_simple<T>) {
      return Op<T>(build_simple(fields, detail::FieldsOf<T>{}));
    } else {
      return Op<T>(build(fields, detail::FieldsOf<T>{}));
    }
  }

  /// Copies `op` and the ops nested in it, and records the copied values in `map`. The op must
  /// belong to this builder's context.
  Operation clone(Operation op, ValueMap& map) {
    detail::require(&op.context() == &context(), "clone: the op is of another context");
    detail::require(op.num_regions() == 0 || !op.contains(point_.block.parent_op()),
                    "clone: an op cannot be copied into itself");
    return Operation(detail::Cloner(detail::lane_of(op.impl()), map).clone(op, point_));
  }
  Operation clone(Operation op) {
    ValueMap map;
    return clone(op, map);
  }

 private:
  using Kind = detail::FieldKind;
  using Arity = detail::Arity;

  // The counts that are gathered from the fields before the op is allocated.
  struct Survey {
    std::size_t operands = 0, successors = 0;
    std::size_t carried = 0;  // The number of successor operands.
    bool complete = true;     // No operand or successor is null.
    Value first_operand;
  };

  template <class F>
  [[gnu::always_inline]] static void survey_field(Survey& survey, const F& field) {
    using Traits = detail::FieldTraits<F>;
    if constexpr (std::is_same_v<F, Successors>) {
      for (std::size_t i = 0; i < field.size(); ++i) survey_field(survey, field[i]);
    } else if constexpr (Traits::kind == Kind::successor) {
      survey.complete &= static_cast<bool>(field);
      for (const Value value : field.operands) survey.complete &= static_cast<bool>(value);
      survey.carried += field.operands.size();
      ++survey.successors;
    } else if constexpr (Traits::kind != Kind::operand) {
    } else if constexpr (Traits::arity == Arity::variadic) {
      for (const Value value : field) survey_field(survey, Operand<>(value));
    } else if (Traits::arity == Arity::one || field) {
      survey.complete &= static_cast<bool>(field);
      if (survey.operands++ == 0) survey.first_operand = field;
    }
  }

  // Checks an operand field against its type constraint, since `infer` may rely on it.
  template <class F>
  static bool accepts(const InferContext& context, const F& field, std::string_view names,
                      std::size_t index) {
    using Traits = detail::FieldTraits<F>;
    using C = typename Traits::Constraint;
    if constexpr (Traits::kind != Kind::operand || std::is_same_v<C, AnyType>) {
      return true;
    } else if constexpr (Traits::arity == Arity::variadic) {
      return all_accepted(context, field, detail::constraint_info<C>, names, index);
    } else {
      return !field || all_accepted(context, {field}, detail::constraint_info<C>, names, index);
    }
  }
  [[gnu::noinline]] static bool all_accepted(const InferContext& context, ValueRange values,
                                             const detail::TypeConstraint& constraint,
                                             std::string_view names, std::size_t index) {
    for (const Value value : values) {
      if (constraint.accepts(value.type())) continue;
      return succeeded(context.error("operand '", detail::field_name(names, index), "' must be ",
                                     constraint.description, ", but is ", value.type()));
    }
    return true;
  }

  // Appends the types that the field gives or implies, with null for one that is not known.
  template <class F, class Types>
  [[gnu::always_inline]] void add_result_types(Types& types, std::size_t& count, const F& field,
                                               Type fallback) const {
    using Traits = detail::FieldTraits<F>;
    if constexpr (Traits::kind != Kind::result) {
    } else if constexpr (Traits::arity == Arity::variadic) {
      for (const Type type : field.types()) types.insert(types.begin() + count++, type);
    } else {
      Type type = field.type() ? field.type() : fallback;
      if constexpr (detail::NamesOneType<typename Traits::Constraint>) {
        if (!type) type = detail::constraint_info<typename Traits::Constraint>.build(context());
      }
      types[count++] = type;
    }
  }

  template <class F>
  [[gnu::always_inline]] static void store_field(detail::OpData* op, detail::UseData*& next_use,
                                                 const detail::OpLayout& layout,
                                                 std::uint32_t position, const F& field) {
    using Traits = detail::FieldTraits<F>;
    if constexpr (Traits::kind == Kind::operand) {
      const detail::UseData* first = next_use;
      if constexpr (Traits::arity == Arity::variadic) {
        for (const Value value : field) detail::init_use(next_use++, op, value.impl());
      } else if (Traits::arity == Arity::one || field) {
        detail::init_use(next_use++, op, field.impl());
      }
      if (layout.has_segments()) {
        detail::segment_sizes(op, layout)[position] = static_cast<std::uint32_t>(next_use - first);
      }
    } else if constexpr (Traits::kind == Kind::attribute) {
      detail::AttributeTraits<F>::store(Operation(op).context(), field,
                                        op->attributes() + position);
    } else if constexpr (Traits::kind == Kind::region) {
      if (field) Operation(op).region(position).take_blocks(field);
    }
  }

  template <class F>
  static void store_successors([[maybe_unused]] detail::OpData* op,
                               [[maybe_unused]] detail::UseData*& next_use,
                               [[maybe_unused]] std::size_t& index,
                               [[maybe_unused]] const F& field) {
    if constexpr (std::is_same_v<F, Successors>) {
      for (std::size_t i = 0; i < field.size(); ++i)
        store_successors(op, next_use, index, field[i]);
    } else if constexpr (std::is_same_v<F, Successor>) {
      detail::OpSide& side = op->side();
      detail::init_use(side.successors() + index, op, field.impl());
      for (const Value value : field.operands) detail::init_use(next_use++, op, value.impl());
      side.carried_ends()[index] = side.carried_before(index) + field.operands.size();
      ++index;
    }
  }

  template <class F>
  [[gnu::always_inline]] static void collect([[maybe_unused]] Value*& operands,
                                             [[maybe_unused]] Type& type,
                                             [[maybe_unused]] const F& field) {
    if constexpr (detail::FieldTraits<F>::kind == Kind::operand) *operands++ = field;
    if constexpr (detail::FieldTraits<F>::kind == Kind::result) type = field.type();
  }
  template <class F>
  [[gnu::always_inline]] void imply_type([[maybe_unused]] Type& type) const {
    using Traits = detail::FieldTraits<F>;
    if constexpr (Traits::kind == Kind::result &&
                  detail::NamesOneType<typename Traits::Constraint>) {
      if (!type) type = detail::constraint_info<typename Traits::Constraint>.build(context());
    }
  }
  template <class F>
  [[gnu::always_inline]] void store_attribute([[maybe_unused]] std::byte* stored,
                                              [[maybe_unused]] const F& field) const {
    if constexpr (detail::FieldTraits<F>::kind == Kind::attribute)
      detail::AttributeTraits<F>::store(context(), field, stored);
  }

  template <class T, class... F>
  [[gnu::always_inline]] detail::OpData* build_simple(const T& fields, detail::FieldList<F...>) {
    constexpr std::size_t count = detail::placed<T>.layout.operands.fields;
    constexpr std::size_t attribute_bytes = detail::placed<T>.layout.attribute_bytes;
    Value operands[count + 1], *next = operands;
    Type type;
    (collect(next, type, fields.*F::member), ...);
    if constexpr (has_any(T::spec.traits, same_types)) {
      if (!type && operands[0]) type = operands[0].type();
    }
    (imply_type<typename F::Type>(type), ...);
    if constexpr (detail::Infers<T>) {
      if (!type && all_given(operands, count)) {
        InferContext context(T::spec.name, location_, point_.block);
        if (!(accepts(context, fields.*F::member, T::graft_field_names, F::index) && ...)) {
          return nullptr;
        }
        if (type = one_type(fields.infer(context)); !type) return nullptr;
      }
    }
    detail::OpData* op =
        place<count, attribute_bytes>(detail::op_descriptor<T>, detail::id_of<T>, operands, type);
    if constexpr (attribute_bytes != 0) {
      if (op == nullptr) return op;
      (store_attribute(op->attributes() + detail::placed<T>.fields[F::index].position,
                       fields.*F::member),
       ...);
      detail::inserted(detail::lane_of(op), op);
    }
    return op;
  }

  [[gnu::always_inline]] static bool all_given(const Value* operands, std::size_t count) {
    bool given = true;
    for (std::size_t i = 0; i != count; ++i) given &= static_cast<bool>(operands[i]);
    return given;
  }
  static Type one_type(const detail::Inferred& inferred) {
    if (!inferred.ok()) return {};
    detail::require(inferred.types().size() == 1, "infer: give one type per result");
    return inferred.types()[0];
  }

  /// Allocates and inserts a simple op. If it has attributes, the caller stores them and then
  /// notifies the listeners.
  template <std::size_t count, std::size_t attribute_bytes>
  [[gnu::noinline]] detail::OpData* place(const detail::OpDescriptor& descriptor, std::uint64_t id,
                                          const Value* operands, Type type) {
    if (!all_given(operands, count)) [[unlikely]]
      return refuse_null(descriptor.spec.name);
    if (!type) [[unlikely]]
      return refuse_untyped(descriptor.spec.name);
    detail::BlockData* const block = point_.block.impl();
    detail::Lane& lane = detail::lane_of(block);
    const detail::OpInfo* info = detail::info_of(detail::header_of(block), descriptor, id);
    detail::OpData* op = detail::allocate_op(lane, info, attribute_bytes, 1, count, location_);
    detail::init_result(op, 0, type);
    detail::link_op(op, block, point_.next.impl());
    auto* uses = reinterpret_cast<detail::UseData*>(op->attributes() + attribute_bytes);
#pragma GCC unroll 4
    for (std::size_t i = 0; i != count; ++i) detail::init_use(uses + i, op, operands[i].impl());
    if constexpr (attribute_bytes == 0) detail::inserted(lane, op);
    return op;
  }

  template <class T, class... F>
  [[gnu::always_inline]] detail::OpData* build([[maybe_unused]] const T& fields,
                                               detail::FieldList<F...>) {
    constexpr const detail::OpLayout& layout = detail::placed<T>.layout;
    constexpr std::size_t fixed_results = layout.results.fields - layout.results.flexible;
    Survey survey;
    (survey_field(survey, fields.*F::member), ...);
    if (!survey.complete) [[unlikely]]
      return refuse_null(T::spec.name);
    detail::require(layout.is_branch || survey.carried == 0,
                    "create: only the successors of a `branch_like` op carry operands");

    std::conditional_t<layout.results.flexible == 0, std::array<Type, fixed_results>,
                       std::vector<Type>>
        types{};
    if constexpr (layout.results.flexible != 0) types.resize(fixed_results);
    [[maybe_unused]] std::size_t count = 0;
    [[maybe_unused]] const Type same = has_any(T::spec.traits, same_types) && survey.first_operand
                                           ? survey.first_operand.type()
                                           : Type();
    (add_result_types(types, count, fields.*F::member, same), ...);
    bool typed = layout.results.flexible == 0 || !detail::Infers<T> || count > fixed_results;
    for (const Type type : types) typed &= static_cast<bool>(type);
    if (!typed) {
      if constexpr (detail::Infers<T>) {
        InferContext context(T::spec.name, location_, point_.block);
        if (!(accepts(context, fields.*F::member, T::graft_field_names, F::index) && ...)) {
          return nullptr;
        }
        const detail::Inferred inferred = fields.infer(context);
        if (!inferred.ok()) return nullptr;
        if constexpr (layout.results.flexible != 0) {
          types.resize(std::max(inferred.types().size(), fixed_results));
        }
        detail::require(inferred.types().size() == types.size(), "infer: give one type per result");
        std::copy_n(inferred.types().begin(), types.size(), types.begin());
      } else {
        return refuse_untyped(T::spec.name);
      }
    }

    detail::BlockData* const block = point_.block.impl();
    detail::Lane& lane = detail::lane_of(block);
    detail::OpData* op = detail::allocate_op(lane, detail::info_of<T>(detail::header_of(block)),
                                             layout.attribute_bytes, types.size(),
                                             survey.operands + survey.carried, location_);
    for (std::size_t i = 0; i < types.size(); ++i) detail::init_result(op, i, types[i]);
    if constexpr (layout.regions.fields + layout.successors.fields > 0) {
      detail::add_side(lane, op, layout.regions.fields, survey.successors);
    }
    detail::link_op(op, block, point_.next.impl());
    [[maybe_unused]] auto* next_use =
        reinterpret_cast<detail::UseData*>(op->attributes() + layout.attribute_bytes);
    // Moving blocks into a region notifies the listeners, so region fields are stored last, once
    // the op is complete.
    ((detail::FieldTraits<typename F::Type>::kind != Kind::region
          ? store_field(op, next_use, layout, detail::placed<T>.fields[F::index].position,
                        fields.*F::member)
          : void()),
     ...);
    if constexpr (layout.successors.fields > 0) {
      std::size_t index = 0;
      (store_successors(op, next_use, index, fields.*F::member), ...);
    }
    detail::inserted(lane, op);
    if constexpr (layout.regions.fields > 0) {
      ((detail::FieldTraits<typename F::Type>::kind == Kind::region
            ? store_field(op, next_use, layout, detail::placed<T>.fields[F::index].position,
                          fields.*F::member)
            : void()),
       ...);
    }
    return op;
  }

  // A null operand usually comes from an earlier failure, which needs no second message.
  [[gnu::noinline, gnu::cold]] detail::OpData* refuse_null(std::string_view name) const {
    if (!context().impl().has_reported_error) {
      (void)context().error(location_, '\'', name, "' op is given a null operand or successor");
    }
    return nullptr;
  }
  [[gnu::noinline, gnu::cold]] detail::OpData* refuse_untyped(std::string_view name) const {
    (void)context().error(location_, '\'', name, "' op has no `infer`, so give its result a type");
    return nullptr;
  }

  InsertionPoint point_;
  Location location_;
};

/// Restores a builder's insertion point and location at the end of the scope.
class InsertionGuard {
 public:
  explicit InsertionGuard(Builder& builder) : builder_(builder), saved_(builder) {}
  InsertionGuard(Builder& builder, InsertionPoint point) : InsertionGuard(builder) {
    builder.set_insertion_point(point);
  }
  InsertionGuard(const InsertionGuard&) = delete;
  InsertionGuard& operator=(const InsertionGuard&) = delete;
  ~InsertionGuard() { builder_ = saved_; }

 private:
  Builder& builder_;
  Builder saved_;
};

}  // namespace graft

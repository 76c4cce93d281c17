// An op is a plain struct. This turns it into its descriptor.
//
//   struct Broadcast {
//     static constexpr OpSpec spec{"prim.broadcast", pure};
//     Operand<TensorType> input;
//     Array<std::int64_t> axes;         // any other member is an attribute
//     Result<TensorType> output{};
//     GRAFT_FIELDS(Broadcast, input, axes, output);
//   };
//
// Optional members:
//   R infer(InferContext&) const           R is Type or std::vector<Type>, or a FailureOr of one
//   LogicalResult verify(InferContext&) const
//   Value fold(Builder&) const             what replaces the op's one result, or null
//   using Interfaces = Implements<...>
//   using Constant = ...                   the dialect's constant op; see constant.hpp
//   V evaluate(V...) const                 its result for constant operands, by which it folds
#pragma once

#include <graft/ir/op.hpp>

namespace graft {

/// What `infer` and `verify` are given.
class InferContext {
 public:
  InferContext(std::string_view name, Location location, Block block)
      : name_(name), location_(location), parent_(block.parent_op()) {}
  explicit InferContext(Operation op) : name_(op.name()), location_(op.location()), op_(op) {}

  Context& context() const { return (op_ ? op_ : parent_).context(); }
  Program& program() const { return (op_ ? op_ : parent_).program(); }
  Location location() const { return location_; }
  /// The op that is being verified. It is null while `create` infers.
  Operation op() const { return op_; }

  template <DeclaredType T>
  Type type(const T& value) const {
    return context().type(value);
  }
  /// Reports "'name' op ...", and returns failure.
  template <class... Parts>
  LogicalResult error(const Parts&... parts) const {
    return context().error(location_, '\'', name_, "' op ", parts...);
  }

 private:
  std::string_view name_;
  Location location_;
  Operation parent_, op_;
};

namespace detail {

template <class T>
concept Evaluates = requires {
  typename T::Constant;
  &T::evaluate;
};

/// Defined in constant.hpp.
template <class T>
Value fold_op(Operation op, Builder& builder);

/// What `infer` returned, as a list.
class Inferred {
 public:
  Inferred(Type type) : one_(type), ok_(static_cast<bool>(type)) {}
  Inferred(std::vector<Type> types) : many_(std::move(types)) {}
  template <class T>
  Inferred(FailureOr<T> result) : Inferred(result ? Inferred(std::move(*result)) : Type()) {}

  bool ok() const { return ok_; }
  std::span<const Type> types() const { return one_ ? std::span(&one_, 1) : std::span(many_); }

 private:
  Type one_;
  std::vector<Type> many_;
  bool ok_ = true;
};

[[gnu::noinline]] inline LogicalResult check_inferred(Operation op, const Inferred& inferred) {
  if (!inferred.ok()) return failure();
  const std::span<const Type> types = inferred.types();
  if (types.size() != op.num_results()) {
    return op.error("has ", op.num_results(), " results, but infers ", types.size());
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Type type = op.result(i).type();
    if (type != types[i] && !(*type.impl()->descriptor)->compatible(type, types[i])) {
      return op.error("result #", i, " is ", type, ", but its operands give ", types[i]);
    }
  }
  return success();
}

template <class I, class T>
concept Offers = requires { I::template of<T>(); };

template <class I, class T>
inline constexpr I interface_table = [] {
  static_assert(Offers<I, T> || std::is_empty_v<I>,
                "graft: the op lacks a member that one of its Interfaces needs");
  if constexpr (Offers<I, T>) {
    return I::template of<T>();
  } else {
    return I{};
  }
}();

template <std::size_t N>
struct InterfaceList {
  std::array<InterfaceEntry, N> entries{};
  std::array<std::string_view, N> names{};
  std::size_t size = 0;

  template <class I, class T, bool wanted>
  constexpr void add() {
    if constexpr (wanted) {
      names[size] = I::spec.name;
      entries[size++] = {id_of<I>, &interface_table<I, T>};
    }
  }
};

template <class T, class... Listed, class... Candidates>
constexpr auto list_interfaces(Implements<Listed...>, Implements<Candidates...>) {
  InterfaceList<sizeof...(Listed) + sizeof...(Candidates)> list;
  (list.template add<Listed, T, true>(), ...);
  (list.template add<Candidates, T, Offers<Candidates, T>>(), ...);
  return list;
}

template <class T>
struct ListedInterfaces : Implements<> {};
template <class T>
  requires requires { typename T::Interfaces; }
struct ListedInterfaces<T> : T::Interfaces {};
template <class Spec>
struct CandidateInterfaces : Implements<> {};
template <class Spec>
  requires requires { typename Spec::Candidates; }
struct CandidateInterfaces<Spec> : Spec::Candidates {};

template <class T>
inline constexpr auto interfaces_of =
    list_interfaces<T>(ListedInterfaces<T>{}, CandidateInterfaces<decltype(T::spec)>{});

template <class C>
void load_if_declared(Context& context) {
  if constexpr (DeclaredType<C>) context.impl().register_type(type_descriptor<C>);
}
template <class... C>
void load_constraint_types(Context& context) {
  (load_if_declared<C>(context), ...);
}

template <class T, class... F>
constexpr OpDescriptor describe(FieldList<F...>) {
  static_assert(placed<T>.layout.results.flexible <= 1, "graft: an op has at most one Results<>");
  OpDescriptor descriptor{T::spec, T::graft_field_names, placed<T>.fields, placed<T>.layout};
  descriptor.interfaces = {interfaces_of<T>.entries.data(), interfaces_of<T>.size};
  descriptor.interface_names = {interfaces_of<T>.names.data(), interfaces_of<T>.size};
  descriptor.load_types =
      load_constraint_types<typename FieldTraits<typename F::Type>::Constraint...>;
  if constexpr (Infers<T> || Verifies<T>) {
    descriptor.verify = [](Operation op) -> LogicalResult {
      InferContext context(op);
      const T fields = *Op<T>(op.impl());
      if constexpr (Verifies<T>) {
        if (failed(fields.verify(context))) return failure();
      }
      if constexpr (Infers<T>) return check_inferred(op, fields.infer(context));
      return success();
    };
  }
  if constexpr (Folds<T> || Evaluates<T>) descriptor.fold = fold_op<T>;
  return descriptor;
}

template <class T>
inline constexpr OpDescriptor op_descriptor = describe<T>(FieldsOf<T>{});

/// Registers the op on first use.
[[gnu::always_inline]] inline OpInfo* info_of(WindowHeader& header, const OpDescriptor& descriptor,
                                              std::uint64_t id) {
  const std::uint32_t cached =
      header.op_cache[id % WindowHeader::cache_size].load(std::memory_order_acquire);
  OpInfo* info = at_offset<OpInfo>(&header, cached);
  if (cached != 0 && info->fingerprint == descriptor.layout.fingerprint) [[likely]]
    return info;
  return header.context->impl().register_op(descriptor);
}
template <class T>
OpInfo* info_of(WindowHeader& header) {
  return info_of(header, op_descriptor<T>, id_of<T>);
}

template <class... Members>
void load_dialect(Context& context, const Dialect<Members...>*) {
  context.load<Members...>();
}

template <class T>
void load_member(Context& context) {
  if constexpr (DeclaredOp<T>) {
    if constexpr (check_op<T>()) context.impl().register_op(op_descriptor<T>);
  } else if constexpr (DeclaredType<T>) {
    load_if_declared<T>(context);
  } else {
    load_dialect(context, static_cast<const T*>(nullptr));
  }
}

}  // namespace detail

template <class... Members>
void Context::load() {
  (detail::load_member<Members>(*this), ...);
}

template <DeclaredOp T, DeclaredInterface I>
void Context::attach(const I& implementation) {
  static_assert(std::is_trivially_copyable_v<I>,
                "graft: an interface holds only function pointers");
  const std::conditional_t<std::is_empty_v<I>, char, I> table = [&] {
    if constexpr (std::is_empty_v<I>) {
      return '\0';
    } else {
      return implementation;
    }
  }();
  state_.attach(*detail::info_of<T>(*state_.header), detail::id_of<I>, &table, sizeof table);
}

}  // namespace graft

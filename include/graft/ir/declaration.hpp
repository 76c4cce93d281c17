// An op is a plain struct. This header turns that struct into its descriptor.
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
//   Numeric meaning(Numeric...) const      the same, for folding and for proofs; see meaning.hpp
//   static constexpr unsigned latency      its cost to `saturate`, where an addition's is 1
//   static constexpr Syntax syntax, or `print` and `parse`      see syntax.hpp and op_text.hpp
// Passes also use the optional members that control_flow.hpp, memory.hpp and integers.hpp list.
#pragma once

#include <graft/ir/control_flow.hpp>
#include <graft/ir/datum.hpp>
#include <graft/ir/integers.hpp>
#include <graft/ir/memory.hpp>
#include <graft/ir/op.hpp>
#include <graft/ir/op_text.hpp>

namespace graft {

/// The argument of an op's `infer` and `verify`. It creates types and reports errors.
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

template <class T>
concept FoldsByMeaning = requires {
  typename T::Constant;
  Meaning::of<T>();
};

// Defined in constant.hpp.
template <class T>
Value fold_op(Operation op, const ValueRange& operands, Builder& builder);
template <class C>
const ConstantAccess& constant_access();

/// The result of `infer` as a list of types, whichever return type it has.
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

  /// Adds the interface I if it is `wanted`, unless the list has one of that name already.
  template <class I, class T, bool wanted>
  constexpr void add() {
    if constexpr (wanted) {
      for (std::size_t i = 0; i < size; ++i) {
        if (entries[i].id == id_of<I>) return;
      }
      names[size] = I::spec.name;
      entries[size++] = {id_of<I>, &interface_table<I, T>};
    }
  }
};

/// The interfaces that an op implements without listing them, if it has the required members.
using StandardInterfaces =
    Implements<BranchLike, RegionBranch, Speculatable, MemoryEffects, PromotableSlot,
               IntegerConstant, Comparison, Offset, Associative, RangeRule, Meaning>;

template <class T, class... Listed, class... Candidates, class... Standard>
constexpr auto list_interfaces(Implements<Listed...>, Implements<Candidates...>,
                               Implements<Standard...>) {
  InterfaceList<sizeof...(Listed) + sizeof...(Candidates) + (Offers<Standard, T> + ...)> list;
  (list.template add<Listed, T, true>(), ...);
  (list.template add<Candidates, T, Offers<Candidates, T>>(), ...);
  (list.template add<Standard, T, Offers<Standard, T>>(), ...);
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
inline constexpr auto interfaces_of = list_interfaces<T>(
    ListedInterfaces<T>{}, CandidateInterfaces<decltype(T::spec)>{}, StandardInterfaces{});

template <class C>
void load_if_declared(Context& context) {
  if constexpr (DeclaredType<C>) context.impl().register_type(type_descriptor<C>);
}
template <class... C>
void load_constraint_types(Context& context) {
  (load_if_declared<C>(context), ...);
}

/// Sets the result types of an op that has none yet. Returns false if inference failed, and so has
/// reported an error.
[[gnu::noinline]] inline bool give_result_types(Operation op, const Inferred& inferred) {
  if (!inferred.ok()) return false;
  require(inferred.types().size() == op.num_results(), "infer: give one type per result");
  for (std::size_t i = 0; i < op.num_results(); ++i) init_result(op.impl(), i, inferred.types()[i]);
  return true;
}

template <class T, class... F>
void forget_result_types(T& fields, FieldList<F...>) {
  const auto forget = []<class M>([[maybe_unused]] M& field) {
    if constexpr (FieldTraits<M>::kind == FieldKind::result) field = M();
  };
  (forget(fields.*F::member), ...);
}

template <class T>
[[gnu::noinline]] Inferred infer_op(Operation op, bool results_have_types) {
  InferContext context(op);
  T fields = *Op<T>(op.impl());
  if (!results_have_types) forget_result_types(fields, FieldsOf<T>{});
  return fields.infer(context);
}

template <class T>
inline constexpr OpSyntax op_syntax = [] {
  OpSyntax syntax;
  if constexpr (HasFormat<T>) {
    if constexpr (check_format<format_of<T>.mistake>()) {
      syntax = {T::syntax.text, format_of<T>.elements.data(), format_of<T>.size};
    }
  } else {
    syntax.print = [](Operation op, OpWriter& out) { op.cast<T>()->print(out); };
    syntax.parse = [](OpReader& in) -> bool { return T::parse(in); };
  }
  if constexpr (requires(const T& op) { op.fits_syntax(); })
    syntax.fits = [](Operation op) -> bool { return op.cast<T>()->fits_syntax(); };
  return syntax;
}();

template <class T, class... F>
constexpr OpDescriptor describe(FieldList<F...>) {
  static_assert(placed<T>.layout.successors.flexible <= 1,
                "graft: an op has at most one Successors");
  static_assert(placed<T>.layout.results.flexible <= 1, "graft: an op has at most one Results<>");
  OpDescriptor descriptor{T::spec, T::graft_field_names, placed<T>.fields, placed<T>.layout};
  descriptor.interfaces = {interfaces_of<T>.entries.data(), interfaces_of<T>.size};
  descriptor.interface_names = {interfaces_of<T>.names.data(), interfaces_of<T>.size};
  descriptor.load_types =
      load_constraint_types<typename FieldTraits<typename F::Type>::Constraint...>;
  if constexpr (Infers<T> || Verifies<T>) {
    descriptor.verify = [](Operation op) -> LogicalResult {
      if constexpr (Verifies<T>) {
        InferContext context(op);
        if (failed(Op<T>(op.impl())->verify(context))) return failure();
      }
      if constexpr (Infers<T>) return check_inferred(op, infer_op<T>(op, true));
      return success();
    };
  }
  if constexpr (Infers<T>) descriptor.infer = infer_op<T>;
  if constexpr (Folds<T> || Evaluates<T> || FoldsByMeaning<T>) descriptor.fold = fold_op<T>;
  if constexpr (requires {
                  requires DeclaredOp<typename T::Constant> &&
                               !std::is_same_v<T, typename T::Constant>;
                })
    descriptor.constants = constant_access<typename T::Constant>;
  if constexpr (requires { std::integral_constant<unsigned, T::latency>{}; })
    descriptor.latency = T::latency;
  if constexpr (HasFormat<T> || PrintsItself<T>) descriptor.syntax = &op_syntax<T>;
  return descriptor;
}

template <class T>
inline constexpr OpDescriptor op_descriptor = describe<T>(FieldsOf<T>{});

/// Returns the context's record of the op kind, which is registered on first use.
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

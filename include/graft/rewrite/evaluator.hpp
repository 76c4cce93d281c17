// Computes the conditions, attributes and constants of a descriptor, and builds its new ops, once
// its pattern has matched.
#pragma once

#include <graft/ir/dynamic_op.hpp>
#include <graft/ir/scratch.hpp>
#include <graft/rewrite/descriptor.hpp>

namespace graft::detail {

/// Keeps a slot for each term, which holds what a term of the pattern matched, or the value built
/// for a term of the replacement.
class RuleEvaluator {
 public:
  using Kind = RuleTerm::Kind;

  RuleEvaluator(const RuleDescriptor& rule, Context& context)
      : rule_(rule), context_(context), slots_(rule.terms.size()) {}
  RuleEvaluator(const RuleEvaluator&) = delete;
  RuleEvaluator& operator=(const RuleEvaluator&) = delete;
  virtual ~RuleEvaluator() = default;

  const RuleDescriptor& rule() const { return rule_; }
  /// The message of a called function that threw, or empty. A rule in text can pass arguments that
  /// the function's author never expected.
  const std::string& failed_call() const { return failed_call_; }
  Datum& slot(TermId id) { return slots_[id]; }
  [[gnu::always_inline]] Value value_at(TermId id) const { return std::get<Value>(slots_[id]); }

  /// True where a computation had no result, as in a division by zero. The rule does not apply
  /// there.
  Numeric undefined;
  /// The types of the matched op's results.
  boost::container::small_vector<Type, 2> root_types;

  /// Whether the types that the pattern states are right, and the condition holds.
  Numeric applies() {
    undefined = false;
    for (const TermId id : rule_.preorder) {
      if (rule_[id].type != no_term && !has_type(id)) return false;
    }
    if (rule_.condition == no_term) return true;
    const Numeric holds = number(rule_.condition);
    return holds && !undefined;
  }

  /// Whether a leaf of the pattern accepts what has been put in its slot.
  Numeric accepts(TermId id) {
    const RuleTerm& term = rule_[id];
    if (term.kind == Kind::wildcard || term.binder == id) return true;
    const Datum wanted = compute(id);
    return wanted.index() == slots_[id].index() ? same_datum(slots_[id], wanted) : false;
  }

  /// Evaluates a term that builds no op. Returns an empty Datum for a literal that this context
  /// cannot parse.
  Datum compute(TermId id) {
    const RuleTerm& term = rule_[id];
    switch (term.kind) {
      case Kind::variable: return slots_[term.binder];
      case Kind::number: return term.number;
      case Kind::attribute: return read_literal(term);
      default: return term.function ? call_function(id) : call_builtin(id);
    }
  }

  /// Builds the replacement, and appends its values to `values`. Returns false if they cannot be
  /// built, or if their types differ from `root_types`.
  template <class Values>
  bool build_replacement(Builder& builder, Values& values) {
    const TermId id = rule_.replacement;
    const RuleTerm& term = rule_[id];
    if (term.kind == Kind::op && term.result == 0 && root_types.size() != 1) {
      const Operation op = build_op(builder, id);
      if (!op) return false;
      for (const Value result : op.results()) values.push_back(result);
    } else if (term.kind == Kind::list) {
      for (const TermId each : term.arguments) {
        values.push_back(build(builder, each, values.size()));
        if (!values.back()) return false;
      }
    } else if (term.sort == Sort::values) {
      const Datum range = compute(id);
      if (range.index() != Sort::values) return false;
      for (const Value value : std::get<ValueRange>(range)) values.push_back(use(value));
    } else {
      values.push_back(build(builder, id));
      if (!values.back()) return false;
    }
    return std::ranges::equal(values, root_types, {}, &Value::type);
  }

  /// Creates the op of a term, whose operands are in its arguments' slots. Returns null on failure.
  [[gnu::noinline]] Operation create_op(Builder& builder, TermId id) {
    const RuleTerm& term = rule_[id];
    OpParts parts(context_, *term.op, term.op_id);
    if (!store_attributes(id, parts.attributes())) return {};
    for (const TermId argument : term.arguments) {
      const FieldInfo& field = term.op->fields[rule_[argument].field];
      if (field.kind != FieldKind::operand) continue;
      if (field.arity == Arity::one) {
        parts.add_operands(field, {value_at(argument)});
      } else if (rule_[argument].kind == Kind::list) {
        std::vector<Value> values;
        values.reserve(rule_[argument].arguments.size());
        for (const TermId element : rule_[argument].arguments) values.push_back(value_at(element));
        parts.add_operands(field, values);
      } else {
        std::vector<Value> values = std::get<ValueRange>(slots_[argument]).to_vector();
        for (Value& value : values) value = use(value);
        parts.add_operands(field, values);
      }
    }
    const Type stated = term.type != no_term ? type(term.type) : Type();
    if (term.type != no_term && !stated) return {};
    return parts.create(builder, {&stated, stated ? 1U : 0U},
                        {root_types.data(), root_types.size()});
  }

  /// Stores a new op's attributes in `attributes`, which must be zeroed. Returns false if one
  /// cannot be computed.
  bool store_attributes(TermId id, std::byte* attributes) {
    const RuleTerm& term = rule_[id];
    if (term.defaults != nullptr) term.defaults(context_, attributes);
    for (const TermId argument : term.arguments) {
      const FieldInfo& field = term.op->fields[rule_[argument].field];
      if (field.attribute == nullptr) continue;
      Datum datum = compute(argument);
      if (auto* number = std::get_if<Numeric>(&datum)) {
        *number = fitted(*number, field.attribute->format);
        if (!number->is_known()) {
          needs_known();
          return false;
        }
      }
      if (datum.index() == 0 || undefined.is_true()) return false;
      store_datum(*field.attribute, datum, attributes + field.position);
    }
    return true;
  }

  /// Returns the type and the value of a new constant. The type is null if it cannot be built.
  std::pair<Type, Datum> compute_constant(TermId id, std::size_t root_result = 0) {
    const RuleTerm& term = rule_[id];
    const Type wanted = term.type != no_term              ? type(term.type)
                        : term.like != no_term            ? use(value_at(term.like)).type()
                        : root_result < root_types.size() ? root_types[root_result]
                                                          : Type();
    Datum datum = compute(term.arguments[0]);
    if (!wanted || datum.index() == 0) return {};
    if (auto* number = std::get_if<Numeric>(&datum)) {
      const NumberFormat format = term.constants->format(wanted);
      if (!format) return {};
      *number = fitted(*number, format);
    }
    return {undefined.is_true() ? Type() : wanted, datum};
  }

 protected:
  // These hooks are where the prover, the e-graph and conversions differ from plain rewriting.

  virtual Value use(Value value) { return value; }
  virtual Numeric has_one_use(TermId /*call*/, Value value) { return value.has_one_use(); }
  virtual Datum invoke(TermId call, std::span<const Datum> arguments) try {
    const RuleFunction& function = *rule_[call].function;
    return function.call(function.object, context_, arguments.data());
  } catch (const std::logic_error& error) {
    failed_call_ = concat("makes '", rule_[call].function->name, "' fail: ", error.what());
    return {};
  }
  virtual Value create_constant(Builder& builder, const ConstantAccess& constants, Type type,
                                const Datum& datum) {
    return constants.create(builder, type, datum);
  }
  /// Called when a concrete number is needed, but the number is symbolic.
  virtual void needs_known() {}

  Context& context() const { return context_; }

  /// Builds one value of the replacement. Returns null if it cannot be built.
  Value build(Builder& builder, TermId id, std::size_t root_result = 0) {
    const RuleTerm& term = rule_[id];
    Value value;
    if (term.kind == Kind::op) {
      const Operation op = build_op(builder, id);
      if (op && term.result < op.num_results()) value = op.result(term.result);
    } else if (term.kind == Kind::constant) {
      const auto [type, datum] = compute_constant(id, root_result);
      if (type) value = create_constant(builder, *term.constants, type, datum);
    } else if (const Datum datum = compute(id); datum.index() == Sort::value) {
      if (std::get<Value>(datum)) value = use(std::get<Value>(datum));
    }
    slots_[id] = value;
    return value;
  }

 private:
  // An untyped constant is built after its siblings, since one of them gives it its type.
  bool build_arguments(Builder& builder, const RuleTerm& term) {
    for (const bool untyped_constants : {false, true}) {
      for (const TermId id : term.arguments) {
        const RuleTerm& argument = rule_[id];
        if ((argument.kind == Kind::constant && argument.type == no_term) != untyped_constants)
          continue;
        if (argument.kind == Kind::list) {
          if (!build_arguments(builder, argument)) return false;
        } else if (argument.sort == Sort::values) {
          slots_[id] = compute(id);
          if (slots_[id].index() != Sort::values) return false;
        } else if (argument.sort == Sort::value && !build(builder, id)) {
          return false;
        }
      }
    }
    return true;
  }
  Operation build_op(Builder& builder, TermId id) {
    return build_arguments(builder, rule_[id]) ? create_op(builder, id) : Operation();
  }

  /// Converts `number` to `format`. In a rule in text, a float that does not convert exactly to an
  /// integer makes the result undefined.
  Numeric fitted(const Numeric& number, NumberFormat format) {
    const Numeric result = number.converted(format);
    if (!rule_.is_compiled && number.format().is_float() && !format.is_float())
      undefined = undefined || result.converted(number.format()) != number;
    return result;
  }

  Type type(TermId id) {
    const Datum datum = compute(id);
    return datum.index() == Sort::type ? std::get<Type>(datum) : Type();
  }
  Numeric number(TermId id) {
    const Datum datum = compute(id);
    return datum.index() == Sort::number ? std::get<Numeric>(datum) : no_result();
  }
  Numeric no_result() {
    undefined = true;
    return 0;
  }

  /// Whether the term has the type that the pattern states. A built-in scalar type also matches the
  /// containers of such numbers.
  bool has_type(TermId id) {
    const Type wanted = type(rule_[id].type);
    const Type actual = id == rule_.pattern ? root_types.at(0) : value_at(id).type();
    if (!wanted || wanted == actual) return static_cast<bool>(wanted);
    const auto is_scalar = [](Type type) {
      return type.is<IntegerType>() || type.is<IndexType>() || type.is<FloatType>() ||
             type.is<BFloat16Type>();
    };
    if (!is_scalar(wanted) || is_scalar(actual)) return false;
    const NumberFormat format = number_format(wanted), held = number_format(actual);
    return format && (format == held || (format.width == 1 && held.width == 1));
  }

  [[gnu::noinline]] Datum read_literal(const RuleTerm& term) {
    const AttributeInfo& info = *term.sort.info;
    if (is_enum(info))
      return StoredAttribute{&info, reinterpret_cast<const std::byte*>(&term.enum_bits)};
    std::vector<std::uint64_t> words(info.size / 8 + 1);
    TextReader in(context_, term.text);
    if (!info.parse(in, reinterpret_cast<std::byte*>(words.data()))) return {};
    return load_datum(info, context_.impl().interner.intern(words.data(), info.size)->bytes());
  }

  [[gnu::noinline]] Datum call_function(TermId id) {
    boost::container::small_vector<Datum, 4> arguments;
    for (const TermId argument : rule_[id].arguments) {
      arguments.push_back(compute(argument));
      if (arguments.back().index() == 0 || undefined.is_true()) return {};
    }
    return invoke(id, {arguments.data(), arguments.size()});
  }

  /// Evaluates a short-circuited operand, which can be undefined only where `is_reached` holds.
  Numeric number_if(const Numeric& is_reached, TermId id) {
    if (is_reached.is_false()) return false;
    const Numeric before = std::exchange(undefined, false);
    const Numeric result = number(id);
    undefined = before || (is_reached && undefined);
    return result;
  }

  [[gnu::noinline]] Datum call_builtin(TermId id) {
    const Builtin builtin = *rule_[id].builtin;
    const std::vector<TermId>& arguments = rule_[id].arguments;
    const Datum first = compute(arguments[0]);
    if (const auto* value = std::get_if<Value>(&first); value != nullptr && *value) {
      if (builtin == Builtin::type) return value->type();
      if (builtin == Builtin::one_use) return has_one_use(id, *value);
      const NumberFormat format = number_format(value->type());
      return format ? ask_format(builtin, format) : no_result();
    }
    if (first.index() != Sort::number) {
      const Datum second = compute(arguments.back());
      if (first.index() <= Sort::value || first.index() != second.index()) return {};
      return Numeric(same_datum(first, second).is_true() == (builtin == Builtin::eq));
    }
    const auto& a = std::get<Numeric>(first);
    switch (builtin) {
      case Builtin::logical_and: return a && number_if(a, arguments[1]);
      case Builtin::logical_or: return a || number_if(!a, arguments[1]);
      case Builtin::conditional: {
        const Numeric chosen = number_if(a, arguments[1]);
        return choose(a, chosen, number_if(!a, arguments[2]));
      }
      default: return on_numbers(builtin, a, arguments.size() == 2 ? number(arguments[1]) : a);
    }
  }

  Numeric on_numbers(Builtin builtin, Numeric a, Numeric b) {
    using enum Builtin;
    const BuiltinInfo::Takes takes = info_of(builtin).takes;
    if (takes == BuiltinInfo::format) return ask_format(builtin, a.format());
    if (takes == BuiltinInfo::integers && (a.format().is_float() || b.format().is_float()))
      return no_result();
    if (is_any_of(builtin, shift_left, shift_right))
      undefined = undefined || b < 0 || b >= (a + b).format().width;
    if (is_any_of(builtin, div, mod, log2, is_power_of_two, as_unsigned)) Numeric::unify(a, b);
    if (is_any_of(builtin, div, mod) && !b.format().is_float()) undefined = undefined || b == 0;
    switch (builtin) {
      case negate: return -a;
      case bit_not: return ~a;
      case logical_not: return !a;
      case mul: return a * b;
      case div: return a / b;
      case mod: return a % b;
      case add: return a + b;
      case sub: return a - b;
      case shift_left: return a << b;
      case shift_right: return a >> b;
      case lt: return a < b;
      case le: return a <= b;
      case gt: return a > b;
      case ge: return a >= b;
      case eq: return a == b;
      case ne: return a != b;
      case bit_and: return a & b;
      case bit_xor: return a ^ b;
      case bit_or: return a | b;
      case log2: return highest_bit(a);
      case is_power_of_two: return has_one_bit(a);
      case as_unsigned: return a.as_unsigned();
      default: return call_numeric_function(builtin, a, b);
    }
  }
  /// Evaluates the builtins that call a function of the same name, and `wide`. It stands apart from
  /// `on_numbers`, whose `using enum` hides those functions.
  static Numeric call_numeric_function(Builtin builtin, const Numeric& a, const Numeric& b) {
    switch (builtin) {
      case Builtin::floor_div: return floor_div(a, b);
      case Builtin::floor_mod: return floor_mod(a, b);
      case Builtin::min: return min(a, b);
      case Builtin::max: return max(a, b);
      case Builtin::abs: return abs(a);
      case Builtin::is_nan: return is_nan(a);
      default:
        if (a.format().width == 64) return a;
        return a.converted(a.format().is_float() ? NumberFormat::ieee(64)
                                                 : NumberFormat::signed_integer(64));
    }
  }

  const RuleDescriptor& rule_;
  Context& context_;
  boost::container::small_vector<Datum, 16> slots_;
  std::string failed_call_;
};

}  // namespace graft::detail

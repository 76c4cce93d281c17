// Dialect conversion: rewrites until no illegal op is left, and lets types change on the way.
//
//   %s = old.add %a, %b : old.int    =>    %s = new.add %a, %b : i32
//   other.use %s                           %t = builtin.unrealized_conversion_cast %s
//                                          other.use %t
//
// The patterns are the ordinary ones. A rule's operands and result types are converted for it; a
// C++ pattern asks with `rewriter.converted(...)`. Where converted and unconverted code meet, the
// driver puts a cast, and removes those that cancel. There is no rollback: after a failure the IR
// is valid but partly converted.
#pragma once

#include <functional>
#include <graft/rewrite/applier.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace graft {

/// The cast that a conversion puts between converted and unconverted code.
struct CastOp {
  static constexpr OpSpec spec{"builtin.unrealized_conversion_cast", pure,
                               "Stands between converted and unconverted code."};
  Operands<> inputs{};
  Results<> outputs{};
  GRAFT_FIELDS(CastOp, inputs, outputs);
  static constexpr Syntax syntax{"($inputs `:` type($inputs))? `to` type($outputs)"};
};

/// Maps one type to one type, or to several.
class TypeConverter {
 public:
  /// Adds a conversion. `convert` returns a null Type for a type that it does not handle. The last
  /// one added is tried first. A type that none handles is unchanged, except that the inputs and
  /// results of a function type are converted.
  TypeConverter& add(std::function<Type(Type)> convert) {
    return add_expansion([convert = std::move(convert)](Type type) -> Expansion {
      const Type converted = convert(type);
      return converted ? Expansion({converted}) : std::nullopt;
    });
  }

  using Expansion = std::optional<std::vector<Type>>;
  /// Adds a one-to-many conversion. `expand` returns any number of types that together replace one,
  /// or `nullopt` for a type that it does not handle.
  TypeConverter& add_expansion(std::function<Expansion(Type)> expand) {
    conversions_.push_back(std::move(expand));
    return *this;
  }

  /// Adds a function that builds real ops for a cast that is left at the end. It returns a null
  /// Value for a cast that it does not handle.
  TypeConverter& on_cast(std::function<Value(Builder&, Value, Type)> materialize) {
    materializers_.push_back(std::move(materialize));
    return *this;
  }

  /// Returns the converted type. A type that expands to several types, or to none, is unchanged.
  Type convert(Type type) const {
    const std::vector<Type> types = expand(type);
    return types.size() == 1 ? types[0] : type;
  }

  /// Returns the types that replace `type`.
  [[gnu::noinline]] std::vector<Type> expand(Type type) const {
    for (auto each = conversions_.rbegin(); each != conversions_.rend(); ++each) {
      if (Expansion types = (*each)(type)) return std::move(*types);
    }
    const FunctionType* function = type.as<FunctionType>();
    if (function == nullptr) return {type};
    const auto expand_all = [&](const Array<Type>& types) {
      std::vector<Type> all;
      for (const Type each : types) std::ranges::copy(expand(each), std::back_inserter(all));
      return all;
    };
    return {type.context().type(
        FunctionType{expand_all(function->inputs), expand_all(function->results)})};
  }

  bool is_legal(Type type) const { return expand(type) == std::vector{type}; }

  /// Whether no operand, result, block argument or Type attribute of the op would be converted.
  [[gnu::noinline]] bool is_legal(Operation op) const {
    const auto stay = [&](ValueRange values) {
      return std::all_of(values.begin(), values.end(),
                         [&](Value value) { return is_legal(value.type()); });
    };
    bool legal = stay(op.operands()) && stay(op.results());
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) legal = legal && stay(block.arguments());
    }
    if (!op.is_registered()) return legal;
    for (const detail::FieldInfo& field : op.impl()->info->descriptor->fields) {
      if (field.attribute == nullptr || field.attribute->is_optional ||
          field.attribute->description != detail::AttributeTraits<Type>::description) {
        continue;
      }
      const Type type = detail::load_attribute<Type>(op.impl()->attributes() + field.position);
      legal = legal && (!type || is_legal(type));
    }
    return legal;
  }

  /// Tries the functions of `on_cast`, the last added first. Returns null if none builds a value.
  Value materialize(Builder& builder, Value value, Type type) const {
    for (auto each = materializers_.rbegin(); each != materializers_.rend(); ++each) {
      if (const Value made = (*each)(builder, value, type)) return made;
    }
    return {};
  }

 private:
  std::vector<std::function<Expansion(Type)>> conversions_;
  std::vector<std::function<Value(Builder&, Value, Type)>> materializers_;
};

/// Says which ops are legal after a conversion. An entry for an op overrides one for its dialect,
/// and a later entry overrides an earlier one. An op that is marked legal also needs legal types.
class ConversionTarget {
 public:
  using Test = std::function<bool(Operation)>;

  /// Marks the op or the dialect called `name` as legal. With a `test`, the ops that fail it are
  /// illegal.
  ConversionTarget& legal(std::string name, Test test = {}) {
    verdicts_.insert(verdicts_.begin(), {std::move(name), true, std::move(test)});
    return *this;
  }
  ConversionTarget& illegal(std::string name) {
    verdicts_.insert(verdicts_.begin(), {std::move(name), false, {}});
    return *this;
  }
  template <DeclaredOp T>
  ConversionTarget& legal(Test test = {}) {
    return legal(std::string(T::spec.name), std::move(test));
  }
  template <DeclaredOp T>
  ConversionTarget& illegal() {
    return illegal(std::string(T::spec.name));
  }

  /// Returns `nullopt` if neither the op nor its dialect has an entry.
  [[gnu::noinline]] std::optional<bool> is_legal(Operation op) const {
    for (const std::string_view name : {op.name(), op.name().substr(0, op.name().find('.'))}) {
      for (const Verdict& verdict : verdicts_) {
        if (verdict.name == name) return verdict.legal && (!verdict.test || verdict.test(op));
      }
    }
    return std::nullopt;
  }

 private:
  struct Verdict {
    std::string name;
    bool legal;
    Test test;
  };
  std::vector<Verdict> verdicts_;
};

namespace detail {

class ConversionDriver final : TypeBridge, Applier {
 public:
  ConversionDriver(Operation root, const ConversionTarget& target, const PatternSet& patterns,
                   const TypeConverter& types, const RewriteOptions& options, bool full)
      : Applier(root, patterns, options, this), target_(target), types_(types), full_(full) {}

  [[gnu::noinline]] LogicalResult run() {
    queue_all(true);
    while (const Operation op = worklist_.pop()) {
      if (out_of_rewrites()) return success();
      focus(op);
      if (op.is<CastOp>() || legality(op) == true) continue;
      if (try_patterns(op) == Outcome::failed) return failure();
    }
    resolve_casts();
    return report_leftovers();
  }

 private:
  std::optional<bool> legality(Operation op) const {
    const std::optional<bool> said = target_.is_legal(op);
    return said == true ? types_.is_legal(op) : said;
  }

  void op_inserted(Operation op) override {
    roots_.moved(op);
    op_modified(op);
  }
  void op_erased(Operation op) override {
    forget(op);
    roots_.forget(op);
  }
  void op_modified(Operation op) override {
    if (is_inside_root(op)) worklist_.push(op);
  }
  // The users of a partial replacement are reported as modified.
  void value_replaced(const Replacement& replacement) override {
    if (!replacement.all_uses) return;
    for (const Use use : replacement.from.uses()) {
      if (!use.user().is<CastOp>()) op_modified(use.user());
    }
  }

  static bool is_simple_cast(Operation op) {
    return op.is<CastOp>() && op.num_operands() == 1 && op.num_results() == 1;
  }
  /// Follows a chain of casts back from `value` to a value of `type`. Returns null if there is none
  /// within 64 casts.
  static Value uncast(Value value, Type type) {
    for (int steps = 0; value.type() != type; ++steps) {
      if (!is_simple_cast(value.defining_op()) || steps == 64) return {};
      value = value.defining_op().operand(0);
    }
    return value;
  }

  Type convert(Type type) override { return types_.convert(type); }
  Value bridge(Builder& builder, Value value, Type type) override {
    if (const Value original = uncast(value, type)) return original;
    return builder.create(CastOp{{value}, {type}}).result();
  }

  std::vector<Type> expand(Type type) override { return types_.expand(type); }
  std::vector<Value> split(Builder& builder, Value value, const std::vector<Type>& types) override {
    if (types.size() == 1) return {bridge(builder, value, types[0])};
    if (const auto parts = parts_of(value, types)) return *parts;
    if (types.empty()) return {};
    return builder.create(CastOp{{value}, types}).results().to_vector();
  }
  Value join(Builder& builder, ValueRange parts, Type type) override {
    if (parts.size() == 1) return bridge(builder, parts[0], type);
    return builder.create(CastOp{parts, {type}}).result();
  }

  /// Returns the operands of the cast that defines `value`, if they have these types.
  static std::optional<std::vector<Value>> parts_of(Value value, const std::vector<Type>& types) {
    const Operation cast = value.defining_op<CastOp>();
    if (!cast || cast.num_results() != 1 || cast.operands().types() != types) return std::nullopt;
    return cast.operands().to_vector();
  }

  /// Bypasses the casts that cancel, erases the unused ones, and materialises the rest.
  void resolve_casts() {
    std::vector<Operation> casts;
    root_.walk<CastOp>([&](Operation cast) {
      if (cast != root_ && (cast.num_operands() == 1 || cast.num_results() == 1))
        casts.push_back(cast);
    });
    for (const Operation cast : casts) {
      if (is_simple_cast(cast)) {
        const Value original = uncast(cast.operand(0), cast.result().type());
        if (original) cast.result().replace_all_uses_with(original);
      } else if (cast.num_operands() == 1) {
        const auto parts = parts_of(cast.operand(0), cast.results().types());
        for (std::size_t i = 0; parts && i < parts->size(); ++i)
          cast.result(i).replace_all_uses_with((*parts)[i]);
      }
    }
    const auto erase_unused = [](Operation cast) {
      if (cast.is_used()) return false;
      cast.erase();
      return true;
    };
    std::reverse(casts.begin(), casts.end());
    while (std::erase_if(casts, erase_unused) > 0) continue;
    for (const Operation cast : casts) {
      if (!is_simple_cast(cast)) continue;
      Builder builder = Builder::before(cast);
      if (const Value made = types_.materialize(builder, cast.operand(0), cast.result().type()))
        cast.replace_with(made);
    }
  }

  /// Reports one error for each op name that still has illegal ops.
  LogicalResult report_leftovers() const {
    struct Leftover {
      Operation first;
      std::size_t count;
    };
    std::vector<Leftover> left;
    std::unordered_map<std::string_view, std::size_t> places;
    root_.walk_preorder([&](Operation op) {
      const std::optional<bool> legal = op.is<CastOp>() ? target_.is_legal(op) : legality(op);
      if (op == root_ || legal.value_or(!full_)) return;
      const auto [place, is_new] = places.try_emplace(op.name(), left.size());
      if (is_new) left.push_back({op, 0});
      ++left[place->second].count;
    });
    // The casts around an unconverted op only follow from it, so they are not reported with it.
    if (left.size() > 1)
      std::erase_if(left, [](const Leftover& kind) { return kind.first.is<CastOp>(); });
    for (const auto& [op, count] : left) {
      (void)op.error("is not legal, and no pattern converted it: ",
                     op.context().type(FunctionType{op.operands().types(), op.results().types()}),
                     count > 1 ? concat(" (and ", count - 1, " more)") : "");
    }
    return success(left.empty());
  }

  const ConversionTarget& target_;
  const TypeConverter& types_;
  bool full_;
};

}  // namespace detail

/// Converts the ops inside `root`. Fails, and names them, if illegal ops are left.
inline LogicalResult apply_partial_conversion(Operation root, const ConversionTarget& target,
                                              const PatternSet& patterns,
                                              const TypeConverter& types = {},
                                              const RewriteOptions& options = {}) {
  return detail::ConversionDriver(root, target, patterns, types, options, false).run();
}

/// Like `apply_partial_conversion`, but every op that is left must be marked legal, casts included.
inline LogicalResult apply_full_conversion(Operation root, const ConversionTarget& target,
                                           const PatternSet& patterns,
                                           const TypeConverter& types = {},
                                           const RewriteOptions& options = {}) {
  return detail::ConversionDriver(root, target, patterns, types, options, true).run();
}

}  // namespace graft

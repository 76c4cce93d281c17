// The `scf` dialect: MLIR's structured control flow. Regions may use values from outside.
#pragma once

#include <graft/dialect/arith/integer_ops.hpp>

namespace graft::scf {

/// `scf.yield`: ends a region, and passes values to the op around it.
struct Yield {
  static constexpr OpSpec spec{"scf.yield", pure | terminator,
                               "Ends a region, and gives its values."};
  Operands<> values{};
  GRAFT_FIELDS(Yield, values);
  static constexpr Syntax syntax{"attr-dict ($values `:` type($values))?"};
};

/// `scf.condition`: the loop test that ends the first region of `scf.while`.
struct Condition {
  static constexpr OpSpec spec{"scf.condition", pure | terminator,
                               "Ends the first region of `scf.while`. `args` go to the second if "
                               "`condition` is true, and else are the results."};
  Operand<I1> condition;
  Operands<> args{};
  GRAFT_FIELDS(Condition, condition, args);
  static constexpr Syntax syntax{"`(` $condition `)` attr-dict ($args `:` type($args))?"};
};

namespace detail {

/// Returns the operands of the terminator of a single-block region.
inline ValueRange yielded(Region region) { return region.front().back().operands(); }

inline bool ends_in_yield(Region region) {
  return region.has_one_block() && region.front().back().is<Yield>();
}

[[gnu::noinline]] inline LogicalResult check_types(InferContext& context, std::string_view what,
                                                   ValueRange values, ValueRange wanted) {
  if (have_same_types(values, wanted)) return success();
  return context.error("needs (", TextWriter().list(wanted.types()).view(), ") as ", what,
                       ", but has (", TextWriter().list(values.types()).view(), ")");
}

inline LogicalResult check_yield(InferContext& context, Region region, ValueRange wanted) {
  if (!ends_in_yield(region))
    return context.error("needs a region of one block that ends with 'scf.yield'");
  return check_types(context, "what it yields", yielded(region), wanted);
}

/// Adds the `scf.yield` with no operands that the custom syntax may leave out.
inline void add_implicit_yield(OpReader& in) {
  const Region region = in.last_region();
  const Block block = region.empty() ? region.add_block() : region.back();
  if (!block.terminator()) Builder(block, in.location()).create(Yield{});
}

/// Writes `(%argument = %initial, ...)`.
inline void print_assignments(OpWriter& out, ValueRange arguments, ValueRange initial) {
  out << '(';
  for (std::size_t i = 0; i < initial.size(); ++i)
    out << (i == 0 ? "" : ", ") << arguments[i] << " = " << initial[i];
  out << ')';
}

inline bool parse_assignments(OpReader& in, std::vector<OpReader::Argument>& arguments,
                              FieldRef initial) {
  return in.text.expect("(") && in.text.list(")", [&] {
    return in.argument(arguments.emplace_back()) && in.text.expect("=") && in.operand(initial);
  });
}

}  // namespace detail

/// `scf.if`: runs one of two regions, and returns what it yields.
struct If {
  static constexpr OpSpec spec{"scf.if", effects_of_regions,
                               "Runs one of two regions, and gives what it yields. With no "
                               "results, the second may be empty."};
  Operand<I1> condition;
  RegionField then_region{}, else_region{};
  Results<> results{};
  GRAFT_FIELDS(If, condition, then_region, else_region, results);

  LogicalResult verify(InferContext& context) const {
    if (else_region.empty() && !results.empty())
      return context.error("has results, and so needs an else region");
    for (const Region region : {Region(then_region), Region(else_region)}) {
      if (region.empty() && region == else_region) continue;
      if (failed(detail::check_yield(context, region, results))) return failure();
      if (region.front().num_arguments() != 0)
        return context.error("needs regions with no arguments");
    }
    return success();
  }

  std::vector<RegionEdge> region_edges() const {
    const std::optional<std::int64_t> known = integer_value(condition);
    std::vector<RegionEdge> edges;
    for (const Region region : {Region(then_region), Region(else_region)}) {
      if (known && (*known != 0) != (region == then_region)) continue;
      edges.push_back({{}, region.empty() ? Region() : region});
      if (!region.empty()) edges.push_back({region, {}, detail::yielded(region), results});
    }
    return edges;
  }

  bool fits_syntax() const {
    return detail::ends_in_yield(then_region) &&
           (else_region.empty() || detail::ends_in_yield(else_region));
  }
  void print(OpWriter& out) const {
    out << ' ' << condition;
    if (!results.empty()) (out << " -> (").types(results) << ')';
    (out << ' ').region(then_region, {.implicit_terminator = true});
    if (!else_region.empty()) (out << " else ").region(else_region, {.implicit_terminator = true});
    out.attributes();
  }
  static bool parse(OpReader& in) {
    if (in.regions_read() == 0) {
      std::vector<Type> types;
      return in.operand(&If::condition) && (!in.text.consume("->") || in.result_types(types)) &&
             in.set_types(&If::results, types) && in.region(&If::then_region);
    }
    detail::add_implicit_yield(in);
    if (in.regions_read() == 1 && in.text.keyword("else")) return in.region(&If::else_region);
    return in.attributes();
  }
};

/// `scf.for`: a counted loop, with loop-carried values.
struct For {
  static constexpr OpSpec spec{
      "scf.for", effects_of_regions | single_block | loop_like,
      "Runs its body for a counter from `lower` up to, but not including, `upper`, by a positive "
      "`step`. The body takes the counter and the carried values, and yields their next values."};
  Operand<> lower, upper, step;
  Operands<> initial{};
  Flag<"unsigned"> unsignedCmp{};
  RegionField body{};
  Results<> results{};
  GRAFT_FIELDS(For, lower, upper, step, initial, unsignedCmp, body, results);

  Value counter() const { return body.front().argument(0); }
  ValueRange carried() const { return body.front().arguments().slice(1, initial.size()); }

  /// Returns the number of iterations, if it is known at compile time.
  std::optional<std::uint64_t> trip_count() const {
    if (lower == upper) return 0;
    std::optional<std::int64_t> from = integer_value(lower), to = integer_value(upper);
    // A loop from `x` to `x + c`, where the sum cannot overflow, is as long as one from 0 to `c`.
    const Op<arith::AddI> sum = upper.defining_op<arith::AddI>();
    if (sum && sum->lhs == lower &&
        (unsignedCmp ? sum->overflowFlags.nuw : sum->overflowFlags.nsw)) {
      from = 0;
      to = integer_value(sum->rhs);
    }
    if (!from || !to) return std::nullopt;
    const std::optional<std::int64_t> by = integer_value(step);
    const auto bits = [&](std::int64_t value) {
      return arith::detail::as_unsigned(value, arith::detail::width_of(lower.type()));
    };
    if (unsignedCmp ? bits(*to) <= bits(*from) : *to <= *from) return 0;
    if (!by || *by == 0 || (*by < 0 && !unsignedCmp)) return std::nullopt;
    return (bits(static_cast<std::int64_t>(bits(*to) - bits(*from))) - 1) / bits(*by) + 1;
  }

  bool fits_syntax() const {
    return detail::ends_in_yield(body) && body.front().num_arguments() == initial.size() + 1 &&
           counter().type() == lower.type() && have_same_types(carried(), initial) &&
           have_same_types(results, initial);
  }
  LogicalResult verify(InferContext& context) const {
    const Type type = lower.type();
    if ((!type.is<IntegerType>() && !type.is<IndexType>()) || upper.type() != type ||
        step.type() != type) {
      return context.error("needs bounds and a step of one integer type");
    }
    if (failed(detail::check_types(context, "results", results, initial)) ||
        failed(detail::check_yield(context, body, initial))) {
      return failure();
    }
    if (fits_syntax()) return success();
    return context.error("needs a body that takes the counter and the carried values");
  }

  std::vector<RegionEdge> region_edges() const {
    const ValueRange next = detail::yielded(body);
    return {{{}, body, initial, carried()},
            {{}, {}, initial, results},
            {body, body, next, carried()},
            {body, {}, next, results}};
  }

  void print(OpWriter& out) const {
    out << (unsignedCmp ? " unsigned " : " ") << counter() << " = " << lower << " to " << upper
        << " step " << step;
    if (!initial.empty()) {
      detail::print_assignments(out << " iter_args", carried(), initial);
      (out << " -> (").types(results) << ')';
    }
    if (!lower.type().is<IndexType>()) (out << " : ").types({lower});
    (out << ' ').region(body, {.arguments_are_written = true, .implicit_terminator = true});
    out.attributes({&For::unsignedCmp});
  }
  static bool parse(OpReader& in) {
    TextReader& text = in.text;
    if (in.regions_read() == 1) {
      detail::add_implicit_yield(in);
      return in.attributes();
    }
    if (text.keyword("unsigned")) in.set(&For::unsignedCmp, {true});
    std::vector<OpReader::Argument> arguments(1);
    std::vector<Type> types;
    Type type = text.context().type(IndexType{});
    if (!in.argument(arguments[0]) || !text.expect("=") || !in.operand(&For::lower) ||
        !text.expect("to") || !in.operand(&For::upper) || !text.expect("step") ||
        !in.operand(&For::step) ||
        (text.keyword("iter_args") && !(detail::parse_assignments(in, arguments, &For::initial) &&
                                        text.expect("->") && in.result_types(types))) ||
        (text.consume(":") && !in.type(type)) || !in.set_types(&For::initial, types)) {
      return false;
    }
    for (std::size_t i = 0; i < arguments.size(); ++i)
      arguments[i].type = i == 0 ? type : types[i - 1];
    return in.set_type(&For::lower, type) && in.set_type(&For::upper, type) &&
           in.set_type(&For::step, type) && in.set_types(&For::results, types) &&
           in.region(&For::body, arguments);
  }
};

/// `scf.while`: a general loop. The region `before` ends in the test, and `after` is the body.
struct While {
  static constexpr OpSpec spec{"scf.while", effects_of_regions | single_block | loop_like,
                               "Runs `before`, and while its `scf.condition` is true, `after` and "
                               "`before` again. With no effects, it is taken to end."};
  Operands<> initial{};
  RegionField before{}, after{};
  Results<> results{};
  GRAFT_FIELDS(While, initial, before, after, results);

  Op<Condition> test() const { return before.front().back().as<Condition>(); }
  /// Returns the values that `scf.condition` passes to the body, or to the results.
  ValueRange forwarded() const {
    const ValueRange all = detail::yielded(before);
    return all.slice(1, all.size() - 1);
  }

  bool fits_syntax() const {
    return before.has_one_block() && after.has_one_block() &&
           have_same_types(before.front().arguments(), initial);
  }
  LogicalResult verify(InferContext& context) const {
    if (!test()) return context.error("needs 'before' to end with 'scf.condition'");
    return success(succeeded(detail::check_types(context, "the arguments of 'before'",
                                                 before.front().arguments(), initial)) &&
                   succeeded(detail::check_types(context, "what 'scf.condition' passes",
                                                 forwarded(), results)) &&
                   succeeded(detail::check_types(context, "the arguments of 'after'",
                                                 after.front().arguments(), results)) &&
                   succeeded(detail::check_yield(context, after, initial)));
  }

  std::vector<RegionEdge> region_edges() const {
    return {{{}, before, initial, before.front().arguments()},
            {before, after, forwarded(), after.front().arguments()},
            {before, {}, forwarded(), results},
            {after, before, detail::yielded(after), before.front().arguments()}};
  }

  void print(OpWriter& out) const {
    if (!initial.empty())
      detail::print_assignments(out << ' ', before.front().arguments(), initial);
    out << " : " << before.context().type(FunctionType{initial.types(), results.types()}) << ' ';
    out.region(before, {.arguments_are_written = true}) << " do ";
    out.region(after).attributes({}, "attributes");
  }
  static bool parse(OpReader& in) {
    if (in.regions_read() == 2) return !in.text.keyword("attributes") || in.attributes();
    if (in.regions_read() == 1) return in.text.expect("do") && in.region(&While::after);
    std::vector<OpReader::Argument> arguments;
    std::vector<Type> inputs, outputs;
    if ((in.text.peek() == '(' && !detail::parse_assignments(in, arguments, &While::initial)) ||
        !in.text.expect(":") || !in.functional_type(inputs, outputs) ||
        !in.set_types(&While::initial, inputs)) {
      return false;
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i].type = inputs[i];
    return in.set_types(&While::results, outputs) && in.region(&While::before, arguments);
  }
};

/// All the ops of `scf`, for `context.load`.
using Dialect = graft::Dialect<If, For, While, Condition, Yield>;

}  // namespace graft::scf

// The `cf` dialect: MLIR's unstructured branches.
#pragma once

#include <graft/dialect/arith/constant.hpp>

namespace graft::cf {

/// `cf.br`: an unconditional branch.
struct Br {
  static constexpr OpSpec spec{"cf.br", pure | terminator | branch_like, "Goes to a block."};
  using Jump = Br;
  Successor dest;
  GRAFT_FIELDS(Br, dest);
  static constexpr Syntax syntax{"$dest"};
};

/// `cf.cond_br`: a two-way branch on an `i1`.
struct CondBr {
  static constexpr OpSpec spec{"cf.cond_br", pure | terminator | branch_like,
                               "Goes to one of two blocks."};
  using Jump = Br;
  Operand<I1> condition;
  Successor on_true, on_false;
  std::optional<Array<std::int32_t>> branch_weights{};
  GRAFT_FIELDS(CondBr, condition, on_true, on_false, branch_weights);
  static constexpr Syntax syntax{
      "$condition (`weights` `(` $branch_weights `)`)? `,` $on_true `,` $on_false"};

  std::optional<std::size_t> taken() const {
    const std::optional<std::int64_t> known = integer_value(condition);
    if (!known) return std::nullopt;
    return *known != 0 ? 0 : 1;
  }
  Value implied(std::size_t successor, Builder& builder) const {
    return builder.create(arith::Constant::of(condition.type(), successor == 0 ? 1 : 0));
  }
};

/// The values of a switch's cases, sign-extended. The generic form has them as a dense vector.
struct CaseValues {
  Array<std::int64_t> values;
  Type type;
  GRAFT_FIELDS(CaseValues, values, type);

  void print(TextWriter& out) const {
    out << "dense<[";
    for (std::size_t i = 0; i < values.size(); ++i) {
      out << (i == 0 ? "" : ", ");
      if (I1::accepts(type)) {
        out << (values[i] != 0);
      } else {
        out << values[i];
      }
    }
    out << "]> : vector<" << values.size() << 'x' << type << '>';
  }

  [[gnu::noinline]] static FailureOr<CaseValues> parse(TextReader& in) {
    std::vector<std::int64_t> values;
    Buffer bytes;
    bool has_wrapped = false;
    const auto read_one = [&] { return read_value(in, values.emplace_back(), has_wrapped); };
    if (!in.expect("dense") || !in.expect("<")) return failure();
    const bool is_list = in.consume("[");
    const bool read = is_list            ? in.list("]", read_one)
                      : in.peek() == '"' ? in.read(bytes)
                                         : in.peek() == '>' || read_one();
    if (!read || !in.expect(">") || !in.expect(":")) return failure();
    in.identifier();
    Type type;
    if (!in.expect("<")) return failure();
    const FailureOr<std::uint32_t> count = in.integer<std::uint32_t>();
    if (!count || !in.expect("x") || !in.read(type) || !in.expect(">")) return failure();
    if (!is_list && values.size() == 1 && *count <= most_splat_cases)
      values.resize(*count, values[0]);
    const std::size_t stride = *count != 0 ? bytes.size() / *count : 0;
    for (std::size_t i = 0; stride != 0 && stride <= 8 && i < *count; ++i)
      std::memcpy(&values.emplace_back(), bytes.data() + i * stride, stride);
    if (values.size() != *count) return in.error("expected ", *count, " values");
    if (has_wrapped && arith::detail::width_of(type) == 0) return in.error(too_wide);
    return of(std::move(values), type);
  }

  static CaseValues of(std::vector<std::int64_t> values, Type type) {
    const std::uint32_t width = arith::detail::width_of(type);
    for (std::int64_t& value : values) value = arith::detail::wrap(value, width != 0 ? width : 64);
    return {values, type};
  }

  static constexpr std::string_view too_wide = "expected an integer of at most 64 bits";

  /// Reads one case value. Sets `has_wrapped` if it is an unsigned number so large that it wraps to
  /// a negative one.
  static bool read_value(TextReader& in, std::int64_t& value, bool& has_wrapped) {
    const char* start = in.position();
    const FailureOr<arith::Literal> literal = arith::Literal::parse_value(in);
    const std::optional<std::int64_t> read = literal ? literal->as_integer(64) : std::nullopt;
    value = read.value_or(0);
    has_wrapped |= value < 0 && graft::detail::is_digit(*start);
    return read || succeeded(in.error_at(start, too_wide));
  }

 private:
  // The most cases that a splat, such as `dense<1>`, may stand for.
  static constexpr std::uint32_t most_splat_cases = 1 << 16;
};

/// `cf.switch`: a multi-way branch on an integer.
struct Switch {
  static constexpr OpSpec spec{
      "cf.switch", pure | terminator | branch_like,
      "Goes to the first case whose value `flag` has, or else to the default."};
  using Jump = Br;
  Operand<arith::detail::IntegerLike> flag;
  Successor default_;
  Successors case_{};
  std::optional<CaseValues> case_values{};
  GRAFT_FIELDS(Switch, flag, default_, case_, case_values);

  /// Returns the value of each case.
  Array<std::int64_t> values() const {
    return case_values ? case_values->values : Array<std::int64_t>();
  }

  bool fits_syntax() const {
    return values().size() == case_.size() && (!case_values || case_values->type == flag.type());
  }
  LogicalResult verify(InferContext& context) const {
    if (fits_syntax()) return success();
    return context.error("needs one value of ", flag.type(), " for each of its ", case_.size(),
                         " cases");
  }

  std::optional<std::size_t> taken() const {
    if (case_.empty()) return 0;
    const std::optional<std::int64_t> known = integer_value(flag);
    if (!known) return std::nullopt;
    const Array<std::int64_t> all = values();
    const std::int64_t* found = std::ranges::find(all, *known);
    return found == all.end() ? 0 : found - all.begin() + 1;
  }
  Value implied(std::size_t successor, Builder& builder) const {
    if (successor == 0) return {};
    return create_constant<arith::Constant>(builder, flag.type(), values()[successor - 1]);
  }

  void print(OpWriter& out) const {
    (out << ' ' << flag << " : ").types({flag}) << ", [";
    out.new_line(1) << "default: " << default_;
    const Array<std::int64_t> all = values();
    for (std::size_t i = 0; i < all.size(); ++i)
      (out << ',').new_line(1) << (I1::accepts(flag.type()) ? -all[i] : all[i]) << ": " << case_[i];
    (out.new_line(0) << ']').attributes({&Switch::case_values});
  }
  static bool parse(OpReader& in) {
    TextReader& text = in.text;
    Type type;
    if (!in.operand(&Switch::flag) || !text.expect(":") || !in.type(type) ||
        !in.set_type(&Switch::flag, type) || !text.expect(",") || !text.expect("[") ||
        !text.expect("default") || !text.expect(":") || !in.successor()) {
      return false;
    }
    const std::uint32_t width = arith::detail::width_of(type);
    std::vector<std::int64_t> values;
    while (text.consume(",")) {
      const char* start = text.position();
      bool has_wrapped = false;
      if (!CaseValues::read_value(text, values.emplace_back(), has_wrapped)) return false;
      if (width == 0 && has_wrapped) return succeeded(text.error_at(start, CaseValues::too_wide));
      if (width != 0 && !arith::Literal{values.back()}.as_integer(width))
        return succeeded(text.error_at(start, "the value does not fit in ", type));
      if (!text.expect(":") || !in.successor()) return false;
    }
    if (!values.empty()) in.set(&Switch::case_values, CaseValues::of(std::move(values), type));
    return text.expect("]") && in.attributes();
  }
};

/// `cf.assert`: ends the program with a message unless its operand is true.
struct Assert {
  static constexpr OpSpec spec{"cf.assert", writes,
                               "Ends the program, with `msg`, unless `arg` is true."};
  Operand<I1> arg;
  String msg;
  GRAFT_FIELDS(Assert, arg, msg);
  static constexpr Syntax syntax{"$arg `,` $msg"};
};

/// All the ops of `cf`, for `context.load`.
using Dialect = graft::Dialect<Br, CondBr, Switch, Assert>;

}  // namespace graft::cf

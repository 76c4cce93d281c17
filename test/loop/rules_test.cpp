#include <doctest/doctest.h>

#include <graft/check/term_rules.hpp>
#include <graft/loop/print.hpp>
#include <graft/loop/simplify.hpp>

namespace graft::loop {
namespace {

class ElementSemantics {
 public:
  explicit ElementSemantics(Choices& choices) : choices_(choices), usual_(any_type()) {}

  Expr variable() {
    const ElementType type = choices_.below(3) < 2 ? usual_ : any_type();
    const Expr made = pool_.declare("v", Role::value, {type});
    values_[made] = is_float(type) ? from_double(type, choices_.edge_value<double>())
                                   : from_integer(type, choices_.edge_value<std::int64_t>());
    return made;
  }
  std::optional<std::string> evaluate(Expr e) const {
    const std::optional<ElementBits> bits = bits_of(e);
    if (!bits) return std::nullopt;
    return std::isnan(to_double(e.type().element, *bits)) ? "nan" : std::to_string(*bits);
  }
  static std::string describe(Expr e) { return to_string(e); }

 private:
  ElementType any_type() {
    using enum ElementType;
    return choices_.one_of({f32, boolean, f64, f16, i32, u8});
  }

  std::optional<ElementBits> bits_of(Expr e) const {
    if (e.kind() != Kind::apply) return e.kind() == Kind::constant ? e.bits() : values_.at(e);
    const Type type = e.operands().back().type();
    std::vector<ElementBits> operands;
    for (const Expr operand : e.operands()) {
      const bool is_condition = e.op() == ScalarOp::select && operands.empty();
      const std::optional<ElementBits> bits = bits_of(operand);
      if (!bits || operand.type() != (is_condition ? bool_type : type)) return std::nullopt;
      operands.push_back(*bits);
    }
    if (!is_defined_on(e.op(), type.element)) return std::nullopt;
    return graft::evaluate(e.op(), type.element, operands);
  }

  Choices& choices_;
  ElementType usual_;
  Pool pool_;
  detail::ExprMap<ElementBits> values_;
};

}  // namespace

TEST_CASE("the rules on element expressions pass their check") {
  CHECK(check_term_rules<ElementSemantics>(detail::element_rules, detail::ElementTerms{},
                                           {.instances = 5000})
            .str() == "");
}

TEST_CASE("of the two zeros only the negative one may be dropped from a sum") {
  using namespace variables;
  const RuleReport report =
      check_term_rules<ElementSemantics>(patterns(rule("negative", node<ScalarOp::add>(x, -0.0), x),
                                                  rule("positive", node<ScalarOp::add>(x, 0.0), x)),
                                         detail::ElementTerms{});
  REQUIRE(report.wrong.size() == 1);
  CHECK(report.wrong[0].rule == "positive");
  CHECK(report.unchecked.empty());

  Pool pool;
  const Type f32{ElementType::f32};
  const Expr sum = pool.declare("v", Role::value, f32) + constant(pool, f32, 0.0);
  detail::ElementTerms terms;
  CHECK(!rewrite_term(patterns(rule("negative", node<ScalarOp::add>(x, -0.0), x)), terms, sum));
}

}  // namespace graft::loop

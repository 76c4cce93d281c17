// A conversion in which one type becomes several, or none.
#include <doctest/doctest.h>

#include <graft/dialect/cf.hpp>
#include <graft/dialect/func_conversion.hpp>
#include <graft/rewrite/conversion.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>

namespace expansion {
namespace {
using namespace graft;

struct Tuple {
  static constexpr TypeSpec spec{"tuple.of"};
  Array<Type> members;
  GRAFT_FIELDS(Tuple, members);
};
struct Pack {
  static constexpr OpSpec spec{"tuple.pack", pure};
  Operands<> members;
  Result<Tuple> tuple;
  GRAFT_FIELDS(Pack, members, tuple);
};
struct Get {
  static constexpr OpSpec spec{"tuple.get", pure};
  Operand<Tuple> tuple;
  std::int64_t index;
  Result<> member;
  GRAFT_FIELDS(Get, tuple, index, member);
};

}  // namespace

TEST_CASE("tuples are flattened through calls, returns and branches") {
  Context context;
  context.load<func::Dialect, cf::Dialect, Tuple, Pack, Get>();
  const FailureOr<Program> program = parse_program(context, R"(
!pair = !tuple.of<[i32, i1]>
!unit = !tuple.of<[]>
func.func @make(%x: i32, %u: !unit, %c: i1) -> !pair {
  %p = tuple.pack %x, %c : !pair
  return %p : !pair
}
func.func @use(%x: i32, %c: i1, %other: !pair) -> i1 {
  %u = tuple.pack : !unit
  %p = call @make(%x, %u, %c) : (i32, !unit, i1) -> !pair
  cf.cond_br %c, ^join(%p : !pair), ^join(%other : !pair)
^join(%q: !pair):
  %flag = tuple.get %q {index = 1} : i1
  return %flag : i1
})");
  TypeConverter types;
  types.add_expansion([](Type type) -> TypeConverter::Expansion {
    if (!type.is<Tuple>()) return std::nullopt;
    return type.cast<Tuple>().members.to_vector();
  });
  PatternSet set = func::type_conversion;
  set.add<Pack>("pack", [](Op<Pack> op, PatternRewriter& rewriter) {
    return rewriter.replace_expanded(op, rewriter.expanded(op.operands()));
  });
  set.add<Get>("get", [](Op<Get> op, PatternRewriter& rewriter) {
    return rewriter.replace(op, rewriter.expanded(op.operands())[op->index]);
  });
  REQUIRE(succeeded(apply_full_conversion(
      program->module(), ConversionTarget().legal("func").legal("cf"), set, types)));
  CHECK(succeeded(verify(*program)));
  CHECK(to_string(*program).ends_with(R"(func.func @make(%0: i32, %1: i1) -> (i32, i1) {
  return %0, %1 : i32, i1
}
func.func @use(%0: i32, %1: i1, %2: i32, %3: i1) -> i1 {
  %4, %5 = call @make(%0, %1) : (i32, i1) -> (i32, i1)
  cf.cond_br %1, ^bb1(%4, %5 : i32, i1), ^bb1(%2, %3 : i32, i1)
^bb1(%6: i32, %7: i1):
  return %7 : i1
}
)"));
}

}  // namespace expansion

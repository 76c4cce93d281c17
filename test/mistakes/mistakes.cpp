// Common mistakes, one for each MISTAKE. The comment is what the first error must say.
#include <graft/pass/scope.hpp>
#include <graft/rewrite.hpp>

using namespace graft;
using namespace graft::variables;

struct Add {
  static constexpr OpSpec spec{"toy.add", pure | same_types};
  Operand<> lhs, rhs;
  Result<> sum{};
  GRAFT_FIELDS(Add, lhs, rhs, sum);
};

#if MISTAKE == 1  // give every operand
Value f(Builder& builder, Value a) { return builder.create(Add{.lhs = a}); }

#elif MISTAKE == 2  // right
Value f(Builder& builder, Value a) { return builder.create(Add{.lhs = a, .right = a}); }

#elif MISTAKE == 3  // create a constant op
Value f(Builder& builder, Value a) { return builder.create(Add{a, 0}); }

#elif MISTAKE == 4  // the replacement uses a variable that the pattern never binds
constexpr auto rules = patterns(rule("r", op<Add>(x, x), y));

#elif MISTAKE == 5  // the condition uses a variable that the pattern never binds
constexpr auto rules = patterns(rule("r", op<Add>(x, y), y).when(c > 0));

#elif MISTAKE == 6  // one argument for each operand
constexpr auto rules = patterns(rule("r", op<Add>(x), x));

#elif MISTAKE == 7  // give the op `using Constant = ...;`
constexpr auto rules = patterns(rule("r", op<Add>(x, 0), x));

#elif MISTAKE == 8  // declare `LogicalResult match_and_rewrite(Op<T>, PatternRewriter&) const`
struct Pattern : OpRewritePattern<Add> {
  bool match_and_rewrite(Op<Add>, PatternRewriter&);
};
const auto rules = patterns(Pattern{});

#elif MISTAKE == 9  // GRAFT_FIELDS must list every member
struct Shift {
  static constexpr OpSpec spec{"toy.shift"};
  Operand<> input;
  int count;
  GRAFT_FIELDS(Shift, input);
};
void f(Context& context) { context.load<Shift>(); }

#elif MISTAKE == 10  // for std::string use String
struct Label {
  static constexpr OpSpec spec{"toy.label"};
  std::string text;
  GRAFT_FIELDS(Label, text);
};
void f(Builder& builder) { builder.create(Label{"a"}); }

#elif MISTAKE == 11  // declare it as `FailureOr<Type> infer(InferContext&) const`
struct Make {
  static constexpr OpSpec spec{"toy.make"};
  Result<> made{};
  GRAFT_FIELDS(Make, made);
  Type infer();
};
void f(Builder& builder) { builder.create(Make{}); }

#elif MISTAKE == 12  // name the op with its dialect
struct Stop {
  static constexpr OpSpec spec{"stop"};
  GRAFT_FIELDS(Stop);
};
void f(Context& context) { context.load<Stop>(); }

#elif MISTAKE == 13  // that of walk<T> an Op<T>
void f(Operation root) {
  root.walk([](Op<Add>) {});
}

#elif MISTAKE == 14  // a FuncPass cannot run on a block
struct Ast {
  struct Stmt;
  using Block = std::vector<Stmt>;
  using Func = std::vector<Block>;
  struct Stmt {
    Func bodies;
  };
  static Func& blocks(Func& func) { return func; }
  static Func& blocks(Stmt& stmt) { return stmt.bodies; }
  static Block& statements(Block& block) { return block; }
};
LogicalResult f(FuncPassManager<Ast>& manager, Ast::Block& block) { return manager.run(block); }

#elif MISTAKE == 15  // write `op<Add>(x, y)` for `x + y`
constexpr auto rules = patterns(rule("r", op<Add>(x + y, z), x));

#elif MISTAKE == 16  // declare a return as `terminator | return_like`
struct Leave {
  static constexpr OpSpec spec{"toy.leave", return_like};
  GRAFT_FIELDS(Leave);
};
void f(Context& context) { context.load<Leave>(); }

#elif MISTAKE == 17  // the syntax names a field that the op lacks
struct Not {
  static constexpr OpSpec spec{"toy.not", same_types};
  Operand<> input;
  Result<> output{};
  GRAFT_FIELDS(Not, input, output);
  static constexpr Syntax syntax{"$operand `:` type($output)"};
};
void f(Context& context) { context.load<Not>(); }

#elif MISTAKE == 18  // the syntax must give each result's type
struct Make {
  static constexpr OpSpec spec{"toy.make"};
  Operand<> size;
  Result<> made;
  GRAFT_FIELDS(Make, size, made);
  static constexpr Syntax syntax{"$size `:` type($size)"};
};
void f(Builder& builder, Value a) { builder.create(Make{a, a.type()}); }

#elif MISTAKE == 19  // `static bool parse(OpReader&)`
struct Nop {
  static constexpr OpSpec spec{"toy.nop"};
  GRAFT_FIELDS(Nop);
  void print(TextWriter&) const {}
};
void f(Context& context) { context.load<Nop>(); }
#endif

// Declaring, building, editing, verifying and printing.
#include <graft/dialect/flow.hpp>
#include <graft/ir/analysis.hpp>
#include <graft/ir/dominance.hpp>
#include <graft/ir/verifier.hpp>
#include <graft/text/dot.hpp>
#include <graft/text/reference.hpp>
#include <graft/text/source.hpp>

#include "v0_1_dialect.hpp"

namespace v0_1 {

static_assert(DeclaredOp<Const> && DeclaredType<Box> && DeclaredInterface<Priced>);
static_assert(has_any(ModuleOp::spec.traits, isolated | symbol_table | graph_regions));
static_assert(std::is_same_v<OpSpecWith<Priced>::Candidates, Implements<Priced>>);
static_assert(std::is_same_v<ConstantValue<Const>, Array<std::int64_t>::value_type>);

TEST_CASE_FIXTURE(Fixture, "0.1: values of support") {
  const FailureOr<int> some = 3, none = failure();
  CHECK((succeeded(some) && failed(none) && success(false).failed() && success().succeeded()));
  const Array<int> array{1, 2};
  CHECK((array.size() == 2 && array.front() == *array.data() && array.back() == array[1]));
  CHECK(array.to_vector() == std::vector(array.begin(), array.end()));
  CHECK((String("ab").view() == "ab" && String("ab").str() == "ab" && String().empty()));
  CHECK(Name("ab").text[1] == 'b');
  const Buffer made = Buffer::make(1, [](std::byte* data) { *data = std::byte{7}; });
  CHECK((Buffer::copy(made.bytes()) == made &&
         Buffer(made.bytes(), made.owner()).data() == made.data()));
  const auto next = [](int i) { return i + 1; };
  CHECK(FunctionRef<int(int)>(next)(1) == 2);
}

TEST_CASE_FIXTURE(Fixture, "0.1: types and locations") {
  const Type i32 = I32::get(context);
  CHECK((I32::accepts(i32) && I1::description == "i1" && i32.cast<IntegerType>().width == 32));
  const Type function =
      context.type(FunctionType{{context.type(IndexType{})}, {context.type(FloatType{16})}});
  CHECK(function.str() == "(index) -> f16");
  CHECK(function.as<FunctionType>()->inputs.size() == function.as<FunctionType>()->results.size());
  CHECK(context.type(OpaqueType{"!x.y"}).cast<OpaqueType>().text == "!x.y");
  const Span* span = context.intern(Span{1, 2});
  CHECK((span == context.intern(Span{1, 2}) && &Context::of(span) == &context));
  CHECK(&context.state<Box>() == &context.state<Box>());
  const Location place = context.location("file", 3, 4);
  CHECK((place.name() == "file" && place.line() == 3 && place.column() == 4));
}

TEST_CASE_FIXTURE(Fixture, "0.1: building and editing") {
  Program program(context);
  const Type i64 = I64::get(context);
  Builder builder(program.body(), context.location("here"));
  const Op<func::Func> f = func::create(builder, "f", {i64}, {});
  const Block entry = f->body.front();
  builder.set_insertion_point(InsertionPoint::at_start(entry));
  builder.set_location(builder.location());
  const Value one = create_constant<Const>(builder, i64, 1);
  const Op<Plus> sum = builder.create(Plus{.lhs = entry.argument(0), .rhs = one});
  const Op<Record> record =
      builder.create(Record{.values = {sum, one}, .span = {1, 2}, .label = "a"});
  builder.create(func::Return{.values = {sum}});
  func::update_type(f);
  REQUIRE(succeeded(verify(program)));
  CHECK((f->sym_name == "f" && !f->sym_visibility &&
         f->function_type == builder.type(f->signature())));

  CHECK((constant_value<Const>(one) == 1 && !one.is_argument() && one.index() == 0));
  CHECK((one.block() == entry && one.location() == sum.location() &&
         entry.argument(0).has_one_use()));
  CHECK((sum.name() == "u.plus" && sum.is_registered() && sum.is<Plus>() && !sum.as<Minus>()));
  CHECK(
      (sum.has(commutative) && sum.is_used() && sum.num_results() == 1 && sum.num_operands() == 2));
  CHECK((sum.use(1).value() == sum.operand(1) && sum.use(1).user() == sum &&
         !entry.argument(0).uses().empty()));
  CHECK((sum.next() == record && record.previous() == sum && sum.is_before(record)));
  CHECK((sum.parent_op<ModuleOp>() == program.module() && f.contains(sum) &&
         &sum.program() == &program));
  CHECK((f.num_regions() == 1 && *f.regions().begin() == f.region() && f.region().has_one_block()));
  CHECK((entry.is_entry() && entry.num_arguments() == 1 &&
         entry.terminator() == *entry.reversed_ops().begin()));
  CHECK(ValueRange(record.operands()).slice(1, 1).types() == sum.results().types());
  CHECK(sum.interface<Priced>()->price(sum) == 1);
  context.attach<Record>(Priced{[](Operation) { return 9; }});
  CHECK(record.interface<Priced>()->price(record) == 9);
  CHECK((effects_of(record) == writes && !is_dead(record)));

  record.set(&Record::side, Side::right);
  record.set_attribute("extra", 3);
  CHECK((record->side == Side::right && record.attribute<int>("extra") == 3));
  record.remove_attribute("extra");
  CHECK(!record.has_attribute("extra"));
  sum.set_operands({one, one});
  sum.set_operand(0, entry.argument(0));
  sum.set_location({});

  ValueMap map;
  map.reserve(2);
  map.map(one, entry.argument(0));
  const Operation copy = Builder::after(sum).clone(sum, map);
  CHECK((map.contains(sum) && map.lookup(sum) == copy.result() &&
         copy.operand(1) == entry.argument(0)));
  copy.move_before(sum);
  copy.move_after(sum);
  copy.move_to(Builder::before(sum).insertion_point());
  sum.result().replace_uses_if(copy.result(), [&](Use use) { return use.user() == record; });
  copy.replace_with(one);
  sum.result().replace_all_uses_with(one);
  sum.erase();
  CHECK(entry.ops().size() == 3);

  const Block rest = entry.split_before(record);
  const Value unused = rest.add_argument(i64);
  unused.set_type(I1::get(context));
  rest.erase_argument(0);
  {
    const InsertionGuard guard(builder, InsertionPoint::at_end(entry));
    const Op<Jump> jump = builder.create(Jump{.to = entry});
    jump.set_successor(0, rest);
    CHECK((jump.num_successors() == 1 && jump.successor(0) == rest));
  }
  const DominatorTree tree(f->body);
  CHECK((tree.dominates(entry, rest) && tree.is_reachable(rest) && tree.preorder().size() == 2));
  CHECK((rest.predecessors() == std::vector{entry} && f->body.blocks().size() == 2));
  entry.back().erase();
  rest.inline_at(InsertionPoint::at_end(entry));
  const Op<Scope> a = Builder::before(record).create(Scope{}),
                  b = Builder::before(record).create(Scope{});
  a->body.add_block();
  b->body.take_blocks(a->body);
  a.erase();
  CHECK(succeeded(verify(f)));
  int seen = 0;
  f.walk_preorder(
      [&](Operation op) { return ++seen, op == b ? WalkResult::skip : WalkResult::advance; });
  CHECK(seen == 5);
  b->body.clear();
  CHECK(f.walk([](Operation) { return WalkResult::interrupt; }) == WalkResult::interrupt);
  one.defining_op().dump();
}

TEST_CASE_FIXTURE(Fixture, "0.1: listeners, side data and symbols") {
  Program program = read(R"(
    func.func @g() { func.return }
    func.func @f(%x: i64) {
      %c = u.const 1 : i64
      u.record (%c), () {span = #u.span<1 to 2>, side = left, label = "", weights = [], payload = "0x"}
      func.call {callee = @g}
      func.return
    })");
  const Op<func::Func> f = lookup_symbol(program.module(), "f").cast<func::Func>();
  const Op<func::Call> call = f->body.front().back().previous().cast<func::Call>();
  SymbolTables tables;
  CHECK(symbol_name(tables.lookup(call, call.interface<CallLike>()->callee(call))) == "g");
  CHECK((SymbolRef(call->callee).name == "g" && call->arguments.empty()));
  CHECK(succeeded(call.interface<SymbolUser>()->verify_symbols(call, tables)));

  struct Log : Listener {
    std::string events;
    void op_inserted(Operation) override { events += 'i'; }
    void op_erased(Operation) override { events += 'e'; }
    void op_modified(Operation) override { events += 'm'; }
    void value_replaced(const Replacement& r) override {
      events += r.all_uses && !r.user && r.from != r.to ? 'R' : 'r';
    }
  } log;
  {
    const ListenerScope scope(context, log);
    const Operation old = f->body.front().front();
    old.replace_with(Builder::after(old).create(Const{2}).result());
    call.set(&func::Call::callee, {"f"});
  }
  CHECK(log.events == "iRem");

  SideTable<Operation, int> table;
  table.reserve(1);
  table[call] = 4;
  CHECK((*table.find(call) == 4 && table.size() == 1));
  CHECK(program.find_state<int>() == nullptr);
  program.state<int>() = 3;
  AnalysisCache cache(f);
  cache.invalidate();
  CHECK((cache.get<int>() == 3 && cache.op() == f));
}

TEST_CASE_FIXTURE(Fixture, "0.1: diagnostics and text") {
  std::vector<Diagnostic> heard;
  context.on_diagnostic([&](const Diagnostic& each) { heard.push_back(each); });
  context.report({.severity = Severity::warning, .location = {}, .message = "careful"});
  CHECK((heard.at(0).str() == "warning: careful" && name_of(Severity::note) == "note"));
  DiagnosticCapture capture(context);
  const char* wrong = "u.what";
  CHECK(!parse_program(context, wrong, ParseOptions{.name = "a", .verify = true, .first_line = 1}));
  CHECK(mentions(with_source(capture.diagnostics().at(0), "a", wrong), "^"));
  CHECK(failed(context.error({}, "only ", 2)));
  CHECK(mentions(capture.str(), "only 2"));

  const auto program =
      parse_program(context, R"("x.y"() : () -> ())", {.allow_unregistered = true});
  const PrintOptions options{.generic = true, .locations = true, .max_buffer_bytes = 8};
  CHECK(mentions(to_string(program.value(), options), "loc("));
  CHECK(mentions(to_dot(program->module()), "digraph"));
  CHECK(mentions(dialect_reference(context, "u").value(), "A number."));

  TextWriter out(false);
  out.expect(8);
  out.commit(out.reserve(1));
  out.name("a").quoted("b").hex(10, 2).list(std::array{1, 2}, "+").attribute(true);
  out.set_generic(!out.generic());
  CHECK((out.view() == "a\"b\"0A1+2true" && !out.result_type && !out.take().empty()));

  TextReader in(context, "word \"text\" 12 [1, 2] {a = b}");
  const char* start = in.position();
  CHECK((in.peek() == 'w' && in.identifier() == "word" && in.quoted() == "text" &&
         in.integer() == 12));
  CHECK((in.consume("[") && in.list("]", [&] { return in.attribute<int>().has_value(); })));
  CHECK((in.opaque(TextReader::Until::closed) == "{a = b}" && in.at_end() && in.rest().empty()));
  CHECK((failed(in.error_at(start, "no")) && in.error_position() == start &&
         in.error_message() == "no"));
  in.retry_from(start);
  in.seek(start + 1);
  CHECK((in.name() == "ord" && in.numbers_have_types && !in.attribute_type &&
         in.keeps_unknown_types()));
}

TEST_CASE_FIXTURE(Fixture, "0.1: arith and flow") {
  using namespace arith;
  context.load<flow::Dialect>();
  Program program(context);
  Builder b(program.body());
  const Type i32 = I32::get(context);
  const Op<Constant> two = b.create(Constant::of(i32, 2));
  const Value x = b.create(Constant{.value = Literal{.integer = 3, .text = {}}, .result = i32});
  CHECK((two->literal() == 2 && Constant::supports(i32)));
  static_assert(OverflowFlags::has_default && enum_is_numbered(Predicate::slt));
  Value y = b.create(AddI{.lhs = x, .rhs = two, .overflowFlags = {.nsw = true, .nuw = false}});
  y = b.create(ShLI{b.create(SubI{b.create(MulI{y, y}), x}), two});
  y = b.create(XOrI{b.create(OrI{b.create(AndI{y, x}), x}), y});
  const Value less = b.create(CmpI{.predicate = Predicate::slt, .lhs = x, .rhs = y});
  y = b.create(Select{.condition = less, .true_value = x, .false_value = y});
  const Op<flow::If> choice = b.create(flow::If{.condition = less, .results = {i32}});
  for (const Region region : {Region(choice->then_branch), Region(choice->else_branch)})
    Builder(region.add_block()).create(flow::Yield{.values = {y}});
  const Op<flow::While> loop = b.create(flow::While{.initial = {y}, .final = {i32}});
  Builder(loop->condition.add_block({i32})).create(flow::Yield{{less}});
  Builder(loop->body.add_block({i32})).create(flow::Yield{{x}});
  CHECK(succeeded(verify(program)));
}

}  // namespace v0_1

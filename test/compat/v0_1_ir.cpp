// Declaring, building, editing, verifying and printing.
#include <graft/dialect/flow.hpp>
#include <graft/ir/analysis.hpp>
#include <graft/ir/dominance.hpp>
#include <graft/ir/verifier.hpp>

#include "v0_1_dialect.hpp"

namespace v0_1 {

TEST_CASE_FIXTURE(Fixture, "0.1: types") {
  CHECK(I32::get(context).as<IntegerType>()->width == 32);
  const FunctionType function{{context.type(IndexType{})}, {context.type(FloatType{16})}};
  CHECK(context.type(function) == context.type(function));
  CHECK(context.type(function).as<Box>() == nullptr);
}

TEST_CASE_FIXTURE(Fixture, "0.1: building and editing") {
  Program program(context);
  const Type i64 = I64::get(context);
  Builder builder(program.body());
  const Op<func::Func> f = func::create(builder, "f", {i64}, {});
  const Block entry = f->body.front();
  const Value x = entry.argument(0);
  builder.set_insertion_point(InsertionPoint::at_end(entry));
  const Value one = builder.create(Const{.value = 1});
  const Op<Plus> sum = builder.create(Plus{.lhs = x, .rhs = one});
  const Op<Record> record =
      builder.create(Record{.values = {sum, one}, .span = {1, 2}, .label = "a"});
  builder.create(func::Return{.values = {sum}});
  func::update_type(f);
  REQUIRE(succeeded(verify(program)));
  CHECK((f->sym_name == "f" && one.defining_op<Const>()->value == 1 && !sum.as<Minus>()));

  CHECK(sum.interface<Priced>()->price(sum) == 1);
  context.attach<Record>(Priced{[](Operation) { return 9; }});
  CHECK(record.interface<Priced>()->price(record) == 9);

  record.set(&Record::side, Side::right);
  record.set_attribute("extra", 3);
  CHECK((record->side == Side::right && record.attribute<int>("extra") == 3));
  sum.set_operand(0, one);
  CHECK(sum->lhs == one);

  ValueMap map;
  map.map(one, x);
  const Operation copy = builder.clone(sum, map);
  CHECK(copy.as<Plus>()->rhs == x);
  copy.move_after(sum);
  copy.move_before(sum);
  copy.move_to(InsertionPoint::before(record));
  sum.result().replace_uses_if(copy.result(), [&](Use use) { return use.user() == record; });
  copy.replace_with(one);
  sum.result().replace_all_uses_with(one);
  sum.erase();
  CHECK(count_of<Plus>(program) == 0);

  const Block rest = entry.split_before(record);
  rest.add_argument(i64);
  Operation jump;
  {
    const InsertionGuard guard(builder, InsertionPoint::at_end(entry));
    jump = builder.create(Jump{.to = rest, .values = {x}});
  }
  CHECK(DominatorTree(f->body).dominates(entry, rest));
  jump.erase();
  rest.inline_at(InsertionPoint::at_end(entry), {x});

  builder.set_insertion_point(InsertionPoint::before(record));
  const Op<Scope> a = builder.create(Scope{}), b = builder.create(Scope{});
  a->body.add_block();
  b->body.take_blocks(a->body);
  a.erase();
  CHECK(succeeded(verify(f)));
  int seen = 0;
  f.walk_preorder([&](Operation op) {
    ++seen;
    return op == b ? WalkResult::skip : WalkResult::advance;
  });
  CHECK(seen == 5);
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
  const Op<func::Func> f = lookup_symbol(program.module(), "f").as<func::Func>();
  Op<func::Call> call;
  f.walk<func::Call>([&](Op<func::Call> each) { call = each; });
  CHECK((call.interface<CallLike>() && call.interface<SymbolUser>()));
  CHECK(SymbolTables().lookup(call, "g") == lookup_symbol(call, call->callee.name));

  struct Log : Listener {
    std::string events;
    void op_inserted(Operation) override { events += 'i'; }
    void op_erased(Operation) override { events += 'e'; }
    void op_modified(Operation) override { events += 'm'; }
    void value_replaced(const Replacement& r) override { events += r.all_uses ? 'R' : 'r'; }
  } log;
  {
    const ListenerScope scope(context, log);
    const Operation old = f->body.front().front();
    old.replace_with(Builder::after(old).create(Const{2}).result());
    call.set(&func::Call::callee, {"f"});
  }
  CHECK(log.events == "iRem");

  SideTable<Operation, int> table;
  table[call] = 4;
  CHECK(table[call] == 4);
  program.state<int>() = 3;
  CHECK(AnalysisCache(f).get<int>() == 3);
}

TEST_CASE_FIXTURE(Fixture, "0.1: diagnostics and text") {
  std::vector<std::string> heard;
  context.on_diagnostic([&](const Diagnostic& each) { heard.push_back(each.message); });
  CHECK(!parse_program(context, "u.what"));
  CHECK(mentions(heard.at(0), "u.what"));

  const Program program = read("%0 = u.const 7 : i64");
  DiagnosticCapture capture(context);
  CHECK(failed(program.module().error("has ", 2, " axes")));
  CHECK((mentions(capture.str(), "has 2 axes") && heard.size() == 1));
  CHECK(to_string(program) == "%0 = u.const 7 : i64\n");
}

TEST_CASE_FIXTURE(Fixture, "0.1: arith and flow") {
  using namespace arith;
  context.load<flow::Dialect>();
  Program program(context);
  Builder b(program.body());
  const Type i32 = I32::get(context);
  const Value two = b.create(Constant::of(i32, 2)), x = b.create(Constant::of(i32, 3));
  Value y = b.create(AddI{.lhs = x, .rhs = two});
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

#include <doctest/doctest.h>

#include <graft/ir/analysis.hpp>
#include <graft/ir/verifier.hpp>
#include <map>
#include <random>

#include "harness/sample_dialect.hpp"

using namespace sample;

namespace {

struct Recorder : Listener {
  void op_inserted(Operation op) override { log += " +" + std::string(op.name()); }
  void op_erased(Operation op) override { log += " -" + std::string(op.name()); }
  void value_replaced(const Replacement& event) override { replaced.push_back(event); }
  std::string log;
  std::vector<Replacement> replaced;
};

}  // namespace

TEST_CASE_FIXTURE(Fixture, "ops are built, viewed and edited through their fields") {
  const Op<Add> sum = builder.create(Add{a, builder.create(Const{2})});
  finish({sum});
  CHECK(succeeded(verify(program)));
  CHECK(sum->result.type() == i64);
  CHECK(sum->rhs.defining_op<Const>()->value == 2);
  CHECK(!sum->lhs.defining_op<Const>());
  CHECK(!sum.as<Mul>());
  sum.set(&Add::rhs, b);
  CHECK(sum->lhs == a);
  CHECK(sum->rhs == b);
  CHECK(is_dead(entry.front()));
  CHECK(&sum.program() == &program);
}

TEST_CASE_FIXTURE(Fixture, "every kind of attribute is stored") {
  const std::byte bytes[]{std::byte{1}, std::byte{2}};
  const Op<Everything> op = builder.create(Everything{.inputs = {a, b},
                                                      .mode = Mode::exact,
                                                      .scale = 0.5,
                                                      .label = std::string("label"),
                                                      .axes = {3, 2},
                                                      .element = i64,
                                                      .window = {true, 7},
                                                      .data = Buffer::copy(bytes),
                                                      .outputs = std::vector<Type>(20, i64)});
  const Everything fields = *op;
  CHECK(!fields.bias);
  CHECK(fields.inputs.to_vector() == std::vector{a, b});
  CHECK(fields.mode == Mode::exact);
  CHECK(fields.scale == 0.5);
  CHECK(fields.label == "label");
  CHECK(fields.axes == Array<std::int64_t>{3, 2});
  CHECK(fields.element == i64);
  CHECK(fields.window.size == 7);
  CHECK(fields.data == Buffer::copy(bytes));
  for (std::size_t i = 0; i < 20; ++i) {
    CHECK(fields.outputs[i].index() == i);
    CHECK(fields.outputs[i].defining_op() == op);
  }

  std::int64_t product = 1;
  for (const std::int64_t axis : op->axes) product *= axis;
  CHECK(product == 6);

  op.set(&Everything::bias, b);
  op.set(&Everything::inputs, {b, a, a, b});
  op.set(&Everything::element, std::nullopt);
  CHECK(op.operands().to_vector() == std::vector{b, b, a, a, b});
  CHECK(op->inputs.size() == 4);
  CHECK(!op->element);
  CHECK(a.uses().size() == 2);
  op.erase();
  CHECK(!b.is_used());
}

TEST_CASE_FIXTURE(Fixture, "types are interned, inferred and printed") {
  const Array<Extent> extents{Extent(context, 8), Extent(context, 0, "n")};
  const Value grid = builder.create(Splat{.input = a, .extents = extents});
  CHECK(grid.type() == context.type(GridType{i64, extents}));
  CHECK(grid.type().cast<GridType>().extents[0] == Extent(context, 8));
  CHECK(grid.type().str() == "!sample.grid<i64, [8, \"n\"]>");
  CHECK(TextReader(context, grid.type().str()).attribute<Type>().value() == grid.type());

  builder.set_location(context.location("model", 4, 8));
  const Value failed_grid = builder.create(Splat{.input = a, .extents = {}});
  CHECK(!builder.create(Neg{failed_grid}));
  CHECK(diagnostics.str() == "model:4:8: error: 'sample.splat' op needs an extent for i64");
  CHECK(!builder.create(Splat{.input = grid, .extents = extents}));
  CHECK(reported("operand 'input' must be an integer, but is !sample.grid"));
}

TEST_CASE_FIXTURE(Fixture, "interfaces are found by member, or attached") {
  const Operation product = builder.create(Mul{a, b});
  const Operation negated = builder.create(Neg{a});
  CHECK(product.interface<Costed>()->cost(product) == 3);
  CHECK(negated.interface<Costed>() == nullptr);
  context.attach<Neg>(Costed{[](Operation) { return 9; }});
  CHECK(negated.interface<Costed>()->cost(negated) == 9);
}

TEST_CASE_FIXTURE(Fixture, "a function keeps extra attributes, and a program its state") {
  function.set_attribute("names", Array<String>{"x", "a \"y\"\n"});
  CHECK(function.attribute<Array<String>>("names").value()[1] == "a \"y\"\n");
  CHECK(!function.attribute<bool>("names"));
  function.remove_attribute("names");
  CHECK(!function.has_attribute("names"));

  program.state<std::string>() = "kept";
  Program moved = std::move(program);
  CHECK(function.program().state<std::string>() == "kept");
}

TEST_CASE_FIXTURE(Fixture, "replace_uses_if ends when it rejects a use, and says it was partial") {
  const Op<Add> sum = builder.create(Add{a, a});
  Recorder recorder;
  const ListenerScope scope(context, recorder);
  a.replace_uses_if(b, [](Use use) { return use.index() == 1; });
  CHECK(sum.operands().to_vector() == std::vector{a, b});
  a.replace_uses_if(b, [](Use) { return false; });
  a.replace_uses_if(b, [](Use) { return true; });
  REQUIRE(recorder.replaced.size() == 2);
  CHECK(!recorder.replaced[0].all_uses);
  CHECK(recorder.replaced[1].all_uses);
}

TEST_CASE_FIXTURE(Fixture, "regions are filled, walked, cloned and erased") {
  const Op<Neg> negated = builder.create(Neg{a});
  const Op<Group> group = builder.create(Group{.outputs = {i64}});
  {
    const InsertionGuard guard(builder, InsertionPoint::at_end(group->body.add_block()));
    negated.move_to(builder.insertion_point());
    builder.create(Yield{.inputs = {negated}});
  }
  ValueMap map;
  map.map(a, b);
  const Operation copy = builder.clone(group, map);
  finish({copy.result()});
  CHECK(succeeded(verify(program)));
  CHECK(names() == "group neg yield group neg yield sink return");
  CHECK(map.lookup(negated).defining_op<Neg>()->input == b);
  CHECK(is_dead(group));
  CHECK(function.walk<Neg>([](Op<Neg>) { return WalkResult::interrupt; }) == WalkResult::interrupt);

  Recorder recorder;
  const ListenerScope scope(context, recorder);
  CHECK_THROWS_AS(copy.erase(), std::logic_error);
  function.walk<Group>([](Op<Group> op) {
    if (!op.is_used()) op.erase();
  });
  CHECK(recorder.log == " -sample.neg -sample.yield -sample.group");
  CHECK(!a.is_used());
}

TEST_CASE_FIXTURE(Fixture, "blocks are split and merged") {
  const Op<Neg> negated = builder.create(Neg{a});
  finish({negated});
  const Block tail = entry.split_before(negated.next());
  const Value argument = tail.add_argument(i64);
  tail.front().set_operand(0, argument);
  CHECK(entry.back() == negated);
  tail.inline_at(InsertionPoint::at_end(entry), {b});
  CHECK(function->body.has_one_block());
  CHECK(negated.next().operand(0) == b);
  CHECK(succeeded(verify(program)));
}

TEST_CASE_FIXTURE(Fixture, "the verifier names each fault") {
  const Op<Neg> first = builder.create(Neg{a});
  const Op<Add> second = builder.create(Add{first, b});
  finish();
  std::string expected;
  SUBCASE("order") {
    first.move_after(second);
    expected = "'sample.add' op operand #0 does not dominate this use";
  }
  SUBCASE("same types") {
    second.result().set_type(I32::get(context));
    expected = "result 'result' must be i64 like the others, but is i32";
  }
  SUBCASE("terminator") {
    entry.back().erase();
    expected = "does not end with a terminator";
  }
  SUBCASE("isolation") {
    second.set_operand(0, Builder::before(function).create(Const{1}));
    expected = "comes from outside 'func.func', which is isolated";
  }
  SUBCASE("symbols") {
    Builder::before(second).create(func::Call{.callee = {"g"}});
    expected = "calls @g, which is not a function";
  }
  SUBCASE("two symbols") {
    Builder::after(function).clone(function);
    expected = "defines the symbol @f a second time";
  }
  SUBCASE("another block") {
    const Block left = function->body.add_block();
    const Block right = entry.split_before(second);
    Builder(entry).create(Branch{left, right});
    first.move_to(InsertionPoint::at_end(left));
    Builder(left).create(Branch{right, right});
    expected = "does not dominate";
  }
  CHECK(failed(verify(program)));
  CHECK_MESSAGE(reported(expected), diagnostics.str());
}

TEST_CASE_FIXTURE(Fixture, "dominators agree with searching around each block") {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const Region region = builder.create(Group{})->body;
    std::vector<Block> blocks(2 + random() % 30);
    for (Block& block : blocks) block = region.add_block();
    const auto any = [&] { return blocks[1 + random() % (blocks.size() - 1)]; };
    for (const Block block : blocks) Builder(block).create(Branch{any(), any()});
    const DominatorTree tree(region);
    for (const Block avoided : blocks) {
      std::vector<Block> seen;
      if (avoided != blocks[0]) seen.push_back(blocks[0]);
      for (std::size_t i = 0; i < 2 * seen.size(); ++i) {
        const Block next = seen[i / 2].back().successor(i % 2);
        if (next != avoided && std::ranges::count(seen, next) == 0) seen.push_back(next);
      }
      for (const Block block : blocks) {
        REQUIRE(tree.dominates(avoided, block) == (std::ranges::count(seen, block) == 0));
      }
    }
  }
}

TEST_CASE_FIXTURE(Fixture, "an index out of range throws, and changes nothing") {
  const Operation sum = builder.create(Add{a, b});
  const Block exit = function->body.add_block({i64});
  const Operation jump = builder.create(Jump{{sum.result()}, exit});
  Builder(exit).create(func::Return{});

  CHECK_THROWS_WITH(jump.set_successor(1, exit), "successor #1 is out of range: the count is 1");
  CHECK_THROWS_AS(sum.set_successor(0, exit), std::out_of_range);
  CHECK_THROWS_AS(sum.successor(0), std::out_of_range);
  CHECK_THROWS_AS(sum.set_operand(2, a), std::out_of_range);
  CHECK_THROWS_AS(sum.operand(2), std::out_of_range);
  CHECK_THROWS_AS(sum.use(2), std::out_of_range);
  CHECK_THROWS_AS(sum.result(1), std::out_of_range);
  CHECK_THROWS_AS(jump.result(), std::out_of_range);
  CHECK_THROWS_AS(sum.region(), std::out_of_range);
  CHECK_THROWS_AS(function.regions()[1], std::out_of_range);
  CHECK_THROWS_AS(exit.argument(1), std::out_of_range);
  CHECK_THROWS_AS(exit.erase_argument(1), std::out_of_range);
  CHECK_THROWS_AS(sum.operands()[2], std::out_of_range);
  CHECK_THROWS_AS(jump.results().back(), std::out_of_range);
  CHECK_THROWS_AS(function->signature().results.front(), std::out_of_range);
  CHECK_THROWS_AS(sum.operands().slice(1, 2), std::logic_error);
  CHECK_THROWS_AS(ValueMap().map(sum.operands(), sum.results()), std::logic_error);
  CHECK_THROWS_AS(TextWriter().attribute(static_cast<Mode>(2)), std::out_of_range);
  CHECK(succeeded(verify(program)));
}

TEST_CASE_FIXTURE(Fixture, "an edit that would corrupt the IR throws, and changes nothing") {
  const Op<Group> group = builder.create(Group{});
  const Operation yield = Builder(group->body.add_block()).create(Yield{});
  const Block exit = function->body.add_block();
  const Operation jump = builder.create(Jump{{}, exit});
  const Operation end = Builder(exit).create(func::Return{});
  Fixture other;

  CHECK_THROWS_AS(jump.set_successor(0, {}), std::logic_error);
  CHECK_THROWS_AS(jump.set_successor(0, other.entry), std::logic_error);
  CHECK_THROWS_AS(entry.split_before(end), std::logic_error);
  CHECK_THROWS_AS(exit.inline_at(InsertionPoint::at_end(exit)), std::logic_error);
  CHECK_THROWS_AS(entry.move_to(group->body), std::logic_error);
  CHECK_THROWS_AS(exit.move_to(function->body, yield.block()), std::logic_error);
  CHECK_THROWS_AS(function.move_before(yield), std::logic_error);
  CHECK_THROWS_AS(yield.move_to({entry, end}), std::logic_error);
  CHECK_THROWS_AS(yield.move_to(InsertionPoint::at_end(other.entry)), std::logic_error);
  CHECK_THROWS_AS(jump.is_before(end), std::logic_error);
  CHECK_THROWS_AS(a.set_type(other.i64), std::logic_error);
  CHECK_THROWS_AS(function->body.add_block({i64, Type()}), std::logic_error);
  CHECK_THROWS_AS(function.set_attribute("sym_visibility", "private"), std::logic_error);
  CHECK(succeeded(verify(program)));
}

TEST_CASE_FIXTURE(Fixture, "a function's type comes from its returns, wherever they stand") {
  const Type i32 = I32::get(context);
  const Block exit = function->body.add_block(), last = function->body.add_block({i32});
  builder.create(Branch{exit, exit});
  const Operation end = Builder(exit).create(func::Return{{a, b}});
  Builder(last).create(Jump{{last.argument(0)}, last});
  func::update_type(function);
  CHECK(function->function_type.str() == "(i64, i64) -> (i64, i64)");
  CHECK(succeeded(verify(program)));

  end.erase();
  Builder(exit).create(Trap{.inputs = {a}});
  entry.add_argument(i32);
  func::update_type(function);
  CHECK(function->function_type.str() == "(i64, i64, i32) -> (i64, i64)");
}

TEST_CASE_FIXTURE(Fixture, "an analysis is never silently empty") {
  struct Arguments {
    Arguments() = default;
    explicit Arguments(const Op<func::Func>& op) : count(op->body.front().num_arguments()) {}
    std::size_t count = 0;
  };
  struct Forgetful {
    std::size_t count = 0;
  };
  AnalysisCache cache(function);
  CHECK(cache.get<Arguments>().count == 2);
  CHECK_THROWS_AS(cache.get<Forgetful>(), std::logic_error);
  program.state<Forgetful>().count = 3;
  CHECK(cache.get<Forgetful>().count == 3);
}

TEST_CASE_FIXTURE(Fixture,
                  "extra attributes agree with a standard map, in whatever order they come") {
  const Operation op = builder.create(Sink{}), twin = builder.create(Sink{});
  std::mt19937 random(3);
  std::map<std::string, int> reference;
  for (int i = 0; i < 3000; ++i) {
    const std::string name = "a" + std::to_string(random() % 200);
    REQUIRE(op.has_attribute(name) == reference.contains(name));
    if (random() % 3 == 0) {
      op.remove_attribute(name);
      reference.erase(name);
    } else {
      op.set_attribute(name, reference[name] = i);
    }
  }
  std::vector<std::pair<const std::string, int>> listed;
  for (const detail::ExtraAttribute& extra : detail::extra_attributes(op))
    listed.emplace_back(extra.name, op.attribute<int>(extra.name).value());
  CHECK(std::ranges::equal(listed, reference));
  for (const auto& [name, value] : reference) twin.set_attribute(name, value);
  CHECK(detail::extras_of(op) == detail::extras_of(twin));

  // A copy of all for each new one would outgrow the context.
  for (int i = 0; i < 10'000; ++i) op.set_attribute("b" + std::to_string(i), i);
  CHECK(op.attribute<int>("b5000") == 5000);
}

TEST_CASE_FIXTURE(Fixture, "text is written and read piece by piece") {
  TextWriter out;
  out.name("a").quoted("b").hex(10, 2).list(std::array{1, 2}, "+").attribute(true);
  CHECK(out.view() == "a\"b\"0A1+2true");

  TextReader in(context, "word \"text\" 12 // a comment\r[1, 2] {a = b}");
  const char* start = in.position();
  CHECK((in.identifier() == "word" && in.quoted() == "text" && in.integer() == 12));
  CHECK((in.consume("[") && in.list("]", [&] { return in.attribute<int>().has_value(); })));
  CHECK((in.opaque(TextReader::Until::closed) == "{a = b}" && in.at_end()));
  CHECK((failed(in.error_at(start, "no")) && in.error_position() == start));
  in.retry_from(start);
  CHECK((in.error_position() == nullptr && in.name() == "word"));
}

TEST_CASE_FIXTURE(Fixture, "a side table agrees with a standard map") {
  std::mt19937 random(2);
  std::vector<Value> keys(500);
  for (Value& key : keys) key = builder.create(Const{0});
  SideTable<Value, int> table;
  std::unordered_map<Value, int> reference;
  for (int i = 0; i < 20000; ++i) {
    const Value key = keys[random() % keys.size()];
    REQUIRE(table.contains(key) == reference.contains(key));
    if (random() % 2 == 0) {
      REQUIRE((table[key] += i) == (reference[key] += i));
    } else {
      table.erase(key);
      reference.erase(key);
    }
  }
  CHECK(table.size() == reference.size());
}

TEST_CASE("a buffer goes with the last op that holds it") {
  auto owner = std::make_shared<std::byte>();
  const std::weak_ptr<std::byte> watch = owner;
  {
    Fixture f;
    const Operation op = f.builder.create(Everything{.data = Buffer({owner.get(), 1}, owner)});
    owner.reset();
    f.builder.clone(op);
    op.erase();
    CHECK(!watch.expired());
  }
  CHECK(watch.expired());
}

namespace {
struct OtherNeg {
  static constexpr OpSpec spec{"sample.neg"};
  GRAFT_FIELDS(OtherNeg);
};
}  // namespace

TEST_CASE_FIXTURE(Fixture, "two layouts of one name are refused") {
  builder.create(Neg{a});
  CHECK_THROWS_WITH(builder.create(OtherNeg{}),
                    "two different declarations of the op 'sample.neg'");
}

TEST_CASE("a thousand contexts live at once, with and without a limit on address space") {
  rlimit original{};
  REQUIRE(getrlimit(RLIMIT_AS, &original) == 0);
  for (const rlim_t limit :
       {original.rlim_cur, std::min<rlim_t>(original.rlim_cur, rlim_t{64} << 40)}) {
    const rlimit limited{limit, original.rlim_max};
    REQUIRE(setrlimit(RLIMIT_AS, &limited) == 0);
    std::vector<Fixture> fixtures(1000);
    for (Fixture& each : fixtures) each.finish({each.a});
    CHECK(std::ranges::all_of(fixtures,
                              [](const Fixture& each) { return succeeded(verify(each.program)); }));
    CHECK_THROWS_AS(fixtures[0].a.replace_all_uses_with(fixtures[1].a), std::logic_error);
  }
  REQUIRE(setrlimit(RLIMIT_AS, &original) == 0);
}

TEST_CASE("a program that outgrows its window gets an error") {
  detail::Window window;
  CHECK_THROWS_WITH(window.take(detail::Window::recycled, detail::window_size),
                    "the IR outgrew its context's 3 GiB");
}

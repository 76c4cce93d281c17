// The dataflow solver under lattices of a user's own, and the analyses that are built on it.
#include <doctest/doctest.h>

#include <graft/analysis/aliasing.hpp>
#include <graft/analysis/constants.hpp>
#include <graft/analysis/dense_dataflow.hpp>
#include <graft/analysis/ranges.hpp>
#include <graft/dialect/arith.hpp>
#include <graft/dialect/cf.hpp>
#include <graft/dialect/func.hpp>
#include <graft/dialect/memref.hpp>
#include <graft/dialect/scf.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>

namespace dataflow {
namespace {
using namespace graft;

/// A parsed function, whose ops of interest have `{tag = "..."}`.
struct Parsed {
  Context context;
  Program program;
  Operation function = program.body().front();

  explicit Parsed(std::string_view text) : program(parse(text)) {}

  Program parse(std::string_view text) {
    context.load<func::Dialect, arith::Dialect, cf::Dialect, scf::Dialect, memref::Dialect>();
    return std::move(parse_program(context, text, {.allow_unregistered = true}).value());
  }
  Operation op(std::string_view tag) const {
    Operation found;
    function.walk([&](Operation each) {
      if (each.attribute<String>("tag") == tag) found = each;
    });
    return found;
  }
  Value operator[](std::string_view tag) const { return op(tag).result(); }
};

/// Whether an integer is even, odd, or either.
struct Parity {
  enum State : std::uint8_t { even = 1, odd = 2, either = 3 };

  static State unknown(Value) { return either; }
  static bool join(State& into, State other) {
    return std::exchange(into, State(into | other)) != into;
  }
  static void transfer(Operation op, std::span<const State> operands, std::span<State> results) {
    if (const auto value = integer_value(op.result())) results[0] = *value % 2 == 0 ? even : odd;
    if (op.is<arith::AddI>() && operands[0] != either && operands[1] != either)
      results[0] = operands[0] == operands[1] ? even : odd;
  }
};

/// The bits of a value that its uses depend on.
struct DemandedBits {
  using State = std::uint64_t;

  static State bottom() { return 0; }
  static bool join(State& into, State other) { return std::exchange(into, into | other) != into; }
  static void transfer(Operation op, std::span<const State> results, std::span<State> operands) {
    if (op.is<arith::AndI>()) {
      operands[0] = results[0] & integer_value(op.operand(1)).value_or(-1);
    } else if (op.is<arith::XOrI>()) {
      std::ranges::fill(operands, results[0]);
    } else if (!op.is<scf::Yield>()) {
      std::ranges::fill(operands, ~State{0});
    }
  }
};

/// Whether every path so far has passed a store; or going backward, will.
template <Direction way>
struct MustStore {
  struct State {
    bool stores;
  };
  static constexpr Direction direction = way;

  static State boundary() { return {false}; }
  static bool join(State& into, State other) {
    return std::exchange(into.stores, into.stores && other.stores) != into.stores;
  }
  static void transfer(Operation op, State& state) { state.stores |= op.is<memref::Store>(); }
};

constexpr std::string_view loops = R"(
func.func @f(%n: i32, %go: i1) -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %mask = arith.constant 12 : i32
  %sum = scf.for %i = %one to %n step %one iter_args(%x = %one) -> i32 : i32 {
    %next = arith.addi %x, %two {tag = "next"} : i32
    %mixed = arith.addi %i, %two {tag = "mixed"} : i32
    scf.yield %next : i32
  } {tag = "sum"}
  %seed = arith.addi %sum, %one {tag = "seed"} : i32
  cf.br ^loop(%seed, %one : i32, i32)
^loop(%y: i32, %k: i32):
  %flipped = arith.xori %y, %n {tag = "flipped"} : i32
  %square = arith.muli %k, %k {tag = "square"} : i32
  %same = arith.cmpi eq, %square, %one : i32
  cf.cond_br %same, ^again, ^never
^never:
  %other = arith.addi %k, %one {tag = "other"} : i32
  cf.br ^loop(%y, %other : i32, i32)
^again:
  cf.cond_br %go, ^loop(%flipped, %square : i32, i32), ^end
^end:
  %low = arith.andi %flipped, %mask {tag = "low"} : i32
  %wide = arith.muli %low, %two {tag = "wide"} : i32
  return %wide : i32
})";

}  // namespace

TEST_CASE("states flow forward through regions and branches") {
  const Parsed f(loops);
  const ForwardDataflow<Parity> parity(f.function);
  CHECK(*parity.state(f["next"]) == Parity::odd);
  CHECK(*parity.state(f["sum"]) == Parity::odd);
  CHECK(*parity.state(f["seed"]) == Parity::even);
  CHECK(*parity.state(f["mixed"]) == Parity::either);
}

TEST_CASE("states flow backward through branches") {
  const Parsed f(loops);
  BackwardDataflow<DemandedBits> demanded(f.function);
  CHECK(demanded.state(f["flipped"]) == 12);
  CHECK(demanded.state(f["seed"]) == 12);
  CHECK(demanded.state(f["next"]) == ~std::uint64_t{0});
  CHECK(demanded.state(f["mixed"]) == 0);
}

TEST_CASE("constants decide which blocks run, and finding them edits nothing") {
  Parsed f(loops);
  const std::string before = to_string(f.program);
  struct : Listener {
    int heard = 0;
    void op_inserted(Operation) override { ++heard; }
  } listener;
  const ListenerScope scope(f.context, listener);
  ConstantFolder folder(f.function);
  const ForwardDataflow constants(f.function, ConstantAnalysis(folder));
  CHECK(integer_value(*constants.state(f["square"])) == 1);
  CHECK(!*constants.state(f["flipped"]));
  CHECK(constants.state(f["other"]) == nullptr);
  CHECK(!constants.is_reachable(f.op("other").block()));
  CHECK((listener.heard == 0 && to_string(f.program) == before));
}

TEST_CASE("ranges widen in loops, and a mask bounds them again") {
  const Parsed f(loops);
  const ForwardDataflow<RangeAnalysis> ranges(f.function);
  CHECK(*ranges.state(f["next"]) == IntegerRange{INT32_MIN, INT32_MAX});
  CHECK(*ranges.state(f["wide"]) == IntegerRange{0, 24});
}

TEST_CASE("dense states flow both ways") {
  const Parsed f(R"(
func.func @f(%m: memref<i1>, %c: i1) {
  cf.cond_br %c, ^left, ^right {tag = "entry"}
^left:
  memref.store %c, %m[] : memref<i1>
  cf.cond_br %c, ^only_left, ^join
^only_left:
  return {tag = "only_left"}
^right:
  cf.cond_br %c, ^right, ^join {tag = "right"}
^join:
  memref.store %c, %m[] {tag = "join"} : memref<i1>
  return
})");
  const DenseDataflow<MustStore<Direction::forward>> has_stored(f.function.region());
  CHECK(has_stored.state(f.op("only_left").block())->stores);
  CHECK(!has_stored.state(f.op("join").block())->stores);
  const DenseDataflow<MustStore<Direction::backward>> will_store(f.function.region());
  CHECK(will_store.state(f.op("right").block())->stores);
  CHECK(will_store.state(f.op("entry").block())->stores);
  CHECK(!will_store.state(f.op("only_left").block())->stores);
}

TEST_CASE("aliasing tells allocations and constant offsets apart") {
  const Parsed f(R"(
func.func @f(%a: memref<?xi8>, %b: memref<?xi8>, %i: index, %k: index) {
  %one = arith.constant 1 : index
  %next = arith.addi %i, %one : index
  %own = memref.alloc(%i) : memref<?xi8>
  %given = memref.alloc(%i) : memref<?xi8>
  %back = "other.keep"(%given) {tag = "call"} : (memref<?xi8>) -> memref<?xi8>
  memref.load %a[%i] {tag = "a[i]"} : memref<?xi8>
  memref.load %a[%next] {tag = "a[i+1]"} : memref<?xi8>
  memref.load %a[%k] {tag = "a[k]"} : memref<?xi8>
  memref.load %b[%next] {tag = "b"} : memref<?xi8>
  memref.load %own[%i] {tag = "own"} : memref<?xi8>
  memref.load %given[%i] {tag = "given"} : memref<?xi8>
  memref.load %back[%i] {tag = "back"} : memref<?xi8>
  return
})");
  AliasAnalysis aliases;
  const auto at = [&](std::string_view tag) { return Address(*Effects::of(f.op(tag)).access()); };
  CHECK(!aliases.may_alias(at("a[i]"), at("a[i+1]")));
  CHECK(aliases.may_alias(at("a[i]"), at("a[k]")));
  CHECK(aliases.may_alias(at("a[i]"), at("b")));
  CHECK(!aliases.may_alias(at("a[i]"), at("given")));
  CHECK(!aliases.may_alias(at("own"), at("back")));
  CHECK(aliases.may_alias(at("given"), at("back")));
  CHECK(!aliases.may_change(f.op("call"), at("own")));
  CHECK(aliases.may_change(f.op("call"), at("given")));
}

}  // namespace dataflow

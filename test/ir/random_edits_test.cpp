// Random edits, made on the IR and on a plain model of it side by side.
#include <doctest/doctest.h>

#include <graft/ir/verifier.hpp>
#include <random>

#include "harness/sample_dialect.hpp"

namespace sample {
namespace {

class RandomEdits : Fixture, Listener {
 public:
  explicit RandomEdits(unsigned seed) : random_(seed) { finish(); }

  void edit() {
    const std::size_t at = below(model_.size() + 1);
    if (at == model_.size() || below(4) == 0) return create(at);
    Modelled& one = model_[at];
    switch (below(8)) {
      case 0: return one.op.set(&Load::inputs, one.operands = operands_before(at));
      case 1:
        if (one.operands.empty()) return;
        return one.op.set_operand(0, one.operands[0] = value_before(at));
      case 2: return replace(at, below(2) == 0);
      case 3: return erase(at);
      case 4: return move_to_earliest(at);
      case 5: return insert(at, Builder::before(one.op).clone(one.op).cast<Load>(), one.operands);
      case 6: return split_and_join(at);
      default: return one.op.set_attribute("mark", static_cast<std::int64_t>(at));
    }
  }

  void check() {
    REQUIRE(succeeded(verify(program)));
    REQUIRE(live_ == std::ssize(model_));
    std::vector<Value> values{a, b};
    Operation op = entry.front();
    for (const Modelled& expected : model_) {
      REQUIRE((op == expected.op && op.block() == entry && op.next().previous() == op));
      REQUIRE((op.is_before(op.next()) && !op.next().is_before(op)));
      REQUIRE(op.operands().to_vector() == expected.operands);
      values.insert(values.end(), op.results().begin(), op.results().end());
      op = op.next();
    }
    SideTable<Value, std::size_t> uses;
    for (const Modelled& each : model_) {
      for (const Value operand : each.operands) ++uses[operand];
    }
    for (const Value value : values) {
      for (const Use use : value.uses()) {
        REQUIRE(use.user().operand(use.index()) == value);
        --uses[value];
      }
      REQUIRE(uses[value] == 0);
    }
  }

 private:
  struct Modelled {
    Op<Load> op;
    std::vector<Value> operands;
  };

  void op_inserted(Operation) override { live_ += moving_ ? 0 : 1; }
  void op_erased(Operation) override { --live_; }

  std::size_t below(std::size_t count) { return random_() % count; }
  Value value_before(std::size_t at) {
    const std::size_t from = below(at + 2);
    if (from >= at) return from == at ? a : b;
    return model_[from].op.result(below(model_[from].op.num_results()));
  }
  std::vector<Value> operands_before(std::size_t at) {
    std::vector<Value> operands(below(below(8) == 0 ? 40 : 4));
    for (Value& operand : operands) operand = value_before(at);
    return operands;
  }
  Operation op_at(std::size_t at) const {
    return at < model_.size() ? Operation(model_[at].op) : entry.back();
  }

  void insert(std::size_t at, Op<Load> op, std::vector<Value> operands) {
    model_.insert(model_.begin() + static_cast<std::ptrdiff_t>(at), {op, std::move(operands)});
  }
  void create(std::size_t at) {
    const std::vector<Value> operands = operands_before(at);
    const std::vector<Type> types(below(8) == 0 ? 20 : 1, i64);  // Far results lie otherwise.
    insert(at, Builder::before(op_at(at)).create(Load{operands, types}), operands);
  }

  void replace(std::size_t at, bool only_first_operands) {
    const Value from = model_[at].op.results().back(), to = value_before(at);
    for (Modelled& each : model_) {
      for (std::size_t i = 0; i < each.operands.size(); ++i) {
        if (each.operands[i] == from && (i == 0 || !only_first_operands)) each.operands[i] = to;
      }
    }
    if (only_first_operands) {
      from.replace_uses_if(to, [](Use use) { return use.index() == 0; });
    } else {
      from.replace_all_uses_with(to);
    }
  }

  void erase(std::size_t at) {
    const Operation op = model_[at].op;
    model_.erase(model_.begin() + static_cast<std::ptrdiff_t>(at));
    for (Modelled& each : model_) {
      for (Value& operand : each.operands) operand = operand.defining_op() == op ? a : operand;
    }
    op.replace_with(std::vector<Value>(op.num_results(), a));
  }

  void move_to_earliest(std::size_t at) {
    const auto feeds_it = [&](Operation op) {
      return std::ranges::any_of(model_[at].operands,
                                 [&](Value v) { return v.defining_op() == op; });
    };
    std::size_t to = at;
    while (to > 0 && !feeds_it(model_[to - 1].op)) --to;
    if (to == at) return;
    moving_ = true;
    model_[at].op.move_before(model_[to].op);
    moving_ = false;
    std::rotate(model_.data() + to, model_.data() + at, model_.data() + at + 1);
  }

  void split_and_join(std::size_t at) {
    moving_ = true;
    entry.split_before(model_[at].op).inline_at(InsertionPoint::at_end(entry));
    moving_ = false;
  }

  std::mt19937 random_;
  std::vector<Modelled> model_;
  std::ptrdiff_t live_ = -1;  // As the listener has heard, without the return.
  bool moving_ = false;
  ListenerScope scope_{context, *this};
};

}  // namespace

TEST_CASE("random edits keep the lists of ops and of uses, the order and the listeners right") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    RandomEdits edits(seed);
    for (int step = 0; step < 250; ++step) {
      edits.edit();
      edits.check();
    }
  }
}

}  // namespace sample

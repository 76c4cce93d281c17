#include "runtime/plan.hpp"

#include <fmt/format.h>

#include <graft/dialect/flow.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/tensor/prim/joins.hpp>
#include <graft/tensor/prim/sources.hpp>
#include <graft/tensor/signature.hpp>

#include "runtime/chains.hpp"

namespace graft::runtime {
namespace {

class Planner {
 public:
  explicit Planner(const Backend& backend)
      : forms_chains_(backend.chain_workers() > 0), cache_bytes_(backend.target().cache_bytes) {}

  Plan run(Op<func::Func> function) {
    for (const loop::Func& func : function.program().state<Kernels>().all())
      funcs_[func.name] = &func;
    plan_.body = plan_block(function->body.front());

    const std::vector<std::string> inputs = input_names(function);
    const std::vector<std::string> outputs = output_names(function);
    // Backwards, so that of two outputs with one buffer the first is written in place.
    for (std::size_t i = outputs.size(); i-- > 0;) {
      const std::size_t slot = plan_.body.results[i].slot;
      plan_.slots[slot].name = outputs[i];
      if (const Origin& origin = origins_[slot]; origin.segment != none) {
        std::get<Segment>(plan_.body.parts[origin.part]).allocations[origin.allocation].output = i;
      }
    }
    for (std::size_t i = 0; i < inputs.size(); ++i)
      plan_.slots[plan_.body.arguments[i].value.slot].name = inputs[i];
    return std::move(plan_);
  }

 private:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();
  static constexpr int deepest_nesting = 256;

  /// For a slot that a step makes.
  struct Origin {
    std::size_t segment = none;  // numbered over the whole function
    std::size_t part = 0, allocation = 0;
  };

  std::size_t add_slot(std::string_view kind) {
    plan_.slots.push_back({fmt::format("{} {}", kind, plan_.slots.size())});
    origins_.emplace_back();
    return plan_.slots.size() - 1;
  }

  Placed placed(Value value) { return {slot_of_[value], &tensor_type(value)}; }

  std::vector<Placed> placed(ValueRange values) {
    std::vector<Placed> all;
    for (const Value value : values) all.push_back(placed(value));
    return all;
  }

  std::vector<Port> ports(ValueRange values) {
    std::vector<Port> all;
    for (const Value value : values) {
      if (!value.type().is<TensorType>()) throw Error("only tensors can pass through control flow");
      slot_of_[value] = add_slot("value");
      Port& port = all.emplace_back(Port{placed(value), {}});
      for (std::size_t axis = 0; axis < port.value.type->dims.size(); ++axis) {
        const DimExpr dim = port.value.type->dims[axis];
        if (!dim.is_symbol() || std::ranges::count(symbols_, dim) != 0) continue;
        symbols_.push_back(dim);
        port.new_axes.push_back(axis);
      }
    }
    return all;
  }

  /// The segment at the block's end, which is started if need be.
  Segment& open_segment(BlockPlan& block) {
    if (block.parts.empty() || !std::holds_alternative<Segment>(block.parts.back())) {
      block.parts.emplace_back(Segment{});
      ++segment_count_;
    }
    return std::get<Segment>(block.parts.back());
  }

  std::size_t allocate(BlockPlan& block, const TensorType* type, loop::Expr temporary = {}) {
    Segment& segment = open_segment(block);
    const std::size_t slot = add_slot("temporary");
    origins_[slot] = {segment_count_, block.parts.size() - 1, segment.allocations.size()};
    segment.allocations.push_back({slot, type, temporary});
    segment.lifetimes.push_back({segment.steps.size(), segment.steps.size()});
    return slot;
  }

  /// Keeps each value that `op` uses, itself or inside, from being overwritten before then.
  void extend_lifetimes(BlockPlan& block, Operation op, bool is_step) {
    op.walk([&](Operation user) {
      for (const Value operand : user.operands()) {
        if (operand.block() != op.block()) continue;
        const Origin& origin = origins_[slot_of_[operand]];
        if (origin.segment == none || origin.segment < first_segment_) continue;
        Segment& segment = std::get<Segment>(block.parts[origin.part]);
        const bool within = is_step && origin.part + 1 == block.parts.size();
        segment.lifetimes[origin.allocation].last = within ? segment.steps.size() : none;
      }
    });
  }

  Step kernel_step(BlockPlan& block, Op<JitKernelOp> op) {
    const auto found = funcs_.find(op->kernel.str());
    if (found == funcs_.end())
      throw Error(fmt::format("the program has no kernel called '{}'", op->kernel.view()));
    const loop::Func* func = found->second;
    const auto [number, is_new] = kernel_numbers_.emplace(func, plan_.kernels.size());
    if (is_new) plan_.kernels.push_back(func);

    KernelStep step{number->second, func, op, {}, {}};
    for (const Value input : op->inputs) step.slots.push_back(slot_of_[input]);
    for (const Value output : op->outputs)
      step.slots.push_back(slot_of_[output] = allocate(block, &tensor_type(output)));
    while (step.slots.size() < func->buffers.size())
      step.slots.push_back(allocate(block, nullptr, func->buffers[step.slots.size()]));
    if (!op->checks.empty()) {
      step.check = plan_.checks.size();
      plan_.checks.push_back(op);
    }
    return {std::move(step), op->sizes.to_vector()};
  }

  static bool is_constant(Value value) {
    while (value.defining_op().is<detail::AliasOp>()) value = value.defining_op().operand(0);
    return value.defining_op().is<prim::Constant>();
  }

  Step matmul_step(BlockPlan& block, Op<detail::LibraryMatmulOp> op) {
    const detail::LibraryMatmulOp call = *op;
    Dims formulas;
    for (const Shape& part : {call.extents, call.lhs_layout, call.rhs_layout, call.output_layout}) {
      formulas.insert(formulas.end(), part.begin(), part.end());
    }
    const std::size_t output = allocate(block, &call.output.typed());
    slot_of_[call.output] = output;
    const bool constant_weights = is_constant(call.rhs) && as_constants(call.rhs_layout) &&
                                  as_constants(std::span(call.extents).last(2));
    return {MatmulStep{call.lhs.typed().element,
                       call.output.typed().element,
                       {placed(call.lhs).slot, placed(call.rhs).slot, output},
                       constant_weights},
            std::move(formulas)};
  }

  Step conv_step(BlockPlan& block, Op<detail::LibraryConvOp> op) {
    Dims shapes;
    for (const Value value : {op.operand(0), op.operand(1), op.result()}) {
      shapes.insert(shapes.end(), tensor_type(value).dims.begin(), tensor_type(value).dims.end());
    }
    const std::size_t output = allocate(block, &op->output.typed());
    slot_of_[op.result()] = output;
    return {
        ConvStep{
            op, {placed(op->input).slot, placed(op->filter).slot, output}, is_constant(op->filter)},
        std::move(shapes)};
  }

  std::vector<BlockPlan> plan_regions(Operation op) {
    std::vector<BlockPlan> plans;
    for (const Region region : op.regions()) plans.push_back(plan_block(region.front()));
    return plans;
  }

  void plan_op(BlockPlan& block, Operation op) {
    if (const auto constant = op.as<prim::Constant>()) {
      plan_.constants.emplace_back(slot_of_[op.result()] = add_slot("constant"), constant->data);
    } else if (op.is<detail::AliasOp>()) {
      slot_of_[op.result()] = placed(op.operand(0)).slot;
    } else if (const auto require = op.as<prim::Require>()) {
      open_segment(block).requirements.emplace_back(require->constraint(), op.location());
    } else if (op.is<JitKernelOp>() || op.is<detail::LibraryMatmulOp>() ||
               op.is<detail::LibraryConvOp>()) {
      open_segment(block);
      extend_lifetimes(block, op, true);
      Step step = op.is<JitKernelOp>() ? kernel_step(block, op.cast<JitKernelOp>())
                  : op.is<detail::LibraryConvOp>()
                      ? conv_step(block, op.cast<detail::LibraryConvOp>())
                      : matmul_step(block, op.cast<detail::LibraryMatmulOp>());
      step.sizes.resize(step.formulas.size());
      for (const Value result : op.results())
        open_segment(block).allocations[origins_[slot_of_[result]].allocation].by_rows =
            is_made_by_rows(result);
      open_segment(block).steps.push_back(std::move(step));
    } else {
      extend_lifetimes(block, op, false);
      plan_control(block, op);
    }
  }

  static std::vector<WhileStep::Carried> carried_values(Operation loop) {
    const Block body = loop.region(1).front();
    std::vector<WhileStep::Carried> carried(loop.num_results());
    for (std::size_t i = 0; i < carried.size(); ++i) {
      const auto append = body.back().operand(i).defining_op<prim::Append>();
      carried[i].grows_in_place = append && append->stack == body.argument(i);
    }
    return carried;
  }

  void plan_control(BlockPlan& block, Operation op) {
    if (op.has(terminator)) {
      block.results = placed(op.operands());
    } else if (const auto bind = op.as<prim::BindDims>()) {
      const TensorType& type = bind->input.typed();
      symbols_.insert(symbols_.end(), bind->symbols.begin(), bind->symbols.end());
      block.parts.emplace_back(
          BindStep{bind, placed(bind->input), Tensor(type.element, *as_constants(type.dims))});
    } else if (const auto append = op.as<prim::Append>()) {
      slot_of_[op.result()] = add_slot("stack");
      block.parts.emplace_back(
          AppendStep{slot_of_[append->stack], slot_of_[append->slab], slot_of_[op.result()]});
    } else if (op.is<flow::If>()) {
      block.parts.emplace_back(IfStep{placed(op.operand(0)), plan_regions(op), ports(op.results()),
                                      std::vector<Ints>(op.num_results())});
    } else if (op.is<flow::While>()) {
      block.parts.emplace_back(WhileStep{placed(op.operands()), plan_regions(op),
                                         ports(op.results()), carried_values(op)});
    } else {
      throw Error(Diagnostic{Severity::error, op.location(),
                             fmt::format("'{}' op cannot be compiled: it needs a TensorSpec, and "
                                         "`element`, `reduction` or `decompose`",
                                         op.name())}
                      .str());
    }
  }

  void plan_run(BlockPlan& block, const OpRun& run) {
    if (run.ops.size() == 1) return plan_op(block, run.ops[0]);
    const std::size_t first = open_segment(block).steps.size();
    for (const Operation op : run.ops) plan_op(block, op);
    Segment& segment = open_segment(block);
    segment.chains.push_back({first, segment.steps.size(), run.rows, run.height});
  }

  /// The steps of a chain overlap in time, so what one of them needs, all keep.
  static void settle_chains(Segment& segment) {
    std::vector<Chain*> chain_at(segment.steps.size());
    for (Chain& chain : segment.chains)
      std::fill_n(&chain_at[chain.first], chain.last - chain.first, &chain);
    for (std::size_t i = 0; i < segment.lifetimes.size(); ++i) {
      Lifetime& lifetime = segment.lifetimes[i];
      Chain* const made = chain_at[lifetime.first];
      const Chain* const ended = lifetime.last == none ? nullptr : chain_at[lifetime.last];
      if (made != nullptr && made == ended && segment.allocations[i].by_rows)
        made->passed.push_back(i);
      if (made != nullptr) lifetime.first = made->first;
      if (ended != nullptr) lifetime.last = ended->last - 1;
    }
  }

  BlockPlan plan_block(Block source) {
    if (++depth_ > deepest_nesting)
      throw Error(fmt::format("control flow nests more than {} deep", deepest_nesting));
    const std::size_t outer_symbols = symbols_.size();
    const std::size_t outer_first = std::exchange(first_segment_, segment_count_ + 1);
    BlockPlan block{ports(source.arguments()), {}, {}};
    if (forms_chains_) {
      for (const OpRun& run : order_in_chains(source, cache_bytes_)) plan_run(block, run);
    } else {
      for (const Operation op : source.ops()) plan_op(block, op);
    }
    for (auto& part : block.parts) {
      if (Segment* segment = std::get_if<Segment>(&part)) settle_chains(*segment);
    }
    symbols_.resize(outer_symbols);
    first_segment_ = outer_first;
    --depth_;
    return block;
  }

  bool forms_chains_;
  std::int64_t cache_bytes_;
  Plan plan_;
  std::unordered_map<std::string, const loop::Func*> funcs_;
  std::unordered_map<const loop::Func*, std::size_t> kernel_numbers_;
  SideTable<Value, std::size_t> slot_of_;
  std::vector<Origin> origins_;  // by slot
  Dims symbols_;                 // those that are defined here
  std::size_t segment_count_ = 0;
  std::size_t first_segment_ = 0;  // of the block that is being planned
  int depth_ = 0;
};

}  // namespace

Plan make_plan(Op<func::Func> function, const Backend& backend) {
  return Planner(backend).run(function);
}

}  // namespace graft::runtime

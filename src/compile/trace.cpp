#include "compile/trace.hpp"

#include <graft/dialect/flow.hpp>
#include <graft/exec/ops.hpp>
#include <graft/exec/steps.hpp>
#include <graft/fusion/ops.hpp>
#include <graft/lower/explain.hpp>
#include <graft/pipeline.hpp>
#include <graft/tensor/prim/sizes.hpp>
#include <graft/tensor/signature.hpp>
#include <graft/text/printer.hpp>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "codegen/build_module.hpp"

namespace graft::codegen {
namespace {

using FusedOps = SideTable<Operation, std::vector<std::string>>;

std::string ir_without_weights(Operation op) {
  return to_string(op.program(), {.max_buffer_bytes = 16});
}

/// As in `prim.exp: tensor<8xf32> (Softmax node 'attention')`.
std::string describe_op(Operation op) {
  const std::string_view place = op.location().name();
  return detail::concat(op.name(), ": ", op.result(0).type(),
                        place.empty() ? "" : detail::concat(" (", place, ')'));
}

/// Describes the ops that `launch` computes in place of `last`, operands first.
std::vector<std::string> describe_outlined(Operation last, Operation launch) {
  std::vector<std::string> lines;
  if (const auto fusion = last.as<FusionOp>()) {
    for (const Operation op : fusion->body.front().ops()) {
      if (op.num_results() != 0) lines.push_back(describe_op(op));
    }
    return lines;
  }
  // The search goes back as far as the launch's inputs. A filter may be one in transposed form.
  std::unordered_set<Value> seen;
  for (const Value input : launch.operands()) {
    seen.insert(input);
    if (const auto transpose = input.defining_op<prim::Transpose>()) seen.insert(transpose->input);
  }
  const auto visit = [&](const auto& self, Operation op) -> void {
    for (const Value operand : op.operands()) {
      const Operation producer = operand.defining_op();
      if (producer && !producer.is<prim::Constant>() && seen.insert(operand).second)
        self(self, producer);
    }
    lines.push_back(describe_op(op));
  };
  visit(visit, last);
  return lines;
}

std::vector<std::string> type_names(ValueRange values) {
  std::vector<std::string> names;
  for (const Value value : values) names.push_back(detail::concat(value.type()));
  return names;
}

/// Lists the inputs, steps and outputs of a lowered function, with the edges between them.
class KernelGraph {
 public:
  KernelGraph(Op<func::Func> function, const Target& target, FusedOps& fused_ops)
      : generator_(generator_of(target)), fused_ops_(fused_ops) {
    const Block body = function->body.front();
    const std::vector<std::string> inputs = input_names(function), outputs = output_names(function);
    for (const Value input : body.arguments()) {
      producers_[input] = {nodes.size()};
      nodes.push_back({.kind = TracedNode::Kind::input,
                       .name = inputs[input.index()],
                       .result_types = {detail::concat(input.type())}});
    }
    // A loop's later steps feed its earlier ones, so repeat until no value gains a producer.
    do {
      has_grown_ = false;
      add_block(body, false);
    } while (has_grown_);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Value output = body.back().operand(i);
      nodes.push_back({.kind = TracedNode::Kind::output,
                       .name = outputs[i],
                       .operand_types = {detail::concat(output.type())},
                       .reads = {producers_[output].begin(), producers_[output].end()}});
    }
  }

  std::vector<TracedNode> nodes;

 private:
  using Producers = std::set<std::size_t>;

  /// Records that `to` may come from `from`.
  void flow_into(Value to, Value from) {
    const Producers producers = producers_[from];
    for (const std::size_t node : producers) has_grown_ |= producers_[to].insert(node).second;
  }
  void flow_into(ValueRange to, ValueRange from) {
    for (std::size_t i = 0; i < std::min(to.size(), from.size()); ++i) flow_into(to[i], from[i]);
  }
  void flow_into_all(ValueRange to, ValueRange from) {
    for (const Value result : to) {
      for (const Value operand : from) flow_into(result, operand);
    }
  }

  void add_block(Block block, bool is_in_control_flow) {
    for (const Operation op : block.ops()) {
      const auto yielded = [&](std::size_t i) { return op.region(i).front().back().operands(); };
      for (const Region region : op.regions())
        add_block(region.front(), is_in_control_flow || !op.is<exec::Tiled>());
      if (detail::is_step(op)) {
        add_step(op, is_in_control_flow);
      } else if (const auto binding = op.as<prim::BindDims>()) {
        for (const DimExpr symbol : binding->symbols) bound_by_[symbol] = op.operand(0);
      } else if (op.is<flow::While>()) {
        for (const ValueRange carried :
             {op.region(0).front().arguments(), op.region(1).front().arguments(), op.results()}) {
          flow_into(carried, op.operands());
          flow_into(carried, yielded(1));
        }
        flow_into_all(op.results(), yielded(0));
      } else {
        for (std::size_t i = 0; i < op.num_regions(); ++i) flow_into(op.results(), yielded(i));
        flow_into_all(op.results(), op.operands());
      }
    }
  }

  void add_step(Operation op, bool is_in_control_flow) {
    if (!node_of_.contains(op)) {
      node_of_[op] = nodes.size();
      for (const Value result : op.results()) producers_[result] = {nodes.size()};
      nodes.push_back(describe_step(op));
      nodes.back().is_in_control_flow = is_in_control_flow;
    }
    std::vector<Value> used = op.operands().to_vector();
    // A size that depends on data gets one edge, to the first launch that needs it.
    const auto launch = op.as<JitKernelOp>();
    for (const DimExpr size : launch ? launch->sizes : Shape()) {
      for (const DimExpr symbol : size.symbols()) {
        if (const auto binding = bound_by_.extract(symbol)) used.push_back(binding.mapped());
      }
    }
    Producers reads;
    for (const Value value : used) reads.insert(producers_[value].begin(), producers_[value].end());
    nodes[node_of_[op]].reads.assign(reads.begin(), reads.end());
  }

  TracedNode describe_step(Operation op) {
    TracedNode node{
        .kind = TracedNode::Kind::library_call,
        .name = std::string(op.name().substr(op.name().find('.') + 1)),
        .place = std::string(op.location().name()),
        .operand_types = type_names(op.operands()),
        .result_types = type_names(op.results()),
        .bytes = to_string(detail::bytes_in(op.operands()) + detail::bytes_in(op.results()))};
    const auto launch = op.as<JitKernelOp>();
    if (!launch) return node;
    node.kind = TracedNode::Kind::kernel;
    node.name = launch->kernel.str();
    node.ops = fused_ops_[op];
    const auto kernel = symbols_.lookup(op, launch->kernel).as<kernel::Func>();
    if (!kernel) return node;
    if (node.ops.empty() && kernel->ops) node.ops = {kernel->ops->str()};
    if (emitted_.insert(node.name).second) {
      for (const KernelSource& part : generator_.emit(*kernel->body)) node.source += part.text;
    }
    return node;
  }

  const CodeGenerator& generator_;
  FusedOps& fused_ops_;
  std::unordered_map<Value, Producers> producers_;
  SymbolTables symbols_;
  std::set<std::string> emitted_;
  SideTable<Operation, std::size_t> node_of_;
  std::unordered_map<DimExpr, Value> bound_by_;  // The sizes that no step has used yet.
  bool has_grown_ = false;
};

}  // namespace

class Tracer::Recorder : public PassInstrumentation {
 public:
  void before_pass(const Pass& pass, Operation op) override {
    if (trace.first_ir.empty()) trace.first_ir = ir_without_weights(op);
    is_listing_launches = pass.name() == "explain-launches";
  }

  /// A pass that runs on each function in turn counts as one.
  void after_pass(const PassEvent& event) override {
    std::vector<TracedPass>& passes = trace.passes;
    if (passes.empty() || passes.back().name != event.pass.name())
      passes.push_back({stage, event.pass.name()});
    passes.back().ms += 1e3 * event.seconds;
    if (event.changed) passes.back().ir = ir_without_weights(event.op);
  }

  /// Keeps the ops that a new launch replaces.
  void value_replaced(const Replacement& replacement) {
    const Operation last = replacement.from.defining_op(), launch = replacement.to.defining_op();
    if (last && launch.is<JitKernelOp>() && !launch.is_used() && !fused_ops.contains(launch))
      fused_ops[launch] = describe_outlined(last, launch);
  }

  Trace trace;
  std::string stage;
  FusedOps fused_ops;
  bool is_listing_launches = false;
};

Tracer::Tracer(PipelineOptions& options) : recorder_(std::make_shared<Recorder>()) {
  const std::pair<Stage, const char*> stages[]{{Stage::preprocess, "preprocess"},
                                               {Stage::group, "group"},
                                               {Stage::fuse, "fuse"},
                                               {Stage::lower, "lower"}};
  for (const auto& [stage, name] : stages) {
    options.before(stage, [recorder = recorder_, name = name](PassManager& manager) {
      recorder->stage = name;
      manager.add_instrumentation(recorder);
      manager.on_value_replaced([recorder](const Replacement& r) { recorder->value_replaced(r); });
    });
  }
  if (!options.fusion.explain) return;
  options.fusion.explain = [recorder = recorder_,
                            explain = options.fusion.explain](const std::string& line) {
    if (!recorder->is_listing_launches) recorder->trace.refusals.push_back(line);
    explain(line);
  };
}

Trace Tracer::finish(const Program& program) {
  const bool is_for_gpu = detail::lowered_for(program) == Target::Kind::cuda.name;
  const Target target{.kind = is_for_gpu ? Target::Kind::cuda : Target::Kind::host};
  recorder_->trace.nodes = KernelGraph(entry_function(program), target, recorder_->fused_ops).nodes;
  return std::move(recorder_->trace);
}

}  // namespace graft::codegen

// Finds the first pass, rewrite or kernel that changes a model's result.
#include <graft/exec/ops.hpp>
#include <graft/pipeline.hpp>
#include <graft/runtime/check_each.hpp>
#include <graft/tensor/interpreter.hpp>
#include <ranges>
#include <set>

#include "codegen/or_throw.hpp"
#include "compile/interpret.hpp"
#include "compile/placement.hpp"

namespace graft {
namespace {
using detail::concat;
using runtime::or_throw;
using Finding = std::optional<std::string>;

Program copy_of(const Program& program) {
  Program copy(program.context());
  for (const Operation op : program.body().ops()) Builder(copy.body()).clone(op);
  return copy;
}

std::set<DimExpr> symbols_around(Operation op) {
  std::set<DimExpr> symbols;
  const auto add = [&](const Shape& dims) {
    for (const DimExpr dim : dims) {
      for (const DimExpr symbol : dim.symbols()) symbols.insert(symbol);
    }
  };
  op.parent_op<func::Func>().walk([&](Operation each) {
    if (const auto bind = each.as<prim::BindDims>()) add(bind->symbols);
    for (const Value operand : each.operands()) add(tensor_type(operand).dims);
  });
  return symbols;
}

/// Runs a library call, which the interpreter does not know, as a program of its own.
Tensor run_alone(Operation op, std::span<const Tensor> operands, const DimBindings& bindings,
                 CompileOptions options) {
  Context& context = op.context();
  std::vector<Type> types = op.operands().types();
  std::vector<Tensor> inputs(operands.begin(), operands.end());
  for (const DimExpr symbol : symbols_around(op)) {
    const std::optional<std::int64_t> size = bindings.find(symbol);
    if (!size || *size < 0) continue;
    types.push_back(context.type(TensorType{ElementType::boolean, {0, symbol}}));
    inputs.emplace_back(ElementType::boolean, Ints{0, *size});
  }
  Program program(context);
  Builder top(program.body());
  const Block body = func::create(top, "main", types, op.results().types())->body.front();
  Builder builder(body);
  const Operation call = builder.clone(op);
  for (std::size_t i = 0; i < operands.size(); ++i) call.set_operand(i, body.argument(i));
  builder.create(func::Return{call.results()});
  options.pipeline = {};
  return compile(std::move(program), options).run(inputs).at(0);
}

Tensor decode(const detail::CodedWeightsOp& weights, std::span<const Tensor> parts) {
  namespace ref = detail::reference;
  const Ints shape = *as_constants(weights.output.typed().dims);
  const auto spread = [&](std::size_t i) {
    const std::span<const std::int64_t> layout = std::span(weights.layouts).subspan(4 * i);
    const Tensor fields = layout[0] < 8
                              ? ref::unpack(parts[i], layout[0], {parts[i].size() * 8 / layout[0]})
                              : parts[i];
    const std::int64_t block = i == 0 ? 1 : std::min(weights.block, shape[0]);
    const Tensor rows = ref::strided(fields, {(shape[0] + block - 1) / block, block, shape[1]},
                                     {{layout[2], 0, layout[3]}, layout[1]});
    return ref::cast(ref::strided(rows, shape, ref::row_major(shape)), ElementType::f32);
  };
  Tensor result = spread(0);
  if (parts.size() > 2) result = ref::elementwise(ScalarOp::sub, std::array{result, spread(2)});
  return parts.size() > 1 ? ref::elementwise(ScalarOp::mul, std::array{result, spread(1)}) : result;
}

/// Binds the sizes so that each cache has no spare room.
DimBindings without_spare_room(const Program& program) {
  DimBindings sizes;
  for (const Operation op : program.body().ops()) {
    op.walk<detail::CacheOp>([&](Op<detail::CacheOp> cache) { sizes.bind(cache->spare, 0); });
  }
  return sizes;
}

class Checker {
 public:
  Checker(const Program& program, std::span<const Tensor> inputs, const CompileOptions& options,
          const TensorDifference& difference)
      : program_(program), inputs_(inputs), options_(options), difference_(difference) {
    if (options_.target == Device::interp)
      throw Error("the interpreter runs no passes, so there are none to check; choose a device");
    runtime::check_interpretable(program);
    const codegen::Placement placement = codegen::place(program, options_);
    options_.target = placement.device->first().device;
    options_.pipeline.target = placement.target;
    options_.pipeline.fusion.explain = nullptr;
    expected_ = evaluate(copy_of(program));
  }

  Finding run() {
    if (Finding finding = check_passes()) return finding;
    const Finding wrong = first_difference(compile(copy_of(program_), options_).run(inputs_));
    if (!wrong) return std::nullopt;
    Finding kernel = check_kernels();
    if (const auto pass = find_loop_pass())
      return concat("loop pass '", *pass, "' changes the result: ", kernel.value_or(*wrong));
    if (kernel) return kernel;
    return concat(*wrong,
                  "; but each kernel is right when all results are kept, which points to "
                  "the plan of memory or of launches");
  }

 private:
  std::vector<Tensor> evaluate(const Program& program) const {
    RandomKeys keys(options_.seed);
    const InterpretOptions options{
        .max_trips = options_.max_trips,
        .evaluate_other = [&](Operation op, std::span<const Tensor> operands,
                              const DimBindings& bindings) -> std::optional<Tensor> {
          if (!op.name().starts_with("jit.")) return std::nullopt;
          if (const auto weights = op.as<detail::CodedWeightsOp>())
            return decode(*weights, operands);
          if (op.is<detail::CacheOp>()) return operands[0];
          if (const auto append = op.as<detail::AppendOp>()) {
            return detail::reference::concat(
                operands, append->axis, graft::evaluate(append->output.typed().dims, bindings));
          }
          return run_alone(op, operands, bindings, options_);
        },
        .sizes = without_spare_room(program),
        .keys = &keys};
    Context& context = program.context();
    const auto entry = or_throw(context, [&] { return entry_function(program); });
    return *or_throw(context, [&] { return interpret(entry, inputs_, options); });
  }

  Finding first_difference(std::span<const Tensor> outputs) const {
    if (outputs.size() != expected_.size()) return concat("there are ", outputs.size(), " outputs");
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (const Finding why = difference_(outputs[i], expected_[i]))
        return concat("output ", i, ' ', *why);
    }
    return std::nullopt;
  }
  Finding first_difference(const Program& program) const try {
    return first_difference(evaluate(program));
  } catch (const Error& error) {
    return error.what();
  }

  /// Calls `watch` after each pass before lowering, until it returns false.
  void run_passes(RewriteMonitor& monitor,
                  FunctionRef<bool(const PassEvent&, const Program&)> watch) const {
    struct Stop {};
    struct Watcher : PassInstrumentation {
      explicit Watcher(decltype(watch) given) : see(given) {}
      void after_pass(const PassEvent& event) override {
        if (!see(event, event.op.program())) throw Stop{};
      }
      decltype(watch) see;
    };
    const auto make_manager = [&] {
      PassManager manager({.monitor = &monitor});
      manager.add_instrumentation(std::make_shared<Watcher>(watch));
      return manager;
    };
    Program program = copy_of(program_);
    try {
      for (const Stage stage : {Stage::preprocess, Stage::group, Stage::fuse}) {
        if (failed(apply_stage(program, stage, options_.pipeline, make_manager))) return;
      }
    } catch (const Stop&) {
      return;
    }
  }

  /// A pass that fails is left for `compile` to report.
  Finding check_passes() const {
    const DiagnosticCapture quiet(program_.context());
    RewriteMonitor monitor;
    std::size_t passes_before = 0;
    std::uint64_t rewrites_before = 0;
    Finding finding;
    run_passes(monitor, [&](const PassEvent& event, const Program& program) {
      const Finding why = event.changed && !event.failed ? first_difference(program) : std::nullopt;
      if (why) {
        finding = concat("pass '", event.pass.name(), "' changes the result: ", *why);
      } else {
        ++passes_before;
        rewrites_before = monitor.rewrites();
      }
      return !why;
    });
    if (finding) *finding += bisect(passes_before, rewrites_before, monitor.rewrites());
    return finding;
  }

  /// Bisects the rewrites in (right, wrong] for one that turns a right result into a wrong one.
  std::string bisect(std::size_t passes_before, std::uint64_t right, std::uint64_t wrong) const {
    std::string last_rewrite;
    const auto is_wrong_after = [&](std::uint64_t rewrites) {
      DiagnosticCapture remarks(program_.context());
      RewriteMonitor monitor;
      monitor.max_rewrites = rewrites;
      std::size_t passes = 0;
      bool differs = false;
      run_passes(monitor, [&](const PassEvent&, const Program& program) {
        if (passes++ < passes_before) return true;
        differs = first_difference(program).has_value();
        return false;
      });
      if (differs && !remarks.diagnostics().empty())
        last_rewrite = remarks.diagnostics().back().str();
      return differs;
    };
    if (right == wrong || !is_wrong_after(wrong)) return {};
    const std::uint64_t first = right + 1;
    while (wrong - right > 1) {
      const std::uint64_t middle = right + (wrong - right) / 2;
      (is_wrong_after(middle) ? wrong : right) = middle;
    }
    const std::string culprit = last_rewrite;
    // The pass may also edit without patterns.
    if (wrong == first && is_wrong_after(right)) return {};
    return concat("\nit is right until rewrite ", wrong, ": ", culprit);
  }

  /// Leaves out the loop passes that kernels can do without, from the last on, and names the one
  /// whose absence makes the result right.
  std::optional<std::string> find_loop_pass() const {
    CompileOptions options = options_;
    std::string unused;
    const std::vector<loop::NamedPass> passes = options.pipeline.loop_passes(unused);
    for (const loop::NamedPass& pass : std::views::reverse(passes)) {
      if (pass.is_required) continue;
      options.pipeline.skipped_loop_passes.push_back(pass.name);
      try {
        if (!first_difference(compile(copy_of(program_), options).run(inputs_))) return pass.name;
      } catch (const Error&) {
        options.pipeline.skipped_loop_passes.pop_back();  // A later pass or the emitter needs it.
      }
    }
    return std::nullopt;
  }

  /// Makes an output of each value that is stored between launches, which leaves the kernels as
  /// they are, and compares those in order.
  Finding check_kernels() const {
    std::vector<Tensor> expected;
    const auto expose = [&](Operation module, PassState&) {
      const Op<func::Func> entry = entry_function(module.program());
      std::vector<Value> stored;
      for (const Operation op : entry->body.front().ops()) {
        if (op.num_operands() + op.num_regions() == 0 || op.is<detail::CodedWeightsOp>() ||
            op.is<detail::AppendOp>())
          continue;
        for (const Value result : op.results()) stored.push_back(result);
      }
      entry->body.front().back().cast<func::Return>().set(&func::Return::values, stored);
      func::update_type(entry);
      expected = evaluate(module.program());
      return success();
    };
    CompileOptions options = options_;
    options.pipeline.before(Stage::lower,
                            [&](PassManager& manager) { manager.add("expose", expose); });
    const Executable executable = compile(copy_of(program_), options);
    const std::vector<Tensor> actual = executable.run(inputs_);
    const ValueRange values = entry_function(executable.program())->body.front().back().operands();
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const Finding why = difference_(actual[i], expected[i]);
      if (!why) continue;
      const Operation op = exec::storage_of(values[i]).defining_op();
      const auto kernel = op.as<JitKernelOp>();
      const std::string name = kernel ? concat("kernel '", kernel->kernel.str(), '\'')
                               : op   ? concat('\'', op.name(), '\'')
                                      : "a copy of an input";
      const std::string_view place = op ? op.location().name() : "";
      return concat(name, place.empty() ? "" : concat(" (", place, ')'),
                    " is the first to differ from the interpreter: its result ", *why);
    }
    return std::nullopt;
  }

  const Program& program_;
  std::span<const Tensor> inputs_;
  CompileOptions options_;
  const TensorDifference& difference_;
  std::vector<Tensor> expected_;
};

}  // namespace

std::optional<std::string> check_each(const Program& program, std::span<const Tensor> inputs,
                                      const CompileOptions& options,
                                      const TensorDifference& difference) {
  return Checker(program, inputs, options, difference).run();
}

}  // namespace graft

// Runs passes for `graft.PassManager`, which keeps the settings.
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <deque>
#include <graft/pass/instruments.hpp>
#include <graft/pipeline.hpp>
#include <graft/runtime/executable.hpp>

#include "codegen/or_throw.hpp"
#include "python/rewriter.hpp"

namespace graft::python {
namespace {

struct PassSettings {
  std::string pipeline;
  bool verify;
  std::size_t threads;
  std::vector<std::string> print_before, print_after;
  bool print_on_change;
  std::function<void(nb::str)> print;
  std::vector<std::function<void(ValueHandle, ValueHandle, bool)>> hooks;
  /// Called for each pass after the run, with its name, seconds, runs, changes and counts.
  std::function<void(std::string, double, std::uint64_t, std::uint64_t,
                     std::vector<std::pair<std::string, std::uint64_t>>)>
      record;
  PatternSet rules;
  std::vector<std::tuple<std::string, std::string, int, decltype(FunctionPattern::function)>>
      patterns;
};

/// Builds and runs the pass managers of one call from Python, and owns what their callbacks refer
/// to.
class PassRun {
 public:
  explicit PassRun(Workspace& workspace) : workspace_(workspace) {}

  PassManager make_manager(PassSettings given) {
    const Entry& entry = entries_.emplace_back(Entry{std::move(given)});
    const PassSettings& settings = entry.settings;
    // Python callbacks read the IR, so no other thread may be editing it while they run.
    const bool calls_back = !settings.hooks.empty() || !settings.patterns.empty();
    PassManager manager({.verify = settings.verify, .threads = calls_back ? 1 : settings.threads});
    workspace_.registry.loaded_rules = rules_in(settings);
    (void)runtime::or_throw(workspace_.context, [&] {
      const LogicalResult result =
          workspace_.registry.passes.parse(workspace_.context, settings.pipeline, manager);
      workspace_.registry.loaded_rules = {};
      return result;
    });
    manager.add_instrumentation(entry.statistics);
    if (!settings.print_before.empty() || !settings.print_after.empty()) {
      IrPrinting printing{settings.print_before, settings.print_after, settings.print_on_change};
      printing.sink = [this, &settings](std::string_view text) {
        call_python([&] { settings.print(to_python(text)); });
      };
      manager.add_instrumentation(std::make_shared<IrPrinter>(std::move(printing)));
    }
    for (const auto& hook : settings.hooks) {
      manager.on_value_replaced([this, &hook](const Replacement& r) {
        call_python(
            [&] { hook(handle_of(workspace_, r.from), handle_of(workspace_, r.to), r.all_uses); });
      });
    }
    return manager;
  }

  void run(FunctionRef<LogicalResult(Program&)> passes) {
    try {
      workspace_.edit([&] {
        (void)runtime::or_throw(workspace_.context, [&] {
          // An earlier run may have failed half way, and passes rely on valid IR.
          return failed(verify(*workspace_.program)) ? failure() : passes(*workspace_.program);
        });
      });
    } catch (const Error&) {
      if (!raised_) raised_ = std::current_exception();
    }
    for (const Entry& entry : entries_) {
      for (const PassStatistics::Row& row : entry.statistics->rows())
        entry.settings.record(row.pass, row.seconds, row.runs, row.changes, row.counts);
    }
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  struct Entry {
    PassSettings settings;
    std::shared_ptr<PassStatistics> statistics = std::make_shared<PassStatistics>();
  };

  PatternSet rules_in(const PassSettings& settings) {
    PatternSet rules = settings.rules;
    for (const auto& [op, name, benefit, function] : settings.patterns) {
      const FunctionPattern& pattern =
          patterns_.emplace_back(FunctionPattern{op, name, benefit, function});
      rules.add(as_pattern_set(pattern, workspace_, [this](FunctionRef<void()> call) {
        call_python(call);
        return !raised_;
      }));
    }
    return rules;
  }

  /// Calls into Python with the GIL held. An exception must not unwind through a half-done edit, so
  /// it is saved until the run ends, and later calls are skipped.
  void call_python(FunctionRef<void()> call) {
    if (raised_) return;
    const nb::gil_scoped_acquire acquired;
    try {
      call();
    } catch (...) {
      raised_ = std::current_exception();
    }
  }

  Workspace& workspace_;
  std::deque<Entry> entries_;
  std::deque<FunctionPattern> patterns_;
  std::exception_ptr raised_;
};

Target target_named(std::string_view name) {
  if (name == "host") return host_target();
  if (name == "cuda") return {.kind = Target::Kind::cuda};
  throw Error(detail::concat("unknown target '", name, "'; there are host, cuda"));
}

}  // namespace

void bind_passes(nb::module_& module) {
  using S = PassSettings;
  nb::class_<S>(module, "PassSettings")
      .def(nb::init<std::string, bool, std::size_t, decltype(S::print_before),
                    decltype(S::print_after), bool, decltype(S::print), decltype(S::hooks),
                    decltype(S::record), PatternSet, decltype(S::patterns)>(),
           "pipeline"_a, "verify"_a, "threads"_a, "print_before"_a, "print_after"_a,
           "print_on_change"_a, "print"_a, "hooks"_a, "record"_a, "rules"_a, "patterns"_a);

  module.def("check_pipeline", [](std::string_view text) {
    Workspace scratch;
    PassPipeline unused;
    (void)runtime::or_throw(scratch.context, [&] {
      return scratch.registry.passes.parse(scratch.context, text, unused);
    });
  });
  module.def("run_passes", [](const ProgramHandle& handle, const PassSettings& settings) {
    PassRun run(*handle.workspace);
    run.run([&](Program& program) { return run.make_manager(settings).run(program); });
  });
  module.def("apply_pipeline", [](const ProgramHandle& handle, std::string_view target,
                                  const std::function<PassSettings()>& make_settings) {
    const PipelineOptions options{.target = target_named(target)};
    PassRun run(*handle.workspace);
    run.run([&](Program& program) {
      return apply_pipeline(program, options, [&] { return run.make_manager(make_settings()); });
    });
  });
}

}  // namespace graft::python

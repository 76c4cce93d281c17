// `opt_main`: reads IR, runs a pipeline on it and prints the result, or runs `prove`.
#include <csignal>
#include <cstdio>
#include <graft/opt.hpp>
#include <graft/pass/instruments.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/support/lines.hpp>
#include <graft/text/dot.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/reference.hpp>
#include <graft/text/source.hpp>

#include "opt/arguments.hpp"
#include "opt/expectations.hpp"
#include "opt/prove.hpp"
#include "opt/rules.hpp"
#include "opt/standard.hpp"
#include "system/output.hpp"

namespace graft::opt {
namespace {
using runtime::check_not_read;
using runtime::read_input;
using runtime::write_output;

enum Status : int { done = 0, refused = 1, misused = 2 };
constexpr std::string_view split_marker = "// -----";

void print_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

/// One piece of an input that `--split-input-file` divides.
struct Part {
  std::string_view text;
  std::uint32_t first_line;
};

std::vector<Part> split(std::string_view text) {
  std::vector<Part> parts{{text, 1}};
  text = detail::without_byte_order_mark(text);
  for (std::uint32_t line = 1; !text.empty(); ++line) {
    const std::size_t left = text.size();
    if (!detail::take_line(text).starts_with(split_marker)) continue;
    parts.back().text.remove_suffix(left);
    parts.push_back({text, line + 1});
  }
  return parts;
}

class Command {
 public:
  Command(Arguments arguments, OptRegistry& registry)
      : arguments_(std::move(arguments)), registry_(registry), context_(registry.context) {}

  Status run() {
    // Only the transformed program may overwrite the input file.
    check_not_read(arguments_.reproducer, arguments_.input);
    if (arguments_.list_passes || arguments_.list_rules || !arguments_.reference.empty())
      check_not_read(arguments_.output, arguments_.input);
    if (arguments_.list_passes) return list_passes();
    load_given_rules();
    if (arguments_.list_rules) {
      write_output(arguments_.output,
                   rules_as_text(arguments_.rules.empty() ? compiled_rules(registry_)
                                                          : registry_.loaded_rules));
      return done;
    }
    if (!arguments_.reference.empty()) {
      const FailureOr<std::string> page =
          dialect_reference(context_, arguments_.reference,
                            rules_as_text(compiled_rules(registry_).add(registry_.loaded_rules),
                                          arguments_.reference));
      if (page) write_output(arguments_.output, *page);
      return page ? done : refused;
    }
    for (const std::string& pipeline : arguments_.pipelines)
      pipeline_ += (pipeline_.empty() ? "" : ",") + pipeline;
    if (arguments_.pipelines.empty() && !arguments_.rules.empty()) pipeline_ = "apply-rules";
    if (PassPipeline unused; failed(registry_.passes.parse(context_, pipeline_, unused)))
      return misused;

    name_ = arguments_.input == "-" ? "<stdin>" : arguments_.input;
    source_ = read_input(arguments_.input);
    context_.on_diagnostic([this](const Diagnostic& diagnostic) {
      print_to_stderr(diagnostic.severity == Severity::remark
                          ? diagnostic.str() + '\n'
                          : with_source(diagnostic, name_, part_.text, part_.first_line));
    });
    if (arguments_.replay) {
      std::string_view text = detail::without_byte_order_mark(source_);
      if (!text.starts_with(Reproducer::header))
        throw std::runtime_error("'" + name_ + "' is not a reproducer");
      pipeline_ = detail::take_line(text).substr(Reproducer::header.size());
    }
    monitor_.explain = arguments_.explain;
    monitor_.max_rewrites = arguments_.max_rewrites;

    bool all_done = true;
    for (const Part& part :
         arguments_.split_input ? split(source_) : std::vector<Part>{{source_, 1}}) {
      part_ = part;
      if (part.first_line > 1) output_.append(split_marker).append("\n");
      all_done &=
          succeeded(arguments_.verify_diagnostics ? process_and_check(part) : process(part));
    }
    if (arguments_.statistics) print_to_stderr(statistics_->counts_report() + monitor_.report());
    if (arguments_.timing) print_to_stderr(statistics_->timing_report());
    if (all_done || (arguments_.split_input && arguments_.output == "-"))
      write_output(arguments_.output, output_);
    return all_done ? done : refused;
  }

 private:
  void load_given_rules() {
    for (const std::string& path : arguments_.rules) {
      check_not_read(arguments_.output, path);
      check_not_read(arguments_.reproducer, path);
      if (path == "-" && arguments_.input == "-" && !arguments_.list_rules)
        throw std::runtime_error(
            "the rules and the program cannot both come from the standard input");
    }
    if (!arguments_.rules.empty())
      registry_.loaded_rules = load_rules(context_, arguments_.rules, compiled_rules(registry_));
  }

  Status list_passes() const {
    TextWriter out;
    for (const PassRegistry::Entry& entry : registry_.passes.entries()) {
      out << entry.name << (entry.options.empty() ? "" : '{' + entry.options + '}') << '\n';
      if (!entry.summary.empty()) out << "    " << entry.summary << '\n';
    }
    write_output(arguments_.output, out.view());
    return done;
  }

  LogicalResult process_and_check(const Part& part) {
    std::vector<Diagnostic> diagnostics;
    {
      DiagnosticCapture capture(context_);
      (void)process(part);
      diagnostics = std::move(capture.diagnostics());
    }
    return check_expectations(context_, name_, part.text, part.first_line, diagnostics);
  }

  LogicalResult process(const Part& part) {
    FailureOr<Program> program = parse_program(context_, part.text,
                                               {.name = name_,
                                                .allow_unregistered = arguments_.allow_unregistered,
                                                .first_line = part.first_line});
    PassManager manager = make_manager();
    if (!program || failed(registry_.passes.parse(context_, pipeline_, manager)) ||
        failed(manager.run(*program))) {
      return failure();
    }
    std::string text =
        arguments_.emit == "dot" ? to_dot(program->module()) : to_string(*program, print_options());
    if (output_.empty()) {
      output_.swap(text);
    } else {
      output_.append(text);
    }
    return success();
  }

  PrintOptions print_options() const {
    return {.generic = arguments_.generic, .locations = arguments_.locations};
  }

  PassManager make_manager() {
    const Arguments& a = arguments_;
    PassManager manager({.verify = !a.no_verify, .threads = a.threads});
    if (a.level) manager.options.level = *a.level;
    if (a.explain || a.statistics || a.max_rewrites) manager.options.monitor = &monitor_;
    if (a.statistics || a.timing) manager.add_instrumentation(statistics_);
    if (!a.print_before.empty() || !a.print_after.empty() || a.print_on_change) {
      IrPrinting printing{a.print_before, a.print_after, a.print_on_change, print_options()};
      if (a.print_on_change && a.print_after.empty()) printing.after = {"all"};
      manager.add_instrumentation(std::make_shared<IrPrinter>(std::move(printing)));
    }
    if (!a.reproducer.empty()) {
      manager.add_instrumentation(
          std::make_shared<Reproducer>(pipeline_, [this](std::string_view text) {
            write_output(arguments_.reproducer, text);
            context_.report({Severity::note,
                             {},
                             "wrote '" + arguments_.reproducer + "'; run it with --replay"});
          }));
    }
    return manager;
  }

  Arguments arguments_;
  OptRegistry& registry_;
  Context& context_;
  std::string pipeline_, name_, source_, output_;
  Part part_{};  // The part that is being processed.
  RewriteMonitor monitor_;
  std::shared_ptr<PassStatistics> statistics_ = std::make_shared<PassStatistics>();
};

/// Sets up a registry and runs `command` with it. If `read` holds an exit status, returns that.
template <class Given, class Run>
int with_registry(const std::variant<Given, int>& read, FunctionRef<void(OptRegistry&)> setup,
                  const Run& command) {
  if (const int* status = std::get_if<int>(&read)) return *status;
  const auto& arguments = std::get<Given>(read);
  Context context;
  OptRegistry registry{context, {}, {}, nullptr};
  register_standard(registry);
  setup(registry);
  for (const std::string& plugin : arguments.plugins) load_plugin(registry, plugin);
  return command(arguments, registry);
}

}  // namespace
}  // namespace graft::opt

int graft::opt_main(int argc, const char* const* argv, FunctionRef<void(OptRegistry&)> setup) {
  // A closed pipe or a size limit is then an error from `write`, and not a signal.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (argc > 1 && std::string_view(argv[1]) == "prove")
      return opt::with_registry(opt::read_prove_arguments(argc - 1, argv + 1), setup,
                                opt::prove_command);
    return opt::with_registry(opt::read_arguments(argc, argv), setup,
                              [](const opt::Arguments& arguments, OptRegistry& registry) {
                                return opt::Command(arguments, registry).run();
                              });
  } catch (const opt::RulesError& error) {
    opt::print_to_stderr(detail::concat(error.what(), '\n'));
    return opt::refused;
  } catch (const std::exception& error) {
    opt::print_to_stderr(detail::concat("error: ", error.what(), '\n'));
    return opt::refused;
  }
}

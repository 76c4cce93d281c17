// `graft reduce`: makes a program smaller for as long as a command still fails on it.
#include <algorithm>
#include <graft/dialect/func.hpp>
#include <graft/pass/registry.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>
#include <graft/transform/dce.hpp>
#include <iostream>
#include <set>

#include "codegen/or_throw.hpp"
#include "compile/stages/tensor_passes.hpp"
#include "import/mapped_file.hpp"
#include "import/refuse.hpp"
#include "opt/standard.hpp"
#include "system/file.hpp"
#include "system/output.hpp"
#include "system/process.hpp"
#include "tool/commands.hpp"
#include "tool/files.hpp"

namespace graft::tool {
namespace {

/// Returns the function around `op`, if its body is one block that ends with a return.
Op<func::Func> simple_function(Operation op) {
  const auto function = op.parent_op<func::Func>();
  const bool is_simple = function && function->body.has_one_block() &&
                         function->body.front().back().is<func::Return>();
  return is_simple ? function : Op<func::Func>();
}

// The edits. One that does not apply does nothing, and one that leaves invalid IR is dropped.

void erase_if_unused(Operation op) {
  const bool is_entry =
      op.is<func::Func>() && (symbol_name(op) == "main" || (!op.next() && !op.previous()));
  if (!op.is_used() && !op.has(terminator) && !is_entry) op.erase();
}

void return_only_this(Operation op) {
  const auto function = simple_function(op);
  if (!function || op.block() != function->body.front() || op.num_results() == 0) return;
  op.block().back().cast<func::Return>().set(&func::Return::values, op.results());
}

void bypass(Operation op) {
  if (!op.is_used()) return;
  for (const Value result : op.results()) {
    for (const Value operand : op.operands()) {
      if (operand.type() == result.type()) result.replace_all_uses_with(operand);
    }
  }
  erase_if_unused(op);
}

void turn_into_arguments(Operation op) {
  const auto function = simple_function(op);
  if (!function || !op.is_used()) return;
  for (const Value result : op.results()) {
    if (result.is_used())
      result.replace_all_uses_with(function->body.front().add_argument(result.type()));
  }
  op.erase();
}

/// Drops the function's arguments that no op uses.
void drop_arguments(Operation op) {
  const auto function = op.is<func::Return>() ? simple_function(op) : Op<func::Func>();
  if (!function) return;
  const Block body = function->body.front();
  for (std::size_t i = body.num_arguments(); i-- > 0;) {
    if (!body.argument(i).is_used()) body.erase_argument(i);
  }
  function.remove_attribute("graft.inputs");
}

void drop_returned(Operation op) {
  const auto function = simple_function(op);
  if (!function || op.num_results() == 0) return;
  const auto exit = function->body.front().back().cast<func::Return>();
  std::vector<Value> kept = exit.operands().to_vector();
  std::erase_if(kept, [&](Value value) { return value.defining_op() == op; });
  exit.set(&func::Return::values, kept);
}

class Reducer {
 public:
  explicit Reducer(const Settings& settings) : settings_(settings) {
    PassRegistry unused;
    runtime::register_tensor_dialects(context_, unused);
    opt::load_standard_dialects(context_);
  }

  std::string run() {
    const Program original = load();
    text_ = to_string(original, {.generic = settings_.generic});
    size_ = size_of_program(original);
    const std::size_t ops = ops_of(original).size();
    failure_ = try_command(text_);
    if (failure_.end == runtime::ProcessResult::End::not_started || failure_.succeeded()) {
      import::refuse("the command must fail on {}, but {}", settings_.model,
                     failure_.describe_end());
    }
    if (failure_.output.find(settings_.match) == std::string::npos) {
      import::refuse("the command {}, but does not write {}:\n{}", failure_.describe_end(),
                     import::in_quotes(settings_.match), failure_.output);
    }
    for (Size before; before != size_;) {
      before = size_;
      for (const auto edit : {drop_returned, return_only_this, erase_if_unused, bypass,
                              turn_into_arguments, drop_arguments}) {
        sweep(edit);
      }
    }
    std::cerr << fmt::format("{} ops are left of {}, after {} runs of the command\n",
                             ops_of(parse(text_)).size(), ops, runs_);
    return text_;
  }

 private:
  using Size = std::pair<std::size_t, std::size_t>;  // Ops, then operands and arguments.

  Program load() {
    runtime::check_not_read(settings_.output, settings_.model);
    if (import::suffix_of(settings_.model) != ".mlir") {
      const Model model(settings_.model, settings_.load);
      check_outputs({settings_.output}, settings_.model, model, {});
      return model.program(context_);
    }
    const auto text = runtime::read_file(settings_.model);
    if (!text) import::refuse("{}: cannot read it", settings_.model);
    return parse(*text);
  }
  Program parse(std::string_view text) {
    const ParseOptions options{.name = settings_.model, .allow_unregistered = true};
    return *runtime::or_throw(context_, [&] { return parse_program(context_, text, options); });
  }

  /// Lists all ops but the module, in postorder.
  static std::vector<Operation> ops_of(const Program& program) {
    std::vector<Operation> ops;
    program.body().walk([&](Operation op) { ops.push_back(op); });
    return ops;
  }
  static Size size_of_program(const Program& program) {
    Size size;
    for (const Operation op : ops_of(program)) {
      ++size.first;
      size.second += op.num_operands();
      for (const Region region : op.regions())
        size.second += region.empty() ? 0 : region.front().num_arguments();
    }
    return size;
  }

  /// Tries the edit on halves of the program, then on quarters, and at last on each op.
  void sweep(void (*edit)(Operation)) {
    for (std::size_t count = size_.first; count > 0; count /= 2) {
      for (std::size_t first = 0; first < size_.first;) {
        if (!improves(edit, first, count)) first += count;
      }
    }
  }

  bool improves(void (*edit)(Operation), std::size_t first, std::size_t count) {
    const Program program = parse(text_);
    const std::vector<Operation> ops = ops_of(program);
    for (std::size_t i = first; i < std::min(first + count, ops.size()); ++i) edit(ops[i]);
    if (size_of_program(program) == size_ &&
        to_string(program, {.generic = settings_.generic}) == text_)
      return false;
    eliminate_dead_code(program.module());
    program.walk<func::Return>([](Operation exit) {
      if (const auto function = simple_function(exit)) func::update_type(function);
    });

    const DiagnosticCapture quiet(context_);
    if (size_of_program(program) >= size_ || failed(verify(program))) return false;
    std::string text = to_string(program, {.generic = settings_.generic});
    if (!tried_.insert(std::hash<std::string>()(text)).second) return false;
    const runtime::ProcessResult result = try_command(text);
    if (result.end != failure_.end || result.code != failure_.code ||
        result.output.find(settings_.match) == std::string::npos) {
      return false;
    }
    text_ = std::move(text);
    size_ = size_of_program(program);
    return true;
  }

  runtime::ProcessResult try_command(std::string_view text) {
    const std::string path = folder_.path() + "/candidate.mlir";
    runtime::write_file_atomically(path, text);
    std::vector<std::string> command = settings_.command;
    if (std::ranges::count(command, "{}") == 0) command.emplace_back("{}");
    std::ranges::replace(command, "{}", path);
    ++runs_;
    return runtime::run_process(command);
  }

  const Settings& settings_;
  Context context_;
  runtime::TemporaryFolder folder_;
  runtime::ProcessResult failure_{};
  std::string text_;
  Size size_;
  std::set<std::size_t> tried_;
  int runs_ = 0;
};

}  // namespace

int reduce_command(const Settings& settings) {
  const std::string text = Reducer(settings).run();
  write_output(settings.output, text);
  return 0;
}

}  // namespace graft::tool

// `graft run`.
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <graft/ir.hpp>
#include <graft/runtime/check_each.hpp>
#include <iostream>
#include <sstream>

#include "import/loader.hpp"
#include "system/stopwatch.hpp"
#include "tool/compare.hpp"
#include "tool/files.hpp"
#include "tool/page/page.hpp"
#include "tool/progress.hpp"

namespace graft::tool {
namespace {

/// Returns `name`. If it is not UTF-8, as JSON must be, its bytes outside ASCII become `?`.
std::string json_key(std::string name) {
  boost::system::error_code error;
  boost::json::parse(boost::json::serialize(boost::json::string(name)), error);
  if (error) std::ranges::replace_if(name, [](char c) { return (c & 0x80) != 0; }, '?');
  return name;
}

std::string report_as_json(const Report& report, double compile_ms) {
  boost::json::object json{{"target", name_of(report.target)},
                           {"kernels", report.kernels},
                           {"library_calls", report.library_calls},
                           {"interpreted_ops", report.interpreted_ops},
                           {"compilations", report.compilations}};
  if (report.target == Device::cuda_sim) {
    json["spill_bytes"] = report.spill_bytes;
    json["instructions"] = report.instructions;
    json["mma_instructions"] = report.mma_instructions;
    json["bank_conflicts"] = report.bank_conflicts;
    json["busiest_thread_share"] = report.busiest_thread_share;
    auto& tensors = json["tensors"].emplace_object();
    for (const auto& [name, traffic] : report.tensors) {
      tensors[json_key(name)] = {{"sectors", traffic.sectors},
                                 {"min_sectors", traffic.min_sectors}};
    }
  }
  // Boost.JSON would write 84.5 as 8.45E1.
  std::string text = boost::json::serialize(json);
  text.pop_back();
  return text +
         fmt::format(
             R"(,"passes_ms":{:.3f},"compile_ms":{:.3f},"run_ms":{:.6f},"arena_bytes":{}}})",
             report.passes_ms, compile_ms, report.run_ms, report.arena_bytes) +
         '\n';
}

std::filesystem::path output_file(const std::filesystem::path& folder, std::size_t number) {
  return folder / fmt::format("{}.npy", number);
}

std::vector<std::string> files_written(const Settings& settings, const Model& model) {
  std::vector<std::string> files;
  for (std::size_t i = 0; !settings.output_dir.empty() && i < model.output_names().size(); ++i)
    files.push_back(output_file(settings.output_dir, i));
  files.insert(files.end(), {settings.report, settings.html});
  return files;
}

void write_outputs(const std::filesystem::path& folder, const std::vector<Tensor>& outputs) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) import::refuse("cannot make the folder {}: {}", folder.string(), error.message());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::ostringstream bytes;
    bytes.exceptions(std::ios::badbit);
    write_npy(bytes, outputs[i]);
    write_output(output_file(folder, i), bytes.view());
  }
}

void print_profile(std::ostream& out, const std::vector<ProfileEntry>& entries) {
  out << fmt::format("{:>10} {:>12} {:>8}  {}\n", "ms", "bytes", "GB/s", "step");
  for (const auto& [name, bytes, ms, step] : entries) {
    out << fmt::format("{:10.4f} {:12} {:8.1f}  {}\n", ms, bytes,
                       ms > 0 ? static_cast<double>(bytes) / ms / 1e6 : 0, name);
  }
}

void check_each_step(const Settings& settings, const Model& model, std::span<const Tensor> inputs) {
  Context context;
  const Program program = model.program(context, inputs);
  const auto differs = [&](const Tensor& actual, const Tensor& expected) {
    return tensor_difference(actual, expected, settings.tolerance);
  };
  if (const auto finding = check_each(program, inputs, settings.compile, differs))
    throw Error(*finding);
}

void compare_with_interpreter(const Settings& settings, const Model& model,
                              std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  if (const auto why =
          difference(outputs, model.interpret(inputs), model.output_names(), settings.tolerance))
    import::refuse("the check against the interpreter failed: {}", *why);
}

/// In a module or lowered text, `--dim` can only size the random inputs.
Model open_model(const Settings& settings, const CompileOptions& options) try {
  return Model(settings.model, settings.load, options);
} catch (const import::SizesAreFinal&) {
  if (!settings.inputs.empty()) throw;
  Model model(settings.model, {}, options);
  import::with_path_in_errors(settings.model,
                              [&] { import::check_fixed_dims(model.inputs(), settings.load); });
  return model;
}

}  // namespace

int run_command(const Settings& settings) {
  CompileOptions options = settings.compile;
  std::optional<codegen::Tracer> tracer;
  if (!settings.html.empty()) tracer.emplace(options.pipeline);
  Progress progress(options.pipeline);
  const runtime::Stopwatch loading;
  Model model = open_model(settings, options);
  const double load_ms = loading.milliseconds();
  const std::vector<GivenInput> given = read_input_arguments(model, settings.inputs);
  check_outputs(files_written(settings, model), settings.model, model, given);
  if (auto other = overridden_by(model, given)) model = std::move(*other);
  const std::vector<Tensor> inputs = settings.inputs.empty()
                                         ? random_inputs(model.inputs(), settings.load.dims)
                                         : arrange(model, given);
  const runtime::Stopwatch compiling;
  const auto executable = model.executable_for(inputs);
  const double compile_ms = load_ms + compiling.milliseconds();
  progress.finish();

  if (settings.check_each) check_each_step(settings, model, inputs);

  std::vector<Tensor> outputs;
  std::vector<double> times;
  for (int i = 0; i < settings.repeat; ++i) {
    executable->run(inputs, outputs);
    times.push_back(executable->report().run_ms);
    // A later run draws other random numbers than the interpreter does.
    if (i == 0 && settings.check) compare_with_interpreter(settings, model, inputs, outputs);
  }
  std::ranges::sort(times);
  Report report = executable->report();
  report.run_ms = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;

  if (!settings.output_dir.empty()) write_outputs(settings.output_dir, outputs);
  if (!settings.report.empty()) write_output(settings.report, report_as_json(report, compile_ms));

  std::vector<ProfileEntry> profile;
  if (settings.profile || tracer) profile = executable->profile(inputs);
  if (tracer) {
    const bool has_program = !import::is_module(settings.model);
    write_output(settings.html,
                 write_page(settings.model, name_of(report.target),
                            has_program ? tracer->finish(executable->program()) : codegen::Trace(),
                            profile));
  }

  const bool is_stdout_taken =
      is_standard_output(settings.report) || is_standard_output(settings.html);
  std::ostream& out = is_stdout_taken ? std::cerr : std::cout;
  out << fmt::format(
      "target {}: {} kernels, {} library calls; ready in {:.0f} ms, ran in {:.3f} ms\n",
      name_of(report.target), report.kernels, report.library_calls, compile_ms, report.run_ms);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    out << fmt::format("output {} {}: {}\n", i, import::in_quotes(model.output_names()[i]),
                       outputs[i].describe());
  }
  if (settings.check) out << "check passed: the outputs match the interpreter's\n";
  if (settings.check_each) out << "check passed: no pass and no kernel changes the result\n";
  if (settings.profile) print_profile(out, profile);
  return 0;
}

}  // namespace graft::tool

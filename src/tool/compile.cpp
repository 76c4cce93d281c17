// `graft compile` and `graft ops`.
#include <graft/ir/program.hpp>
#include <iostream>

#include "compile/lower.hpp"
#include "tool/commands.hpp"
#include "tool/files.hpp"
#include "tool/page/page.hpp"
#include "tool/progress.hpp"

namespace graft::tool {

int compile_command(const Settings& settings) {
  CompileOptions options = settings.compile;
  Target& target = options.pipeline.target;
  target = settings.for_gpu ? Target{.kind = Target::Kind::cuda} : host_target(settings.cpu);
  if (!settings.architectures.empty()) target.architectures = settings.architectures;
  Model model(settings.model, settings.load);
  const std::vector<GivenInput> given = read_input_arguments(model, settings.inputs);
  check_outputs({settings.output, settings.html}, settings.model, model, given);
  if (auto other = overridden_by(model, given)) model = std::move(*other);
  const std::vector<Tensor> examples =
      settings.inputs.empty() ? std::vector<Tensor>() : arrange(model, given);
  std::optional<codegen::Tracer> tracer;
  if (!settings.html.empty()) tracer.emplace(options.pipeline);
  Progress progress(options.pipeline);
  Context context;
  Program program = model.program(context, examples);
  std::string text;
  if (settings.artifact == Artifact::module) {
    text = build(program, options.pipeline, options.cache_dir).to_bytes();
  } else if (settings.artifact) {
    text = emit(program, *settings.artifact, options.pipeline);
  } else {
    codegen::lower(program, options.pipeline);
  }
  progress.finish();
  if (settings.artifact) write_output(settings.output, text);
  if (tracer) {
    write_output(settings.html,
                 write_page(settings.model, target.kind.name, tracer->finish(program), {}));
  }
  return 0;
}

int ops_command(const Settings& /*settings*/) {
  for (const std::string& name : onnx_operators()) std::cout << "onnx " << name << '\n';
  for (const std::string& name : paddle_operators()) std::cout << "paddle " << name << '\n';
  return 0;
}

}  // namespace graft::tool

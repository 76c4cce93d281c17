#include <graft/ir/program.hpp>
#include <iostream>

#include "tool/commands.hpp"
#include "tool/files.hpp"
#include "tool/progress.hpp"

namespace graft::tool {

int compile_command(const Settings& settings) {
  CompileOptions options = settings.compile;
  Target& target = options.pipeline.target;
  target = settings.for_gpu ? Target{.kind = Target::Kind::cuda} : host_target(settings.cpu);
  if (!settings.architectures.empty()) target.architectures = settings.architectures;
  Model model(settings.model, settings.load);
  const std::vector<GivenInput> given = read_input_arguments(model, settings.inputs);
  check_not_read(settings.output, settings.model, model, given);
  if (auto other = overridden_by(model, given)) model = std::move(*other);
  const std::vector<Tensor> examples =
      settings.inputs.empty() ? std::vector<Tensor>() : arrange(model, given);
  Progress progress(options.pipeline);
  Context context;
  Program program = model.program(context, examples);
  const std::string text = settings.artifact == Artifact::module
                               ? build(program, options.pipeline, options.cache_dir).to_bytes()
                               : emit(program, settings.artifact, options.pipeline);
  progress.finish();
  write_output(settings.output, text);
  return 0;
}

int ops_command() {
  for (const std::string& name : onnx_operators()) std::cout << "onnx " << name << '\n';
  for (const std::string& name : paddle_operators()) std::cout << "paddle " << name << '\n';
  return 0;
}

}  // namespace graft::tool

#include <graft/ir/program.hpp>
#include <iostream>

#include "tool/commands.hpp"
#include "tool/files.hpp"
#include "tool/progress.hpp"

namespace graft::tool {

int compile_command(const Settings& settings) {
  CompileOptions options = settings.compile;
  if (options.pipeline.target.kind == Target::Kind::host) options.pipeline.target = host_target();
  const std::vector<Tensor> examples =
      settings.inputs.empty()
          ? std::vector<Tensor>()
          : read_inputs(Model(settings.model, settings.load).inputs(), settings.inputs);
  Progress progress(options.pipeline);
  Context context;
  Program program = load_model(context, settings.model, settings.load, examples);
  const std::string text = emit(program, settings.artifact, options.pipeline);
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

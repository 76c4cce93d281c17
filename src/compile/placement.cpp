#include "compile/placement.hpp"

#include <graft/pipeline/stages.hpp>

#include "codegen/build_module.hpp"

namespace graft::codegen {
namespace {

Target target_of(const runtime::Workspace& open) {
  const std::string_view format = open.device.driver().format;
  if (format == Device::host.driver().format) return host_target();
  if (format != Device::cuda.driver().format)
    throw Error("the device '" + std::string(name_of(open.device)) + "' needs `build_for`");
  return {.kind = Target::Kind::cuda,
          .architectures = {open.stream->architecture()},
          .multiprocessors = open.stream->multiprocessors()};
}

}  // namespace

Placement place(const Program& program, const CompileOptions& options,
                std::shared_ptr<runtime::Workspaces> open) {
  const auto on = [&](Device device) -> Placement {
    auto workspaces =
        open ? open : std::make_shared<runtime::Workspaces>(device, options.run_options());
    return {workspaces, options.build_for ? *options.build_for : target_of(workspaces->first())};
  };
  if (options.build_for) {
    const Device loader = generator_of(*options.build_for).loader;
    return on(runtime::device_for(loader.driver().format,
                                  options.target == Device::automatic ? loader : options.target));
  }
  if (open || options.target != Device::automatic) return on(options.target);
  if (const auto kind = detail::lowered_for(program))
    return on(*kind == Target::Kind::cuda.name ? Device::cuda : Device::host);
  try {
    Placement gpu = on(Device::cuda);
    generator_of(gpu.target).toolchains(gpu.target);
    return gpu;
  } catch (const Error&) {
    if (options.gpu != 0) throw;
    return on(Device::host);  // Asking for `cuda` gives the reason.
  }
}

void check_no_pass_is_asked(const PipelineOptions& options) {
  if (options.strict_math || !options.fusion.enabled || !options.loop_extensions.empty())
    throw Error(
        "the kernels are made already, so strict math, fusion and loop passes cannot be set");
  if (options.rules) throw Error("the kernels are made already, so no rule can apply");
  if (options.fusion.explain)
    throw Error("the kernels are made already, so their fusion cannot be explained");
}

}  // namespace graft::codegen

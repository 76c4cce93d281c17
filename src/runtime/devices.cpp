#include "runtime/devices.hpp"

#include "codegen/cuda_source.hpp"
#include "codegen/host_source.hpp"
#include "runtime/cuda/backend.hpp"
#include "runtime/cuda/inspector.hpp"
#include "runtime/cuda/nvrtc.hpp"

namespace graft::runtime {

std::unique_ptr<Backend> open_backend(Device& device, const CompileOptions& options) {
  if (device == Device::cuda) return cuda::open_backend(cuda::open_driver(), options);
  if (device == Device::cuda_sim) return cuda::open_backend(cuda::open_simulator(), options);
  if (device == Device::automatic) {
    try {
      auto gpu = cuda::open_backend(cuda::open_driver(), options);
      device = Device::cuda;
      return gpu;
    } catch (const Error&) {
      device = Device::host;  // Asking for `cuda` gives the reason.
    }
  }
  return open_host_backend(options);
}

std::string emit_code(const Kernels& kernels, Artifact artifact, const Target& target) {
  const bool for_cuda = target.kind == Target::Kind::cuda;
  std::string source(for_cuda ? codegen::cuda_prelude() : codegen::host_prelude());
  for (const loop::Func& func : kernels.all())
    source += '\n' + (for_cuda ? codegen::cuda_source(func) : codegen::host_source(func));
  if (artifact == Artifact::source) return source;
  if (!for_cuda) throw Error("PTX and CUBIN are made only for the cuda target");
  cuda::CompiledProgram compiled =
      cuda::Nvrtc().compile(source, "sm_" + std::to_string(target.architecture));
  return std::move(artifact == Artifact::ptx ? compiled.ptx : compiled.cubin);
}

}  // namespace graft::runtime

std::string_view graft::name_of(Device device) {
  constexpr std::array<std::string_view, 5> names{"auto", "cuda", "cuda-sim", "host", "interp"};
  return names[static_cast<std::size_t>(device)];
}

// The driver of the simulated GPU. It has its own file so that only a program that names
// `Device::cuda_sim` links the simulator.
#include "cuda/inspector.hpp"
#include "runtime/cuda/stream.hpp"

constinit const graft::runtime::Driver graft::runtime::simulator_driver{
    "cuda-sim", "cuda", [](const RunOptions& options) {
      return cuda::open_stream(cuda::open_simulator(), options.gpu);
    }};

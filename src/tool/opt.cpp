#include <graft/opt.hpp>
#include <graft/tensor/nn.hpp>
#include <graft/tensor/preprocess.hpp>

#include "tool/commands.hpp"

namespace graft::tool {

int opt_command(int argc, const char* const* argv) {
  return opt_main(argc, argv, [](OptRegistry& registry) {
    registry.context.load<TensorDialects>();
    register_tensor_passes(registry.passes);
  });
}

}  // namespace graft::tool

#include <graft/opt.hpp>

#include "compile/stages/tensor_passes.hpp"
#include "tool/commands.hpp"

namespace graft::tool {

int opt_command(int argc, const char* const* argv) {
  return opt_main(argc, argv, [](OptRegistry& registry) {
    runtime::register_tensor_dialects(registry.context, registry.passes);
  });
}

}  // namespace graft::tool

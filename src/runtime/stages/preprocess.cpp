#include <graft/pipeline/preprocess.hpp>
#include <graft/tensor/nn.hpp>

#include "runtime/stages/tensor_passes.hpp"

void graft::runtime::register_tensor_dialects(Context& context, PassRegistry& passes) {
  context.load<TensorDialects>();
  register_tensor_passes(passes);
}

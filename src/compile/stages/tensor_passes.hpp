#pragma once

namespace graft {
class Context;
class PassRegistry;
}  // namespace graft

namespace graft::runtime {

/// Loads the tensor dialects and names their passes. It is compiled with the stage that has them.
void register_tensor_dialects(Context& context, PassRegistry& passes);
/// The part of that for lowered programs.
void register_lowering(Context& context, PassRegistry& passes);

}  // namespace graft::runtime

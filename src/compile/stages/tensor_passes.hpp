// What `graft opt` needs of the tensor pipeline.
#pragma once

namespace graft {
class Context;
class PassRegistry;
class PatternSet;
}  // namespace graft

namespace graft::runtime {

/// Loads the tensor dialects and names their passes. It is compiled with the stage that has them.
void register_tensor_dialects(Context& context, PassRegistry& passes);
/// The rules and patterns that simplify `prim` ops.
PatternSet tensor_rules();
/// The part of `register_tensor_dialects` for lowered programs.
void register_lowering(Context& context, PassRegistry& passes);

}  // namespace graft::runtime

// A lowered function as the executor runs it: steps over numbered buffers.
#pragma once

#include <graft/dialect/func.hpp>
#include <graft/lower/ops.hpp>
#include <graft/tensor/prim/sizes.hpp>
#include <variant>

#include "runtime/arena.hpp"
#include "runtime/backend.hpp"

namespace graft::runtime {

/// A piece of memory. Values that alias share one.
struct Slot {
  std::string name;
  void* data = nullptr;
  std::size_t bytes = 0;
};

/// A value: where it lies, and what it is.
struct Placed {
  std::size_t slot;
  const TensorType* type;
};

struct KernelStep {
  std::size_t kernel;
  const loop::Func* func;
  Op<JitKernelOp> op;
  std::vector<std::size_t> slots;    ///< One for each of the function's buffers.
  std::optional<std::size_t> check;  ///< Its place among the error flags.
};

struct MatmulStep {
  ElementType type, result_type;
  std::array<std::size_t, 3> slots;
  bool constant_weights;  ///< The right side is the same matrices in every run.
};

struct ConvStep {
  Op<detail::LibraryConvOp> op;
  std::array<std::size_t, 3> slots;
  bool constant_weights;
};

struct Step {
  std::variant<KernelStep, MatmulStep, ConvStep> action;
  /// A kernel's sizes; a matmul's extents and three layouts; a convolution's three shapes.
  Dims formulas;
  Ints sizes{};  ///< Their values in this run.
};

/// Memory that a step makes: a result, or a kernel's temporary.
struct Allocation {
  std::size_t slot;
  const TensorType* type;               ///< Null for a temporary.
  loop::Expr temporary{};               ///< The function's buffer.
  std::optional<std::size_t> output{};  ///< Which of the run's outputs it is.
  bool by_rows = false;                 ///< Each row of its step makes one stretch of it.
};

/// Steps [first, last), which may take turns on blocks of rows: see chains.hpp.
struct Chain {
  std::size_t first, last;
  DimExpr rows, height;
  std::vector<std::size_t> passed{};  ///< The allocations that only these steps use.

  // In this run. With no workers the steps run one by one.
  RowBlocks blocks{};
  std::vector<ChainCall::Passed> places{};
};

/// Steps whose sizes are all known before the first starts. Their memory is one arena, which stays
/// as it is until the segment runs again.
struct Segment {
  std::vector<std::pair<Constraint, Location>> requirements{};
  std::vector<Step> steps{};
  std::vector<Chain> chains{};
  std::vector<Allocation> allocations{};
  std::vector<Lifetime> lifetimes{};  ///< Of the allocations.
  Arena arena{};
};

/// Where values enter a region or leave an op with regions, and may give symbols their values.
struct Port {
  Placed value;
  std::vector<std::size_t> new_axes;  ///< Those whose extent is a symbol that is defined here.
};

struct BlockPlan;

struct BindStep {
  Op<prim::BindDims> op;
  Placed input;
  Tensor values;
};

/// A `prim.append`. If the stack is its own last result, only the slab is copied.
struct AppendStep {
  std::size_t stack, slab, output;         ///< Slots.
  std::array<GrowingBuffer, 2> buffers{};  ///< The result's, and the one that it last outgrew.
};

struct IfStep {
  Placed condition;
  std::vector<BlockPlan> branches;
  std::vector<Port> results;
  std::vector<Ints> shapes;
};

struct WhileStep {
  struct Carried {
    Ints shape{};
    void* data = nullptr;
    std::size_t bytes = 0;
    bool grows_in_place = false;             ///< The body only appends to it, so it needs no copy.
    std::array<GrowingBuffer, 2> buffers{};  ///< The body reads one while the other is written.
  };
  std::vector<Placed> initial;
  std::vector<BlockPlan> regions;  ///< The condition and the body.
  std::vector<Port> results;
  std::vector<Carried> carried;
};

struct BlockPlan {
  std::vector<Port> arguments;
  std::vector<std::variant<Segment, BindStep, AppendStep, IfStep, WhileStep>> parts;
  std::vector<Placed> results;
};

struct Plan {
  std::vector<Slot> slots;
  BlockPlan body;
  std::vector<const loop::Func*> kernels;
  std::vector<Op<JitKernelOp>> checks;  ///< One for each error flag.
  std::vector<std::pair<std::size_t, Buffer>> constants;
};

/// Throws `Error` for an op that was not lowered.
Plan make_plan(Op<func::Func> function, const Backend& backend);

}  // namespace graft::runtime

// The `exec` dialect: how the launches and library calls of a lowered program are run.
//
//   %b = exec.alloc
//   %y = exec.tiled {rows = 512, ...} : tensor<512x64xf32> body {
//     %p = jit.matmul %x, %packed ...
//     exec.assign %p, %b {tile_local}
//     %q = jit.kernel %p ...
//     ...
#pragma once

#include <graft/exec/steps.hpp>

namespace graft::exec {

/// The type of a buffer, which tensors with disjoint live ranges can share.
struct BufferType {
  static constexpr TypeSpec spec{"exec.buffer", "Memory that tensors take in turn."};
  GRAFT_FIELDS(BufferType);
};

/// Marks a program as lowered and planned for one kind of target.
struct TargetOp {
  static constexpr OpSpec spec{
      "exec.target", Traits::none,
      "Says that the program is lowered and planned, for the targets of this `kind`."};
  String kind;
  GRAFT_FIELDS(TargetOp, kind);
};

/// Repacks constant weights into a library routine's layout, once, when the module is built.
struct Pack {
  static constexpr OpSpec spec{
      "exec.pack", pure | same_types,
      "Constant weights, which are packed once, when the module is built, in the order in which "
      "the library call that takes them reads them."};
  Operand<TensorType> weights;
  Result<TensorType> output{};
  GRAFT_FIELDS(Pack, weights, output);

  LogicalResult verify(InferContext& context) const {
    if (!detail::constant_behind(weights)) return context.error("needs a constant");
    for (const Use use : output.uses()) {
      if (use.index() != 1 || !detail::can_take_packed_weights(use.user()))
        return context.error("gives weights that '", use.user().name(), "' cannot take packed");
    }
    return success();
  }
};

/// Declares a buffer: a part of the session's arena, or one of the function's outputs.
struct Alloc {
  static constexpr OpSpec spec{
      "exec.alloc", allocates,
      "A buffer in the session's arena, as large as the largest tensor that is assigned to it. "
      "With `output` it is that output of the function, where the device can write to it."};
  std::optional<std::int64_t> output{};
  Result<BufferType> buffer{};
  GRAFT_FIELDS(Alloc, output, buffer);

  Type infer(InferContext& context) const { return context.type(BufferType{}); }
};

/// Says which buffer holds the result of a launch or a library call.
struct Assign {
  static constexpr OpSpec spec{
      "exec.assign", writes,
      "Says in which buffer a launch or a library call makes `tensor`. One that is `tile_local` "
      "needs room for only one tile on each thread."};
  Operand<TensorType> tensor;
  Operand<BufferType> buffer;
  Flag<"tile_local"> tile_local{};
  GRAFT_FIELDS(Assign, tensor, buffer, tile_local);
  static constexpr Syntax syntax{"$tensor `to` $buffer ($tile_local)? attr-dict"};

  LogicalResult verify(InferContext& context) const {
    if (detail::is_step(tensor.defining_op()) && buffer.defining_op().is<Alloc>()) return success();
    return context.error("needs the result of a launch or a library call, and of an 'exec.alloc'");
  }
};

/// Ends the body of a `Tiled`, and gives its results.
struct Yield {
  static constexpr OpSpec spec{"exec.yield", pure | terminator, "Ends an `exec.tiled`."};
  Operands<TensorType> values{};
  GRAFT_FIELDS(Yield, values);
};

/// A tiled sequence: steps that a thread runs on one tile of rows before it starts the next tile.
struct Tiled {
  static constexpr OpSpec spec{
      "exec.tiled", effects_of_regions | single_block,
      "Steps that share their `rows` and run tile by tile: a thread takes one tile of rows through "
      "every step before it starts the next. A tile lies within one group of `height` rows, or "
      "holds whole groups. It starts at a multiple of `grain`, and has one to three times "
      "`least_rows`."};
  DimExpr rows, height, grain;
  std::int64_t least_rows;
  RegionField body{};
  Results<TensorType> results{};
  GRAFT_FIELDS(Tiled, rows, height, grain, least_rows, body, results);

  LogicalResult verify(InferContext& context) const {
    const Block block = body.front();
    if (block.num_arguments() != 0 || !block.back().is<Yield>() ||
        block.back().operands().types() != results.types()) {
      return context.error(
          "needs a block without arguments that ends with an 'exec.yield' of its result types");
    }
    return detail::are_in_int32_range({&least_rows, 1}, 1)
               ? success()
               : context.error("needs positive 'least_rows'");
  }
};

/// The type and the ops of the `exec` dialect, to pass to `context.load`.
using Dialect = graft::Dialect<BufferType, TargetOp, Pack, Alloc, Assign, Tiled, Yield>;

/// The name of an attribute of `flow.while`. It lists the carried values that the body only appends
/// to, which therefore need no copy.
inline constexpr std::string_view grows_in_place = "exec.grows_in_place";

/// Returns the kind of target that the program is lowered for, or nothing if it is not lowered.
inline std::optional<std::string> target_of(const Program& program) {
  for (const Operation op : program.body().ops()) {
    if (const auto target = op.as<TargetOp>()) return target->kind.str();
  }
  return std::nullopt;
}

/// Returns the value that owns the memory of `value`, looking through aliases, caches and the
/// results of tiled sequences.
inline Value storage_of(Value value) {
  while (true) {
    value = detail::unaliased(value);
    const Operation op = value.defining_op();
    if (!op.is<Tiled>() && !op.is<detail::CacheOp>()) return value;
    value = op.is<Tiled>() ? op.region().front().back().operand(value.index()) : op.operand(0);
  }
}

/// Returns the blocks under `root` whose ops run in sequence. Bodies of tiled sequences are left
/// out.
inline std::vector<Block> blocks_of_steps(Operation root) {
  std::vector<Block> blocks;
  root.walk([&](Operation op) {
    if (op.is<Tiled>() || op.has(symbol_table)) return;
    for (const Region region : op.regions()) {
      if (region.has_one_block()) blocks.push_back(region.front());
    }
  });
  return blocks;
}

}  // namespace graft::exec

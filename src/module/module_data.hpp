// The contents of a module: a planned program as flat tables, which refer to each other by index.
//
// This is also the file's schema. A field's number in the file is its position in GRAFT_FIELDS, and
// likewise for an alternative in a variant. Add new ones at the end, and raise the format's
// version.
#pragma once

#include <functional>
#include <graft/runtime/stream.hpp>
#include <optional>

namespace graft::runtime {

using SizeId = std::uint32_t;
using ValueId = std::uint32_t;
using BlockId = std::uint32_t;

/// One operation of the size arithmetic. Its operands come before it in the table.
struct Formula {
  enum class Op : std::uint8_t {
    // clang-format off
    constant = 0, symbol = 1, add = 2, mul = 3, floor_div = 4, floor_mod = 5, min = 6, max = 7,
    broadcast = 8, less = 9, equal = 10,
    // clang-format on
  };
  Op op = Op::constant;
  std::int64_t number = 0;  ///< A constant's value. For a symbol, 1 if it may be negative.
  SizeId lhs = 0, rhs = 0;
  std::string text{};  ///< The printed formula, if a message may need it.
  GRAFT_FIELDS(Formula, op, number, lhs, rhs, text);
};

/// A tensor. Values that alias share a slot.
struct ValueInfo {
  std::uint32_t slot = 0;
  ElementType type = ElementType::f32;
  std::vector<SizeId> shape{};
  GRAFT_FIELDS(ValueInfo, slot, type, shape);
};

/// The bytes of a constant tensor.
struct ConstantData {
  ValueId value = 0;
  Buffer bytes{};
  GRAFT_FIELDS(ConstantData, value, bytes);
};

/// A launch of a generated kernel. The step's sizes are the kernel's own `sizes`, then the task
/// counts of its `phases`, then the byte sizes of its local buffers.
struct Launch {
  std::uint32_t kernel = 0, sizes = 0, phases = 0;
  std::optional<std::uint32_t> checks{};
  GRAFT_FIELDS(Launch, kernel, sizes, phases, checks);
};

/// A `jit.matmul`. The step's sizes are its extents and its three layouts.
struct Matmul {
  std::optional<WeightCoding> coding{};
  bool has_bias = false;  ///< The bias is the fourth operand.
  GRAFT_FIELDS(Matmul, coding, has_bias);
};

/// A `jit.conv`. The step's sizes are the shapes of the input, the filter and the output.
struct Conv {
  ConvAlgorithm algorithm = ConvAlgorithm::im2col;
  std::int64_t groups = 1;
  std::vector<std::int64_t> steps{}, dilations{}, low{};
  GRAFT_FIELDS(Conv, algorithm, groups, steps, dilations, low);
};

/// A `jit.attention`. The step's sizes are its extents and its layouts.
struct Attention {
  static constexpr std::size_t extents = 6, layout = 4;
  std::int64_t group = 1;
  std::uint32_t scale = 0;  ///< The bits of an f32.
  bool mask_replaces = false;
  UndefinedRows undefined_rows = UndefinedRows::nan;
  GRAFT_FIELDS(Attention, group, scale, mask_replaces, undefined_rows);
};

/// A kernel launch or a library call.
struct Step {
  std::variant<Launch, Matmul, Conv, Attention> action{};
  /// For a launch, the kernel's buffers. For a matmul or a convolution, the two operands, the
  /// result and any packed weights; the unpacked weights may then have no data. For attention, the
  /// operands and then the result.
  std::vector<ValueId> operands{};
  std::vector<SizeId> sizes{};
  std::uint32_t number = 0;  ///< Its position in the lowered program, for profiles.
  GRAFT_FIELDS(Step, action, operands, sizes, number);
};

/// A tiled sequence: steps [first, end) of a segment, which run together one tile of rows at a
/// time.
struct TiledSteps {
  std::uint32_t first = 0, end = 0;
  SizeId rows = 0, height = 0, grain = 0;
  std::int64_t least_rows = 1;
  GRAFT_FIELDS(TiledSteps, first, end, rows, height, grain, least_rows);
};

/// Assigns a value to one of its segment's buffers.
struct Assignment {
  ValueId value = 0;
  std::uint32_t buffer = 0;
  /// The value is computed directly in this output, if possible.
  std::optional<std::uint32_t> output{};
  std::optional<std::uint32_t> local_to{};  ///< The only tiled sequence that uses the value.
  GRAFT_FIELDS(Assignment, value, buffer, output, local_to);
};

/// A run-time check on sizes: the run fails if `holds` is 0. The message is `words`, with one of
/// `sizes` between each pair.
struct Requirement {
  SizeId holds = 0;
  std::vector<std::string> words{};
  std::vector<SizeId> sizes{};
  GRAFT_FIELDS(Requirement, holds, words, sizes);
};

/// A sequence of steps whose sizes are all known before the first starts. Their buffers are
/// consecutive in an arena, whose contents last until the segment runs again.
struct Segment {
  std::vector<Requirement> requirements{};
  std::vector<Step> steps{};
  std::vector<TiledSteps> tiled{};
  std::uint32_t buffers = 0;
  std::vector<Assignment> assignments{};
  GRAFT_FIELDS(Segment, requirements, steps, tiled, buffers, assignments);
};

/// A block argument, or a result of a control-flow op.
struct Port {
  ValueId value = 0;
  std::vector<std::uint32_t> binds{};  ///< The axes whose extents define symbols.
  GRAFT_FIELDS(Port, value, binds);
};

/// Binds size symbols to the elements of an integer tensor.
struct BindSymbols {
  ValueId input = 0;
  std::vector<SizeId> symbols{};
  GRAFT_FIELDS(BindSymbols, input, symbols);
};

/// Appends `slab` to `stack`. If `stack` is this part's previous output, only the slab is copied.
struct Append {
  ValueId stack = 0, slab = 0, output = 0;
  GRAFT_FIELDS(Append, stack, slab, output);
};

/// A `flow.if`.
struct If {
  ValueId condition = 0;
  BlockId then_branch = 0, else_branch = 0;
  std::vector<Port> results{};
  GRAFT_FIELDS(If, condition, then_branch, else_branch, results);
};

/// A `flow.while`. `grows_in_place` lists the carried values that the body only appends to, which
/// need no copy.
struct While {
  std::vector<ValueId> initial{};
  BlockId condition = 0, body = 0;
  std::vector<Port> results{};
  std::vector<std::uint32_t> grows_in_place{};
  GRAFT_FIELDS(While, initial, condition, body, results, grows_in_place);
};

/// Binds the symbol to the next random key.
struct Draw {
  SizeId symbol = 0;
  GRAFT_FIELDS(Draw, symbol);
};

using Part = std::variant<Segment, BindSymbols, Append, If, While, Draw>;

/// A block of the program, whose parts run in order.
struct BlockPlan {
  std::vector<Port> arguments{};
  std::vector<Part> parts{};
  std::vector<ValueId> results{};
  GRAFT_FIELDS(BlockPlan, arguments, parts, results);
};

struct InputInfo {
  std::string name{};
  std::string label{};  ///< The prefix of messages about this input.
  /// If the model was compiled for one value of this input, its bytes.
  std::optional<std::string> assumed{};
  GRAFT_FIELDS(InputInfo, name, label, assumed);
};

/// An output that is an input with more entries appended along `axis`, such as a KV cache. See
/// `jit.cache`.
struct Cache {
  std::uint32_t input = 0, output = 0, axis = 0;
  SizeId copied = 0, spare = 0;  ///< Two symbols, which the session binds.
  GRAFT_FIELDS(Cache, input, output, axis, copied, spare);
};

/// The message prefix for each run-time check in one launch's kernel.
struct Checks {
  std::vector<std::string> places{};
  GRAFT_FIELDS(Checks, places);
};

struct ModuleData {
  static constexpr std::size_t deepest_nesting = 256;

  std::string format{};  ///< The format of the code: see `Driver`.
  Processor processor{};
  std::vector<Code> code{};
  std::vector<std::string> kernel_names{};
  std::vector<InputInfo> inputs{};
  std::vector<std::string> output_names{};
  std::vector<Formula> formulas{};
  std::vector<ValueInfo> values{};  ///< A slot's number is the index of its first value.
  std::vector<ConstantData> constants{};
  std::vector<Checks> checks{};
  std::vector<BlockPlan> blocks{};  ///< Inner blocks come first, and the function's body last.
  std::vector<Cache> caches{};
  /// Images from the cache may hold other models' kernels too. If so, this returns code without
  /// those kernels, for saving. It is not serialised.
  std::function<std::vector<Code>()> unshared_code{};
  GRAFT_FIELDS(ModuleData, format, processor, code, kernel_names, inputs, output_names, formulas,
               values, constants, checks, blocks, caches);
};

/// Throws `Error` unless all indices in `module` are in range and its lists have matching lengths.
void validate(const ModuleData& module);

}  // namespace graft::runtime

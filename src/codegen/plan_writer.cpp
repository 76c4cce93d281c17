// Translates each op of a lowered function into the steps, values and blocks of a module.
#include "codegen/plan_writer.hpp"

#include <bit>
#include <graft/exec/check_plan.hpp>
#include <graft/tensor/signature.hpp>
#include <unordered_set>

#include "codegen/formulas.hpp"
#include "codegen/weights.hpp"
#include "runtime/executor.hpp"

namespace graft::codegen {
namespace {
using detail::concat;
using runtime::BlockId;
using runtime::BlockPlan;
using runtime::Segment;
using runtime::SizeId;
using runtime::Step;
using runtime::ValueId;

/// Returns the index that the next element of `list` will have.
template <class List>
std::uint32_t next_index(const List& list) {
  return static_cast<std::uint32_t>(list.size());
}

template <class... Parts>
[[noreturn]] void refuse(Operation op, const Parts&... parts) {
  throw Error(
      Diagnostic{Severity::error, op.location(), concat('\'', op.name(), "' op ", parts...)}.str());
}

/// Walks the entry function, and fills in the module's tables.
class PlanWriter {
 public:
  PlanWriter(runtime::ModuleData& module, const Target& target, int threads)
      : module_(module),
        target_(target),
        kind_(target.kind),
        formulas_(module.formulas),
        packer_(module.processor.vector_bytes, threads) {}

  /// Writes the plan. Returns the kernels that it launches, indexed by kernel number.
  std::vector<const loop::Func*> write(Op<func::Func> function) {
    current_ = function;
    for (const Value result : function->body.front().back().operands()) {
      if (const auto cache = result.defining_op<detail::CacheOp>()) {
        bind(cache->copied);
        bind(cache->spare);
      }
    }
    write(function->body.front());
    const auto assumed = assumed_inputs(function);
    for (const std::string& name : input_names(function)) {
      module_.inputs.push_back(
          {name, "input " + TextWriter().quoted(name).take(), assumed[module_.inputs.size()]});
    }
    module_.output_names = output_names(function);
    return std::move(kernels_);
  }

 private:
  // Sizes and values.

  SizeId size(DimExpr dim) {
    for (const DimExpr symbol : dim.symbols()) {
      if (!bound_.contains(symbol))
        refuse(current_, "needs the size ", symbol, ", which nothing binds");
    }
    return formulas_(dim);
  }
  void add_sizes(std::vector<SizeId>& to, std::span<const DimExpr> dims) {
    for (const DimExpr dim : dims) to.push_back(size(dim));
  }
  /// Brings `symbol` into scope until the current block ends. Returns false if it is bound already.
  bool bind(DimExpr symbol) {
    if (!bound_.insert(symbol).second) return false;
    scope_.push_back(symbol);
    return true;
  }

  ValueId add_value(ElementType type, std::vector<SizeId> shape) {
    module_.values.push_back({next_index(module_.values), type, std::move(shape)});
    return next_index(module_.values) - 1;
  }
  ValueId define(Value value) {
    std::vector<SizeId> shape;
    add_sizes(shape, tensor_type(value).dims);
    return ids_[value] = add_value(tensor_type(value).element, std::move(shape));
  }
  /// Returns the id of an operand. A constant's data is added to the module at its first use.
  ValueId use(Value value) {
    const auto constant = exec::storage_of(value).defining_op<prim::Constant>();
    if (constant && !std::exchange(is_stored_[constant], true))
      module_.constants.push_back({ids_[constant.result()], constant->data});
    if (!ids_.contains(value)) refuse(current_, "has an operand that is no plain tensor");
    return ids_[value];
  }
  std::vector<ValueId> use(ValueRange values) {
    std::vector<ValueId> all;
    for (const Value value : values) all.push_back(use(value));
    return all;
  }

  /// Defines the arguments of a block, or the results of a control-flow op. An extent that is an
  /// unbound symbol is bound there.
  std::vector<runtime::Port> ports(ValueRange values) {
    std::vector<runtime::Port> all(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!values[i].type().is<TensorType>())
        throw Error("only tensors can pass through control flow");
      const Shape& dims = tensor_type(values[i]).dims;
      for (std::uint32_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis].is_symbol() && bind(dims[axis])) all[i].binds.push_back(axis);
      }
    }
    for (std::size_t i = 0; i < values.size(); ++i) all[i].value = define(values[i]);
    return all;
  }

  // Steps.

  /// Returns the segment at the end of `block`, starting one if necessary.
  Segment& segment(BlockPlan& block) {
    if (block.parts.empty() || !std::holds_alternative<Segment>(block.parts.back())) {
      block.parts.emplace_back(Segment{});
      temporaries_.clear();
    }
    return std::get<Segment>(block.parts.back());
  }

  void assign(Segment& to, const exec::Assign& op) {
    if (!buffers_.contains(op.buffer)) buffers_[op.buffer] = to.buffers++;
    runtime::Assignment assignment{use(op.tensor), buffers_[op.buffer]};
    if (const auto output = op.buffer.defining_op<exec::Alloc>()->output)
      assignment.output = *output;
    if (op.tile_local) assignment.local_to = next_index(to.tiled);
    to.assignments.push_back(assignment);
  }

  /// Adds a kernel's k-th temporary. The k-th temporaries of all the kernels in a segment share one
  /// buffer.
  ValueId temporary(Segment& to, std::size_t k, ElementType type, SizeId count) {
    if (k == temporaries_.size()) temporaries_.push_back(to.buffers++);
    to.assignments.push_back({add_value(type, {count}), temporaries_[k]});
    return to.assignments.back().value;
  }

  Step launch(Segment& to, Op<JitKernelOp> op) {
    const auto callee = symbols_.lookup(op, op->kernel).as<kernel::Func>();
    if (!callee) {
      refuse(op, "launches ", SymbolRef{op->kernel},
             ", which the program lacks; give the program as it was before it was lowered");
    }
    const loop::Func& func = *callee->body;
    if (!kernel_numbers_.contains(callee)) {
      kernel_numbers_[callee] = next_index(kernels_);
      kernels_.push_back(&func);
      module_.kernel_names.push_back(func.name);
    }
    runtime::Launch action{kernel_numbers_[callee], next_index(func.sizes), next_index(func.body)};
    // A kernel with checks may write to its failure slot, even if the launch names no checks.
    if (!op->checks.empty() || has_checks(func)) {
      action.checks = next_index(module_.checks);
      module_.checks.emplace_back();
      for (const String& place : op->checks) module_.checks.back().places.push_back(place.str());
    }

    Step step{action, use(op.operands())};
    add_sizes(step.sizes, op->sizes);
    const std::vector<SizeId> own = step.sizes;
    for (const Value result : op.results()) step.operands.push_back(define(result));
    for (std::size_t k = 0; step.operands.size() < func.buffers.size(); ++k) {
      const loop::Expr buffer = func.buffers[step.operands.size()];
      step.operands.push_back(
          temporary(to, k, buffer.type().element, formulas_(buffer.extent(), func, own)));
    }
    for (const loop::Stmt& stmt : func.body) {
      const loop::For* tasks = stmt.as<loop::For>();
      if (tasks == nullptr || !tasks->parallel) refuse(callee, '@', func.name, " is not scheduled");
      step.sizes.push_back(formulas_(tasks->extent, func, own));
    }
    for (const loop::Expr local : func.locals) {
      const auto each = static_cast<std::int64_t>(size_of(local.type().element));
      step.sizes.push_back(formulas_(local.extent() * each, func, own));
    }
    return step;
  }

  bool has_checks(const loop::Func& func) {
    const auto [known, is_new] = has_checks_.try_emplace(&func, false);
    if (!is_new) return known->second;
    loop::detail::ExprSet seen;
    loop::detail::for_each_stmt(func.body, [&](const loop::Stmt& stmt) {
      for (const loop::Expr* root : loop::detail::expressions_of(stmt))
        loop::detail::visit_once(*root, seen, [](loop::Expr) {});
    });
    return known->second = std::ranges::any_of(
               seen, [](loop::Expr e) { return e.kind() == loop::Kind::checked; });
  }

  /// Returns the step for a library matmul or convolution.
  Step product(Operation op) {
    Step step;
    Dims sizes;
    if (const auto matmul = op.as<detail::LibraryMatmulOp>()) {
      const ElementType type = matmul->lhs.typed().element;
      if (!detail::has_matmul_routine(target_, type, matmul->rhs.typed().element,
                                      matmul->output.typed().element))
        refuse(op, "has no routine for ", type, " on this target");
      if (matmul->bias && !kind_.has_matmul_bias) refuse(op, "cannot add a bias on this target");
      step.action = runtime::Matmul{.has_bias = static_cast<bool>(matmul->bias)};
      for (const Shape& part :
           {matmul->extents, matmul->lhs_layout, matmul->rhs_layout, matmul->output_layout})
        sizes.insert(sizes.end(), part.begin(), part.end());
    } else {
      if (!kind_.has_convolution || is_half(tensor_type(op.operand(0)).element) ||
          (is_integer(tensor_type(op.result()).element) && !kind_.has_integer_products))
        refuse(op, "has no routine on this target");
      using enum runtime::ConvAlgorithm;
      const detail::LibraryConvOp conv = *op.cast<detail::LibraryConvOp>();
      step.action = runtime::Conv{conv.winograd ? winograd
                                  : conv.direct ? direct
                                                : im2col,
                                  conv.groups, conv.steps.to_vector(), conv.dilations.to_vector(),
                                  conv.low.to_vector()};
      for (const Value value : {op.operand(0), op.operand(1), op.result()})
        sizes.insert(sizes.end(), tensor_type(value).dims.begin(), tensor_type(value).dims.end());
    }
    add_sizes(step.sizes, sizes);
    if (op.operand(1).defining_op().is<detail::CodedWeightsOp>())
      return with_coded_weights(std::move(step), op);

    const auto pack = op.operand(1).defining_op<exec::Pack>();
    const Value weights = pack ? Value(pack->weights) : op.operand(1);
    const auto conv = op.as<detail::LibraryConvOp>();
    const bool reads_plain = !pack || (conv && conv->winograd);
    step.operands = {use(op.operand(0)), reads_plain ? use(weights) : ids_[weights],
                     define(op.result())};
    if (op.num_operands() == 3) step.operands.push_back(use(op.operand(2)));
    if (pack) step.operands.push_back(packed(step, sizes, detail::constant_behind(weights)->data));
    return step;
  }

  Step attention(Op<detail::AttentionOp> op) {
    if (!kind_.has_attention) refuse(op, "has no routine on this target");
    Step step{
        runtime::Attention{op->group, std::bit_cast<std::uint32_t>(static_cast<float>(op->scale)),
                           op->mask_replaces.is_set, op->undefined_rows},
        use(op.operands())};
    step.operands.push_back(define(op.result()));
    add_sizes(step.sizes, op->extents);
    add_sizes(step.sizes, op->layouts);
    return step;
  }

  void check_packs_weights() const {
    if (!kind_.packs_weights || module_.format != Device::host.driver().format)
      refuse(current_, "cannot take packed weights on this target");
  }
  ValueId add_bytes(const Buffer& bytes) {
    const ValueId id = add_value(ElementType::u8, {formulas_(DimExpr(bytes.size()))});
    module_.constants.push_back({id, bytes});
    return id;
  }

  /// Completes the step of a matmul by quantised weights. Equal `jit.weights` ops share one packed
  /// copy.
  Step with_coded_weights(Step step, Operation op) {
    check_packs_weights();
    const detail::CodedWeightsOp weights = *op.operand(1).defining_op<detail::CodedWeightsOp>();
    const Ints shape = *as_constants(weights.output.typed().dims);
    const auto matmul = op.as<detail::LibraryMatmulOp>();
    Dims whole(matmul ? matmul->extents.size() - 2 : 0, 0);
    if (!matmul || matmul->rhs_layout.to_vector() != detail::joined(whole, {shape[1], 1}) ||
        as_constants(std::span(matmul->extents).last(2)) != shape)
      refuse(op, "must take all of its 'jit.weights', as they are");
    Ints key = detail::joined(shape, {weights.block, weights.rounds_lhs ? 1 : 0});
    key.insert(key.end(), weights.layouts.begin(), weights.layouts.end());
    for (const Value part : weights.parts) key.push_back(ids_[part]);
    const auto [known, is_new] = coded_.try_emplace(std::move(key));
    if (is_new) {
      const auto [coding, bytes] = packer_.pack(weights);
      known->second = {coding, add_bytes(bytes)};
    }
    step.action = runtime::Matmul{known->second.first};
    step.operands = {use(op.operand(0)), add_value(ElementType::f32, {}), define(op.result()),
                     known->second.second};
    return step;
  }

  /// Returns the packed copy of `weights`. Products that read the same constant in the same layout
  /// share it.
  ValueId packed(const Step& step, const Dims& sizes, const Buffer& weights) {
    check_packs_weights();
    Ints numbers;
    for (const DimExpr dim : sizes) numbers.push_back(dim.as_constant().value_or(1));
    const std::array<void*, 3> data{nullptr, const_cast<std::byte*>(weights.data()), nullptr};
    const runtime::Call call = runtime::product_call(module_, step, numbers, data);
    Ints key{module_.values[step.operands[1]].slot};
    if (const auto* matmul = std::get_if<runtime::MatmulCall>(&call)) {
      key.insert(key.end(), {-1, numbers[numbers.size() / 2], matmul->k, matmul->n,
                             matmul->b.row_stride, matmul->b.column_stride});
    } else {
      const auto& conv = std::get<runtime::ConvCall>(call);
      key.insert(key.end(), {static_cast<std::int64_t>(conv.algorithm), conv.groups});
      key.insert(key.end(), conv.filter.shape.begin(), conv.filter.shape.end());
    }
    const auto [known, is_new] = packed_.try_emplace(std::move(key));
    if (is_new) known->second = add_bytes(packer_.pack(call, weights));
    return known->second;
  }

  // Blocks.

  void write_in_segment(BlockPlan& block, Operation op) {
    current_ = op;
    if (op.is<prim::Constant>()) {
      define(op.result());
    } else if (op.is<detail::AliasOp>()) {
      alias(op.result(), op.operand(0));
    } else if (const auto cache = op.as<detail::CacheOp>()) {
      write_cache(cache);
    } else if (const auto require = op.as<prim::Require>()) {
      size(require->lhs);
      size(require->rhs);
      segment(block).requirements.push_back(formulas_.requirement(
          require->constraint(),
          Diagnostic{Severity::error, op.location(), require->what.str()}.str()));
    } else if (const auto tiled = op.as<exec::Tiled>()) {
      write_tiled(block, tiled);
    } else if (detail::is_step(op)) {
      Segment& to = segment(block);
      Step step = op.is<JitKernelOp>()           ? launch(to, op.cast<JitKernelOp>())
                  : op.is<detail::AttentionOp>() ? attention(op.cast<detail::AttentionOp>())
                                                 : product(op);
      step.number = steps_++;
      to.steps.push_back(std::move(step));
      for (const Value result : op.results()) {
        for (const Use each : result.uses()) {
          if (const auto assignment = each.user().as<exec::Assign>()) assign(to, *assignment);
        }
      }
    }
  }

  /// Defines `value` as another view of the memory of `original`.
  void alias(Value value, Value original) {
    if (!ids_.contains(original)) refuse(current_, "has an operand that is no plain tensor");
    const std::uint32_t slot = module_.values[ids_[original]].slot;
    const ValueId id = define(value);
    module_.values[id].slot = slot;
  }

  void write_cache(Op<detail::CacheOp> op) {
    const auto is_its_output = [&](Use use) {
      const auto assignment = use.user().as<exec::Assign>();
      return assignment && assignment->buffer.defining_op<exec::Alloc>()->output;
    };
    if (depth_ != 1 || !op->output.has_one_use() ||
        !(*op->output.uses().begin()).user().has(terminator) ||
        std::ranges::none_of(op->buffer.uses(), is_its_output))
      refuse(op, "must give a result of the function, in whose memory a kernel makes its buffer");
    alias(op.result(), op.operand(0));
    module_.caches.push_back({static_cast<std::uint32_t>(op->past.index()),
                              static_cast<std::uint32_t>((*op->output.uses().begin()).index()),
                              static_cast<std::uint32_t>(op->axis), size(op->copied),
                              size(op->spare)});
  }

  void write_tiled(BlockPlan& block, Op<exec::Tiled> op) {
    if (!kind_.runs_tiles) refuse(op, "cannot run on this target");
    runtime::TiledSteps tiled{next_index(segment(block).steps),
                              0,
                              size(op->rows),
                              size(op->height),
                              size(op->grain),
                              op->least_rows};
    const Block body = op->body.front();
    for (const Operation inner : body.ops()) write_in_segment(block, inner);
    for (const Value result : op.results()) alias(result, body.back().operand(result.index()));
    tiled.end = next_index(segment(block).steps);
    if (tiled.end > tiled.first) segment(block).tiled.push_back(tiled);
  }

  void write_control(BlockPlan& block, Operation op) {
    current_ = op;
    if (op.has(terminator)) {
      block.results = use(op.operands());
    } else if (const auto binding = op.as<prim::BindDims>()) {
      runtime::BindSymbols step{use(op.operand(0))};
      for (const DimExpr symbol : binding->symbols) bind(symbol);
      add_sizes(step.symbols, binding->symbols);
      block.parts.emplace_back(std::move(step));
    } else if (const auto draw = op.as<prim::Draw>()) {
      bind(draw->symbol);
      block.parts.emplace_back(runtime::Draw{size(draw->symbol)});
    } else if (op.is<prim::Append>()) {
      block.parts.emplace_back(
          runtime::Append{use(op.operand(0)), use(op.operand(1)), define(op.result())});
    } else if (op.is<flow::If>()) {
      block.parts.emplace_back(runtime::If{use(op.operand(0)), write(op.region(0).front()),
                                           write(op.region(1).front()), ports(op.results())});
    } else if (op.is<flow::While>()) {
      const Axes in_place = op.attribute<Axes>(exec::grows_in_place).value_or(Axes());
      block.parts.emplace_back(runtime::While{use(op.operands()),
                                              write(op.region(0).front()),
                                              write(op.region(1).front()),
                                              ports(op.results()),
                                              {in_place.begin(), in_place.end()}});
    } else {
      refuse(
          op,
          "cannot be compiled: it needs a TensorSpec, and `element`, `reduction` or `decompose`");
    }
  }

  BlockId write(Block source) {
    if (++depth_ > runtime::ModuleData::deepest_nesting)
      throw Error(
          concat("control flow nests more than ", runtime::ModuleData::deepest_nesting, " deep"));
    const std::size_t outer_symbols = scope_.size();
    BlockPlan block{ports(source.arguments())};
    for (const Operation op : source.ops()) {
      if (exec::ends_segment(op)) {
        write_control(block, op);
      } else {
        write_in_segment(block, op);
      }
    }
    for (; scope_.size() > outer_symbols; scope_.pop_back()) bound_.erase(scope_.back());
    --depth_;
    module_.blocks.push_back(std::move(block));
    return next_index(module_.blocks) - 1;
  }

  runtime::ModuleData& module_;
  const Target& target_;
  const Target::Kind& kind_;
  FormulaWriter formulas_;
  WeightPacker packer_;
  SymbolTables symbols_;
  Operation current_;  // The op that errors name.

  std::vector<const loop::Func*> kernels_;
  SideTable<Operation, std::uint32_t> kernel_numbers_;
  std::unordered_map<const loop::Func*, bool> has_checks_;
  SideTable<Value, ValueId> ids_;
  SideTable<Operation, bool> is_stored_;
  std::map<Ints, ValueId> packed_;
  std::map<Ints, std::pair<runtime::WeightCoding, ValueId>> coded_;
  SideTable<Value, std::uint32_t> buffers_;  // Numbered within each segment.
  std::vector<std::uint32_t> temporaries_;
  std::unordered_set<DimExpr> bound_;
  Dims scope_;  // The bound symbols, in the order of their binding.
  std::size_t depth_ = 0;
  std::uint32_t steps_ = 0;
};

}  // namespace

std::vector<const loop::Func*> write_plan(runtime::ModuleData& module, Op<func::Func> entry,
                                          const Target& target, int threads) {
  return PlanWriter(module, target, threads).write(entry);
}

}  // namespace graft::codegen

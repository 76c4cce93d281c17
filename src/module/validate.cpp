// Checks the tables of a module that was read from a file. Its native code cannot be checked.
#include <algorithm>

#include "module/module_data.hpp"

namespace graft::runtime {
namespace {

class Validator {
 public:
  explicit Validator(const ModuleData& module) : module_(module) {}

  void run() {
    check_formulas();
    for (std::size_t i = 0; i < module_.values.size(); ++i) {
      require(module_.values[i].slot <= i, "a value");
      sizes(module_.values[i].shape);
    }
    for (const ConstantData& constant : module_.constants) value(constant.value);
    for (const Code& code : module_.code) check(code);
    const int width = module_.processor.vector_bytes;
    require(width == 16 || width == 32 || width == 64, "the vector width");
    for (const BlockPlan& block : module_.blocks) check(block);
    require(!module_.blocks.empty() &&
                module_.blocks.back().arguments.size() == module_.inputs.size() &&
                module_.blocks.back().results.size() == module_.output_names.size(),
            "the signature");
    for (const Cache& cache : module_.caches) check(cache, module_.blocks.back());
  }

 private:
  static void require(bool holds, const char* what) {
    if (!holds) throw Error(std::string("it is damaged: ") + what + " is not valid");
  }
  const ValueInfo& value(ValueId id) const {
    require(id < module_.values.size(), "a value");
    return module_.values[id];
  }
  void values(std::span<const ValueId> ids) const {
    for (const ValueId id : ids) value(id);
  }
  void sizes(std::span<const SizeId> ids) const {
    for (const SizeId id : ids) require(id < module_.formulas.size(), "a size");
  }
  void symbol(SizeId id) const {
    require(id < module_.formulas.size() && module_.formulas[id].op == Formula::Op::symbol,
            "a symbol");
  }
  void ports(const std::vector<Port>& all) const {
    for (const Port& port : all) {
      const std::vector<SizeId>& shape = value(port.value).shape;
      for (const std::uint32_t axis : port.binds) {
        require(axis < shape.size(), "an axis");
        symbol(shape[axis]);
      }
    }
  }
  /// Checks a reference to a nested block, which must already have been checked.
  void inner(BlockId id, std::size_t arguments, std::size_t results) {
    require(id < depths_.size() && module_.blocks[id].arguments.size() == arguments &&
                module_.blocks[id].results.size() == results,
            "a block");
    depth_ = std::max(depth_, depths_[id] + 1);
  }

  void check_formulas() const {
    using enum Formula::Op;
    constexpr std::array binary{add, mul, floor_div, floor_mod, min, max, broadcast, less, equal};
    for (std::size_t i = 0; i < module_.formulas.size(); ++i) {
      const Formula& f = module_.formulas[i];
      require(f.op == constant || f.op == Formula::Op::symbol ||
                  (std::ranges::count(binary, f.op) != 0 && f.lhs < i && f.rhs < i),
              "a formula");
    }
  }

  void check(const Code& code) const {
    require(code.kernels.size() == module_.kernel_names.size(), "the list of kernels");
    for (const CompiledKernel& kernel : code.kernels) {
      for (const EntryPoint& entry : kernel.entries)
        require(entry.image < code.images.size(), "an entry point");
    }
  }

  void check(const Step& step, const Launch& launch) const {
    require(launch.kernel < module_.kernel_names.size() &&
                std::size_t{launch.sizes} + launch.phases <= step.sizes.size() &&
                (!launch.checks || *launch.checks < module_.checks.size()),
            "a launch");
    const auto limit = [&](Argument::Kind kind) -> std::size_t {
      if (kind == Argument::Kind::size) return launch.sizes;
      if (kind == Argument::Kind::local) return step.sizes.size() - launch.sizes - launch.phases;
      return kind == Argument::Kind::check ? 1 : step.operands.size();
    };
    for (const Code& code : module_.code) {
      for (const EntryPoint& entry : code.kernels[launch.kernel].entries) {
        for (const auto& [kind, index] : entry.arguments)
          require(index < limit(kind), "an argument");
      }
    }
  }
  static void check(const Step& step, const Matmul& matmul) {
    require(is_product(step) && step.sizes.size() % 4 == 0 && step.sizes.size() >= 12, "a matmul");
    require(!matmul.has_bias ||
                (step.operands.size() == 4 && step.sizes.size() == 12 && !matmul.coding),
            "a bias");
    if (!matmul.coding) return;
    const auto& [type, bits, block, scale_type, zero_type, rounds_lhs] = *matmul.coding;
    const bool are_codes = (bits == 4 || (bits == 8 && !rounds_lhs)) &&
                           block >= WeightCoding::shortest_block &&
                           WeightCoding::longest_block % block == 0;
    require(step.operands.size() == 4 &&
                (is_half(type) ? bits == 16 && block == 1 && !rounds_lhs : are_codes),
            "a coding of weights");
  }
  static void check(const Step& step, const Attention& attention) {
    const std::size_t count = step.operands.size();
    require((count == 4 || count == 5) && attention.group >= 1 &&
                step.sizes.size() == Attention::extents + (count - 1) * Attention::layout,
            "an attention");
  }
  void check(const Cache& cache, const BlockPlan& body) const {
    require(cache.input < body.arguments.size() && cache.output < body.results.size(), "a cache");
    const std::size_t rank = value(body.arguments[cache.input].value).shape.size();
    require(cache.axis < rank && rank == value(body.results[cache.output]).shape.size(), "a cache");
    symbol(cache.copied);
    symbol(cache.spare);
  }
  static void check(const Step& step, const Conv& conv) {
    const std::size_t axes = conv.steps.size();
    require(is_product(step) && axes >= 1 && axes <= 3 && step.sizes.size() == 3 * (axes + 2) &&
                conv.dilations.size() == axes && conv.low.size() == axes && conv.groups >= 1,
            "a convolution");
  }
  static bool is_product(const Step& step) {
    return step.operands.size() == 3 || step.operands.size() == 4;
  }

  void check(const Segment& segment) const {
    for (const Requirement& requirement : segment.requirements) {
      sizes({&requirement.holds, 1});
      sizes(requirement.sizes);
      require(requirement.words.size() == requirement.sizes.size() + 1, "a requirement");
    }
    for (const Step& step : segment.steps) {
      values(step.operands);
      sizes(step.sizes);
      std::visit([&](const auto& action) { check(step, action); }, step.action);
    }
    std::size_t next = 0;
    for (const TiledSteps& tiled : segment.tiled) {
      sizes(std::array{tiled.rows, tiled.height, tiled.grain});
      require(next <= tiled.first && tiled.first < tiled.end && tiled.end <= segment.steps.size() &&
                  tiled.least_rows >= 1 && tiled.least_rows >> 31 == 0,
              "a tiled sequence");
      next = tiled.end;
    }
    require(segment.buffers <= segment.assignments.size(), "the number of buffers");
    for (const Assignment& each : segment.assignments) {
      value(each.value);
      require(each.buffer < segment.buffers &&
                  (!each.output || *each.output < module_.output_names.size()) &&
                  (!each.local_to || *each.local_to < segment.tiled.size()),
              "a buffer");
    }
  }
  void check(const BindSymbols& bind) const {
    value(bind.input);
    for (const SizeId id : bind.symbols) symbol(id);
  }
  void check(const Draw& draw) const { symbol(draw.symbol); }
  void check(const Append& append) const {
    values(std::array{append.stack, append.slab, append.output});
  }
  void check(const If& branch) {
    value(branch.condition);
    ports(branch.results);
    inner(branch.then_branch, 0, branch.results.size());
    inner(branch.else_branch, 0, branch.results.size());
  }
  void check(const While& loop) {
    const std::size_t count = loop.initial.size();
    values(loop.initial);
    ports(loop.results);
    require(loop.results.size() == count, "a loop");
    inner(loop.condition, count, 1);
    inner(loop.body, count, count);
  }

  void check(const BlockPlan& block) {
    depth_ = 1;
    ports(block.arguments);
    values(block.results);
    for (const Part& part : block.parts)
      std::visit([this](const auto& p) { this->check(p); }, part);
    require(depth_ <= ModuleData::deepest_nesting, "the nesting of blocks");
    depths_.push_back(depth_);
  }

  const ModuleData& module_;
  std::vector<std::size_t> depths_;  // The nesting depth of each block checked so far.
  std::size_t depth_ = 0;
};

}  // namespace

void validate(const ModuleData& module) { Validator(module).run(); }

}  // namespace graft::runtime

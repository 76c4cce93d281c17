// The kinds of an e-graph's nodes. A kind is an op without its operands: its name, attributes and
// types. Each is kept as a prototype op on placeholder values, which rules, folding and cost
// functions can inspect.
#pragma once

#include <graft/egraph/egraph.hpp>
#include <graft/ir.hpp>
#include <graft/ir/equivalence.hpp>
#include <graft/ir/scratch.hpp>
#include <unordered_map>

namespace graft::detail {

struct NodeKind {
  Operation prototype;  ///< Null for a leaf: a value that the e-graph does not model.
  Type type;
  std::array<Type, max_children> operand_types{};
  std::uint32_t arity = 0;
  std::uint32_t op = 0;   ///< See `NodeKinds::number_of`.
  bool is_strict = true;  ///< Whether its result is poison whenever an operand is.
  bool is_always_defined = true;
};

/// Whether an e-graph can hold such ops.
constexpr bool fits_egraph(const OpDescriptor& op) {
  return has_any(op.spec.traits, pure) && !has_any(op.spec.traits, terminator | poison_like) &&
         has_simple_layout(op.layout) && op.layout.operands.fields <= max_children &&
         !op.layout.has_buffers;
}

/// Interns the kinds, and numbers them. It builds scratch ops, so use it under QuietEdits.
class NodeKinds {
 public:
  /// The `op` of a leaf, which sorts last.
  static constexpr std::uint32_t leaf_op = ~0U;

  explicit NodeKinds(Operation inside) : scratch_(inside), trials_(inside) {}

  const NodeKind& operator[](std::uint32_t kind) const { return kinds_[kind & ~ENode::commutes]; }
  std::size_t size() const { return kinds_.size(); }
  /// Returns a builder for ops that are built only to find their kind, and then erased.
  Builder builder() { return Builder(trials_.get()); }

  /// Returns a dense number for the op with that id. Ops with no operands sort first.
  std::uint32_t number_of(std::uint64_t op_id, bool has_operands) {
    const auto next = static_cast<std::uint32_t>(numbers_.size());
    return numbers_.try_emplace(op_id, (has_operands ? 1U << 16 : 0) | next).first->second;
  }
  static std::size_t index_of(std::uint32_t op) { return op & 0xffff; }

  /// Returns a placeholder value of that type. Different indices give different values.
  Value placeholder(Type type, std::size_t index) {
    std::vector<Value>& values = placeholders_[type];
    while (values.size() <= index) values.push_back(scratch_.get().add_argument(type));
    return values[index];
  }

  std::uint32_t leaf(Type type) {
    if (const std::uint32_t* known = leaves_.find(type)) return *known;
    kinds_.push_back({.prototype = {}, .type = type, .op = leaf_op});
    return leaves_[type] = static_cast<std::uint32_t>(kinds_.size() - 1);
  }

  /// Returns the kind of `op`, which may be in any block, and interns it if it is new.
  [[gnu::noinline]] std::uint32_t of(Operation op) {
    OpData* data = op.impl();
    NodeKind kind{{}, op.result().type(), {}, static_cast<std::uint32_t>(op.num_operands())};
    std::uint64_t hash = hash_combine(data->info->id, offset_of(kind.type.impl()));
    for (std::size_t i = 0; i < kind.arity; ++i) {
      kind.operand_types[i] = op.operand(i).type();
      hash = hash_combine(hash, offset_of(kind.operand_types[i].impl()));
    }
    hash = hash_bytes(hash, data->attributes(), data->info->attribute_bytes);
    for (auto [at, last] = by_hash_.equal_range(hash); at != last; ++at) {
      const NodeKind& known = (*this)[at->second];
      if (known.operand_types == kind.operand_types && is_same_kind(known.prototype.impl(), data))
        return at->second;
    }

    kind.prototype = Builder(scratch_.get()).clone(op);
    for (std::size_t i = 0; i < kind.arity; ++i)
      kind.prototype.set_operand(i, placeholder(kind.operand_types[i], i));
    kind.op = number_of(data->info->id, kind.arity != 0);
    const std::optional<MeaningContext> facts = kind.arity != 0 ? facts_of(kind, {}) : std::nullopt;
    kind.is_strict = facts ? facts->is_strict() : kind.prototype.interface<Meaning>() == nullptr;
    kind.is_always_defined = kind.arity == 0 || is_defined(kind, {});
    const bool commutes =
        op.has(commutative) && kind.arity == 2 && kind.operand_types[0] == kind.operand_types[1];
    kinds_.push_back(kind);
    return by_hash_.emplace(hash, (kinds_.size() - 1) | (commutes ? ENode::commutes : 0))->second;
  }

  /// Whether such a node is defined for all operands that are not poison, and propagates poison.
  /// `constants` holds the operands that are constants, and is null for the others.
  static bool is_defined(const NodeKind& kind, const std::array<Value, max_children>& constants) {
    if (kind.prototype.interface<Meaning>() == nullptr) return is_speculatable(kind.prototype);
    const std::optional<MeaningContext> facts = facts_of(kind, constants);
    return facts && facts->is_strict() && facts->undefined().is_false() &&
           facts->poison().is_false();
  }

 private:
  /// Evaluates the op's `meaning` on symbolic operands, to learn whether it can be undefined or
  /// poison. Returns `nullopt` if it has no meaning for these types.
  static std::optional<MeaningContext> facts_of(const NodeKind& kind,
                                                const std::array<Value, max_children>& constants) {
    static constinit Unknowns unknowns;
    const Operation op = kind.prototype;
    const Meaning* meaning = op.interface<Meaning>();
    if (meaning == nullptr || !number_format(kind.type)) return std::nullopt;
    std::array<Numeric, max_children> operands;
    const auto access = op.impl()->info->descriptor->constants;
    for (std::size_t i = 0; i < kind.arity; ++i) {
      const NumberFormat format = number_format(kind.operand_types[i]);
      if (!format) return std::nullopt;
      const bool is_readable = constants[i] && access != nullptr && access().sort == Sort::number;
      const Datum known = is_readable ? access().read(constants[i]) : Datum();
      operands[i] = known.index() != 0 ? std::get<Numeric>(known).converted(format)
                                       : Numeric(format, 0, &unknowns);
    }
    MeaningContext facts(number_format(kind.type));
    (void)meaning->compute(op, facts, {operands.data(), kind.arity});
    return facts;
  }

  /// A stateless recorder, for which any operation on an unknown number is unknown.
  struct Unknowns final : TermRecorder {
    Numeric record(Primitive, NumberFormat result, std::span<const Numeric>) override {
      return {result, 0, this};
    }
    Numeric record_call(std::string_view, std::span<const Numeric> operands) override {
      return {operands[0].format(), 0, this};
    }
  };

  ScratchBlock scratch_, trials_;
  std::vector<NodeKind> kinds_;
  std::unordered_multimap<std::uint64_t, std::uint32_t> by_hash_;
  std::unordered_map<std::uint64_t, std::uint32_t> numbers_;
  SideTable<Type, std::uint32_t> leaves_;
  SideTable<Type, std::vector<Value>> placeholders_;
};

}  // namespace graft::detail

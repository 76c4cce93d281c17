// Importers for ONNX's sequences and optional values.
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

const Sequence& sequence_input(OnnxNode& n, std::size_t index) {
  const Item& item = n.impl().take_item(index);
  if (item.sequence() == nullptr || item.is_optional_tensor)
    refuse("input {} must be a sequence", index);
  return *item.sequence();
}

Expr position_or(OnnxNode& n, std::size_t index, DimExpr fallback) {
  return n.has_input(index) ? n[index] : n.builder().scalar(ElementType::i64, fallback);
}

Sequence read_split_to_sequence(OnnxNode& n) {
  // A sequence of more pieces than this is packed, which keeps the program short.
  constexpr std::int64_t most_listed = 256;
  const Expr x = n[0];
  const std::int64_t axis = x.axis(n.integer("axis", 0));
  // ONNX ignores `keepdims` if there is a `split`, but PyTorch writes `unbind` with a split of 1
  // and relies on `keepdims`.
  const bool is_one_each = !n.has_input(1) || (n[1].rank() == 0 && known_number(n[1]) == 1.0);
  const bool keeps_axis = n.integer("keepdims", 1) != 0 || !is_one_each;
  const DimExpr extent = x.dim(axis);
  const char* what = "the pieces must add up to the axis";

  std::optional<Dims> listed;
  Expr lengths = n.has_input(1) ? cast(n[1], ElementType::i64) : index_of(x, 1);
  if (lengths.rank() > 1) refuse("split must be a number or a vector");
  if (lengths.rank() == 0) {
    const DimExpr chunk = sizes_in(lengths)[0];
    n.builder().require(Relation::at_most, 1, chunk, "a piece must not be empty");
    const DimExpr count = ceil_div(extent, chunk);
    if (count.is_constant() && count.value() <= most_listed) {
      listed.emplace();
      for (std::int64_t i = 0; i < count.value(); ++i)
        listed->push_back(min(chunk, extent - chunk * i));
    }
    const Expr rest = index_of(x, extent) - n.builder().iota(ElementType::i64, count) * lengths;
    lengths = is_one_each ? broadcast_to(lengths, {count}) : min(lengths, rest);
  } else if (ShapeAnalysis::tracks(lengths)) {
    listed = sizes_in(lengths);
  } else {
    const Expr total = sum(where(lengths < 0, index_of(x, extent + 1), lengths), {0});
    n.builder().require(Relation::equal, sizes_in(total)[0], extent, what);
  }
  if (!listed) return Sequence::split(x, axis, lengths, keeps_axis);

  Exprs pieces;
  DimExpr start = 0;
  for (const DimExpr length : *listed) {
    pieces.push_back(keeps_axis ? slice(x, axis, start, length) : select(x, axis, start));
    start = start + length;
  }
  n.builder().require(Relation::equal, start, extent, what);
  return {n.builder(), x.element(), pieces};
}

Items read_sequence_map(OnnxNode& n) {
  const Sequence& first = sequence_input(n, 0);
  if (!first.listed() || first.listed()->empty())
    refuse("the sequence must have a fixed length above 0; use a Loop");
  std::vector<Exprs> outputs;
  for (std::int64_t i = 0; i < std::ssize(*first.listed()); ++i) {
    Exprs arguments;
    for (std::size_t input = 0; input < n.input_count(); ++input) {
      const Sequence* sequence = n.impl().take_item(input).sequence();
      if (sequence != nullptr)
        n.builder().require(Relation::equal, sequence->length(), first.length(),
                            "the sequences differ in length");
      arguments.push_back(
          sequence != nullptr ? sequence->at(n.builder().scalar(ElementType::i64, i)) : n[input]);
    }
    const Exprs results = n.impl().read_tensor_graph("body", arguments);
    outputs.resize(results.size());
    for (std::size_t k = 0; k < results.size(); ++k) outputs[k].push_back(results[k]);
  }
  Items sequences;
  for (const Exprs& tensors : outputs)
    sequences.push_back({Sequence(n.builder(), tensors[0].element(), tensors)});
  return sequences;
}

Item read_optional(OnnxNode& n) {
  const Attribute* type = n.impl().take_attribute("type");
  if (n.has_input(0) && n.impl().take_item(0).sequence() != nullptr) return n.impl().take_item(0);
  if (n.has_input(0)) return {Sequence(n.builder(), n[0].element(), n[0]), nullptr, true};
  if (type == nullptr || !type->tensor_type) refuse("only an optional tensor may be empty");
  return {Sequence(n.builder(), element_type(*type->tensor_type)), nullptr, true};
}

Expr read_has_element(OnnxNode& n) {
  if (!n.has_input(0) || !n.impl().take_item(0).is_optional_tensor)
    return n.builder().splat(ElementType::boolean, n.has_input(0) ? 1 : 0);
  return n.builder().scalar(ElementType::i64, n.impl().take_item(0).sequence()->length()) > 0;
}

Item read_get_element(OnnxNode& n) {
  const Item& item = n.impl().take_item(0);
  if (!item.is_optional_tensor) return item;
  n.builder().require(Relation::at_most, 1, item.sequence()->length(),
                      "the optional value is empty");
  return {item.sequence()->at(n.builder().splat(ElementType::i64, 0))};
}

}  // namespace

void add_sequence_operators(OperatorTable& table) {
  table.add("SequenceEmpty", [](OnnxNode& n) {
    return Item{Sequence(n.builder(), n.element_type("dtype", ElementType::f32))};
  });
  table.add("SequenceConstruct",
            [](OnnxNode& n) { return Item{Sequence(n.builder(), n[0].element(), n.inputs())}; });
  table.add("SplitToSequence", [](OnnxNode& n) { return Item{read_split_to_sequence(n)}; });
  table.add("SequenceLength", [](OnnxNode& n) {
    return n.builder().scalar(ElementType::i64, sequence_input(n, 0).length());
  });
  table.add("SequenceAt", [](OnnxNode& n) { return sequence_input(n, 0).at(n[1]); });
  table.add("SequenceInsert", [](OnnxNode& n) {
    const Sequence& sequence = sequence_input(n, 0);
    return Item{sequence.inserted(position_or(n, 2, sequence.length()), n[1])};
  });
  table.add("SequenceErase",
            [](OnnxNode& n) { return Item{sequence_input(n, 0).erased(position_or(n, 1, -1))}; });
  table.add("ConcatFromSequence", [](OnnxNode& n) {
    return sequence_input(n, 0).joined(n.integer("axis"), n.integer("new_axis", 0) != 0);
  });
  table.add("SequenceMap", [](OnnxNode& n) { return read_sequence_map(n); });
  table.add("Optional", [](OnnxNode& n) { return read_optional(n); });
  table.add("OptionalHasElement", [](OnnxNode& n) { return read_has_element(n); });
  table.add("OptionalGetElement", [](OnnxNode& n) { return read_get_element(n); });
}

}  // namespace graft::import::onnx

// Importers for ONNX's If, Loop and Scan.
#include "import/control_flow.hpp"
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

Exprs part_of(const Exprs& all, std::size_t begin, std::size_t end) {
  if (begin > end || end > all.size()) refuse("its body has too few inputs or outputs");
  return {all.begin() + static_cast<std::ptrdiff_t>(begin),
          all.begin() + static_cast<std::ptrdiff_t>(end)};
}
Exprs rest_of(const Exprs& all, std::size_t begin) { return part_of(all, begin, all.size()); }

/// Describes how to rebuild an item from tensors. Control flow passes only tensors, so a sequence
/// goes through it packed.
struct ItemLayout {
  std::optional<Sequence::Form> sequence{};
  const NarrowType* narrow = nullptr;
  bool is_optional_tensor = false;

  explicit ItemLayout(const Item& item)
      : narrow(item.narrow), is_optional_tensor(item.is_optional_tensor) {
    if (item.sequence() != nullptr) sequence = item.sequence()->form().without_symbols();
  }
  bool operator==(const ItemLayout&) const = default;

  /// Loosens the layout to cover `item` too.
  void admit(const Item& item) {
    const ItemLayout other(item);
    if (sequence.has_value() != other.sequence.has_value() || narrow != other.narrow ||
        is_optional_tensor != other.is_optional_tensor)
      refuse("a value must stay a tensor of one type, a sequence, or an optional value");
    if (sequence) sequence->admit(*other.sequence);
  }
};
using ItemLayouts = std::vector<ItemLayout>;

Exprs pack(const Items& items) {
  Exprs tensors;
  for (const Item& item : items) {
    if (item.tensor() != nullptr) tensors.push_back(*item.tensor());
    if (item.sequence() != nullptr)
      std::ranges::copy(item.sequence()->packed(), std::back_inserter(tensors));
  }
  return tensors;
}

/// Rebuilds the items that `pack` flattened. Tensors beyond those of `layouts` become plain items.
Items unpack(const ItemLayouts& layouts, const Exprs& tensors) {
  Items items;
  auto next = tensors.begin();
  for (const auto& [sequence, narrow, is_optional_tensor] : layouts) {
    items.push_back({*next, narrow, is_optional_tensor});
    if (sequence) items.back().value = Sequence(*sequence, next[0], next[1]);
    next += sequence ? 2 : 1;
  }
  for (; next != tensors.end(); ++next) items.push_back({*next});
  return items;
}

bool has_fixed_length(const Item& item) {
  return item.sequence() != nullptr && item.sequence()->length().is_constant();
}

Items read_if(OnnxNode& n) {
  n.ignore({"then_branch", "else_branch"});
  const auto read_branch = [&](bool taken) {
    return n.impl().read_graph(taken ? "then_branch" : "else_branch", {});
  };
  if (const auto known = known_condition(n[0])) return read_branch(*known);
  std::optional<ItemLayouts> layouts;
  bool last_read = true;
  const auto read_packed = [&](bool taken) {
    last_read = taken;
    const Items items = read_branch(taken);
    if (!layouts) layouts.emplace(items.begin(), items.end());
    if (items.size() != layouts->size()) refuse("its branches give different numbers of values");
    for (std::size_t i = 0; i < items.size(); ++i) (*layouts)[i].admit(items[i]);
    return pack(items);
  };
  try {
    const Exprs results = branch(n[0], read_packed);
    return unpack(*layouts, results);
  } catch (const Error&) {
    // The branch that failed may read a sequence that the other fills in the loop's first
    // iteration.
    if (!n.impl().reader.is_probing) throw;
    return read_branch(!last_read);
  }
}

/// Imports Loop. The state is the iteration number, the condition, and then the carried values.
Items read_loop(OnnxNode& n) {
  Items initial =
      Exprs{n.builder().splat(ElementType::i64, 0),
            n.has_input(1) ? reshape(n[1], {}) : n.builder().splat(ElementType::boolean, 1)};
  for (std::size_t i = 2; i < n.input_count(); ++i) initial.push_back(n.impl().take_item(i));
  if (!n.has_input(0) && !n.has_input(1))
    refuse("with no trip count and no condition it never ends");

  const auto should_continue = [&](const Exprs& state) {
    if (!n.has_input(0)) return state[1];
    const Expr in_range = state[0] < reshape(n[0], {});
    return n.has_input(1) ? in_range & state[1] : in_range;
  };
  ItemLayouts layouts(initial.begin(), initial.end());
  const auto read_body = [&](const Exprs& state) {
    Items next = n.impl().read_graph("body", unpack(layouts, state));
    if (next.size() + 1 < layouts.size()) refuse("its body has too few inputs or outputs");
    next.insert(next.begin(), {state[0] + 1});
    for (std::size_t i = 0; i < layouts.size(); ++i) layouts[i].admit(next[i]);
    for (std::size_t i = layouts.size(); i < next.size(); ++i) {
      if (next[i].tensor() == nullptr) refuse("a scan output must be a tensor");
    }
    next[1] = {reshape(*next[1].tensor(), {})};
    return pack(next);
  };
  const auto step = [&](const Exprs& state) {
    const auto discard = [&] {
      const Block body = n.builder().ir().insertion_point().block;
      while (const Operation op = body.back()) op.erase();
    };
    // `loop` assumes that a sequence keeps its initial length until it has seen it grow. The body
    // may be invalid at that length, so a trial import comes first.
    bool& is_probing = n.impl().reader.is_probing;
    if (!is_probing && std::ranges::any_of(unpack(layouts, state), has_fixed_length)) {
      is_probing = true;
      Exprs next = read_body(state);
      is_probing = false;
      for (std::size_t i = 0; i < state.size(); ++i) {
        if (state[i].rank() == 1 && state[i].dim(0).is_constant() &&
            state[i].type() != next[i].type())
          return next;  // `loop` loosens that extent, and reads the body again.
      }
      discard();
    }
    // Repeats until the layouts that the body assumed also hold for the next iteration.
    for (;; discard()) {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): read_body changes them.
      const ItemLayouts assumed = layouts;
      Exprs next = read_body(state);
      if (layouts == assumed) return next;
    }
  };
  const Exprs results = loop(n.impl().reader.builder, pack(initial), should_continue, step);
  const Items last = unpack(layouts, results);
  return {last.begin() + 2, last.end()};
}

Exprs read_scan(OnnxNode& n) {
  if (n.opset() < 9) refuse("the form of opset 8 is not supported");
  const Exprs inputs = n.inputs();
  const std::size_t carried =
      inputs.size() - static_cast<std::size_t>(n.integer("num_scan_inputs"));
  if (carried >= inputs.size()) refuse("num_scan_inputs is out of range");
  const auto entry = [&](std::string_view name, std::size_t i) {
    const Ints list = n.integers(name);
    return i < list.size() ? list[i] : 0;
  };
  Exprs sequences;
  for (const Expr input : rest_of(inputs, carried)) {
    const Expr x = move_axis(input, entry("scan_input_axes", sequences.size()), 0);
    sequences.push_back(entry("scan_input_directions", sequences.size()) != 0 ? flip(x, 0) : x);
    n.builder().require(Relation::equal, x.dim(0), sequences[0].dim(0),
                        "the scanned inputs differ in length");
  }

  const auto step = [&](Expr trip, Exprs arguments) {
    for (const Expr sequence : sequences) arguments.push_back(take(sequence, trip, 0));
    return n.impl().read_tensor_graph("body", arguments);
  };
  Exprs outputs =
      repeat(n.impl().reader.builder, sequences[0].dim(0), part_of(inputs, 0, carried), step);
  for (std::size_t i = carried; i < outputs.size(); ++i) {
    Expr y = outputs[i];
    if (entry("scan_output_directions", i - carried) != 0) y = flip(y, 0);
    outputs[i] = move_axis(y, 0, entry("scan_output_axes", i - carried));
  }
  return outputs;
}

}  // namespace

void add_control_operators(OperatorTable& table) {
  table.readers.insert({{"If", read_if}, {"Loop", read_loop}, {"Scan", read_scan}});
}

}  // namespace graft::import::onnx

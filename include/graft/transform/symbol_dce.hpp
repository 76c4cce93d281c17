// Dead symbol elimination: erases the private symbols that nothing public refers to, directly or
// indirectly, even if they refer to each other.
//
//   func private @a { call @b }
//   func private @b { call @a }
//   func @main { ... }               =>   func @main { ... }
#pragma once

#include <graft/ir.hpp>
#include <graft/pass/pass.hpp>
#include <graft/text/forms.hpp>
#include <unordered_map>

namespace graft {
namespace detail {

/// Searches `root` and the ops inside it for references to symbols: in attributes, types and
/// locations. It leaves out the ops for which `skips` returns true.
[[gnu::noinline]] inline void find_mentions(
    Operation root, MentionFinder& finder,
    FunctionRef<bool(Operation)> skips = [](Operation) { return false; }) {
  const auto search_location = [&](Location location) {
    if (location && location.impl()->written) finder.search_text(location.impl()->written->text());
  };
  root.walk_preorder([&](Operation op) {
    if (skips(op)) return WalkResult::skip;
    for (const ExtraAttribute& extra : extra_attributes(op)) finder.search_text(extra.text);
    for (const FieldInfo& field :
         op.is_registered() ? op.impl()->info->descriptor->fields : std::span<const FieldInfo>()) {
      if (field.attribute != nullptr && field.name != "sym_name")
        field.attribute->find_mentions(finder, op.impl()->attributes() + field.position);
    }
    if (const CallLike* call = op.interface<CallLike>())
      finder.search(String(View{}, call->callee(op)));
    search_location(op.location());
    for (const Value result : op.results()) finder.search(result.type());
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) {
        for (const Value argument : block.arguments()) {
          finder.search(argument.type());
          search_location(argument.location());
        }
      }
    }
    return WalkResult::advance;
  });
}

inline bool is_private(Operation symbol) {
  for (const FieldInfo& field : symbol.is_registered() ? symbol.impl()->info->descriptor->fields
                                                       : std::span<const FieldInfo>()) {
    if (field.attribute == nullptr || field.name != "sym_visibility") continue;
    TextWriter text;
    field.attribute->print(text, symbol.impl()->attributes() + field.position);
    return text.view() == "\"private\"";
  }
  return false;
}

/// Whether code outside `table` may refer to its symbols, as `@table::@function`. A pass on the
/// table may not read that code to find out.
inline bool may_be_named_from_outside(Operation table) {
  return table.block() && !symbol_name(table).empty();
}

inline void find_mentions_in_file(Operation inside, MentionFinder& finder) {
  if (const auto* file = inside.program().find_state<FileSurroundings>()) {
    finder.search_text(file->before);
    finder.search_text(file->after);
  }
}

}  // namespace detail

/// Erases the dead private symbols that lie directly in `table`, and returns their number.
[[gnu::noinline]] inline std::size_t erase_dead_symbols(Operation table) {
  if (detail::may_be_named_from_outside(table)) return 0;
  std::unordered_map<std::string_view, Operation> unreached;
  SideTable<Operation, bool> is_dead;
  std::vector<Operation> candidates, pending;
  table.walk_preorder([&](Operation op) {
    if (op == table) return WalkResult::advance;
    if (detail::is_private(op) && !op.is_used() && unreached.emplace(symbol_name(op), op).second) {
      is_dead[op] = true;
      candidates.push_back(op);
    }
    return WalkResult::skip;
  });
  if (candidates.empty()) return 0;
  const auto reach = [&](std::string_view name) {
    if (const auto found = unreached.extract(name)) pending.push_back(found.mapped());
  };
  detail::MentionFinder finder(table.context(), reach);
  detail::find_mentions_in_file(table, finder);
  detail::find_mentions(table, finder,
                        [&](Operation op) { return op.num_regions() > 0 && is_dead.contains(op); });
  while (!pending.empty()) {
    const Operation symbol = pending.back();
    pending.pop_back();
    is_dead.erase(symbol);
    detail::find_mentions(symbol, finder);
  }
  for (const Operation symbol : candidates) {
    if (is_dead.contains(symbol)) symbol.erase();
  }
  return is_dead.size();
}

/// `erase_dead_symbols` as the pass `symbol-dce`.
class SymbolDce : public Pass {
 public:
  SymbolDce() : Pass("symbol-dce", 1) {}
  bool can_apply_on(Operation op) const override { return op.has(symbol_table); }
  LogicalResult run(Operation op, PassState& state) const override {
    state.count("erased", erase_dead_symbols(op));
    return success();
  }
};

}  // namespace graft

// Adds a drafted loop function to the program as a `kernel.func`, and creates its launch.
#pragma once

#include <graft/loop/print.hpp>
#include <graft/lower/draft.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/lower/ops.hpp>
#include <graft/rewrite.hpp>
#include <graft/rewrite/greedy.hpp>
#include <unordered_map>
#include <unordered_set>

namespace graft::detail {

/// Returns a one-word name for each op in or under `roots` that computes something.
inline std::vector<std::string> computing_ops(std::span<const Operation> roots) {
  Formulas formulas;
  std::vector<std::string> words;
  const auto add = [&](Operation op) {
    if (op.num_regions() != 0 || op.num_results() == 0 || character_of(formulas, op).is_free)
      return;
    const auto* reduction = op.interface<Reduction>();
    std::string word(reduction != nullptr ? name_of(reduction->reduction(op).kind)
                                          : op.name().substr(op.name().find('.') + 1));
    std::erase_if(word, [](char c) { return c < 'a' || c > 'z'; });
    words.push_back(std::move(word));
  };
  for (const Operation root : roots) root.walk(add);
  return words;
}

/// Returns a name such as `fused_add_exp`, made of the last few distinct words in `ops`.
inline std::string kernel_name(const std::vector<std::string>& ops) {
  constexpr std::size_t most_words = 5;
  std::vector<std::string> words;
  for (const std::string& word : ops) {
    if (std::ranges::count(words, word) == 0) words.push_back(word);
  }
  std::string name = words.empty() ? "copy" : "fused";
  for (std::size_t i = words.size() - std::min(words.size(), most_words); i < words.size(); ++i)
    name += '_' + words[i];
  return name;
}

/// Adds loop functions to a module. Identical ones, as from repeated layers, share one symbol.
class KernelTable {
 public:
  explicit KernelTable(Block module) : module_(module) {
    for (const Operation op : module.ops()) taken_.emplace(symbol_name(op));
  }

  /// Adds `func`, and returns its symbol's name. `sources` are, or contain, the ops that it
  /// computes.
  const std::string& add(loop::Func func, std::span<const Operation> sources) {
    const auto [known, is_new] = names_.try_emplace(loop::to_string(func));
    if (!is_new) return known->second;
    const std::vector<std::string> ops = computing_ops(sources);
    do {
      func.name = concat(kernel_name(ops), '_', count_++);
    } while (taken_.contains(func.name));
    known->second = func.name;
    const std::string summary = ops.empty() ? "a copy" : TextWriter().list(ops, " ").take();
    Builder(module_, sources[0].location())
        .create(kernel::Func{known->second, kernel::Body(std::move(func)), String(summary)});
    return known->second;
  }

 private:
  Block module_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::string> names_;  // Maps a function's text to its name.
  std::size_t count_ = 0;
};

inline Op<JitKernelOp> create_launch(std::span<const Operation> sources, KernelDraft& draft,
                                     KernelTable& kernels, Builder& builder) {
  const Dims sizes = draft.formulas.size_atoms;
  const std::string& name = kernels.add(std::move(draft.func()), sources);
  std::vector<String> checks;
  for (const Operation checker : draft.formulas.checkers) {
    const std::string_view place = checker.location().name();
    checks.emplace_back(concat(place, place.empty() ? "'" : ": '", checker.name(), "' op"));
  }
  return builder.create(JitKernelOp{.inputs = draft.inputs,
                                    .kernel = name,
                                    .sizes = sizes,
                                    .checks = checks,
                                    .rows = draft.rows,
                                    .by_rows = draft.by_rows,
                                    .outputs = draft.outputs});
}

}  // namespace graft::detail

// Outlines each kernel: writes its loop function, not yet scheduled, as a `kernel.func`, and puts a
// JitKernelOp in place of its ops.
//
//   %y = fusion.kernel { prim.exp %x ... }   =>   %y = jit.kernel %x {kernel = "fused_exp_0"}
//                                                 kernel.func @fused_exp_0 { space ... }
#pragma once

#include <graft/loop/print.hpp>
#include <graft/lower/fusion_to_space.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/lower/ops.hpp>
#include <graft/lower/row_tasks.hpp>
#include <graft/lower/serial.hpp>
#include <graft/rewrite.hpp>
#include <graft/rewrite/greedy.hpp>
#include <unordered_map>
#include <unordered_set>

namespace graft::detail {

/// The ops under `root` that compute something, each as one word.
inline std::vector<std::string> computing_ops(Operation root) {
  Formulas formulas;
  std::vector<std::string> words;
  root.walk([&](Operation op) {
    if (op.num_regions() != 0 || op.num_results() == 0 || character_of(formulas, op).is_free)
      return;
    const auto* reduction = op.interface<Reduction>();
    std::string word(reduction != nullptr ? name_of(reduction->reduction(op).kind)
                                          : op.name().substr(op.name().find('.') + 1));
    std::erase_if(word, [](char c) { return c < 'a' || c > 'z'; });
    words.push_back(std::move(word));
  });
  return words;
}

/// An identifier made of the last few kinds of op.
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

/// Adds loop functions to a module. Equal ones, as of repeated layers, become one symbol.
class KernelTable {
 public:
  explicit KernelTable(Block module) : module_(module) {
    for (const Operation op : module.ops()) taken_.emplace(symbol_name(op));
  }

  /// Gives the symbol's name. `source` holds the ops that the function computes.
  const std::string& add(loop::Func func, Operation source) {
    const auto [known, is_new] = names_.try_emplace(loop::to_string(func));
    if (!is_new) return known->second;
    const std::vector<std::string> ops = computing_ops(source);
    do {
      func.name = concat(kernel_name(ops), '_', count_++);
    } while (taken_.contains(func.name));
    known->second = func.name;
    const std::string summary = ops.empty() ? "a copy" : TextWriter().list(ops, " ").take();
    Builder(module_, source.location())
        .create(kernel::Func{known->second, kernel::Body(std::move(func)), String(summary)});
    return known->second;
  }

 private:
  Block module_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::string> names_;  // by text
  std::size_t count_ = 0;
};

inline Op<JitKernelOp> create_launch(Operation op, KernelDraft& draft, KernelTable& kernels,
                                     Builder& builder) {
  const Dims sizes = draft.formulas.size_atoms;
  const std::string& name = kernels.add(std::move(draft.func()), op);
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

struct LowerFusion : OpRewritePattern<FusionOp> {
  KernelTable* kernels;
  Target target;
  bool strict_math = false;

  LogicalResult match_and_rewrite(Op<FusionOp> op, PatternRewriter& rewriter) const {
    // A value that is given twice is computed once, and one from outside is passed on.
    const Block body = op->body.front();
    std::vector<Value> results = body.back().operands().to_vector();
    std::vector<Value> computed;
    for (const Value value : results) {
      if (value.block() == body && std::ranges::count(computed, value) == 0)
        computed.push_back(value);
    }
    if (computed.empty()) return rewriter.replace(op, results);

    KernelDraft draft;
    if (failed(SpaceWriter(op, draft).write(computed)))
      return rewriter.fail(op, "cannot be lowered");
    draft.func().strict_math = strict_math;
    if (target.kind.runs_tiles) follow_products(draft, op.results());
    const Op<JitKernelOp> launch = create_launch(op, draft, *kernels, rewriter);
    for (Value& value : results) {
      if (value.block() == body)
        value = launch.result(std::ranges::find(computed, value) - computed.begin());
    }
    return rewriter.replace(op, results);
  }
};

/// For each of the SerialOps.
template <class T>
struct LowerSerial : OpRewritePattern<T> {
  KernelTable* kernels;
  Target target;

  LogicalResult match_and_rewrite(Op<T> op, PatternRewriter& rewriter) const {
    KernelDraft draft;
    loop::detail::write_kernel(*op, draft, target);
    return rewriter.replace(op, create_launch(op, draft, *kernels, rewriter).result(0));
  }
};

/// For the views that grouping leaves outside.
struct ViewToAlias : InterfaceRewritePattern<Fusible> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    if (op.parent_op().interface<Transparent>() != nullptr)
      return rewriter.decline("it is part of a kernel");
    Formulas formulas;
    if (op.num_operands() != 1 || !character_of(formulas, op).is_alias)
      return rewriter.decline("it moves or changes elements");
    return rewriter.replace(op, AliasOp{.input = op.operand(0), .output = op.result().type()});
  }
};

template <class... Serial>
PatternSet outlining_patterns(KernelTable& kernels, const Target& target, bool strict_math,
                              Dialect<Serial...>) {
  return patterns(LowerFusion{{}, &kernels, target, strict_math},
                  LowerSerial<Serial>{{}, &kernels, target}..., ViewToAlias{});
}

inline LogicalResult outline_kernels(Operation root, const Target& target, bool strict_math,
                                     const RewriteOptions& options) {
  KernelTable kernels(root.program().body());
  return apply_greedily(root,
                        outlining_patterns(kernels, target, strict_math, loop::detail::SerialOps{}),
                        {.fold = false}, options);
}

}  // namespace graft::detail

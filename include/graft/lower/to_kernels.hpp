// The patterns that leave only kernels: each writes a loop function, has it scheduled and
// optimised, and puts a JitKernelOp in place of its op.
#pragma once

#include <graft/loop/optimize.hpp>
#include <graft/loop/print.hpp>
#include <graft/lower/by_rows.hpp>
#include <graft/lower/fusion_to_space.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/lower/ops.hpp>
#include <graft/lower/serial.hpp>
#include <graft/rewrite.hpp>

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

/// Null if a loop pass failed.
inline Op<JitKernelOp> create_launch(Operation op, KernelDraft& draft, const Target& target,
                                     Builder& builder) {
  Kernels& kernels = op.program().state<Kernels>();
  const Dims sizes = draft.formulas.size_atoms;
  std::string key = loop::to_string(draft.func());
  const loop::Func* func = kernels.find(key);
  if (func == nullptr) {
    const std::vector<std::string> ops = computing_ops(op);
    std::string summary = ops.empty() ? "a copy" : "";
    for (const std::string& word : ops) summary += (summary.empty() ? "" : " ") + word;
    draft.func().name = kernel_name(ops);
    if (failed(loop::optimize(draft.func(), target))) return {};
    func = &kernels.add(std::move(draft.func()), std::move(key), std::move(summary));
  }
  std::vector<String> checks;
  for (const Operation checker : draft.formulas.checkers) {
    const std::string_view place = checker.location().name();
    checks.emplace_back(concat(place, place.empty() ? "'" : ": '", checker.name(), "' op"));
  }
  return builder.create(JitKernelOp{.inputs = draft.inputs,
                                    .kernel = func->name,
                                    .sizes = sizes,
                                    .checks = checks,
                                    .rows = draft.rows,
                                    .by_rows = draft.by_rows,
                                    .outputs = draft.outputs});
}

struct LowerFusion : OpRewritePattern<FusionOp> {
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
    if (target.kind == Target::Kind::host) follow_products(draft);
    const Op<JitKernelOp> launch = create_launch(op, draft, target, rewriter);
    if (!launch) return rewriter.fail(op, "cannot be scheduled");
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
  Target target;

  LogicalResult match_and_rewrite(Op<T> op, PatternRewriter& rewriter) const {
    KernelDraft draft;
    loop::detail::write_kernel(*op, draft, target);
    const Op<JitKernelOp> launch = create_launch(op, draft, target, rewriter);
    return launch ? rewriter.replace(op, launch.result(0))
                  : rewriter.fail(op, "cannot be scheduled");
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
PatternSet lowering_patterns(const Target& target, bool strict_math, Dialect<Serial...>) {
  return patterns(LowerFusion{{}, target, strict_math}, LowerSerial<Serial>{{}, target}...,
                  ViewToAlias{});
}

}  // namespace graft::detail

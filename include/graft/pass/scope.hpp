// Passes that see one function, block, statement or expression at a time, on any IR that has
// ScopeTraits. Blocks are visited innermost first, statements and expressions in post-order. A pass
// may change or replace the node that it is given, and nothing outside it. The first failure stops
// the run.
//
//   auto cleanup = pipeline(each_expr(fold, widen), each_block(drop_dead_stores));
//   if (failed(cleanup.run<MyIR>(func))) ...
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <graft/pass/scope_walk.hpp>
#include <graft/support/result.hpp>
#include <memory>

namespace graft {
namespace detail {

enum class Scope { func, block, stmt, expr };

template <class IR, Scope scope>
auto* scope_node() {
  if constexpr (scope == Scope::func) return static_cast<typename IR::Func*>(nullptr);
  if constexpr (scope == Scope::block) return static_cast<typename IR::Block*>(nullptr);
  if constexpr (scope == Scope::stmt) return static_cast<typename IR::Stmt*>(nullptr);
  if constexpr (scope == Scope::expr) return static_cast<typename IR::Expr*>(nullptr);
}
template <class IR, Scope scope>
using ScopeNode = std::remove_pointer_t<decltype(scope_node<IR, scope>())>;

/// Runs a pass, which is a callable or has `run`, and returns void or a LogicalResult. Returns
/// whether it succeeded.
template <class Pass, class Node>
bool run_scope_pass(Pass& pass, Node& node) {
  if constexpr (requires { pass.run(node); }) {
    const auto call = [&pass](Node& n) { return pass.run(n); };
    return run_scope_pass(call, node);
  } else if constexpr (!std::is_invocable_v<Pass&, Node&>) {
    static_assert(
        std::is_invocable_v<Pass&, Node&>,
        "graft: this pass does not take a reference to the node of the scope it is listed under");
    return false;
  } else if constexpr (std::is_void_v<std::invoke_result_t<Pass&, Node&>>) {
    pass(node);
    return true;
  } else {
    return succeeded(pass(node));
  }
}

template <ScopeTraits IR, Scope scope, class Root, class Visit>
LogicalResult run_on_scope(Root& root, Visit visit) {
  constexpr bool fits = scope != Scope::func || !std::is_same_v<Root, typename IR::Block>;
  static_assert(
      fits,
      "graft: a FuncPass cannot run on a block; run it on the function, or make it a BlockPass");
  const auto skip = [](auto&) { return true; };
  if constexpr (!fits) {
    return failure();
  } else if constexpr (scope == Scope::func) {
    return success(visit(root));
  } else if constexpr (scope == Scope::block) {
    return success(walk_scopes<IR>(root, skip, visit));
  } else if constexpr (scope == Scope::stmt) {
    return success(walk_scopes<IR>(root, visit, skip));
  } else {
    return success(walk_expressions<IR>(root, visit));
  }
}

template <Scope scope, class... Passes>
struct EachNode {
  boost::hana::basic_tuple<Passes...> passes;

  template <ScopeTraits IR, class Root>
  LogicalResult run(Root& root) {
    return run_on_scope<IR, scope>(root, Visitor{passes});
  }

  struct Visitor {
    boost::hana::basic_tuple<Passes...>& passes;

    template <class Node>
    [[gnu::always_inline]] bool operator()(Node& node) const {
      return run_all(node, std::index_sequence_for<Passes...>{});
    }
    template <class Node, std::size_t... I>
    [[gnu::always_inline]] bool run_all(Node& node, std::index_sequence<I...>) const {
      return (run_scope_pass(boost::hana::at_c<I>(passes), node) && ...);
    }
  };
};

template <class... Steps>
struct StaticPipeline {
  boost::hana::basic_tuple<Steps...> steps;

  template <ScopeTraits IR, class Root>
  LogicalResult run(Root& root) {
    return boost::hana::unpack(steps, [&root](auto&... step) {
      return success((succeeded(step.template run<IR>(root)) && ...));
    });
  }
};

template <class Node>
class ScopePass {
 public:
  virtual ~ScopePass() = default;
  virtual LogicalResult run(Node& node) = 0;
};

template <ScopeTraits IR, Scope scope>
class ScopePassManager {
  using Node = ScopeNode<IR, scope>;

 public:
  /// Adds a pass of this scope, or any callable that takes its node.
  template <class Pass>
  ScopePassManager& add(Pass pass) {
    struct Boxed final : ScopePass<Node> {
      Pass pass;
      explicit Boxed(Pass&& p) : pass(std::move(p)) {}
      LogicalResult run(Node& node) override { return success(run_scope_pass(pass, node)); }
    };
    return add(std::unique_ptr<ScopePass<Node>>(new Boxed(std::move(pass))));
  }
  template <std::derived_from<ScopePass<Node>> Pass>
  ScopePassManager& add(std::unique_ptr<Pass> pass) {
    passes_.push_back(std::move(pass));
    return *this;
  }

  /// Runs each pass in turn over all of a function or of a block.
  template <class Root>
  LogicalResult run(Root& root) {
    for (const auto& pass : passes_) {
      const auto visit = [&pass](Node& node) { return succeeded(pass->run(node)); };
      if (failed(run_on_scope<IR, scope>(root, visit))) return failure();
    }
    return success();
  }

 private:
  std::vector<std::unique_ptr<ScopePass<Node>>> passes_;
};

}  // namespace detail

/// The base of a pass over functions. Override `LogicalResult run(Func&)`.
template <ScopeTraits IR>
using FuncPass = detail::ScopePass<typename IR::Func>;
/// The base of a pass over blocks. Override `LogicalResult run(Block&)`.
template <ScopeTraits IR>
using BlockPass = detail::ScopePass<typename IR::Block>;
/// The base of a pass over statements. Override `LogicalResult run(Stmt&)`.
template <ScopeTraits IR>
using StmtPass = detail::ScopePass<typename IR::Stmt>;
/// The base of a pass over expressions. Override `LogicalResult run(Expr&)`.
template <ScopeTraits IR>
using ExprPass = detail::ScopePass<typename IR::Expr>;

/// A list of FuncPasses that is built at run time: `add(pass)`, then `run(function)`.
template <ScopeTraits IR>
using FuncPassManager = detail::ScopePassManager<IR, detail::Scope::func>;
/// A list of BlockPasses: `add(pass)`, then `run(function or block)`.
template <ScopeTraits IR>
using BlockPassManager = detail::ScopePassManager<IR, detail::Scope::block>;
/// A list of StmtPasses: `add(pass)`, then `run(function or block)`.
template <ScopeTraits IR>
using StmtPassManager = detail::ScopePassManager<IR, detail::Scope::stmt>;
/// A list of ExprPasses: `add(pass)`, then `run(function or block)`.
template <ScopeTraits IR>
using ExprPassManager = detail::ScopePassManager<IR, detail::Scope::expr>;

/// Makes a step of a static pipeline that runs the passes on the function.
template <class... Passes>
constexpr auto each_func(Passes... passes) {
  return detail::EachNode<detail::Scope::func, Passes...>{
      boost::hana::make_basic_tuple(std::move(passes)...)};
}
/// Makes a step that runs the passes on each block. They share one traversal: each node sees all
/// the passes before the next node sees any.
template <class... Passes>
constexpr auto each_block(Passes... passes) {
  return detail::EachNode<detail::Scope::block, Passes...>{
      boost::hana::make_basic_tuple(std::move(passes)...)};
}
/// Makes a step that runs the passes on each statement, in one shared traversal.
template <class... Passes>
constexpr auto each_stmt(Passes... passes) {
  return detail::EachNode<detail::Scope::stmt, Passes...>{
      boost::hana::make_basic_tuple(std::move(passes)...)};
}
/// Makes a step that runs the passes on each expression, in one shared traversal.
template <class... Passes>
constexpr auto each_expr(Passes... passes) {
  return detail::EachNode<detail::Scope::expr, Passes...>{
      boost::hana::make_basic_tuple(std::move(passes)...)};
}

/// Makes a static pipeline, which runs steps or other pipelines in order with no virtual call. Run
/// it with `run<IR>(root)`.
template <class... Steps>
constexpr auto pipeline(Steps... steps) {
  return detail::StaticPipeline<Steps...>{boost::hana::make_basic_tuple(std::move(steps)...)};
}

}  // namespace graft

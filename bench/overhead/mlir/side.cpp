// MLIR at the settings that make it fastest here: no threads, no verifier, and a greedy driver that
// makes one iteration without folding, merging constants or simplifying regions.
#include "../side.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Dominance.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>
#include <mlir/Transforms/WalkPatternRewriteDriver.h>

#include <stdexcept>

#include "dialect.hpp"

namespace overhead {
namespace {

using namespace mlir;
using namespace mlir::peephole;

template <class T>
struct Rare : OpRewritePattern<T> {
  Rare(MLIRContext* context, std::int64_t wanted) : OpRewritePattern<T>(context), wanted(wanted) {}
  LogicalResult matchAndRewrite(T op, PatternRewriter& rewriter) const override {
    if (constant_of(op->getOperands().back()) != wanted) return failure();
    rewriter.replaceOp(op, op->getOperand(0));
    return success();
  }
  std::int64_t wanted;
};

struct EmptyPass : PassWrapper<EmptyPass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmptyPass)
  void runOnOperation() override { markAllAnalysesPreserved(); }
};

void must(LogicalResult result) {
  if (failed(result)) throw std::runtime_error("MLIR failed");
}

class MlirSide final : public Side {
 public:
  MlirSide() {
    context_.loadDialect<func::FuncDialect, PeepholeDialect>();
    RewritePatternSet basic(&context_), extended(&context_);
    populate_patterns(basic);
    populate_patterns(extended);
    for (std::int64_t i = first_rare_constant; i < first_rare_constant + 50; ++i) {
      extended.add<Rare<AddOp>>(&context_, i).add<Rare<MulOp>>(&context_, i + 50);
      extended.add<Rare<NegOp>>(&context_, i + 100).add<Rare<SubOp>>(&context_, i + 150);
    }
    basic_ = std::move(basic);
    extended_ = std::move(extended);
    idle_.enableVerifier(false);
    OpPassManager& on_functions = idle_.nest<func::FuncOp>();
    for (int i = 0; i < empty_passes; ++i) on_functions.addPass(std::make_unique<EmptyPass>());
  }

  void clear(bool) override { module_ = nullptr; }

  void build(const Script& script, int functions) override {
    OpBuilder b(&context_);
    const Location at = NameLoc::get(b.getStringAttr("workload"));
    const Type i64 = b.getI64Type();
    module_ = ModuleOp::create(at);
    values_.resize(std::max(values_.size(), script.size() + 2));
    for (int i = 0; i < functions; ++i) {
      b.setInsertionPointToEnd(module_->getBody());
      Block* entry =
          func::FuncOp::create(b, at, "f" + std::to_string(i), b.getFunctionType({i64, i64}, {}))
              .addEntryBlock();
      b.setInsertionPointToEnd(entry);
      Value* const v = values_.data();
      v[0] = entry->getArgument(0);
      v[1] = entry->getArgument(1);
      Value* next = v + 2;
      for (const auto& [code, x] : script) {
        switch (code) {
          case Code::add: *next = AddOp::create(b, at, i64, v[x[0]], v[x[1]]); break;
          case Code::sub: *next = SubOp::create(b, at, i64, v[x[0]], v[x[1]]); break;
          case Code::mul: *next = MulOp::create(b, at, i64, v[x[0]], v[x[1]]); break;
          case Code::bit_xor: *next = XorOp::create(b, at, i64, v[x[0]], v[x[1]]); break;
          case Code::shl: *next = ShlOp::create(b, at, i64, v[x[0]], v[x[1]]); break;
          case Code::select: *next = SelectOp::create(b, at, i64, v[x[0]], v[x[1]], v[x[2]]); break;
          case Code::neg: *next = NegOp::create(b, at, i64, v[x[0]]); break;
          case Code::constant:
            *next = ConstOp::create(b, at, i64, b.getIntegerAttr(i64, x[0]));
            break;
          case Code::sink: SinkOp::create(b, at, v[x[0]]); break;
        }
        ++next;
      }
      func::ReturnOp::create(b, at);
    }
  }

  std::string listing() override {
    std::string text;
    llvm::raw_string_ostream out(text);
    for (func::FuncOp each : module_->getOps<func::FuncOp>()) {
      DenseMap<Value, std::size_t> numbers{{each.getArgument(0), 0}, {each.getArgument(1), 1}};
      for (Operation& op : each.front()) {
        out << op.getName();
        for (const Value operand : op.getOperands()) out << " %" << numbers[operand];
        if (auto constant = dyn_cast<ConstOp>(op)) out << ' ' << constant.getValueAttr().getInt();
        if (op.getNumResults() > 0) numbers.try_emplace(op.getResult(0), numbers.size());
        out << '\n';
      }
    }
    return text;
  }

  std::size_t count_additions() override {
    std::size_t count = 0;
    module_->walk([&](AddOp) { ++count; });
    return count;
  }
  void replace_all_uses() override {
    const Value argument = function().getArgument(0);
    for (Operation& op : function().front()) {
      if (op.getNumResults() > 0) op.getResult(0).replaceAllUsesWith(argument);
    }
  }
  void greedy(bool with_extra_patterns) override {
    GreedyRewriteConfig config;
    // With many patterns, bottom-up is its faster order.
    config.setUseTopDownTraversal(!with_extra_patterns).setMaxIterations(1).enableFolding(false);
    config.enableConstantCSE(false).setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    // One iteration that changes something counts as not converging.
    (void)applyPatternsGreedily(function(), with_extra_patterns ? extended_ : basic_, config);
  }
  void single_walk() override { walkAndApplyPatterns(function(), basic_); }
  void cse() override {
    IRRewriter rewriter(&context_);
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function());
  }
  void dce() override {
    for (Operation& op : llvm::make_early_inc_range(llvm::reverse(function().front()))) {
      if (isOpTriviallyDead(&op)) op.erase();
    }
  }
  void clone() override { module_->push_back(function()->clone()); }
  void verify() override { must(mlir::verify(*module_)); }
  std::string print() override {
    std::string text;
    llvm::raw_string_ostream out(text);
    module_->print(out, OpPrintingFlags().printGenericOpForm().assumeVerified());
    return text;
  }
  void parse(const std::string& text) override {
    module_ =
        parseSourceString<ModuleOp>(text, ParserConfig(&context_, /*verifyAfterParse=*/false));
    must(success(static_cast<bool>(module_)));
  }
  void run_empty_passes() override { must(idle_.run(*module_)); }

 private:
  func::FuncOp function() { return cast<func::FuncOp>(module_->getBody()->front()); }

  MLIRContext context_{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module_;
  std::vector<Value> values_;
  FrozenRewritePatternSet basic_, extended_;
  PassManager idle_{&context_};
};

}  // namespace

std::unique_ptr<Side> make_mlir_side() { return std::make_unique<MlirSide>(); }

}  // namespace overhead

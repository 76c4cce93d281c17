// MLIR's counterpart of examples/peephole/opt.cpp, for timing a user's build.
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "dialect.hpp"

namespace {
struct Simplify : mlir::PassWrapper<Simplify, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Simplify)
  llvm::StringRef getArgument() const override { return "simplify"; }
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    mlir::peephole::populate_patterns(patterns);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns)))) signalPassFailure();
  }
};
}  // namespace

int main(int argc, char** argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::func::FuncDialect, mlir::peephole::PeepholeDialect>();
  const mlir::PassRegistration<Simplify> simplify;
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "peephole", registry));
}

#include <graft/opt.hpp>

#include "harness/sample_dialect.hpp"

using namespace sample;
using namespace graft::variables;

int main(int argc, char** argv) {
  return opt_main(argc, argv, [](OptRegistry& registry) {
    registry.context.load<sample::Dialect>();
    registry.add_patterns("cycle", "Never ends",
                          patterns(rule("there", op<Add>(x, y), op<Mul>(x, y)),
                                   rule("back", op<Mul>(x, y), op<Add>(x, y))));
    registry.passes.add("refuse", "Fails on any sink", [](PassPipeline& pipeline) {
      pipeline.add("refuse", [](Operation root) {
        return success(root.walk<Sink>([](Op<Sink> sink) {
          return (void)sink.error("is not welcome"), WalkResult::interrupt;
        }) == WalkResult::advance);
      });
    });
  });
}

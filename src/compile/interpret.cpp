#include "compile/interpret.hpp"

#include <graft/pipeline/stages.hpp>
#include <graft/tensor/interpreter.hpp>

#include "codegen/or_throw.hpp"
#include "system/interrupt.hpp"
#include "system/stopwatch.hpp"

namespace graft::runtime {

void check_interpretable(const Program& program) {
  if (detail::lowered_for(program))
    throw Error("the interpreter cannot run a lowered program; give it as it was before");
}

Interpreter::Interpreter(Op<func::Func> function, const RunOptions& options)
    : function_(function), max_trips_(options.max_trips), keys_(options.seed) {
  check_interpretable(function.program());
}

void Interpreter::run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) {
  const ForkSafeLock lock(mutex_);
  const Stopwatch stopwatch;
  report_.interpreted_ops = 0;
  const InterpretOptions options{
      .observe = [&](Operation, const Tensor&) { ++report_.interpreted_ops; },
      .max_trips = max_trips_,
      .poll = poll_interrupt,
      .keys = &keys_};
  std::vector<Tensor> results =
      *or_throw(function_.context(), [&] { return interpret(function_, inputs, options); });
  report_.run_ms = stopwatch.milliseconds();

  outputs.resize(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (outputs[i].size() != 0 && outputs[i].type() == results[i].type() &&
        outputs[i].shape() == results[i].shape()) {
      std::memcpy(outputs[i].data(), results[i].data(), results[i].byte_size());
    } else {
      outputs[i] = std::move(results[i]);
    }
  }
}

Report Interpreter::report() {
  const ForkSafeLock lock(mutex_);
  return report_;
}

}  // namespace graft::runtime

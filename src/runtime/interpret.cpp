#include "runtime/interpret.hpp"

#include <graft/tensor/interpreter.hpp>

#include "runtime/or_throw.hpp"
#include "runtime/stopwatch.hpp"
#include "runtime/system/interrupt.hpp"

std::vector<graft::Tensor> graft::runtime::run_interpreter(Op<func::Func> function,
                                                           std::span<const Tensor> inputs,
                                                           std::uint64_t max_trips,
                                                           Report& report) {
  const Stopwatch stopwatch;
  report.interpreted_ops = 0;
  const InterpretOptions options{
      .observe = [&](Operation, const Tensor&) { ++report.interpreted_ops; },
      .max_trips = max_trips,
      .poll = poll_interrupt};
  auto outputs = or_throw(function.context(), [&] { return interpret(function, inputs, options); });
  report.run_ms = stopwatch.milliseconds();
  return std::move(*outputs);
}

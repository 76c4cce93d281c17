// Records what the pipeline does to a program, as plain data for `--html`.
#pragma once

#include <graft/pipeline/options.hpp>
#include <memory>
#include <string>
#include <vector>

namespace graft {
class Program;
}  // namespace graft

namespace graft::codegen {

/// A pass that ran, with the IR that it left. `ir` is empty if it changed nothing.
struct TracedPass {
  std::string stage, name;
  double ms = 0;
  std::string ir{};
};

/// A vertex of the graph by kernels: an input, a step of the run, or an output.
struct TracedNode {
  enum class Kind : std::uint8_t { input, kernel, library_call, output };
  Kind kind;
  std::string name;
  std::string place{};  ///< The node of the model that it comes from.
  std::vector<std::string> operand_types{}, result_types{};
  std::string bytes{};             ///< Of a step's tensors: a number, or a formula of the sizes.
  std::vector<std::string> ops{};  ///< The tensor ops that were fused into a kernel.
  std::string source{};            ///< Only the first launch of each kernel has it.
  /// The nodes whose results it uses. A later one, or itself, gives it a value that a loop carries.
  std::vector<std::size_t> reads{};
  bool is_in_control_flow = false;

  bool is_step() const { return kind == Kind::kernel || kind == Kind::library_call; }
};

struct Trace {
  std::string first_ir;
  std::vector<TracedPass> passes;
  std::vector<std::string> refusals;  ///< Why ops were not fused, if the options ask to explain.
  std::vector<TracedNode> nodes;      ///< In program order.
};

class Tracer {
 public:
  /// Makes a compilation with `options` report to this tracer.
  explicit Tracer(PipelineOptions& options);
  /// `program` is what that compilation lowered.
  Trace finish(const Program& program);

 private:
  class Recorder;
  std::shared_ptr<Recorder> recorder_;
};

}  // namespace graft::codegen

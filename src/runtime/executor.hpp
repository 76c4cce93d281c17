// Runs a lowered function on a backend.
#pragma once

#include "runtime/plan.hpp"

namespace graft::runtime {

/// After the first run at some sizes, another at those sizes allocates nothing.
class Executor {
 public:
  /// Builds and loads the kernels, and puts the constants on the device.
  Executor(Op<func::Func> function, std::unique_ptr<Backend> backend, Report& report);

  /// With a `profile` it waits for each step, and adds an entry for it.
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
           std::vector<ProfileEntry>* profile = nullptr);

  /// The tensors are views of the device's memory.
  void run_on_device(std::span<const Tensor> inputs, std::vector<Tensor>& outputs);

  Backend& backend() { return *backend_; }

  std::uint64_t max_trips = 0;  ///< As in CompileOptions.

 private:
  void run_with(std::span<const Tensor> inputs, std::vector<Tensor>& outputs);
  /// Whether kernels use the caller's tensors where they lie.
  bool in_place() const { return on_device_ || backend_->uses_host_memory(); }
  void take_inputs(std::span<const Tensor> inputs);
  void give_outputs();
  Tensor& prepare_output(std::size_t index);
  void report_failed_check();

  void run(BlockPlan& block);
  void run(Segment& segment);
  void run(BindStep& step);
  void run(AppendStep& step);
  void run(IfStep& step);
  void run(WhileStep& step);

  void lay_out_weights(Segment& segment);
  void resolve(Segment& segment);
  /// Decides whether the chain runs as one, and if so shrinks what passes through it.
  void divide(Segment& segment, Chain& chain);
  void execute(const Segment& segment);
  void execute(const Step& step, const KernelStep& kernel);
  void execute(const Step& step, const MatmulStep& matmul);
  void execute(const Step& step, const ConvStep& conv);
  MatmulCall call_for(const Step& step, const MatmulStep& matmul) const;
  /// It refers to the attributes in `op`.
  ConvCall call_for(const Step& step, const ConvStep& conv, const detail::LibraryConvOp& op) const;
  /// If not, it clears the output.
  bool has_sums(const Step& step, const Slot& output);

  const Ints& shape_of(const TensorType& type);
  std::size_t bytes_of(const TensorType& type);
  void point(std::size_t slot, void* data, std::size_t bytes);
  void enter(const Port& port, const Ints& shape, void* data, std::size_t bytes);
  bool is_true(Placed condition);

  // Declared first, so that it outlives the memory that it gave.
  std::unique_ptr<Backend> backend_;
  Report& report_;
  Plan plan_;
  std::vector<Type> input_types_;
  std::vector<std::string> input_names_;
  std::vector<GrowingBuffer> constants_, staged_inputs_;
  GrowingBuffer flags_;

  // Of the run in progress.
  DimBindings bindings_;
  std::vector<Tensor>* outputs_ = nullptr;
  std::vector<ProfileEntry>* profile_ = nullptr;
  bool on_device_ = false;
  bool changed_ = true;  // Some size or address differs from the last run's.

  // Scratch.
  Ints shape_;
  std::vector<std::size_t> whole_sizes_;
  std::vector<double> step_ms_;
  std::vector<KernelBuffer> buffers_;
  std::vector<CheckFailure> host_flags_;
};

}  // namespace graft::runtime

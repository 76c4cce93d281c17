#include <graft/loop/print.hpp>
#include <graft/pipeline.hpp>
#include <graft/runtime/executable.hpp>
#include <graft/tensor/signature.hpp>
#include <graft/text/dot.hpp>
#include <graft/text/printer.hpp>

#include "runtime/devices.hpp"
#include "runtime/executor.hpp"
#include "runtime/interpret.hpp"
#include "runtime/or_throw.hpp"
#include "runtime/stopwatch.hpp"
#include "runtime/system/fork_safe_lock.hpp"

namespace graft {

using runtime::or_throw;

struct Executable::State {
  Program program;
  CompileOptions options;
  Op<func::Func> entry{};
  Report report{};
  std::unique_ptr<runtime::Executor> executor{};  // null on `interp`
  runtime::ForkSafeMutex mutex{};

  /// One caller's exclusive use of the state.
  class Turn {
   public:
    explicit Turn(State& state) : lock_(state.mutex) {
      // A fork caught another thread inside the executor, which is not even safe to destroy.
      if (lock_.was_abandoned()) std::ignore = state.executor.release();
      if (!state.executor && state.report.target != Device::interp)
        state.start_executor(runtime::open_backend(state.report.target, state.options));
    }

   private:
    runtime::ForkSafeLock lock_;
  };

  void start_executor(std::unique_ptr<runtime::Backend> backend) {
    executor = std::make_unique<runtime::Executor>(entry, std::move(backend), report);
    executor->max_trips = options.max_trips;
  }
  runtime::Executor& device_executor() const {
    if (!executor) throw Error("the interpreter has no device memory");
    return *executor;
  }
};

Executable::Executable(std::unique_ptr<State> state) : state_(std::move(state)) {}
Executable::Executable(Executable&&) noexcept = default;
Executable& Executable::operator=(Executable&&) noexcept = default;
Executable::~Executable() = default;

std::vector<Tensor> Executable::run(std::span<const Tensor> inputs) const {
  std::vector<Tensor> outputs;
  run(inputs, outputs);
  return outputs;
}

void Executable::run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) const {
  const State::Turn turn(*state_);
  if (state_->executor) return state_->executor->run(inputs, outputs);
  std::vector<Tensor> results =
      runtime::run_interpreter(state_->entry, inputs, state_->options.max_trips, state_->report);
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

void Executable::run_on_device(std::span<const DeviceTensor> inputs,
                               std::vector<DeviceTensor>& outputs, void* stream) const {
  const State::Turn turn(*state_);
  struct StreamScope {
    runtime::Backend& backend;
    ~StreamScope() { backend.use_stream(nullptr); }
  } const scope{state_->device_executor().backend()};
  scope.backend.use_stream(stream);
  std::vector<Tensor> views(inputs.size());
  std::vector<Tensor> results(outputs.size());
  std::ranges::transform(inputs, views.begin(), &DeviceTensor::view_);
  std::ranges::transform(outputs, results.begin(), &DeviceTensor::view_);
  state_->device_executor().run_on_device(views, results);
  outputs.resize(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) outputs[i].view_ = std::move(results[i]);
}

DeviceTensor Executable::upload(const Tensor& tensor) const {
  const State::Turn turn(*state_);
  runtime::Backend& backend = state_->device_executor().backend();
  const std::shared_ptr<void> memory = backend.allocate(tensor.byte_size());
  backend.upload(memory.get(), tensor.data(), tensor.byte_size());
  backend.synchronize();
  return {tensor.type(), tensor.shape(), memory.get(), memory};
}

Tensor Executable::download(const DeviceTensor& tensor) const {
  const State::Turn turn(*state_);
  Tensor copy(tensor.type(), tensor.shape());
  state_->device_executor().backend().download(copy.data(), tensor.data(), copy.byte_size());
  return copy;
}

std::vector<ProfileEntry> Executable::profile(std::span<const Tensor> inputs) const {
  const State::Turn turn(*state_);
  if (!state_->executor) throw Error("the interpreter has no kernels to profile");
  std::vector<Tensor> outputs;
  std::vector<ProfileEntry> entries;
  state_->executor->run(inputs, outputs);  // So that no step is charged for touching fresh memory.
  state_->executor->run(inputs, outputs, &entries);
  return entries;
}

Report Executable::report() const {
  const State::Turn turn(*state_);
  return state_->report;
}

const Program& Executable::program() const { return state_->program; }

Executable compile(Program program, const CompileOptions& options) {
  std::unique_ptr<Executable::State> state(new Executable::State{std::move(program), options});
  Context& context = state->program.context();
  state->entry = or_throw(context, [&] { return entry_function(state->program); });
  state->report.target = options.target;
  if (options.target != Device::interp) {
    auto backend = runtime::open_backend(state->report.target, options);
    PipelineOptions pipeline = options.pipeline;
    pipeline.target = backend->target();
    const runtime::Stopwatch stopwatch;
    (void)or_throw(context, [&] { return apply_pipeline(state->program, pipeline); });
    state->report.passes_ms = stopwatch.milliseconds();
    state->start_executor(std::move(backend));
  }
  return Executable(std::move(state));
}

std::string emit(Program& program, Artifact artifact, const PipelineOptions& options) {
  if (artifact == Artifact::dot) {
    for (const Stage stage : {Stage::preprocess, Stage::group, Stage::fuse})
      (void)or_throw(program.context(), [&] { return apply_stage(program, stage, options); });
    return to_dot(program.module());
  }
  (void)or_throw(program.context(), [&] { return apply_pipeline(program, options); });
  const Kernels& kernels = program.state<Kernels>();
  if (artifact == Artifact::ir) return to_string(program);
  if (artifact != Artifact::loops) return runtime::emit_code(kernels, artifact, options.target);
  std::string text;
  for (const loop::Func& func : kernels.all())
    text += (text.empty() ? "" : "\n") + loop::to_string(func);
  return text;
}

}  // namespace graft

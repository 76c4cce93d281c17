// `compile` and `Executable`: from a program to a pool of sessions.
#include <graft/pipeline.hpp>
#include <graft/runtime/executable.hpp>
#include <graft/tensor/signature.hpp>

#include "codegen/build_module.hpp"
#include "codegen/or_throw.hpp"
#include "compile/interpret.hpp"
#include "compile/lower.hpp"
#include "compile/placement.hpp"
#include "cuda/api.hpp"
#include "system/stopwatch.hpp"

namespace graft {

using runtime::Executor;
using runtime::or_throw;

struct Executable::State {
  std::optional<Program> program{};
  // One of these two runs it.
  std::optional<runtime::SessionPool> sessions{};
  std::optional<runtime::Interpreter> interpreter{};
  int compilations = 0;
  double passes_ms = 0;

  /// Throws on the interpreter, saying that it has no `what`.
  runtime::SessionPool& sessions_for(const std::string& what) {
    if (!sessions) throw Error("the interpreter has no " + what);
    return *sessions;
  }
};

Executable::Executable(const Module& module, const RunOptions& options)
    : state_(std::make_unique<State>()) {
  const Device device = runtime::device_for(module.impl().format, options.target);
  state_->sessions.emplace(module, std::make_shared<runtime::Workspaces>(device, options), options);
}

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
  if (state_->interpreter) return state_->interpreter->run(inputs, outputs);
  state_->sessions->run([&](Executor& session) { session.run(inputs, outputs); });
}

void Executable::run_on_device(std::span<const DeviceTensor> inputs,
                               std::vector<DeviceTensor>& outputs, void* stream) const {
  state_->sessions_for("device memory").run([&](Executor& session) {
    session.run_on_device(inputs, outputs, stream);
  });
}

void Executable::enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                         void* stream) const {
  // A session's own stream would not do: the next call may get another session.
  state_->sessions_for("device memory").run([&](Executor& session) {
    session.enqueue(inputs, outputs, stream != nullptr ? stream : cuda::default_stream());
  });
}

DeviceTensor Executable::upload(const Tensor& tensor) const {
  DeviceTensor copy;
  state_->sessions_for("device memory").use([&](Executor& s) { copy = s.upload(tensor); });
  return copy;
}

Tensor Executable::download(const DeviceTensor& tensor) const {
  Tensor copy;
  state_->sessions_for("device memory").use([&](Executor& s) { copy = s.download(tensor); });
  return copy;
}

std::vector<ProfileEntry> Executable::profile(std::span<const Tensor> inputs) const {
  std::vector<ProfileEntry> entries;
  state_->sessions_for("kernels to profile").run([&](Executor& s) { entries = s.profile(inputs); });
  return entries;
}

Session Executable::session(const StatePairs& state) const {
  return Session(state_->sessions_for("sessions").separate(state));
}

Report Executable::report() const {
  Report report =
      state_->interpreter ? state_->interpreter->report() : state_->sessions->last_report();
  report.compilations = state_->compilations;
  report.passes_ms = state_->passes_ms;
  return report;
}

const Program& Executable::program() const {
  if (!state_->program) throw Error("a module holds no program");
  return *state_->program;
}

const Module& Executable::module() const { return state_->sessions_for("module").module(); }

Executable compile(Program source, const CompileOptions& options) {
  auto state = std::make_unique<Executable::State>();
  Program& program = state->program.emplace(std::move(source));
  const auto entry = or_throw(program.context(), [&] { return entry_function(program); });
  if (options.target == Device::interp) {
    if (options.pipeline.rules)
      throw Error("the interpreter runs no passes, so no rule can apply; choose a device");
    state->interpreter.emplace(entry, options.run_options());
    return Executable(std::move(state));
  }
  if (detail::lowered_for(program)) codegen::check_no_pass_is_asked(options.pipeline);
  const Executable* neighbour = options.share_with;
  const codegen::Placement placement = codegen::place(
      program, options,
      neighbour != nullptr ? neighbour->state_->sessions_for("arena").workspaces() : nullptr);
  PipelineOptions pipeline = options.pipeline;
  pipeline.target = placement.target;
  const runtime::Stopwatch stopwatch;
  codegen::lower(program, pipeline);
  state->passes_ms = stopwatch.milliseconds();
  const auto [module, compilations] = codegen::build_module(
      program, placement.target, options.cache_dir, options.threads, codegen::Sharing::allowed);
  state->compilations = compilations;
  state->sessions.emplace(module, placement.device, options.run_options());
  return Executable(std::move(state));
}

}  // namespace graft

// Implements `Session` by forwarding to `Executor`.
#include "runtime/executor.hpp"

namespace graft {

Session::Session(const Module& module, const RunOptions& options, const StatePairs& state) {
  const Device device = runtime::device_for(module.impl().format, options.target);
  const auto workspace = runtime::Workspace::open(device, options);
  executor_ = std::make_unique<runtime::Executor>(
      std::make_shared<runtime::LoadedModule>(module, *workspace->stream, options), workspace,
      state);
}

Session::Session(std::unique_ptr<runtime::Executor> executor) : executor_(std::move(executor)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Session Session::sibling(const StatePairs& state) const {
  return Session(executor_->sibling(state));
}
Session Session::copy() const { return Session(executor_->copy()); }
void Session::reset() {
  executor_->wait();
  executor_->reset();
}
std::optional<Tensor> Session::state(std::string_view input) {
  executor_->wait();
  return executor_->state(input);
}
void Session::set_state(std::string_view input, const Tensor& tensor) {
  executor_->wait();
  executor_->set_state(input, tensor);
}

std::vector<Tensor> Session::run(std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs;
  run(inputs, outputs);
  return outputs;
}
void Session::run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) {
  executor_->run(inputs, outputs);
}
void Session::run_on_device(std::span<const DeviceTensor> inputs,
                            std::vector<DeviceTensor>& outputs, void* stream) {
  executor_->run_on_device(inputs, outputs, stream);
}
void Session::enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                      void* stream) {
  executor_->enqueue(inputs, outputs, stream);
}
void Session::wait() { executor_->wait(); }
DeviceTensor Session::upload(const Tensor& tensor) { return executor_->upload(tensor); }
Tensor Session::download(const DeviceTensor& tensor) { return executor_->download(tensor); }
std::vector<ProfileEntry> Session::profile(std::span<const Tensor> inputs) {
  return executor_->profile(inputs);
}
Report Session::report() const { return executor_->report(); }

}  // namespace graft

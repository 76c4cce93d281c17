// Passes inputs and outputs between Python and the runtime, for calls of both models and sessions.
#pragma once

#include <graft/runtime/session.hpp>

#include "python/dlpack.hpp"
#include "python/tensor_info.hpp"

namespace graft::python {

/// Wraps a `Tensor` whose data pointer is a GPU address as a `DeviceTensor`, without a copy.
inline DeviceTensor on_device(const Tensor& view) {
  return {view.type(), view.shape(), const_cast<std::byte*>(view.data()), view.owner()};
}

/// The inverse of `on_device`. The result keeps `tensor` alive.
inline Tensor view_of(const DeviceTensor& tensor) {
  return Tensor::view(tensor.type(), tensor.shape(), tensor.data(),
                      std::make_shared<DeviceTensor>(tensor));
}

inline std::vector<std::string> names_of(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names(tensors.size());
  std::ranges::transform(tensors, names.begin(), &TensorInfo::name);
  return names;
}

inline std::vector<Exchanged> take_inputs(Exchange& exchange, nb::handle objects,
                                          const std::vector<TensorInfo>& inputs) {
  std::vector<Exchanged> tensors;
  tensors.reserve(inputs.size());
  for (const nb::handle object : objects) {
    const TensorInfo& input = inputs.at(tensors.size());
    tensors.push_back(exchange.take(object, input.name, *input.type));
  }
  return tensors;
}

inline std::vector<Tensor> views_of(const std::vector<Exchanged>& inputs) {
  std::vector<Tensor> views(inputs.size());
  std::ranges::transform(inputs, views.begin(), &Exchanged::view);
  return views;
}

inline nb::list give_outputs(const Exchange& exchange, std::vector<Tensor> tensors, bool on_gpu) {
  nb::list results;
  for (Tensor& tensor : tensors) results.append(exchange.give({std::move(tensor), on_gpu}));
  return results;
}

inline void check_is_gpu(Device device) {
  if (device == Device::cuda || device == Device::cuda_sim) return;
  throw Error("a model compiled for '" + std::string(name_of(device)) +
              "' cannot use a GPU's memory");
}

/// Runs `runner`, an `Executable` or a `Session`, on the GPU, first uploading any input that is on
/// the host. With `only_queues` it returns once the work is queued, unless it had to upload.
template <class Runner>
void run_on_gpu(Runner& runner, Device device, const std::vector<Exchanged>& inputs,
                std::vector<Tensor>& outputs, std::uintptr_t stream, bool only_queues = false) {
  check_is_gpu(device);
  const WithoutGil released;
  std::vector<DeviceTensor> arguments(inputs.size()), results(outputs.size());
  std::ranges::transform(inputs, arguments.begin(), [&](const Exchanged& input) {
    return input.on_gpu ? on_device(input.view) : runner.upload(input.view);
  });
  std::ranges::transform(outputs, results.begin(), on_device);
  // 0 stands for the default stream, for which DLPack's producers order their work.
  constexpr std::uintptr_t legacy_stream = 1;
  void* const handle = reinterpret_cast<void*>(stream == 0 ? legacy_stream : stream);
  if (only_queues && std::ranges::all_of(inputs, &Exchanged::on_gpu)) {
    runner.enqueue(arguments, results, handle);
  } else {
    runner.run_on_device(arguments, results, handle);
  }
  outputs.resize(results.size());
  std::ranges::transform(results, outputs.begin(), view_of);
}

}  // namespace graft::python

// `graft.Session`: a model with state that it keeps between calls.
#pragma once

#include <graft/runtime/executable.hpp>

#include "python/tensor_info.hpp"

namespace graft::python {

class SessionHandle {
 public:
  SessionHandle(const Executable& model, const StatePairs& state);

  nb::list call(const nb::args& positional, const nb::kwargs& named);
  SessionHandle copy();
  void reset();
  nb::object state(const std::string& input);
  void set_state(const std::string& input, nb::handle array);
  Report report();

  /// The inputs and outputs of a call, and in `kept` the model's inputs that are state.
  struct Ports {
    std::vector<TensorInfo> inputs, outputs, kept;
  };
  const Ports& ports() const { return ports_; }

 private:
  class ExclusiveUse;
  SessionHandle(Session session, Ports ports, Device device)
      : session_(std::move(session)), ports_(std::move(ports)), device_(device) {}

  Session session_;
  Ports ports_;
  Device device_;
  int gpu_ = session_.report().gpu;
  bool is_busy_ = false;  // The GIL guards it.
};

void bind_session(nb::module_& module);

}  // namespace graft::python

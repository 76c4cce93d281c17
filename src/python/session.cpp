// Implements and binds `graft.Session`.
#include "python/session.hpp"

#include "python/calls.hpp"
#include "system/interrupt.hpp"

namespace graft::python {

/// Claims the session for one thread during its lifetime. A second thread gets an error rather than
/// waiting, since only the caller knows the right order of the calls.
class SessionHandle::ExclusiveUse {
 public:
  explicit ExclusiveUse(SessionHandle& session) : is_busy_(session.is_busy_) {
    if (std::exchange(is_busy_, true))
      throw Error("the session is in use; give each thread a session or a copy of its own");
  }
  ExclusiveUse(const ExclusiveUse&) = delete;
  ExclusiveUse& operator=(const ExclusiveUse&) = delete;
  ~ExclusiveUse() { is_busy_ = false; }

 private:
  bool& is_busy_;
};

SessionHandle::SessionHandle(const Executable& model, const StatePairs& state)
    : session_(model.session(state)), device_(session_.report().target) {
  for (const ModulePort& port : model.module().inputs())
    (state.contains(port.name) ? ports_.kept : ports_.inputs).emplace_back(port);
  for (const ModulePort& port : model.module().outputs()) {
    if (std::ranges::count(state, port.name, &StatePairs::value_type::second) == 0)
      ports_.outputs.emplace_back(port);
  }
}

nb::list SessionHandle::call(const nb::args& positional, const nb::kwargs& named) {
  const bool in_order = named.empty() && positional.size() == ports_.inputs.size();
  Exchange exchange(gpu_);
  const std::vector<Exchanged> inputs =
      take_inputs(exchange,
                  in_order ? nb::object(positional)
                           : array_helper("arrange")(names_of(ports_.inputs), positional, named),
                  ports_.inputs);
  const ExclusiveUse exclusive(*this);
  const runtime::InterruptScope interruptible(handle_signals);
  const bool on_gpu = std::ranges::any_of(inputs, &Exchanged::on_gpu);
  std::vector<Tensor> outputs;
  if (on_gpu) {
    run_on_gpu(session_, device_, inputs, outputs, exchange.stream());
  } else {
    const std::vector<Tensor> views = views_of(inputs);
    const WithoutGil released;
    session_.run(views, outputs);
  }
  return give_outputs(exchange, std::move(outputs), on_gpu);
}

SessionHandle SessionHandle::copy() {
  const ExclusiveUse exclusive(*this);
  return {session_.copy(), ports_, device_};
}

void SessionHandle::reset() {
  const ExclusiveUse exclusive(*this);
  session_.reset();
}

nb::object SessionHandle::state(const std::string& input) {
  const ExclusiveUse exclusive(*this);
  const std::optional<Tensor> tensor = session_.state(input);
  return tensor ? Exchange(gpu_).give({*tensor, false}) : nb::none();
}

void SessionHandle::set_state(const std::string& input, nb::handle array) {
  const auto kept = std::ranges::find(ports_.kept, input, &TensorInfo::name);
  Exchange exchange(gpu_);
  const Exchanged tensor =
      exchange.take(array, input, kept != ports_.kept.end() ? *kept->type : ElementType::f32);
  if (tensor.on_gpu) throw Error("state is set from an array on the host");
  const ExclusiveUse exclusive(*this);
  session_.set_state(input, tensor.view);
}

Report SessionHandle::report() {
  const ExclusiveUse exclusive(*this);
  return session_.report();
}

void bind_session(nb::module_& module) {
  using Self = const SessionHandle&;
  nb::class_<SessionHandle>(module, "Session",
                            "What `Model.session` gives. One thread at a time may use it.")
      .def_prop_ro("input_names", [](Self self) { return names_of(self.ports().inputs); })
      .def_prop_ro("output_names", [](Self self) { return names_of(self.ports().outputs); })
      .def_prop_ro("inputs", [](Self self) { return self.ports().inputs; })
      .def_prop_ro("outputs", [](Self self) { return self.ports().outputs; })
      .def_prop_ro("report", &SessionHandle::report)
      .def("__call__", &SessionHandle::call,
           nb::sig("def __call__(self, /, *inputs: object, **named: object) -> list[typing.Any]"),
           "Like a model's call, without the state. If it fails, the state stays as it was.")
      .def("copy", &SessionHandle::copy, "A session that goes on from the same state.")
      .def("reset", &SessionHandle::reset, "Forgets the state.")
      .def("state", &SessionHandle::state, "input"_a,
           nb::sig("def state(self, input: str) -> typing.Any"),
           "A copy of what that input will be, or None until it is set or a call has made it.")
      .def("set_state", &SessionHandle::set_state, "input"_a, "array"_a);
}

}  // namespace graft::python

// The entry point of the extension module `graft._core`.
#include "python/bindings.hpp"

NB_MODULE(_core, module) {
  using namespace graft::python;
  // A daemon thread or another library's cache may hold a model when the interpreter exits.
  nb::set_leak_warnings(false);
  module.attr("version") = GRAFT_VERSION;

  const nb::object error = nb::steal(PyErr_NewExceptionWithDoc(
      "graft._core.Error", "What Graft raises. The message names the place and the cause.",
      PyExc_RuntimeError, nullptr));
  module.attr("Error") = error;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const graft::Error& e) {
          PyErr_SetObject(static_cast<PyObject*>(type), to_python(e.what()).ptr());
        }
      },
      error.inc_ref().ptr());

  bind_ir(module);
  bind_rules(module);
  bind_rewriter(module);
  bind_passes(module);
  bind_executable(module);
  bind_builder(module);
}

// Declares the functions that bind each part of the extension module `graft._core`, and the helpers
// that they share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <graft/runtime/error.hpp>
#include <memory>
#include <tuple>

namespace graft::python {

namespace nb = nanobind;
using namespace nb::literals;

void bind_ir(nb::module_& module);
void bind_passes(nb::module_& module);
void bind_rules(nb::module_& module);
void bind_rewriter(nb::module_& module);
void bind_executable(nb::module_& module);
void bind_builder(nb::module_& module);

/// Releases the GIL for its lifetime.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { restore(state_); }

 private:
  /// Takes the GIL back. During shutdown, Python ends a daemon thread that asks for the GIL by
  /// unwinding its stack, which would abort the process in a destructor. Such a thread sleeps until
  /// the process exits instead.
  [[gnu::noinline]] static void restore(PyThreadState* state) {
    const auto sleep_for_ever = [](PyThreadState*) {
      while (true) pause();
    };
    std::unique_ptr<PyThreadState, decltype(sleep_for_ever)> on_unwinding(state);
    PyEval_RestoreThread(state);
    std::ignore = on_unwinding.release();
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

/// Runs Python's signal handlers, and throws what they raise. Only the main thread runs handlers.
inline void handle_signals() {
  if (gettid() != getpid()) return;
  const nb::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// Returns the enumerator, among the first `count`, whose `name_of` is `name`. If there is none it
/// throws an error that calls the enumeration `what`.
template <class Enum>
Enum named(std::string_view name, std::size_t count, const std::string& what) {
  std::string known;
  for (std::size_t i = 0; i < count; ++i) {
    if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
    known.append(i == 0 ? "" : ", ").append(name_of(static_cast<Enum>(i)));
  }
  throw Error("unknown " + what + " '" + std::string(name) + "'; there are " + known);
}

/// Converts text to a Python string. Invalid UTF-8, which a model's names may hold, is replaced.
inline nb::str to_python(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

}  // namespace graft::python

// The memory in which kernels report a bad index or a division by zero. It is mapped on the host,
// so checking it needs neither a copy nor a wait.
#pragma once

#include "module/module_data.hpp"

namespace graft::runtime {

class CheckFailures {
 public:
  CheckFailures(const ModuleData& module, Stream& stream);

  /// Returns the device address of one launch's record.
  CheckFailure* slot(std::size_t check) const {
    return static_cast<CheckFailure*>(memory_.device) + check;
  }
  /// Returns whether any check has failed. It may be called while kernels are running.
  bool any() const;
  bool traps() const { return !slots_.empty() && slots_[0].traps != 0; }

  // These must not be called while a kernel is running.

  void clear(bool traps);
  /// Throws the first failure as an `Error`, if there is one.
  void throw_first() const;

 private:
  const ModuleData& module_;
  MappedMemory memory_;
  std::span<CheckFailure> slots_;
};

}  // namespace graft::runtime

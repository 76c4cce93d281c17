// Where a module's kernels report a bad index or a division by zero. The host reads this memory in
// place, so a run needs neither a copy nor a wait to look.
#pragma once

#include "module/module_data.hpp"

namespace graft::runtime {

class CheckFailures {
 public:
  CheckFailures(const ModuleData& module, Stream& stream);

  /// At the device's address.
  CheckFailure* slot(std::size_t check) const {
    return static_cast<CheckFailure*>(memory_.device) + check;
  }
  /// Kernels may be running.
  bool any() const;
  bool traps() const { return !slots_.empty() && slots_[0].traps != 0; }

  // No kernel may be running for these.

  void clear(bool traps);
  /// Throws the first failure as an `Error`, if there is one.
  void throw_first() const;

 private:
  const ModuleData& module_;
  MappedMemory memory_;
  std::span<CheckFailure> slots_;
};

}  // namespace graft::runtime

// Turns the records of failed kernel checks into errors.
#include "runtime/check_failures.hpp"

#include <atomic>
#include <graft/shape/run_errors.hpp>

namespace graft::runtime {

CheckFailures::CheckFailures(const ModuleData& module, Stream& stream) : module_(module) {
  if (module.checks.empty()) return;
  memory_ = stream.allocate_mapped(module.checks.size() * sizeof(CheckFailure));
  slots_ = {static_cast<CheckFailure*>(memory_.host.get()), module.checks.size()};
  clear(false);
}

bool CheckFailures::any() const {
  return std::ranges::any_of(slots_, [](CheckFailure& slot) {
    return std::atomic_ref(slot.code).load(std::memory_order_relaxed) != 0;
  });
}

void CheckFailures::clear(bool traps) {
  std::ranges::fill(slots_, CheckFailure{0, traps ? 1 : 0, 0, 0});
}

void CheckFailures::throw_first() const {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const CheckFailure& failure = slots_[i];
    if (failure.code == 0) continue;
    const std::vector<std::string>& places = module_.checks[i].places;
    const std::size_t number = failure.code % detail::division_check - 1;
    throw Error((number < places.size() ? places[number] : "a kernel") + ' ' +
                (failure.code >= detail::division_check
                     ? "divides an integer by zero"
                     : detail::explain_bad_index(failure.index, failure.extent)));
  }
}

}  // namespace graft::runtime

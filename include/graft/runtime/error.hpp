// The exception type of the runtime API.
#pragma once

#include <stdexcept>

namespace graft {

/// The exception that the runtime API throws. The message names the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  ~Error() override;
};

}  // namespace graft

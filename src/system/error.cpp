#include <graft/runtime/error.hpp>

// Out of line, so that the type's identity lives in one library.
graft::Error::~Error() = default;

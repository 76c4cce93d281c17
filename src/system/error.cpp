// The key function of `Error`.
#include <graft/runtime/error.hpp>

// It is out of line so that the vtable and the type information live in one library.
graft::Error::~Error() = default;

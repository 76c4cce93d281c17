// Lets a test skip itself when a tool or a device is missing.
#pragma once

#include <string_view>

namespace graft::test {

/// Records that a test could not run for lack of `what`; the caller then returns. CTest shows the
/// program as skipped unless something else failed. With CI=true a skip is a failure.
void skip(std::string_view what);

}  // namespace graft::test

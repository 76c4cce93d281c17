// The `main` of every unit-test program. It runs doctest, and reports skipped tests to CTest.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <iostream>

#include "harness/skip.hpp"

namespace {
constexpr int skipped_status = 77;
bool skipped = false;
}  // namespace

void graft::test::skip(std::string_view what) {
  std::cout << "skipped: needs " << what << '\n';
  skipped = true;
}

int main(int argc, char** argv) {
  const int status = doctest::Context(argc, argv).run();
  if (status != 0 || !skipped) return status;
  const char* ci = std::getenv("CI");
  return ci != nullptr && std::string_view(ci) == "true" ? 1 : skipped_status;
}

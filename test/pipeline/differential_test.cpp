// Random programs on the compiled devices against the interpreter. GRAFT_SEEDS=FIRST:COUNT runs
// others.
#include <cstdio>
#include <cstdlib>

#include "harness/skip.hpp"
#include "pipeline/random_program.hpp"

using namespace graft;

namespace {

void compare_random_programs(Device device, unsigned first, unsigned count) {
  if (const char* seeds = std::getenv("GRAFT_SEEDS"))
    REQUIRE(std::sscanf(seeds, "%u:%u", &first, &count) == 2);
  for (unsigned seed = first; seed < first + count; ++seed) {
    const bool symbolic = seed % 3 == 0;
    test::RandomProgram program(seed, symbolic);
    std::string problem;
    try {
      const Executable oracle = program.compile_for(Device::interp);
      const Executable compiled = program.compile_for(
          device, {.fusion = {.enabled = seed % 16 != 1, .launch_cost = seed % 2 * 65536.0}});
      std::mt19937 random(seed);
      for (int run = 0; run < (symbolic ? 4 : 2) && problem.empty(); ++run) {
        const std::vector<Tensor> inputs =
            program.inputs(random, program.sizes(random), run % 2 == 1);
        problem = test::difference(compiled.run(inputs), oracle.run(inputs));
        if (!problem.empty()) problem += " with sizes " + inputs[0].describe();
      }
    } catch (const Error& error) {
      problem = error.what();
    }
    CHECK_MESSAGE(problem.empty(), "seed ", seed, ": ", problem, "\n", to_string(program.program));
  }
}

}  // namespace

TEST_CASE("random programs on the host") { compare_random_programs(Device::host, 0, 60); }

TEST_CASE("random programs on the simulated GPU") {
  try {
    test::RandomProgram(0, false).compile_for(Device::cuda_sim);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("NVRTC") != std::string_view::npos)
      return test::skip("NVRTC");
  }
  compare_random_programs(Device::cuda_sim, 60, 60);
}

// Each of the simulator's checks, with a kernel that is wrong on purpose; and its counters.
#include <numeric>
#include <random>

#include "sim/rig.hpp"

using namespace graft;
using test::error_of;
using Use = cuda::TensorArgument::Use;

namespace {

// `x` and `y` have 1024 floats each, and `y` starts unwritten.
constexpr const char* checked_kernels = R"(
#define KERNEL(name) extern "C" __global__ void name(float* x, float* y)
#define T threadIdx.x
KERNEL(copies) { y[blockIdx.x * blockDim.x + T] = x[blockIdx.x * blockDim.x + T]; }
KERNEL(reads_past_end) { y[T] = x[T + 993]; }
KERNEL(writes_before_start) { y[(int)T - 1] = 1; }
KERNEL(writes_input) { x[T] = 1; }
KERNEL(misaligned) { ((float4*)y)[T] = ((float4*)(x + 1))[T]; }
KERNEL(reads_unwritten) { x[T] = y[T]; }
KERNEL(blocks_race) { y[T] = blockIdx.x; }
KERNEL(blocks_agree) { y[T] = 1; }
KERNEL(shared_past_end) {
  __shared__ float a[32], b[32];
  a[T + 1] = x[T]; b[T] = x[T]; __syncthreads(); y[T] = a[T] + b[31 - T];
}
KERNEL(shared_unwritten) {
  __shared__ float s[64];
  if (blockIdx.x == 0 || T > 0) s[T] = x[T];
  __syncthreads();
  y[blockIdx.x * 64 + T] = s[63 - T];
}
KERNEL(read_races) { __shared__ float s[64]; s[T] = x[T]; y[T] = s[T % 32]; }
KERNEL(lanes_race) { __shared__ float s[64]; s[T] = x[T]; y[T] = s[T ^ 1]; }
KERNEL(lanes_synchronize) { __shared__ float s[64]; s[T] = x[T]; __syncwarp(); y[T] = s[T ^ 1]; }
KERNEL(write_races) {
  __shared__ volatile float s[64];
  s[T] = x[T]; __syncthreads(); y[T] = s[0];
  if (T == 63) s[0] = 0;
}
KERNEL(skips_barrier) { if (T < 40) __syncthreads(); y[T] = 1; }
KERNEL(two_barriers) {
  if (T < 32) asm volatile("bar.sync 0; // a"); else asm volatile("bar.sync 0; // b");
}
KERNEL(skips_shuffle) {
  float v = x[T];
  if (T % 2) v = __shfl_xor_sync(~0u, v, 2);
  __syncthreads();
  y[T] = v;
}
KERNEL(threads_agree) { __shared__ volatile float s; s = x[0]; __syncthreads(); y[T] = s; }
KERNEL(threads_disagree) { __shared__ volatile float s; s = x[T]; __syncthreads(); y[T] = s; }
template <int pending> __device__ void copy_ahead(float* x, float* y) {
  __shared__ float s[64];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
               :: "r"(unsigned(__cvta_generic_to_shared(s + T))), "l"(x + T) : "memory");
  asm volatile("cp.async.commit_group; cp.async.wait_group %0;" :: "n"(pending) : "memory");
  __syncthreads();
  y[T] = s[63 - T];
}
KERNEL(awaits_copy) { copy_ahead<0>(x, y); }
KERNEL(skips_wait) { copy_ahead<1>(x, y); }
KERNEL(one_thread_sums) { float sum = 0; for (int i = T; i < 1024; i += 1 + 1024 * T) sum += x[i]; y[T] = sum; }
KERNEL(local_past_end) { volatile float a[8]; a[T] = 1; y[T] = a[T / 2]; }
extern "C" __global__ void __launch_bounds__(64) bounded(float* x, float* y) {}

KERNEL(transposes_naively) { y[T % 32 * 32 + T / 32] = x[T]; }
template <int pitch> __device__ void transpose(float* x, float* y) {
  __shared__ float tile[32 * pitch];
  tile[T / 32 * pitch + T % 32] = x[T];
  __syncthreads();
  y[T] = tile[T % 32 * pitch + T / 32];
}
KERNEL(transposes_unpadded) { transpose<32>(x, y); }
KERNEL(transposes_padded) { transpose<33>(x, y); }
)";

/// A fault ends a device, so each kernel has a new one.
struct CheckedRun : test::Rig {
  CheckedRun(const cuda::CompiledProgram& program, const std::string& kernel, cuda::Extent grid,
             cuda::Extent block, bool annotated = false)
      : Rig(program) {
    std::vector<float> values(1024);
    std::iota(values.begin(), values.end(), 0);
    // Annotated tensors lie side by side, as in an arena.
    const std::uint64_t x = annotated ? put(std::vector<float>(2048)) : put(values);
    y = annotated ? x + 4096 : unwritten(4096);
    if (annotated) {
      device->inspector()->annotate_launch(
          {"named", {{0, "x", 4096, Use::read}, {1, "y", 4096, Use::write}}});
    }
    error = error_of([&] { run(kernel, grid, block, {x, y}); });
  }
  std::uint64_t y;
  std::string error;
};

}  // namespace

TEST_CASE("the simulator's checks and counters") {
  const auto nvrtc = test::find_nvrtc();
  if (!nvrtc) return;
  const cuda::CompiledProgram program = nvrtc->compile(checked_kernels, "compute_90");

  const auto faults = [&](const std::string& kernel, std::uint64_t blocks, std::uint64_t threads,
                          const char* cause, const char* instruction) {
    const std::string error = CheckedRun(program, kernel, {blocks, 1, 1}, {threads, 1, 1}).error;
    CHECK_SAYS(error, "kernel " + kernel + ": " + cause);
    CHECK_SAYS(error, instruction);
  };
  faults("reads_past_end", 1, 32, "out of bounds: 4 bytes at offset 4096", "thread 31");
  faults("writes_before_start", 1, 32, "out of bounds: 4 bytes at offset -4", "`st.global");
  faults("misaligned", 1, 32, "misaligned: 16 bytes", "`ld.global.v4");
  faults("reads_unwritten", 1, 32, "read of unwritten memory", "`ld.global");
  faults("blocks_race", 2, 32, "race with another block", "`st.global");
  faults("shared_past_end", 1, 32, "out of bounds: 4 bytes at offset 128", "`st.shared");
  faults("shared_unwritten", 2, 64, "read of unwritten memory", "block (1, 0, 0)");
  faults("read_races", 1, 64, "shared-memory race", "thread 0 wrote");
  faults("lanes_race", 1, 64, "shared-memory race", "`ld.shared");
  faults("write_races", 1, 64, "shared-memory race", "thread 0 read");
  faults("skips_barrier", 1, 64, "divergent barrier", "`bar.sync");
  faults("two_barriers", 1, 64, "divergent barrier", "`bar.sync");
  faults("skips_shuffle", 1, 64, "divergent warp operation", "`shfl.sync");
  faults("threads_disagree", 1, 32, "shared-memory race", "thread 0 wrote");
  faults("skips_wait", 1, 64, "shared-memory race", "has not waited for");
  CHECK(CheckedRun(program, "threads_agree", {1, 1, 1}, {64, 1, 1}).error.empty());
  CHECK(CheckedRun(program, "awaits_copy", {1, 1, 1}, {64, 1, 1}).error.empty());
  faults("local_past_end", 1, 32, "out of bounds", "local memory");
  CHECK(CheckedRun(program, "blocks_agree", {2, 1, 1}, {32, 1, 1}).error.empty());
  CHECK(CheckedRun(program, "lanes_synchronize", {1, 1, 1}, {64, 1, 1}).error.empty());

  const auto annotated = [&](const char* kernel, std::uint64_t threads) {
    return CheckedRun(program, kernel, {1, 1, 1}, {threads, 1, 1}, true).error;
  };
  CHECK(annotated("copies", 1024).empty());
  CHECK_SAYS(annotated("copies", 1023), "kernel named: output left unwritten: offset 4092 of 'y'");
  CHECK_SAYS(annotated("reads_past_end", 32), "offset 4096 of 'x'");
  CHECK_SAYS(annotated("writes_input", 32), "write to an input");
  CheckedRun partial(program, "copies", {1, 1, 1}, {1000, 1, 1});
  CHECK_SAYS(error_of([&] { partial.get<float>(partial.y, 1024); }), "unwritten: offset 4000");

  const auto refused = [&](const char* kernel, cuda::Extent grid, cuda::Extent block) {
    return CheckedRun(program, kernel, grid, block).error;
  };
  CHECK_SAYS(refused("copies", {1, 65536, 1}, {1, 1, 1}), "grid y is 65536");
  CHECK_SAYS(refused("copies", {(1ULL << 32) + 1, 1, 1}, {1, 1, 1}), "grid x");
  CHECK_SAYS(refused("copies", {1, 1, 1}, {1, 1, 65}), "block z is 65");
  CHECK_SAYS(refused("copies", {1, 1, 1}, {33, 32, 1}), "threads in a block is 1056");
  CHECK_SAYS(refused("bounded", {1, 1, 1}, {65, 1, 1}), "not 1 to 64");

  const auto counters = [&](const char* kernel) {
    const CheckedRun run(program, kernel, {1, 1, 1}, {1024, 1, 1}, true);
    CHECK(run.error.empty());
    return run.device->inspector()->take_counters();
  };
  const cuda::Counters::Work even = counters("copies").work.at(0);
  CHECK(even.total == even.busiest_thread * 1024);
  const cuda::Counters::Work serial = counters("one_thread_sums").work.at(0);
  CHECK(serial.busiest_thread * 10 > serial.total);
  CHECK(counters("transposes_naively").tensors.at("x").sectors == 128);
  CHECK(counters("transposes_naively").tensors.at("y").sectors == 1024);
  CHECK(counters("transposes_padded").sectors == 256);
  CHECK(counters("transposes_padded").bank_conflicts == 0);
  CHECK(counters("transposes_unpadded").bank_conflicts == 32 * 31);

  // Damaged text is refused or loads; it never crashes the reader.
  std::mt19937 random(1);
  const auto device = cuda::Device::open(cuda::open_simulator());
  int refusals = 0;
  for (int i = 0; i < 200; ++i) {
    cuda::CompiledProgram damaged = program;
    damaged.ptx.replace(random() % program.ptx.size(), random() % 8,
                        program.ptx.substr(random() % program.ptx.size(), random() % 8));
    refusals += error_of([&] { device->load(damaged); }).empty() ? 0 : 1;
  }
  CHECK(refusals > 100);
  CHECK(device->inspector()->live_objects() == 3);
}

TEST_CASE("what the simulator does not know is refused at load") {
  const auto refusal = [](const std::string& body) {
    const std::string ptx = ".version 9.0\n.entry k() { .reg .b32 %r<2>;\n" + body + "\n}";
    return error_of([&] { test::Rig({ptx, "", ""}); });
  };
  CHECK(refusal("add.s32 %r0, %r1, 1;").empty());
  CHECK_SAYS(refusal("sad.s32 %r0, %r1, 1, 2;"),
             "kernel k, PTX line 3 (`sad.s32 %r0, %r1, 1, 2;`)");
  CHECK_SAYS(refusal("add.sat.s32 %r0, %r1, 1;"), "modifier .sat");
  CHECK_SAYS(refusal("add.s64 %r0, %r1, 1;"), "%r0 has 32 bits");
  CHECK_SAYS(refusal("add.s32 %r2, %r1, 1;"), "%r2 is not a register");
  CHECK_SAYS(refusal("add.s32 %r0, %r1;"), "too few operands");
  CHECK_SAYS(refusal("bra nowhere;"), "not defined");
  CHECK_SAYS(refusal(".shared .b8 s[49153]; mov.u32 %r0, s;"), "48 KiB");
  CHECK_SAYS(refusal("call f, (); } .func f() { call f, ();"), "recurses");
  CHECK_SAYS(error_of([] { test::Rig({"\177ELF", "", ""}); }), "expected PTX text");
}

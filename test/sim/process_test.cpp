// What Graft shares with the rest of its process: loaded libraries, and the driver across a fork.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "cuda/toolkit.hpp"
#include "sim/rig.hpp"
#include "system/file.hpp"
#include "system/process.hpp"

using namespace graft;
using test::error_of;

namespace {

/// Its soname is the last part of `path`.
void build_library(const std::filesystem::path& path, const std::string& source) {
  std::filesystem::create_directories(path.parent_path());
  const std::string file = path.string() + ".c";
  runtime::write_file_atomically(file, source);
  const std::string soname = "-Wl,-soname," + path.filename().string();
  REQUIRE(runtime::run_process({"cc", "-shared", "-fPIC", soname, file, "-o", path}).succeeded());
}

/// A driver in which every call succeeds, except that a call from a forked child aborts it.
std::string fragile_driver() {
  std::string source = R"(
    #include <stdlib.h>
    #include <unistd.h>
    static int starter;
    static int enter(void) { if (!starter) starter = getpid(); if (getpid() != starter) abort(); return 0; }
    int cuDriverGetVersion(int* version) { *version = 13000; return enter(); }
    int cuDevicePrimaryCtxRetain(void** context) { *context = &starter; return enter(); }
    int cuStreamCreate(void** stream) { *stream = &starter; return enter(); }
  )";
#define DEFINE(name, symbol, ...)                            \
  if (source.find(" " #symbol "(") == std::string::npos) {   \
    source += "int " #symbol "(void) { return enter(); }\n"; \
  }
  GRAFT_CUDA_DRIVER_FUNCTIONS(DEFINE)
#undef DEFINE
  return source;
}

bool holds_in_child(const std::function<bool()>& condition) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    alarm(60);
    _exit(condition() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

TEST_CASE("a toolkit library that the process has loaded is preferred to that of CUDA_HOME") {
  const runtime::TemporaryFolder folder;
  const std::string name = "libtoolkit-test.so.13";
  const std::string own = folder.path() + "/own/" + name;
  const std::string installed = folder.path() + "/lib64/" + name;
  build_library(own, "int own;");
  build_library(installed, "int installed;");
  const auto gives = [&](const char* symbol, const std::string& path) {
    setenv("CUDA_HOME", folder.path().c_str(), 1);
    const runtime::Library library = cuda::open_toolkit_library("toolkit-test", "this test");
    return library.find(symbol) != nullptr && library.path() == path;
  };
  CHECK(holds_in_child([&] { return gives("installed", installed); }));
  CHECK(holds_in_child([&] {
    runtime::Library::open(own, runtime::Library::Lifetime::process);
    return gives("own", own);
  }));
}

TEST_CASE("toolkit libraries of CUDA 12 and 13 are found, in pip's packages too") {
  const runtime::TemporaryFolder folder;
  const std::string packages = folder.path() + "/lib/python3.12/site-packages/nvidia/";
  build_library(packages + "only12/lib/libonly12.so.12", "int twelve;");
  build_library(packages + "both/lib/libboth.so.12", "int twelve;");
  build_library(packages + "cu13/lib/libboth.so.13", "int thirteen;");
  const std::string old_driver = folder.path() + "/libcuda.so.1";
  build_library(old_driver, "int cuDriverGetVersion(int* v) { *v = 12040; return 0; }");
  const auto gives = [&](const char* name, const char* symbol) {
    setenv("VIRTUAL_ENV", folder.path().c_str(), 1);
    return cuda::open_toolkit_library(name, "this test").find(symbol) != nullptr;
  };
  CHECK(holds_in_child([&] { return gives("only12", "twelve"); }));
  // The loader gives the first library of a name, and other tests load the toolkit's stub.
  if (runtime::Library::already_loaded("libcuda.so.1")) return;
  CHECK(holds_in_child([&] { return gives("both", "thirteen"); }));
  CHECK(holds_in_child([&] {
    runtime::Library::open(old_driver, runtime::Library::Lifetime::process);
    return gives("both", "twelve");
  }));
}

TEST_CASE("NVRTC has the major version that GRAFT_TEST_NVRTC expects") {
  const std::string major = runtime::environment("GRAFT_TEST_NVRTC");
  if (!major.empty()) CHECK(cuda::Nvrtc().version().starts_with(major + '.'));
}

TEST_CASE("a forked child is told that it cannot use the GPU, and never calls the driver") {
  const runtime::TemporaryFolder folder;
  const std::string path = folder.path() + "/libdriver.so";
  build_library(path, fragile_driver());
  auto device = cuda::Device::open(cuda::open_driver(path));
  cuda::Buffer buffer = device->allocate(4);
  const cuda::Matrices x{buffer.address(), 1, 1, 0};

  const std::vector<std::function<void()>> uses{
      [&] { cuda::open_driver(path); }, [&] { device->allocate(4); },
      [&] { device->synchronize(); }, [&] { device->capture([] {}); },
      [&] { device->gemm({ElementType::f32, 1, 1, 1, 1, x, x, x}); }};
  for (const auto& use : uses) {
    CHECK(holds_in_child([&] { return error_of(use).find("forked") != std::string::npos; }));
  }
  CHECK(holds_in_child([&] {
    const std::weak_ptr<cuda::Device> watched = device;
    device->use_stream(&buffer);
    buffer = {};
    device.reset();
    return watched.expired();
  }));
  CHECK(error_of([&] { device->synchronize(); }).empty());
}

TEST_CASE("the simulator goes on working in a forked child") {
  const auto device = cuda::Device::open(cuda::open_simulator());
  const cuda::Buffer input = device->allocate(sizeof(float));
  const cuda::Buffer output = device->allocate(sizeof(float));
  float value = 3;
  device->upload(input.address(), &value, sizeof value);
  CHECK(holds_in_child([&] {
    const cuda::Matrices x{input.address(), 1, 1, 0};
    device->gemm({ElementType::f32, 1, 1, 1, 1, x, x, {output.address(), 1, 1, 0}});
    device->download(&value, output.address(), sizeof value);
    return value == 9;
  }));
}

// Loads NVRTC at run time, and compiles with it.
#include "codegen/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <graft/runtime/error.hpp>

#include "cuda/toolkit.hpp"

namespace graft::cuda {
namespace {

constexpr auto nvrtc_options =
    std::to_array<const char*>({"--std=c++17", "--fmad=false", "--ptxas-options=-v", "-w"});

}  // namespace

Nvrtc::Nvrtc() {
  const runtime::Library library =
      open_toolkit_library("nvrtc", "compiling CUDA kernels with NVRTC");
#define GRAFT_BIND(name, ...) \
  name = reinterpret_cast<decltype(name)>(require_symbol(library, #name));
  GRAFT_NVRTC_FUNCTIONS(GRAFT_BIND)
#undef GRAFT_BIND
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  version_ = std::to_string(major) + "." + std::to_string(minor);
  options_.assign(nvrtc_options.begin(), nvrtc_options.end());
  if (std::pair(major, minor) >= std::pair(12, 4)) options_.push_back("--minimal");
  // A hit in NVRTC's own cache would leave the assembler's report out of the log.
  if (std::pair(major, minor) >= std::pair(12, 9)) options_.push_back("--no-cache");
  // NVRTC opens its builtins library by its bare name. That fails outside the loader's search path,
  // unless the library is loaded already.
  const std::filesystem::path folder = std::filesystem::path(library.path()).parent_path();
  runtime::Library::open(folder / ("libnvrtc-builtins.so." + version_),
                         runtime::Library::Lifetime::process);
  int count = 0;
  nvrtcGetNumSupportedArchs(&count);
  capabilities_.resize(count);
  nvrtcGetSupportedArchs(capabilities_.data());
}

CompiledProgram Nvrtc::compile(const std::string& source, const std::string& architecture) const {
  Handle program = nullptr;
  if (nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr) != 0) {
    throw Error("NVRTC could not create a program");
  }
  const std::unique_ptr<Handle, int (*)(Handle*)> owner(&program, nvrtcDestroyProgram);
  const auto fetch = [&](auto get_size, auto get, bool is_text) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    if (size > 0) get(program, bytes.data());
    if (size > 0 && is_text) bytes.pop_back();
    return bytes;
  };

  const std::string target = "--gpu-architecture=" + architecture;
  std::vector<const char*> options = options_;
  options.push_back(target.c_str());
  const int status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog, true);
  if (status != 0) {
    constexpr std::size_t max_log_bytes = 4000;
    throw Error("NVRTC " + version_ + " could not compile for '" + architecture + "' (error " +
                std::to_string(status) + "): " + log.substr(0, max_log_bytes));
  }
  return {fetch(nvrtcGetPTXSize, nvrtcGetPTX, true), fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN, false),
          std::move(log)};
}

std::string Nvrtc::architecture_for(int capability) const {
  const auto above = std::ranges::upper_bound(capabilities_, capability);
  if (above == capabilities_.begin()) {
    throw Error("the compute capability " + std::to_string(capability / 10) + "." +
                std::to_string(capability % 10) + " is too old for CUDA " + version_);
  }
  return (above[-1] == capability ? "sm_" : "compute_") + std::to_string(above[-1]);
}

Toolchain Nvrtc::toolchain(const std::string& architecture) const {
  std::string settings = "nvrtc";
  for (const char* option : nvrtc_options) settings += std::string(" ") + option;
  Compiler compiler{version_, [nvrtc = *this, architecture](const std::string& source) {
                      return nvrtc.compile(source, architecture).pack();
                    }};
  return {architecture, settings, [compiler] { return compiler; }};
}

}  // namespace graft::cuda

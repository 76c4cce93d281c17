#include "runtime/cuda/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <graft/runtime/error.hpp>

#include "runtime/cuda/toolkit.hpp"

namespace graft::cuda {
namespace {

// A hit in NVRTC's own cache would leave the assembler's report out of the log.
constexpr auto nvrtc_options = std::to_array<const char*>(
    {"--std=c++17", "--fmad=false", "--minimal", "--ptxas-options=-v", "--no-cache", "-w"});

/// The number that stands right before the first `label` in `text`, or 0.
int number_before(std::string_view text, std::string_view label) {
  const std::size_t end = text.find(label);
  if (end == std::string_view::npos || end == 0) return 0;
  const std::size_t begin = text.find_last_not_of("0123456789", end - 1) + 1;
  int number = 0;
  std::from_chars(text.data() + begin, text.data() + end, number);
  return number;
}

}  // namespace

KernelResources CompiledProgram::resources(std::string_view symbol) const {
  const std::size_t start = log.find("Function properties for " + std::string(symbol) + "\n");
  if (start == std::string::npos) return {};
  const std::string_view report = std::string_view(log).substr(start);
  return {.registers = number_before(report, " registers"),
          .stack_bytes = number_before(report, " bytes stack frame"),
          .spill_bytes = number_before(report, " bytes spill stores") +
                         number_before(report, " bytes spill loads")};
}

std::map<std::string, std::size_t> CompiledProgram::parameter_counts() const {
  // Each kernel starts `.entry name(.param .u64 a, .param .u64 b)`.
  constexpr std::string_view keyword = ".entry ";
  std::map<std::string, std::size_t> counts;
  for (std::size_t at = ptx.find(keyword); at != std::string::npos; at = ptx.find(keyword, at)) {
    at += keyword.size();
    const std::string_view header = std::string_view(ptx).substr(at, ptx.find(')', at) - at);
    const std::string name(header.substr(0, header.find_first_of("( \n")));
    const bool has_any = header.find(".param") != std::string_view::npos;
    counts[name] = has_any ? std::ranges::count(header, ',') + 1 : 0;
  }
  return counts;
}

std::string CompiledProgram::pack() const {
  const std::array<std::uint64_t, 2> sizes{ptx.size(), cubin.size()};
  return std::string(reinterpret_cast<const char*>(sizes.data()), sizeof sizes) + ptx + cubin + log;
}

CompiledProgram CompiledProgram::unpack(std::string_view bytes) {
  std::array<std::uint64_t, 2> sizes{};
  const std::string_view parts = bytes.substr(sizeof sizes);
  std::memcpy(sizes.data(), bytes.data(), sizeof sizes);
  return {std::string(parts.substr(0, sizes[0])), std::string(parts.substr(sizes[0], sizes[1])),
          std::string(parts.substr(sizes[0] + sizes[1]))};
}

Nvrtc::Nvrtc() {
  const runtime::Library library = open_toolkit_library("libnvrtc.so.13", "compiling CUDA kernels");
#define GRAFT_BIND(name, ...) \
  name = reinterpret_cast<decltype(name)>(require_symbol(library, #name));
  GRAFT_NVRTC_FUNCTIONS(GRAFT_BIND)
#undef GRAFT_BIND
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  version_ = std::to_string(major) + "." + std::to_string(minor);
  // NVRTC opens this by its bare name, which fails outside the loader's path unless it is loaded.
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
  std::vector<const char*> options(nvrtc_options.begin(), nvrtc_options.end());
  options.push_back(target.c_str());
  const int status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog, true);
  if (status != 0) {
    constexpr std::size_t longest_complaint = 4000;
    throw Error("NVRTC " + version_ + " could not compile for '" + architecture + "' (error " +
                std::to_string(status) + "): " + log.substr(0, longest_complaint));
  }
  return {fetch(nvrtcGetPTXSize, nvrtcGetPTX, true), fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN, false),
          std::move(log)};
}

std::string Nvrtc::architecture_for(int capability) const {
  const auto above = std::ranges::upper_bound(capabilities_, capability);
  if (above == capabilities_.begin()) {
    throw Error("this GPU's compute capability, " + std::to_string(capability / 10) + "." +
                std::to_string(capability % 10) + ", is too old for CUDA " + version_);
  }
  return (above[-1] == capability ? "sm_" : "compute_") + std::to_string(above[-1]);
}

runtime::Toolchain Nvrtc::toolchain(const std::string& architecture) const {
  std::string identity = "nvrtc " + version_ + " " + architecture;
  for (const char* option : nvrtc_options) identity += std::string(" ") + option;
  return {.identity = identity, .build = [this, architecture](const std::string& source) {
            return compile(source, architecture).pack();
          }};
}

}  // namespace graft::cuda

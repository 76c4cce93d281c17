// Parses NVRTC's log and PTX, and serialises its output.
#include "cuda/compiled_program.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <graft/runtime/error.hpp>

namespace graft::cuda {
namespace {

/// Returns the number immediately before the first `label` in `text`, or 0.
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
  const std::size_t header = bytes.copy(reinterpret_cast<char*>(sizes.data()), sizeof sizes);
  const std::string_view parts = bytes.substr(header);
  if (header != sizeof sizes || sizes[0] > parts.size() || sizes[1] > parts.size() - sizes[0])
    throw Error("the GPU's code is damaged");
  return {std::string(parts.substr(0, sizes[0])), std::string(parts.substr(sizes[0], sizes[1])),
          std::string(parts.substr(sizes[0] + sizes[1]))};
}

int capability_of(std::string_view architecture) {
  return number_before(std::string(architecture) + '.', ".");
}

}  // namespace graft::cuda

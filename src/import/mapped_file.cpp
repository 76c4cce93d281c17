#include "import/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "import/refuse.hpp"
#include "runtime/system/mapping.hpp"

namespace graft::import {
namespace {

[[noreturn]] void refuse_with_errno() {
  refuse("cannot read it: {}", std::generic_category().message(errno));
}

MappedFile read_stream(std::FILE* file) {
  auto text = std::make_shared<std::string>();
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file)) {
    text->append(chunk.data(), count);
  }
  if (std::ferror(file) != 0) refuse_with_errno();
  return {*text, text};
}

}  // namespace

MappedFile map_file(const std::filesystem::path& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) refuse_with_errno();
  if (S_ISCHR(status.st_mode)) refuse("cannot read it: it is a device, not a file");
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_stream(file.get());

  const auto size = static_cast<std::size_t>(status.st_size);
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (memory == MAP_FAILED) refuse_with_errno();
  return {{static_cast<const char*>(memory), size},
          std::shared_ptr<void>(memory, runtime::Unmap{size})};
}

}  // namespace graft::import

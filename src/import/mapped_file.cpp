// Reads a file into memory, or maps a private copy of it.
#include "import/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <system_error>
#include <utility>

#include "import/refuse.hpp"
#include "system/mapping.hpp"

namespace graft::import {
namespace {

[[noreturn]] void refuse_with_errno() {
  refuse("cannot read it: {}", std::generic_category().message(errno));
}

MappedFile read_stream(std::FILE* file, std::size_t expected) {
  auto text = std::make_shared<std::string>();
  text->reserve(expected);
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file)) {
    text->append(chunk.data(), count);
  }
  if (std::ferror(file) != 0) refuse_with_errno();
  return {*text, text};
}

/// Copies `file` to an unnamed file in `folder`, and maps the copy. Returns nothing on failure.
std::optional<MappedFile> map_private_copy(int file, std::size_t size, const std::string& folder) {
  // Writing past this limit would raise a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
    return std::nullopt;
  const int copy = open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (copy < 0) return std::nullopt;
  off_t done = 0;
  while (std::cmp_less(done, size) && sendfile(copy, file, &done, size - done) > 0) {
  }
  void* const memory = std::cmp_equal(done, size)
                           ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, copy, 0)
                           : MAP_FAILED;
  close(copy);
  if (memory == MAP_FAILED) return std::nullopt;
  return MappedFile{{static_cast<const char*>(memory), size},
                    std::shared_ptr<void>(memory, runtime::Unmap{size})};
}

/// Maps a copy of the file if it has at least `least_mapped` bytes, and otherwise reads it.
MappedFile map_or_read(const std::filesystem::path& path, std::size_t least_mapped) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  struct stat before{};
  if (!file || fstat(fileno(file.get()), &before) != 0) refuse_with_errno();
  if (S_ISCHR(before.st_mode)) refuse("cannot read it: it is a device, not a file");
  if (!S_ISREG(before.st_mode)) return read_stream(file.get(), 0);

  const auto size = static_cast<std::size_t>(before.st_size);
  std::optional<MappedFile> bytes;
  // /tmp is last because it is often in memory.
  const char* chosen = std::getenv("TMPDIR");
  const std::array<std::string, 3> folders{chosen != nullptr ? chosen : "", "/var/tmp", "/tmp"};
  for (const std::string& folder : folders) {
    if (!bytes && size >= least_mapped) bytes = map_private_copy(fileno(file.get()), size, folder);
  }
  if (!bytes) bytes = read_stream(file.get(), size);

  struct stat after{};
  if (fstat(fileno(file.get()), &after) != 0) refuse_with_errno();
  if (after.st_size != before.st_size || after.st_mtim.tv_sec != before.st_mtim.tv_sec ||
      after.st_mtim.tv_nsec != before.st_mtim.tv_nsec) {
    refuse("it changed while it was being read");
  }
  return *bytes;
}

}  // namespace

MappedFile read_whole_file(const std::filesystem::path& path) {
  return map_or_read(path, SIZE_MAX);
}

MappedFile map_file(const std::filesystem::path& path) { return map_or_read(path, 256 << 10); }

std::string suffix_of(const std::filesystem::path& path) {
  std::string suffix = path.extension();
  for (char& c : suffix) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return suffix;
}

std::filesystem::path in_any_case(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) return path;
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().stem() == path.stem() && suffix_of(entry) == suffix_of(path)) return entry;
  }
  return path;
}

}  // namespace graft::import

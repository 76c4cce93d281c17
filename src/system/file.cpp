// Implements file.hpp with POSIX calls.
#include "system/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <graft/runtime/error.hpp>
#include <system_error>

#include "system/output.hpp"

namespace graft::runtime {
namespace {

Error file_error(const std::string& what, int number) {
  return Error(what + ": " + std::generic_category().message(number));
}

}  // namespace

std::optional<std::string> read_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  std::optional<std::string> bytes;
  struct stat status{};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode)) bytes.emplace(status.st_size, '\0');
  for (std::size_t done = 0; bytes && done < bytes->size();) {
    const ssize_t count = read(file, bytes->data() + done, bytes->size() - done);
    if (count > 0) {
      done += count;
    } else if (count == 0 || errno != EINTR) {
      bytes.reset();
    }
  }
  close(file);
  return bytes;
}

void write_file_atomically(const std::string& path, std::string_view bytes, unsigned mode) {
  const DeferredTermination deferral;
  if (const int failure = replace_file(path, bytes, mode))
    throw file_error("cannot write " + path, failure);
}

TemporaryFolder::TemporaryFolder() {
  std::string parent = environment("TMPDIR");
  if (parent.empty()) parent = "/tmp";
  path_ = std::filesystem::absolute(parent + "/graft-XXXXXX");
  if (mkdtemp(path_.data()) != nullptr) return;
  const int failure = errno;
  throw file_error("cannot make a temporary folder in " + parent, failure);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace graft::runtime

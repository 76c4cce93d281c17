#include "opt/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace graft::opt {
namespace {

[[noreturn]] void fail_on(std::string_view verb, const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(),
                          "cannot " + std::string(verb) + " '" + path + "'");
}

/// Gives 0 or the error.
int write_and_close(int descriptor, std::string_view text) {
  int error = descriptor < 0 ? errno : 0;
  while (error == 0 && !text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) text.remove_prefix(written);
    if (written < 0 && errno != EINTR) error = errno;
  }
  return descriptor >= 0 && close(descriptor) != 0 && error == 0 ? errno : error;
}

}  // namespace

std::string read_input(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status{};
  if (descriptor < 0 || fstat(descriptor, &status) != 0) fail_on("read", path, errno);
  std::string text(S_ISREG(status.st_mode) ? status.st_size + 1 : 0, '\0');
  std::size_t size = 0;
  int error = 0;
  for (ssize_t got = 1; got != 0 && error == 0;) {
    if (size == text.size()) text.resize(2 * size + 65536);
    got = read(descriptor, text.data() + size, text.size() - size);
    if (got > 0) size += got;
    if (got < 0 && errno != EINTR) error = errno;
  }
  close(descriptor);
  if (error != 0) fail_on("read", path, error);
  text.resize(size);
  return text;
}

void write_output(const std::string& path, std::string_view text) {
  struct stat status{};
  const bool exists = path != "-" && stat(path.c_str(), &status) == 0;
  int error = 0;
  if (path == "-" || (exists && !S_ISREG(status.st_mode))) {
    error = write_and_close(
        path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CLOEXEC), text);
  } else {
    // Through a symbolic link, it is the file that is replaced.
    const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
    const std::string target = real ? real.get() : path;
    const std::string temporary = target + ".tmp" + std::to_string(getpid());
    const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                exists ? status.st_mode & 0777 : 0666);
    error = write_and_close(descriptor, text);
    if (error == 0 && std::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
    if (error != 0 && descriptor >= 0) unlink(temporary.c_str());
  }
  if (error != 0) fail_on("write", path, error);
}

}  // namespace graft::opt

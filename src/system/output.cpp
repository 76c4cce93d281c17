// Reads and writes the files that a user names, handling symbolic links, pipes and devices.
#include "system/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>
#include <system_error>

namespace graft::runtime {
namespace {

[[noreturn]] void fail_on(std::string_view verb, const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(),
                          "cannot " + std::string(verb) + " '" + path + "'");
}

/// Returns 0 or an errno.
int write_and_close(int descriptor, std::string_view text) {
  int error = descriptor < 0 ? errno : 0;
  while (error == 0 && !text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) text.remove_prefix(written);
    if (written < 0 && errno != EINTR) error = errno;
  }
  return descriptor >= 0 && close(descriptor) != 0 && error == 0 ? errno : error;
}

/// If `path` is a link in /proc/self/fd, returns its file descriptor.
std::optional<int> descriptor_of(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_symlink(path, ignored) ||
      !std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", ignored)) {
    return std::nullopt;
  }
  return std::stoi(path.filename());
}

/// Follows symbolic links from `path`, whether or not the target exists. It stops at a link in
/// /proc/self/fd.
std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int links = 0;
       links < most_links && std::filesystem::is_symlink(path, ignored) && !descriptor_of(path);
       ++links) {
    path = path.parent_path() / std::filesystem::read_symlink(path, ignored);
  }
  return path;
}

}  // namespace

int replace_file(const std::filesystem::path& path, std::string_view text, unsigned mode,
                 const struct stat* old) {
  std::filesystem::path draft;
  int descriptor = -1;
  do {
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    draft = path.parent_path() / (".graft-" + std::to_string(getpid()) + '-' + std::to_string(now));
    descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) return errno;
  if (old != nullptr) {
    const bool keeps_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                             fchown(descriptor, -1, old->st_gid) == 0;
    fchmod(descriptor, old->st_mode & (keeps_group ? 0777 : 0707));
  }
  int error = write_and_close(descriptor, text);
  if (error == 0 && std::rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(draft.c_str());
  return error;
}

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
  const std::filesystem::path file = follow_links(path);
  if (const auto descriptor = path == "-" ? STDOUT_FILENO : descriptor_of(file)) {
    error = write_and_close(dup(*descriptor), text);  // As for /dev/stdout, which may append.
  } else if (exists && !S_ISREG(status.st_mode)) {
    // A device or a pipe must not be replaced by a file.
    error = write_and_close(open(path.c_str(), O_WRONLY | O_CLOEXEC), text);
  } else if (exists && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    error = errno;
  } else {
    // Block signals, which could leave the temporary file behind.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    error = replace_file(file, text, exists ? 0600 : 0666, exists ? &status : nullptr);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  if (error != 0) fail_on("write", path, error);
}

void check_not_read(const std::string& output, const std::filesystem::path& input) {
  std::error_code ignored;
  if (output == "-" || !std::filesystem::is_regular_file(output, ignored) ||
      !std::filesystem::equivalent(output, input, ignored)) {
    return;
  }
  throw std::runtime_error("writing '" + output + "' would destroy '" + input.string() +
                           "', which this command reads");
}

}  // namespace graft::runtime

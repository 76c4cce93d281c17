// Finds, checks and evicts the entries of the kernel cache.
#include "codegen/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <graft/runtime/error.hpp>
#include <vector>

#include "system/checksum.hpp"
#include "system/file.hpp"

namespace graft::codegen {
namespace {

using runtime::environment;
using runtime::read_file;
using runtime::write_file_atomically;

constexpr std::size_t digest_length = 32;

/// Returns the cache folder that the environment names, or an empty string.
std::string default_cache_folder() {
  if (std::string own = environment("GRAFT_CACHE_DIR"); !own.empty()) return own;
  if (const std::string xdg = environment("XDG_CACHE_HOME"); xdg.starts_with('/')) {
    return xdg + "/graft";
  }
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/graft";
}

/// Creates a folder that only this user can write to, and returns a message if that fails. Entries
/// are loaded as code, so nobody else must be able to add one.
std::optional<std::string> make_private_folder(const std::string& path) {
  struct stat status{};
  if ((mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) || lstat(path.c_str(), &status) != 0)
    return "cannot make " + path + ": " + std::generic_category().message(errno);
  if (!S_ISDIR(status.st_mode)) return path + " is a link or a file";
  if (status.st_uid != geteuid()) return path + " belongs to another user";
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return "others can write to " + path;
  return std::nullopt;
}

/// Warns that the cache is unusable. Runs still succeed, but each has to compile its kernels.
void warn_once(const std::string& problem) {
  static std::atomic<bool> has_warned = false;
  if (has_warned.exchange(true)) return;
  const std::string line = "graft: warning: kernels are not cached: " + problem + '\n';
  std::fputs(line.c_str(), stderr);
}

}  // namespace

std::string digest(std::initializer_list<std::string_view> parts) {
  std::string digits;
  // Two chains of hashes make 128 bits. A part's hash covers its length, so parts cannot run
  // together.
  for (std::uint64_t hash : {0, 1}) {
    for (const std::string_view part : parts) hash = runtime::checksum(part, hash);
    digits += fmt::format("{:016x}", hash);
  }
  return digits;
}

DiskCache::DiskCache(const std::string& folder, std::uint64_t limit_bytes)
    : limit_bytes_(limit_bytes) {
  const std::string chosen = folder.empty() ? default_cache_folder() : folder;
  if (chosen.empty()) {
    warn_once("neither HOME nor GRAFT_CACHE_DIR is set");
    return;
  }
  std::error_code failure;
  const std::string parent = std::filesystem::absolute(chosen, failure);
  if (!failure) std::filesystem::create_directories(parent, failure);
  const std::string own = parent + "/kernels-" + std::to_string(geteuid());
  const std::optional<std::string> problem =
      failure ? "cannot make " + chosen + ": " + failure.message() : make_private_folder(own);
  if (problem) {
    warn_once(*problem);
  } else {
    folder_ = own;
  }
}

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (!usable()) return std::nullopt;
  std::optional<std::string> entry = read_file(path(key));
  if (!entry || entry->size() < digest_length) return std::nullopt;
  const std::size_t size = entry->size() - digest_length;
  if (!entry->ends_with(digest({key, std::string_view(*entry).substr(0, size)}))) {
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path(key).c_str(), nullptr, 0);  // Records the last use, for `trim`.
  entry->resize(size);
  return entry;
}

void DiskCache::store(const std::string& key, std::string_view contents) const {
  if (!usable()) return;
  try {
    write_file_atomically(path(key), std::string(contents) + digest({key, contents}), 0600);
  } catch (const Error& error) {
    warn_once(error.what());
  }
}

void DiskCache::trim() const {
  if (!usable()) return;
  struct File {
    std::int64_t used;
    std::uint64_t bytes;
    std::string path;
  };
  // Temporary files that killed writers left are included, and age out like the entries.
  std::vector<File> files;
  std::uint64_t total = 0;
  std::error_code failure;
  for (std::filesystem::directory_iterator at(folder_, failure), end; !failure && at != end;
       at.increment(failure)) {
    struct stat status{};
    if (lstat(at->path().c_str(), &status) != 0) continue;
    files.push_back({status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
                     static_cast<std::uint64_t>(std::max(status.st_size, status.st_blocks * 512)),
                     at->path()});
    total += files.back().bytes;
  }
  if (total <= limit_bytes_) return;
  std::ranges::sort(files, {}, &File::used);
  // Going well below the limit keeps the next few runs from having to remove anything.
  for (const File& file : files) {
    if (total <= limit_bytes_ / 4 * 3) break;
    unlink(file.path.c_str());
    total -= file.bytes;
  }
}

}  // namespace graft::codegen

#include "runtime/system/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace graft::runtime {

std::string ProcessResult::describe_end() const {
  if (end == End::exited) return "exited with status " + std::to_string(code);
  if (end == End::killed) return "was killed by signal " + std::to_string(code);
  return "could not be started: " + std::generic_category().message(code);
}

ProcessResult run_process(const std::vector<std::string>& command) {
  using End = ProcessResult::End;
  std::vector<char*> arguments(command.size() + 1, nullptr);
  for (std::size_t i = 0; i < command.size(); ++i) {
    arguments[i] = const_cast<char*>(command[i].c_str());
  }

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {End::not_started, errno, {}};
  const auto [reader, writer] = ends;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writer, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, writer, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(writer);

  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(reader, chunk.data(), chunk.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) output.append(chunk.data(), count);
  }
  close(reader);
  if (failure != 0) return {End::not_started, failure, {}};

  // A host program that ignores SIGCHLD loses the status, which then reads as 0.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) return {End::killed, WTERMSIG(status), std::move(output)};
  return {End::exited, WEXITSTATUS(status), std::move(output)};
}

int available_cores() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return std::max(1, CPU_COUNT(&set));
  return static_cast<int>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

}  // namespace graft::runtime

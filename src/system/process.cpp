// Runs a child process with `posix_spawn`, and captures its output.
#include "system/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <graft/runtime/error.hpp>
#include <system_error>
#include <thread>

#include "system/interrupt.hpp"

namespace graft::runtime {
namespace {

bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/// Reads until end of file or until the child has ended. The pipe may stay open after that, if
/// another thread's fork inherited it.
std::string read_output(int descriptor, pid_t child) {
  constexpr int pause_ms = 50;
  std::string output;
  std::array<char, 4096> chunk{};
  while (true) {
    pollfd wanted{.fd = descriptor, .events = POLLIN, .revents = 0};
    const bool had_ended = has_ended(child);
    const int ready = poll(&wanted, 1, pause_ms);
    poll_interrupt();
    if (DeferredTermination::is_pending()) throw Error("stopped by a signal");
    if (ready == 0 && had_ended) return output;
    if (ready <= 0) continue;
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return output;
    if (count > 0) output.append(chunk.data(), count);
  }
}

/// Terminates `child`, giving it a second to remove its temporary files before it is killed.
void stop_process(pid_t child) {
  kill(child, SIGTERM);
  for (int tries = 0; tries < 200; ++tries) {
    if (waitpid(child, nullptr, WNOHANG) != 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace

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

  if (failure != 0) {
    close(reader);
    return {End::not_started, failure, {}};
  }

  std::string output;
  try {
    output = read_output(reader, child);
  } catch (...) {
    close(reader);
    stop_process(child);
    throw;
  }
  close(reader);

  // A host program that ignores SIGCHLD loses the status, which then reads as 0.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) return {End::killed, WTERMSIG(status), std::move(output)};
  return {End::exited, WEXITSTATUS(status), std::move(output)};
}

}  // namespace graft::runtime

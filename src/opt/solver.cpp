// Runs an SMT solver as a child process, on a script in a temporary file.
#include <graft/check/solvers.hpp>

#include "system/file.hpp"
#include "system/process.hpp"

std::optional<std::string> graft::detail::run_solver(std::vector<std::string> command,
                                                     std::string_view script) {
  const runtime::TemporaryFolder folder;
  command.push_back(folder.path() + "/query.smt2");
  runtime::write_file_atomically(command.back(), script);
  runtime::ProcessResult result = runtime::run_process(command);
  if (result.end == runtime::ProcessResult::End::not_started) return std::nullopt;
  return std::move(result.output);
}

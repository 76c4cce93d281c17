// The flags of each subcommand. Each function declares them, to be read into `settings`.
#pragma once

#include "system/command_line.hpp"
#include "tool/commands.hpp"

namespace graft::tool {

void declare_compile(cli::CommandLine& line, Settings& settings);
void declare_run(cli::CommandLine& line, Settings& settings);
void declare_test(cli::CommandLine& line, Settings& settings);
void declare_reduce(cli::CommandLine& line, Settings& settings);

}  // namespace graft::tool

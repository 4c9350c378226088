// ringfold simulate
#include <fmt/format.h>

#include <cstdio>

#include "commands.hpp"
#include "platform/fail.hpp"
#include "shell.hpp"

namespace ringfold::app {

int run(const Simulation& command) {
  const Serving& serving = command.serving;
  if (!serving.port && (serving.is_legacy || serving.frames_per_second || serving.series))
    fail<UsageError>("--legacy, --rate and --series need --serve");
  std::optional<StreamServer> server;
  if (serving.port) server.emplace(serving);
  const SimulatedFiles files = simulate(command);
  std::string others;
  for (const std::string& path : files.others) others += ", " + path;
  const std::string input = server ? server->address().name() : files.stack;
  fmt::print(
      "Wrote {}{} and {}. To integrate {}:\n  {} {} -o {}\n", files.stack, others, files.poni,
      server ? "the stream, which now waits for a receiver" : "them",
      shell_command({"ringfold", "integrate", input, "--poni", files.poni, "--unit", "q_nm^-1"}),
      files.job, serving.series > 1U ? "results/" : "result.h5");
  std::fflush(stdout);
  if (server) server->send(files.stack, command.frames);
  return kSuccess;
}

}  // namespace ringfold::app

#include "companions.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/nearest_name.hpp"
#include "platform/text.hpp"

namespace ringfold::app {
namespace {

namespace fs = std::filesystem;

struct Companion {
  std::string_view name;
  std::string_view help;
  std::string_view origin;
};

constexpr std::array kCompanions{
    Companion{"plot", "Draw a result, or check a geometry against a frame",
              "it comes with the Python package"},
    Companion{"view", "Show results in a browser, also while they grow",
              "it comes with the Python package"},
    Companion{"accelerate", "Run a program that uses pyFAI, with its integration done here",
              "it comes with the Python package"},
    Companion{"cluster", "Share a job between dask workers, on SLURM, on OAR or here",
              "it comes with the Python package"},
    Companion{"mpi", "Share a job between the ranks of mpirun", "it is built where MPI is found"},
};

/// A link's folder comes before its target's, so that an environment's programs stay together.
std::vector<fs::path> folders_to_search(const std::string& own_name) {
  std::error_code ignored;
  std::vector<fs::path> folders{fs::path(own_name).parent_path(),
                                fs::read_symlink("/proc/self/exe", ignored).parent_path()};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
  if (const char* path = std::getenv("PATH")) {
    for (const std::string_view folder : split(path, ':')) folders.emplace_back(folder);
  }
  std::erase(folders, fs::path());
  return folders;
}

}  // namespace

std::string describe_companions() {
  std::string text = "Commands that are programs of their own:";
  for (const Companion& companion : kCompanions)
    text += fmt::format("\n  {:<28}{}", companion.name, companion.help);
  return text;
}

std::optional<std::string> find_program(const std::string& own_name, std::string_view name) {
  if (name.find('/') != std::string::npos) return std::nullopt;
  for (const fs::path& folder : folders_to_search(own_name)) {
    std::error_code ignored;
    if (fs::is_regular_file(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

void run_companion(const std::string& own_name, std::vector<std::string> arguments,
                   std::vector<std::string> own_commands) {
  const std::string name = arguments.front();
  if (const auto program = find_program(own_name, "ringfold-" + name)) {
    arguments.front() = *program;
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) pointers.push_back(argument.data());
    pointers.push_back(nullptr);
    ::execv(pointers.front(), pointers.data());
    fail("{}: cannot run: {}", *program, errno_text(errno));
  }
  for (const Companion& companion : kCompanions) {
    if (companion.name == name)
      fail("ringfold-{} is neither beside ringfold nor in PATH; {}", name, companion.origin);
  }
  for (const Companion& companion : kCompanions) own_commands.emplace_back(companion.name);
  fail<UsageError>("the command '{}' is not supported{}", name, suggestion(name, own_commands));
}

}  // namespace ringfold::app

#include "mpi/binding.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <set>
#include <string>

#include "platform/text.hpp"

namespace ringfold::mpi {
namespace {

std::string status_field(pid_t process, const std::string& name) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  std::string word;
  while (status >> word && word != name) {
  }
  return status >> word ? word : "";
}

/// Finds the launcher among the ancestors, since a script may stand between it and this process.
std::optional<pid_t> find_launcher() {
  constexpr std::array kNames{"mpirun", "mpiexec", "orterun", "orted", "prterun", "prted"};
  for (pid_t process = ::getppid(); process > 1;
       process = parse_number<pid_t>(status_field(process, "PPid:")).value_or(0)) {
    const std::string name = status_field(process, "Name:");
    if (std::ranges::any_of(kNames, [&](const char* own) { return name.starts_with(own); }))
      return process;
  }
  return std::nullopt;
}

bool was_binding_asked_for(pid_t launcher) {
  constexpr std::array kVariables{"OMPI_MCA_hwloc_base_binding_policy",
                                  "OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_hwloc_base_cpu_set",
                                  "OMPI_MCA_orte_rankfile",
                                  "PRTE_MCA_hwloc_default_binding_policy"};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment.
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (std::ranges::any_of(kVariables, is_set)) return true;
  std::ifstream command(fmt::format("/proc/{}/cmdline", launcher));
  for (std::string word; std::getline(command, word, '\0');) {
    for (const char* part : {"-bind-to", "-rankfile", "-cpu-set", "-cpu-list", ":pe="}) {
      if (to_lower(word).find(part) != std::string::npos) return true;
    }
  }
  return false;
}

std::set<std::size_t> processors_of(pid_t process) {
  cpu_set_t mask{};
  ::sched_getaffinity(process, sizeof mask, &mask);
  std::set<std::size_t> processors;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) processors.insert(cpu);
  }
  return processors;
}

}  // namespace

void undo_wasteful_binding(const Ranks& ranks) {
  std::set<std::size_t> used;
  for (const Message& other :
       ranks.exchange({{"host", ranks.host()}, {"cpus", processors_of(0)}})) {
    if (other["host"] == ranks.host()) used.merge(other["cpus"].get<std::set<std::size_t>>());
  }
  const std::optional<pid_t> launcher = find_launcher();
  if (!launcher || was_binding_asked_for(*launcher) ||
      std::ranges::includes(used, processors_of(*launcher)))
    return;
  cpu_set_t mask{};
  if (::sched_getaffinity(*launcher, sizeof mask, &mask) == 0)
    ::sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace ringfold::mpi

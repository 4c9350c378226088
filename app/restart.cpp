#include "restart.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "hdf5/watchdog.hpp"
#include "job/past_lives.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold::app {
namespace {

/// This passes the journal's descriptor from one life to the next.
constexpr const char* kJournalVariable = "RINGFOLD_JOURNAL";

/// All of it is ready beforehand, since a signal handler cannot allocate.
struct NextLife {
  Journal journal;
  char** argv;
  std::string variable{};
  std::vector<char*> environment{};
};

NextLife* next_life = nullptr;

// NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet.
File open_journal() {
  const char* text = std::getenv(kJournalVariable);
  const std::optional<int> descriptor = parse_number<int>(text != nullptr ? text : "");
  ::unsetenv(kJournalVariable);
  if (descriptor && ::fcntl(*descriptor, F_SETFD, FD_CLOEXEC) == 0)
    return {"the journal", *descriptor};
  return File::in_memory_only("the journal");
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

void restart_on_hdf5_faults(char** argv) {
  next_life = new NextLife{Journal(open_journal()), argv};
  next_life->variable = fmt::format("{}={}", kJournalVariable, next_life->journal.descriptor());
  for (char** entry = environ; *entry != nullptr; ++entry) next_life->environment.push_back(*entry);
  next_life->environment.insert(next_life->environment.end(),
                                {next_life->variable.data(), nullptr});

  hdf5::bar_blamed_files(next_life->journal);
  keep_outputs_in(next_life->journal);
  hdf5::start_watchdog(next_life->journal, [] {
    ::fcntl(next_life->journal.descriptor(), F_SETFD, 0);
    ::execve("/proc/self/exe", next_life->argv, next_life->environment.data());
  });
}

}  // namespace ringfold::app

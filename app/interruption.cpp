#include "interruption.hpp"

#include <atomic>
#include <csignal>

namespace ringfold::app {
namespace {

std::atomic<int> last_signal{0};

}  // namespace

void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { last_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Neither a closed log nor a limit on file size may kill the job without a word.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

int caught_signal() { return last_signal; }

}  // namespace ringfold::app

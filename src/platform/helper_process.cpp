#include "platform/helper_process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "platform/fail.hpp"

namespace ringfold {
namespace {

template <class Span, class Transfer>
bool transfer_all(Span bytes, Transfer transfer) {
  while (!bytes.empty()) {
    const ssize_t count = transfer(bytes);
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<HelperProcess> HelperProcess::start(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot start {}: {}", command.front(), errno_text(errno));
  File own_end(command.front(), ends[0]);
  const File far_end(command.front(), ends[1]);
  const timeval patience{300, 0};
  ::setsockopt(own_end.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, far_end.descriptor(), STDIN_FILENO);
  // A signal that stops the job must not make the helper's last frame look damaged.
  sigset_t blocked{};
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGINT);
  ::sigaddset(&blocked, SIGTERM);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &blocked);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t process = 0;
  const int failure =
      ::posix_spawnp(&process, words.front(), &actions, &attributes, words.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return failure == 0 ? std::make_unique<HelperProcess>(process, std::move(own_end)) : nullptr;
}

HelperProcess::~HelperProcess() {
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

bool HelperProcess::send(ByteView bytes) const {
  return transfer_all(bytes, [&](ByteView rest) {
    return ::send(socket_.descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
  });
}

bool HelperProcess::receive(ByteSpan bytes) const {
  return transfer_all(bytes, [&](ByteSpan rest) {
    return ::recv(socket_.descriptor(), rest.data(), rest.size(), MSG_WAITALL);
  });
}

}  // namespace ringfold

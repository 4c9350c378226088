// Another program that answers requests, one at a time, until its input ends.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "platform/buffer.hpp"
#include "platform/file.hpp"

namespace ringfold {

class HelperProcess {
 public:
  /// Returns null if the program cannot be started. Without a slash, it is looked for in PATH.
  static std::unique_ptr<HelperProcess> start(std::vector<std::string> command);

  HelperProcess(pid_t process, File socket) : process_(process), socket_(std::move(socket)) {}
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess();

  // These return false if the helper has ended, or has been silent for minutes.

  [[nodiscard]] bool send(ByteView bytes) const;
  [[nodiscard]] bool receive(ByteSpan bytes) const;

 private:
  pid_t process_;
  File socket_;
};

}  // namespace ringfold

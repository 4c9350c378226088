// Lets a caller end long set-up work from within, on the thread that started it.
#pragma once

#include <exception>
#include <functional>

namespace ringfold {

/// This is no Error, so that no handler takes it for a fault in a file.
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// While it lives, `check_interruption` on this thread asks `should_stop`.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<bool()> should_stop);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::function<bool()> outer_;
};

/// Throws Interrupted if this thread's scope says so. Loops that can take seconds call it.
void check_interruption();

}  // namespace ringfold

#include "platform/interruption.hpp"

#include <utility>

namespace ringfold {
namespace {

std::function<bool()>& current() {
  thread_local std::function<bool()> should_stop;
  return should_stop;
}

}  // namespace

InterruptionScope::InterruptionScope(std::function<bool()> should_stop)
    : outer_(std::exchange(current(), std::move(should_stop))) {}

InterruptionScope::~InterruptionScope() { current() = std::move(outer_); }

void check_interruption() {
  // The function is copied, because it may open a scope of its own.
  if (const auto should_stop = current(); should_stop && should_stop()) throw Interrupted();
}

}  // namespace ringfold

// Whom a job tells how it is going, and who may stop it.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "run/report.hpp"

namespace ringfold {

class Observer {
 public:
  /// If `on_notice` is given, it takes the place of the caller's `on_warning`.
  explicit Observer(JobObserver caller = {}, std::function<void(const Notice&)> on_notice = {})
      : caller_(std::move(caller)), on_notice_(std::move(on_notice)) {}

  [[nodiscard]] const JobObserver& caller() const { return caller_; }

  /// Passes on each text once, however many scans or workers give it.
  void notify(Notice notice) {
    if (!told_.insert(notice.text).second) return;
    if (on_notice_) {
      on_notice_(notice);
    } else if (caller_.on_warning) {
      caller_.on_warning(notice.text);
    }
    notices_.push_back(std::move(notice));
  }

  void warn(const std::optional<std::string>& text) {
    if (text) notify({Notice::Kind::warning, *text});
  }

  void warn_of_all(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) warn(text);
  }

  /// Returns the notices since the last call.
  std::vector<Notice> take_notices() { return std::exchange(notices_, {}); }

 private:
  JobObserver caller_;
  std::function<void(const Notice&)> on_notice_;
  std::set<std::string> told_;
  std::vector<Notice> notices_;
};

}  // namespace ringfold

// A counter from the headers of image files, or from the text files beside them.
#pragma once

#include <string>

#include "input/counters/counter.hpp"

namespace ringfold {

class HeaderCounter {
 public:
  explicit HeaderCounter(std::string key) : key_(std::move(key)) {}

  /// Adds a value for each frame of an image file, or NaN where it has none.
  void append(const Input& input, Counter& counter, Links& links);
  /// Refuses the key if there were files, and none of them had a number for it.
  void check_found() const;

 private:
  double value_in(const HeaderItems& items, const std::string& place, Counter& counter);

  std::string key_;
  bool has_found_ = false;
  /// This says what was wrong with the first file that had no number.
  std::string first_failure_;
};

}  // namespace ringfold

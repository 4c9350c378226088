// Notices an input that is rewritten while a job reads it.
#pragma once

#include <deque>
#include <string>

#include "input/stack.hpp"
#include "platform/file_stamp.hpp"

namespace ringfold {

class InputWatch {
 public:
  /// Notes how the files that hold pixels are now. `links` outlives this.
  void add(const Links& links);

  /// Throws if one has changed, since its rows may then be of two different scans. A file that
  /// has gone is no such case, and one may grow if a SWMR writer held it or `all_may_grow`.
  /// Any thread may call this.
  void check_unchanged(bool all_may_grow = false) const;

 private:
  struct Watched {
    const std::string* path;
    FileStamp stamp;
    bool may_grow;
  };
  std::deque<Watched> files_;
};

}  // namespace ringfold

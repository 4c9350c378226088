// Notes that outlive the program that took them, because they lie in a file in memory.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "platform/file.hpp"

namespace ringfold {

class Journal {
 public:
  explicit Journal(File file) : file_(std::move(file)) {}

  /// `kind` tells the notes apart. A signal handler may call this.
  void add(char kind, ByteView note) const noexcept;
  [[nodiscard]] std::vector<std::string> notes_of(char kind) const;
  [[nodiscard]] int descriptor() const { return file_.descriptor(); }

 private:
  File file_;
};

}  // namespace ringfold

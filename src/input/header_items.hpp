// The named values that an image's header, or a file beside it, holds.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringfold {

class HeaderItems {
 public:
  void add(std::string_view key, std::string_view value);
  /// Takes lines such as "key = value", "key: value" and a Pilatus's "# key value".
  void add_lines(std::string_view text);

  /// Returns the different values that a key has. Letter case counts only where keys differ by it.
  [[nodiscard]] std::vector<std::string> values_of(std::string_view key) const;
  /// Returns the first of those, or an empty text.
  [[nodiscard]] std::string text_of(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;

 private:
  /// Each key and each value ends in NUL. A series of packed files keeps one of these for each.
  std::string items_;
};

}  // namespace ringfold

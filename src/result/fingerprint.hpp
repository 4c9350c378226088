// Tells whether two runs are the same job.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ringfold {

/// It is stored as lines of "key=value". An option that is unset has no line, so a later release
/// with more options still recognises the job.
class Fingerprint {
 public:
  enum class Subject : std::uint8_t {
    option,
    poni,
    absorption,
    background,
    counter,
    dark,
    device,
    flat,
    input,
    edges,
    outputs,
    mask,
    meanings,
    monitor,
    variance,
    unknown,
  };

  /// Inputs that are still being written have this value.
  static constexpr const char* kGrowing = "growing";

  static Fingerprint parse(std::string_view stored);
  [[nodiscard]] std::string stored() const;

  /// `which` tells several of one subject apart. It is a name, or what `of_geometry` returns.
  void set(Subject subject, std::string value, std::string which = "");
  static std::string of_geometry(std::size_t geometry) {
    return geometry == 0 ? "" : " of geometry " + std::to_string(geometry + 1);
  }

  /// Returns the flags that choose the device on which the rows were made.
  [[nodiscard]] std::string device() const { return value_of(Subject::device); }
  [[nodiscard]] bool is_provisional() const { return value_of(Subject::input) == kGrowing; }
  /// Tells whether it is from a release in which the same job gives other numbers.
  [[nodiscard]] bool has_other_meanings() const;
  [[nodiscard]] Fingerprint with_present_meanings() const;
  /// Returns the fingerprint of the job that a shard is a part of.
  [[nodiscard]] Fingerprint whole() const;

  /// Tells whether the two differ only in what late data or another release can change.
  [[nodiscard]] bool is_same_request(Fingerprint now) const;
  /// Says in words what has changed since this one, or nothing if it is the same job. The device
  /// matters only if rows are still to be added.
  [[nodiscard]] std::optional<std::string> difference(Fingerprint now,
                                                      bool compares_device = false) const;

 private:
  [[nodiscard]] std::string value_of(Subject subject) const;
  void erase(std::initializer_list<Subject> subjects);
  void erase_what_grows();

  std::map<std::pair<Subject, std::string>, std::string> values_;
};

}  // namespace ringfold

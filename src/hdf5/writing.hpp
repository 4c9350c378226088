// Writes the groups, fields and attributes of a NeXus file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hdf5/handle.hpp"

namespace ringfold::hdf5 {

using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                           std::vector<double>, std::vector<std::string>>;

/// A file, group or dataset that is being written. Failures name the file.
class Node {
 public:
  enum class Format : bool { usual, earliest };

  /// Truncates what is at `path`, and takes no lock.
  static Node create_file(const std::string& path, Format format = Format::usual);

  [[nodiscard]] hid_t id() const { return handle_; }

  Node group(const char* name, const char* nexus_class) const;
  /// Opens a group that was written earlier.
  [[nodiscard]] Node open(const std::string& path) const;
  Node field(const char* name, const Value& value) const;
  Node array(const char* name, std::span<const double> values,
             std::span<const hsize_t> extent) const;
  /// To an absolute path, in this file or in another.
  void link(const char* name, const std::string& target) const;
  void link(const char* name, const std::string& file, const std::string& target) const;
  Node dataset(const char* name, hid_t type, std::span<const hsize_t> extent, hid_t creation) const;
  /// A dataset whose first axis can grow, and which has no name until `adopt` gives it one.
  [[nodiscard]] Node growing_dataset(hid_t type, std::vector<hsize_t> extent, hid_t creation) const;
  void adopt(const char* name, const Node& dataset) const;
  const Node& attribute(const char* name, const Value& value) const;

  /// For a file, once its other nodes are gone: closes it and reports what could not be written.
  void close_file();

  /// What a failure's message begins with.
  [[nodiscard]] const std::string& failure_prefix() const { return failure_prefix_; }

 private:
  Node(hid_t id, std::string failure_prefix);

  Handle handle_;
  std::string failure_prefix_;
};

}  // namespace ringfold::hdf5

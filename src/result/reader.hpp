// The only reader of a result, whether it is finished, partial or a shard's part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hdf5/reading.hpp"
#include "hdf5/stored_value.hpp"
#include "input/frame.hpp"
#include "result/description.hpp"

namespace ringfold {

/// Holds an array in memory for as long as `owner` lives. Changing it does not change the file.
struct LoadedArray {
  void* data = nullptr;
  PixelType type = PixelType::float32;
  std::vector<std::size_t> lengths;
  std::shared_ptr<void> owner;
};

/// This holds ScanRecord::places. A result that has it may have more or fewer points than rows.
inline constexpr const char* kPlacesField = "/entry/reduction/rows/place";

/// Only the job's HDF5 thread may use it. Every error names the file.
class ResultReader {
 public:
  /// Refuses a file that is no result in a format that this release knows.
  explicit ResultReader(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_named_partial() const { return path_.ends_with(".partial"); }
  [[nodiscard]] Fingerprint fingerprint() const;
  [[nodiscard]] std::optional<PartFacts> part() const;
  /// Returns the inputs of the first geometry, each as "file" or "file::/dataset".
  [[nodiscard]] std::vector<std::string> input_names() const;
  [[nodiscard]] std::size_t missing_sources() const;

  [[nodiscard]] std::vector<std::string> output_names() const;
  /// Returns the name of the job's first output, whose status counts on resuming.
  [[nodiscard]] std::string first_output() const;
  [[nodiscard]] std::vector<FrameStatus> status() const;
  /// Refuses a result with pending rows, and one whose name says that it is unfinished.
  void check_finished() const;

  /// Reads every Product, and refuses one that does not fit the others.
  [[nodiscard]] ResultDescription describe() const;
  /// Also reads the record of the job, so that the result can be laid out again.
  [[nodiscard]] ResultDescription describe_with_record() const;

  // The Products read their own parts through the following, which take absolute paths.

  [[nodiscard]] bool has(const std::string& object) const;
  [[nodiscard]] std::vector<std::string> members(const std::string& group) const;
  [[nodiscard]] std::vector<std::string> words(const std::string& object, const char* name) const;
  [[nodiscard]] std::optional<double> number(const std::string& object, const char* name) const;
  [[nodiscard]] hdf5::Extent extent(const std::string& array) const;
  [[nodiscard]] hdf5::Value value(const std::string& field) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& array,
                                            const hdf5::Extent& due) const;
  [[nodiscard]] std::vector<FrameStatus> status_in(const std::string& group,
                                                   const hdf5::Extent& due) const;
  /// A large array is mapped, so that a result may exceed the memory.
  [[nodiscard]] LoadedArray load(const std::string& array, PixelType type,
                                 const hdf5::Extent& due) const;
  [[nodiscard]] std::vector<double> row(const std::string& array, std::size_t index) const;
  /// Returns where a contiguous array begins in `file`.
  [[nodiscard]] std::uint64_t offset_of(const std::string& array, std::size_t due_bytes) const;
  [[nodiscard]] std::shared_ptr<const File> file() const;
  /// Unless `holds`, refuses the result because of that object.
  void require(bool holds, const std::string& object) const;

  template <class T>
  [[nodiscard]] T value_as(const std::string& field) const {
    hdf5::Value found = value(field);
    require(std::holds_alternative<T>(found), field);
    return std::get<T>(std::move(found));
  }

 private:
  [[nodiscard]] hdf5::Handle open_array(const std::string& array) const;
  [[nodiscard]] Fields fields_in(const std::string& group,
                                 const std::vector<std::string>& left_out) const;

  std::string path_;
  hdf5::Handle file_;
};

}  // namespace ringfold

// Where the results and the raw files of a stream's series go.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "job/settings.hpp"
#include "stream/series.hpp"

namespace ringfold {

/// It serves the stream of one geometry, and one thread at a time.
class SeriesPlaces {
 public:
  SeriesPlaces(const Settings& settings, std::size_t geometry, bool to_folder);

  /// Refuses what would show only once frames have been taken from the detector.
  void check() const;
  /// A raw file is never replaced, so in a folder a name that is taken gets a number.
  SeriesPlace place(const SeriesName& series, bool is_wanted);
  /// Lists the raw files that earlier runs have left, each with the place of its result.
  [[nodiscard]] std::vector<SeriesPlace> list_saved() const;

 private:
  [[nodiscard]] std::string raw_of(const std::filesystem::path& output) const;
  [[nodiscard]] bool is_free(const SeriesPlace& place) const;

  const Settings& settings_;
  std::size_t geometry_;
  bool to_folder_;
  std::string host_;
  /// This is set if the raw files go into another folder than the results.
  std::optional<std::filesystem::path> raw_folder_;
  /// A series has its name before it has any file.
  std::set<std::string> given_;
};

}  // namespace ringfold

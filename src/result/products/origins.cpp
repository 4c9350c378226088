// The Product that says which file and which frame each row comes from, and where in a map
// it goes.
#include <algorithm>

#include "platform/arithmetic.hpp"
#include "result/product.hpp"

namespace ringfold {
namespace {

std::string origins_group(std::size_t geometry) {
  return field_of_geometry("/entry/reduction/rows", geometry);
}

void lay_out_origins(const hdf5::Node& entry, const ResultDescription& description) {
  for (std::size_t i = 0; i < description.origins.size(); ++i) {
    const RowOrigins& origins = description.origins[i];
    const hdf5::Node group = entry.group(origins_group(i).c_str(), "NXcollection");
    group.field("files", origins.files);
    group.field("datasets", origins.datasets);
    group.field("file", origins.file);
    group.field("frame", origins.frame);
  }
  if (!description.scan.places.empty()) entry.field(kPlacesField, description.scan.places);
}

void read_origins(const ResultReader& stored, ResultDescription& description) {
  using Texts = std::vector<std::string>;
  using Integers = std::vector<std::int64_t>;
  for (std::string group; stored.has(group = origins_group(description.origins.size()));) {
    const RowOrigins& origins = description.origins.emplace_back(RowOrigins{
        stored.value_as<Texts>(group + "/files"), stored.value_as<Texts>(group + "/datasets"),
        stored.value_as<Integers>(group + "/file"), stored.value_as<Integers>(group + "/frame")});
    const auto is_listed = [&](std::int64_t file) {
      return file >= 0 && file < std::ssize(origins.files);
    };
    stored.require(origins.file.size() == description.rows &&
                       origins.frame.size() == description.rows &&
                       origins.datasets.size() == origins.files.size() &&
                       std::ranges::all_of(origins.file, is_listed),
                   group);
  }
  if (!stored.has(kPlacesField)) return;
  const Integers& places = description.scan.places = stored.value_as<Integers>(kPlacesField);
  const auto count = static_cast<std::int64_t>(
      product(description.part ? description.part->scan_shape : description.scan.shape));
  const auto is_in_map = [&](std::int64_t place) { return place >= -1 && place < count; };
  stored.require(places.size() == description.rows && std::ranges::all_of(places, is_in_map),
                 kPlacesField);
}

bool append_origins(ResultDescription& whole, const ResultDescription& part) {
  if (whole.origins.size() != part.origins.size()) return false;
  std::ranges::copy(part.scan.places, std::back_inserter(whole.scan.places));
  for (std::size_t i = 0; i < whole.origins.size(); ++i) {
    std::ranges::copy(part.origins[i].file, std::back_inserter(whole.origins[i].file));
    std::ranges::copy(part.origins[i].frame, std::back_inserter(whole.origins[i].frame));
  }
  return true;
}

}  // namespace

const Product origins_product{lay_out_origins, read_origins, append_origins, nullptr};

}  // namespace ringfold

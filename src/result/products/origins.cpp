// The Product that says which file and which frame each row comes from.
#include <algorithm>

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
}

void read_origins(const ResultReader& stored, ResultDescription& description) {
  using Texts = std::vector<std::string>;
  using Integers = std::vector<std::int64_t>;
  for (std::string group; stored.has(group = origins_group(description.origins.size()));) {
    const RowOrigins& origins = description.origins.emplace_back(RowOrigins{
        stored.value_as<Texts>(group + "/files"), stored.value_as<Texts>(group + "/datasets"),
        stored.value_as<Integers>(group + "/file"), stored.value_as<Integers>(group + "/frame")});
    stored.require(
        origins.file.size() == description.rows && origins.frame.size() == description.rows, group);
  }
}

bool append_origins(ResultDescription& whole, const ResultDescription& part) {
  if (whole.origins.size() != part.origins.size()) return false;
  for (std::size_t i = 0; i < whole.origins.size(); ++i) {
    std::ranges::copy(part.origins[i].file, std::back_inserter(whole.origins[i].file));
    std::ranges::copy(part.origins[i].frame, std::back_inserter(whole.origins[i].frame));
  }
  return true;
}

}  // namespace

const Product origins_product{lay_out_origins, read_origins, append_origins, nullptr};

}  // namespace ringfold

#include "input/hdf5/mapping.hpp"

#include <algorithm>

namespace ringfold {
namespace {

std::string fill_in_block(std::string_view pattern, hsize_t block) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view pair = pattern.substr(i, 2);
    text += pair == "%b" ? std::to_string(block) : std::string(1, pattern[i]);
    if (pair == "%b" || pair == "%%") ++i;
  }
  return text;
}

Mapping read_mapping(hid_t creation, std::size_t index, const std::string& name) {
  Mapping mapping;
  mapping.pattern.file = hdf5::fetch_text([&](char* text, std::size_t size) {
    return H5Pget_virtual_filename(creation, index, text, size);
  });
  mapping.pattern.dataset = hdf5::fetch_text([&](char* text, std::size_t size) {
    return H5Pget_virtual_dsetname(creation, index, text, size);
  });
  mapping.target_space = hdf5::own(H5Pget_virtual_vspace(creation, index), name);
  mapping.target = ImageSelection::of_space(mapping.target_space);
  mapping.source_space = hdf5::own(H5Pget_virtual_srcspace(creation, index), name);
  mapping.whole_source = H5Sget_select_type(mapping.source_space) == H5S_SEL_ALL;
  if (!mapping.whole_source) mapping.source = ImageSelection::of_space(mapping.source_space);
  if (mapping.target && !mapping.target->leading_axes().empty()) {
    mapping.begin = mapping.target->leading_axes().front().start;
    mapping.end = mapping.target->leading_axes().front().end();
  }
  return mapping;
}

}  // namespace

SourceName Mapping::source_name(hsize_t block) const {
  return {fill_in_block(pattern.file, block), fill_in_block(pattern.dataset, block)};
}

MappingIndex::MappingIndex(hid_t creation, const std::string& name) {
  std::size_t count = 0;
  hdf5::check(H5Pget_virtual_count(creation, &count), name);
  mappings_.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    by_begin_.push_back(&mappings_.emplace_back(read_mapping(creation, i, name)));
  std::ranges::sort(by_begin_, {}, &Mapping::begin);
  for (const Mapping* mapping : by_begin_)
    reach_.push_back(std::max(mapping->end, reach_.empty() ? 0 : reach_.back()));
}

std::vector<const Mapping*> MappingIndex::near(std::span<const hsize_t> position) const {
  const hsize_t at = position.empty() ? 0 : position.front();
  std::vector<const Mapping*> found;
  auto i = static_cast<std::size_t>(std::ranges::upper_bound(by_begin_, at, {}, &Mapping::begin) -
                                    by_begin_.begin());
  for (; i > 0 && reach_[i - 1] > at; --i) {
    if (by_begin_[i - 1]->end > at) found.push_back(by_begin_[i - 1]);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace ringfold

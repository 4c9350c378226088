// Small reads from HDF5 files: names, extents and metadata.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hdf5/handle.hpp"
#include "platform/buffer.hpp"

namespace ringfold::hdf5 {

using Extent = std::vector<hsize_t>;

Handle make_space(const Extent& extent);
Extent extent_of_space(hid_t space);
Extent extent_of(hid_t dataset);

/// Returns where an object's header lies in its file.
std::uint64_t header_address(hid_t object);

/// The text that one of HDF5's "ask for the length, then for the name" calls returns.
template <class Call>
std::string fetch_text(Call call) {
  const auto length = check(call(nullptr, 0), "cannot read a name");
  std::string text(static_cast<std::size_t>(length), '\0');
  check(call(text.data(), text.size() + 1), "cannot read a name");
  return text;
}

/// H5Dread_chunk, whichever form this version has. `chunk` must have room for the stored bytes.
herr_t read_stored_chunk(hid_t dataset, std::span<const hsize_t> origin,
                         std::uint32_t& skipped_filters, ByteSpan chunk);

/// The two parts of an object's path. The root is an empty parent.
inline std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }
inline std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// Follows links. Empty if the object is absent or out of reach.
Handle try_open(hid_t parent, const std::string& path);

/// The names of a group's links, with numbers in their natural order.
std::vector<std::string> link_names(hid_t group);

struct ExternalLink {
  std::string file;
  std::string path;
};

std::optional<ExternalLink> external_link(hid_t parent, const std::string& name);

/// The absolute path at which a chain of soft links ends.
std::string follow_soft_links(hid_t file, std::string path);

/// A longer list of texts is no metadata of an input.
inline constexpr std::size_t kMostTexts = 256;

// These return nothing where the item is absent or of another kind.
std::vector<std::string> read_texts(hid_t parent, const std::string& path,
                                    std::size_t most = kMostTexts);
std::vector<std::string> read_text_attribute(hid_t object, const char* name);
std::optional<double> read_number(hid_t parent, const std::string& path);
std::optional<double> read_number_attribute(hid_t object, const char* name);
std::optional<std::uint64_t> read_count(hid_t parent, const std::string& path);
std::optional<std::uint64_t> read_count_attribute(hid_t object, const char* name);

}  // namespace ringfold::hdf5

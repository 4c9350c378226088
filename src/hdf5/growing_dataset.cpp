#include "hdf5/growing_dataset.hpp"

#include <algorithm>
#include <ranges>

#include "codec/byte_order.hpp"
#include "platform/fail.hpp"

namespace ringfold::hdf5 {
namespace {

constexpr std::uint64_t kNoAddress = ~std::uint64_t{0};

template <class T>
void append(Bytes& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  store_little_endian(value, &bytes[bytes.size() - sizeof value]);
}

/// Returns where the message of this type and version begins in an object header of version 1.
std::size_t find_message(const FileHead& head, std::size_t header, unsigned type,
                         unsigned version) {
  constexpr std::size_t kPrefixBytes = 16;
  constexpr std::size_t kMessagePrefixBytes = 8;
  if (header + kPrefixBytes <= head.size() && head.at(header) == 1) {
    const std::size_t end =
        header + kPrefixBytes + load_little_endian<std::uint32_t>(&head.at(header + 8));
    for (std::size_t at = header + kPrefixBytes; at < end && end <= head.size();
         at += kMessagePrefixBytes + load_little_endian<std::uint16_t>(&head.at(at + 2))) {
      if (load_little_endian<std::uint16_t>(&head.at(at)) == type &&
          head.at(at + kMessagePrefixBytes) == version)
        return at + kMessagePrefixBytes;
    }
  }
  fail("this HDF5 library does not write its earliest format as it is specified");
}

}  // namespace

void set_end_of_file(FileHead& head, std::uint64_t address) {
  constexpr std::size_t kEndOfFileAt = 40;
  store_little_endian(address, &head[kEndOfFileAt]);
}

GrowingDataset::GrowingDataset(const FileHead& head, std::uint64_t header_address, Grid grid)
    : grid_(grid) {
  constexpr unsigned kDataspace = 1;
  constexpr unsigned kLayout = 8;
  length_at_ = find_message(head, header_address, kDataspace, 1) + 8;
  root_at_ = find_message(head, header_address, kLayout, 3) + 3;
}

void GrowingDataset::add(std::uint64_t number, StoredChunk chunk) {
  Level& leaves = levels_.front();
  leaves.nodes[number / kChildren].children.at(number % kChildren) = chunk;
  leaves.changed.insert(number / kChildren);
}

void GrowingDataset::place_nodes(const std::function<std::uint64_t()>& new_page) {
  for (std::size_t level = 0; level < kLevels; ++level) {
    auto& [nodes, changed] = levels_.at(level);
    for (const std::uint64_t number : std::vector(changed.begin(), changed.end())) {
      const auto place = nodes.find(number);
      if (place->second.address != 0) continue;
      place->second.address = new_page();
      // A node has the addresses of its two neighbours.
      if (place != nodes.begin()) changed.insert(std::prev(place)->first);
      if (std::next(place) != nodes.end()) changed.insert(std::next(place)->first);
      if (level + 1 == kLevels) continue;
      Level& above = levels_.at(level + 1);
      above.nodes[number / kChildren].children.at(number % kChildren) = {place->second.address};
      above.changed.insert(number / kChildren);
    }
  }
}

Bytes GrowingDataset::encode(std::size_t level, std::uint64_t number) const {
  const auto& nodes = levels_.at(level).nodes;
  const auto place = nodes.find(number);
  const auto& children = place->second.children;
  constexpr std::uint8_t kOfChunks = 1;
  Bytes bytes{'T', 'R', 'E', 'E', kOfChunks, static_cast<std::uint8_t>(level)};
  append(bytes, static_cast<std::uint16_t>(std::ranges::count_if(
                    children, [](StoredChunk own) { return own.offset != 0; })));
  append(bytes, place == nodes.begin() ? kNoAddress : std::prev(place)->second.address);
  append(bytes, std::next(place) == nodes.end() ? kNoAddress : std::next(place)->second.address);

  const auto append_key = [&](std::uint64_t child, StoredChunk stored) {
    std::uint64_t first_chunk = number * kChildren + child;
    for (std::size_t below = 0; below < level; ++below) first_chunk *= kChildren;
    append(bytes, stored.size_bytes);
    append(bytes, stored.skipped_filters);
    append(bytes, first_chunk / grid_.second_axis_chunks * grid_.first_axis_step);
    // The key has one axis more than the dataset, for the bytes of an element.
    for (std::size_t axis = 1; axis <= grid_.axes; ++axis)
      append(bytes, axis == 1 ? first_chunk % grid_.second_axis_chunks : 0);
  };
  std::uint64_t end = 0;
  for (std::uint64_t child = 0; child < kChildren; ++child) {
    if (children.at(child).offset == 0) continue;
    append_key(child, children.at(child));
    append(bytes, children.at(child).offset);
    end = child + 1;
  }
  append_key(end, {});
  return bytes;
}

void GrowingDataset::write_nodes(const File& file) {
  for (std::size_t level = 0; level < kLevels; ++level) {
    auto& [nodes, changed] = levels_.at(level);
    // A new node is whole before the one on its left, or the one above it, leads to it.
    for (const std::uint64_t number : std::views::reverse(changed))
      file.write(nodes.at(number).address, encode(level, number));
    changed.clear();
  }
}

void GrowingDataset::set_length(FileHead& head, std::uint64_t length) const {
  const auto& top = levels_.back().nodes;
  store_little_endian(top.empty() ? kNoAddress : top.begin()->second.address, &head.at(root_at_));
  store_little_endian(length, &head.at(length_at_));
}

}  // namespace ringfold::hdf5

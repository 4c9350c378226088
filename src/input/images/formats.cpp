#include "input/images/formats.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "codec/byte_order.hpp"
#include "input/chunk_streams.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {

const Format* format_of(const File& file) {
  using namespace std::string_view_literals;
  static constexpr auto kFormats = std::to_array<Format>({
      {"II*\0"sv, "tiff", read_tiff},
      {"MM\0*"sv, "tiff", read_tiff},
      {"II+\0"sv, "tiff", read_tiff},
      {"MM\0+"sv, "tiff", read_tiff},
      {"###CBF", "cbf", read_cbf},
      {"\x93NUMPY", "npy", read_npy},
      {"M\0\0\0A\0\0\0S\0\0\0K\0\0\0"sv, "fit2d-mask", read_fit2d_mask},
      {"{", "edf", read_edf},
      {"\n{", "edf", read_edf},
      {"\r\n{", "edf", read_edf},
  });

  const std::string start = file.read_text(0, 32);
  // The headers of SMV and d*TREK begin with a brace, as EDF's do.
  if (start.find("HEADER_BYTES") != std::string::npos) return nullptr;
  const auto* found = std::ranges::find_if(
      kFormats, [&](const Format& format) { return start.starts_with(format.signature); });
  return found == kFormats.end() ? nullptr : found;
}

void check_same_shape(std::size_t index, Shape shape, Shape earlier) {
  if (index > 0 && shape != earlier) {
    fail<DamagedData>("its image {} is {}, but those before it are {}", index, to_string(shape),
                      to_string(earlier));
  }
}

void PageList::add(Shape shape, Page page) {
  check_same_shape(pages_.size(), shape, shape_);
  shape_ = shape;
  pages_.push_back(std::move(page));
}

Pages PageList::finish() const {
  if (pages_.empty()) throw DamagedData("holds no image");
  return {shape_, {pages_.size()}, [pages = pages_](std::size_t index) { return pages[index]; }};
}

void check_room(const File& file, Shape shape, std::size_t least_bits_a_pixel) {
  // Beyond that limit the stack's own refusal says more.
  if (shape.pixels() > limits::kFramePixels) return;
  if (shape.pixels() * least_bits_a_pixel / 8 > file.size_bytes()) {
    fail<DamagedData>("claims an image of {}, but has only {} bytes (was it cut short?)",
                      to_string(shape), file.size_bytes());
  }
}

Page raw_page(const SharedFile& file, std::uint64_t offset, PixelType type, bool big_endian) {
  return {.type = type,
          .load =
              [=](ByteSpan pixels) {
                StoredBytes{file, offset, pixels.size()}.read(0, pixels);
                if (big_endian) swap_byte_order(pixels, pixel_bytes(type));
              },
          .open = big_endian ? OpenPixels() : stream_of_raw(file, offset)};
}

ValueLimits limits_in_pilatus_header(std::string_view header, PixelType type) {
  constexpr std::string_view kKey = "# Count_cutoff ";
  const std::size_t at = header.find(kKey);
  // An image of another type has been processed, and only kept the header.
  if (at == std::string_view::npos || type != PixelType::int32) return {};
  const auto cutoff =
      parse_number<std::uint32_t>(split(trim(header.substr(at + kKey.size(), 32)), ' ').front())
          .value_or(0);
  // The detector gives the cutoff itself to the pixels that reach it.
  return cutoff > 1U ? ValueLimits{.highest = cutoff - 1.0} : ValueLimits{};
}

void add_marccd_items(const File& file, HeaderItems& items) {
  constexpr std::size_t kHeaderBytes = 2048;
  constexpr std::size_t kByteOrderAt = 1052;
  Bytes header(kHeaderBytes);
  if (file.read_until_end(0, header) < header.size()) return;
  const auto number_at = [&](std::size_t offset) {
    std::int32_t number = 0;
    std::memcpy(&number, &header[offset], sizeof number);
    return number;
  };
  if (number_at(kByteOrderAt) != 1234) {
    swap_byte_order(header, sizeof(std::int32_t));
    if (number_at(kByteOrderAt) != 4321) return;
  }
  items.add("integration_time", fmt::format("{} ms", number_at(1676)));
  items.add("exposure_time", fmt::format("{} ms", number_at(1680)));
  items.add("start_omega", fmt::format("{}e-3 deg", number_at(1696)));
  items.add("start_phi", fmt::format("{}e-3 deg", number_at(1708)));
}

HeaderItems HeaderFields::items() const {
  HeaderItems items;
  for (const auto& [key, value] : fields_) items.add(key, value);
  return items;
}

void HeaderFields::add(const std::vector<std::string_view>& items, char separator) {
  for (const std::string_view item : items) {
    const std::size_t at = item.find(separator);
    if (at != std::string_view::npos)
      fields_[to_lower(trim(item.substr(0, at)))] = trim(item.substr(at + 1));
  }
}

bool HeaderFields::has(std::string_view key) const { return fields_.contains(to_lower(key)); }

const std::string& HeaderFields::text(std::string_view key) const {
  if (!has(key)) fail<DamagedData>("its header has no {}", key);
  return fields_.at(to_lower(key));
}

std::size_t HeaderFields::count(std::string_view key) const {
  if (const auto number = parse_number<std::uint32_t>(text(key))) return *number;
  fail<DamagedData>("its header's {} is '{}', which is no count within the limits", key,
                    excerpt(text(key)));
}

}  // namespace ringfold

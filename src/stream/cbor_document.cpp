#include "stream/cbor_document.hpp"

#include <cbor.h>

#include "codec/damaged_data.hpp"
#include "platform/fail.hpp"

namespace ringfold {

/// Holds all of a scalar or a string, and the beginning of any other item.
struct CborDocument::Head {
  enum class Kind : std::uint8_t { scalar, bytes, text, array, map, tag, end };

  Kind kind = Kind::scalar;
  /// This is a length, or a tag's number. It is absent if the item runs until an end.
  std::optional<std::uint64_t> count{};
  const std::uint8_t* start = nullptr;
  nlohmann::json scalar{};
};

CborDocument::Head CborDocument::read_head() {
  // A start has about a hundred, and the rest is left for the user's own data.
  constexpr std::size_t kMostItems = std::size_t{1} << 18;
  using Kind = Head::Kind;
  static const cbor_callbacks callbacks = [] {
    cbor_callbacks own = cbor_empty_callbacks;
    const auto scalar = [](void* head, auto value) { static_cast<Head*>(head)->scalar = value; };
    const auto negative = [](void* head, auto value) {
      static_cast<Head*>(head)->scalar = -1 - static_cast<double>(value);
    };
    own.uint8 = scalar;
    own.uint16 = scalar;
    own.uint32 = scalar;
    own.uint64 = scalar;
    own.negint8 = negative;
    own.negint16 = negative;
    own.negint32 = negative;
    own.negint64 = negative;
    own.float2 = own.float4 = scalar;
    own.float8 = scalar;
    own.boolean = scalar;
    own.byte_string = [](void* head, cbor_data start, auto count) {
      *static_cast<Head*>(head) = {Kind::bytes, count, start};
    };
    own.string = [](void* head, cbor_data start, auto count) {
      *static_cast<Head*>(head) = {Kind::text, count, start};
    };
    own.array_start = [](void* head, auto count) {
      *static_cast<Head*>(head) = {Kind::array, count};
    };
    own.map_start = [](void* head, auto count) { *static_cast<Head*>(head) = {Kind::map, count}; };
    own.tag = [](void* head, auto number) { *static_cast<Head*>(head) = {Kind::tag, number}; };
    own.byte_string_start = [](void* head) { static_cast<Head*>(head)->kind = Kind::bytes; };
    own.string_start = [](void* head) { static_cast<Head*>(head)->kind = Kind::text; };
    own.indef_array_start = [](void* head) { static_cast<Head*>(head)->kind = Kind::array; };
    own.indef_map_start = [](void* head) { static_cast<Head*>(head)->kind = Kind::map; };
    own.indef_break = [](void* head) { static_cast<Head*>(head)->kind = Kind::end; };
    return own;
  }();

  if (++items_ > kMostItems) fail<DamagedData>("it has more than {} items", kMostItems);
  if (rest_.empty()) throw DamagedData("it ends too soon");
  Head head;
  const cbor_decoder_result result =
      cbor_stream_decode(rest_.data(), rest_.size(), &callbacks, &head);
  if (result.status == CBOR_DECODER_ERROR) throw DamagedData("it is not CBOR");
  // In older versions of the library, a string's length can overflow what it says that it has read.
  if (result.status != CBOR_DECODER_FINISHED || result.read > rest_.size() ||
      (head.start != nullptr && head.count >= result.read))
    throw DamagedData("it ends too soon");
  rest_ = rest_.subspan(result.read);
  return head;
}

ByteView CborDocument::read_string(const Head& head) {
  if (head.count) return {head.start, *head.count};
  if (!joined_) joined_ = std::make_shared<std::deque<Bytes>>();
  Bytes& whole = joined_->emplace_back();
  for (Head piece = read_head(); piece.kind != Head::Kind::end; piece = read_head()) {
    if (piece.kind != head.kind || !piece.count) throw DamagedData("it is not CBOR");
    whole.insert(whole.end(), piece.start, piece.start + *piece.count);
  }
  return whole;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
nlohmann::json CborDocument::read_item(const Head& head, int depth) {
  constexpr int kMostDepth = 64;
  constexpr std::uint64_t kDateTag = 0;
  constexpr std::uint64_t kSelfDescribingTag = 55799;
  using Json = nlohmann::json;
  using enum Head::Kind;
  if (depth > kMostDepth) throw DamagedData("it is nested too deeply");
  if (head.kind == end) throw DamagedData("it is not CBOR");
  if (head.kind == scalar) return head.scalar;
  if (head.kind == text) {
    const ByteView letters = read_string(head);
    return std::string(letters.begin(), letters.end());
  }
  if (head.kind == bytes) {
    byte_strings_.push_back(read_string(head));
    return Json::binary({}, byte_strings_.size() - 1);
  }
  if (head.kind == tag) {
    Json item = read_item(read_head(), depth + 1);
    if (head.count == kDateTag || head.count == kSelfDescribingTag) return item;
    Json tagged = Json::object();
    tagged["tag"] = head.count.value_or(0);
    tagged["item"] = std::move(item);
    return tagged;
  }
  Json items = head.kind == array ? Json::array() : Json::object();
  for (std::uint64_t i = 0; i != head.count; ++i) {
    const Head next = read_head();
    if (next.kind == end && !head.count) break;
    Json first = read_item(next, depth + 1);
    if (head.kind == array) {
      items.push_back(std::move(first));
    } else if (Json value = read_item(read_head(), depth + 1); first.is_string()) {
      items.emplace(first.get<std::string>(), std::move(value));
    }
  }
  return items;
}

CborDocument::CborDocument(ByteView bytes) : rest_(bytes) {
  root_ = read_item(read_head(), 0);
  if (!rest_.empty()) throw DamagedData("it is not one item of CBOR");
}

ByteView CborDocument::bytes_of(const nlohmann::json& value) const {
  if (!value.is_binary()) throw DamagedData("its pixels are no byte string");
  return byte_strings_.at(value.get_binary().subtype());
}

}  // namespace ringfold

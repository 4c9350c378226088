// One CBOR item as a tree of JSON values, in which byte strings are not copied.
#pragma once

#include <deque>
#include <memory>
#include <nlohmann/json.hpp>
#include <vector>

#include "platform/buffer.hpp"

namespace ringfold {

/// A tagged item becomes {"tag": number, "item": value}, but a date stays its text.
class CborDocument {
 public:
  /// `bytes` outlives it. Throws DamagedData, also for too many items or too deep a nesting.
  explicit CborDocument(ByteView bytes);

  [[nodiscard]] const nlohmann::json& root() const { return root_; }
  /// Throws DamagedData unless the value is a byte string.
  [[nodiscard]] ByteView bytes_of(const nlohmann::json& value) const;
  /// This holds the byte strings that came in pieces, and is null if there are none.
  [[nodiscard]] std::shared_ptr<const std::deque<Bytes>> joined() const { return joined_; }

 private:
  struct Head;

  Head read_head();
  nlohmann::json read_item(const Head& head, int depth);
  ByteView read_string(const Head& head);

  ByteView rest_;
  std::size_t items_ = 0;
  std::vector<ByteView> byte_strings_;
  std::shared_ptr<std::deque<Bytes>> joined_;
  nlohmann::json root_;
};

}  // namespace ringfold

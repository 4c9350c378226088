// The name of an input that is a detector's stream.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ringfold {

enum class StreamProtocol : std::uint8_t { v1, v2 };

struct StreamAddress {
  StreamProtocol protocol = StreamProtocol::v2;
  std::string host;
  std::uint16_t port = 0;

  /// Returns the form that ZeroMQ takes.
  [[nodiscard]] std::string endpoint() const;
  /// Returns the form that ringfold takes.
  [[nodiscard]] std::string name() const;
};

bool names_stream(std::string_view input);
/// Takes `dectris://HOST[:PORT]` or `dectris-v1://HOST[:PORT]`, and throws UsageError.
StreamAddress parse_stream_address(std::string_view input);

}  // namespace ringfold

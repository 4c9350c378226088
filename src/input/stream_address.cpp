#include "input/stream_address.hpp"

#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr std::string_view kV2Scheme = "dectris://";
constexpr std::string_view kV1Scheme = "dectris-v1://";
constexpr std::uint16_t kV2Port = 31001;
constexpr std::uint16_t kV1Port = 9999;

bool has_scheme(std::string_view input, std::string_view scheme) {
  return to_lower(input.substr(0, scheme.size())) == scheme;
}

}  // namespace

std::string StreamAddress::endpoint() const { return fmt::format("tcp://{}:{}", host, port); }

std::string StreamAddress::name() const {
  return fmt::format("{}{}:{}", protocol == StreamProtocol::v1 ? kV1Scheme : kV2Scheme, host, port);
}

bool names_stream(std::string_view input) {
  return has_scheme(input, kV2Scheme) || has_scheme(input, kV1Scheme);
}

StreamAddress parse_stream_address(std::string_view input) {
  const bool is_v1 = has_scheme(input, kV1Scheme);
  std::string_view rest = names_stream(input) ? input.substr(input.find("//") + 2) : "";
  if (rest.ends_with('/')) rest.remove_suffix(1);
  // An IPv6 address has colons of its own, within brackets.
  const std::size_t colon = rest.find(':', rest.starts_with('[') ? rest.find(']') : 0);
  const std::string_view host = rest.substr(0, colon);
  const std::optional<std::uint16_t> port =
      colon == std::string_view::npos ? (is_v1 ? kV1Port : kV2Port)
                                      : parse_number<std::uint16_t>(rest.substr(colon + 1));
  if (host.empty() || !port || host.find_first_of(" /;*@?") != std::string_view::npos) {
    fail<UsageError>("{}: a stream is named {}HOST[:PORT], or {}HOST[:PORT] for the legacy format",
                     excerpt(input), kV2Scheme, kV1Scheme);
  }
  return {is_v1 ? StreamProtocol::v1 : StreamProtocol::v2, std::string(host), *port};
}

}  // namespace ringfold

#include "pipeline/suspect_log.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "engine/pixel_rule.hpp"

namespace ringfold {

void SuspectLog::note(const Frame& frame, std::uint32_t suspects) {
  if (suspects == 0) return;
  const std::scoped_lock lock(mutex_);
  suspects_ |= suspects;
  if ((suspects & kSuspectMaximum) != 0) type_ = frame.type;
  if (frames_++ == 0 || frame.row < first_row_) {
    first_row_ = frame.row;
    first_place_ = frame.place();
  }
}

std::optional<std::string> SuspectLog::warning() const {
  if (suspects_ == 0) return std::nullopt;
  return describe_suspects(
      suspects_, type_, fmt::format("{}, first in {}", count_of(frames_, "frame"), first_place_));
}

std::string describe_suspects(std::uint32_t suspects, PixelType type, std::string_view where) {
  std::string values;
  std::string flags;
  if ((suspects & kSuspectNegative) != 0) {
    values = "negative values";
    flags = "--invalid-below 0";
  }
  if ((suspects & kSuspectMaximum) != 0) {
    const std::string limit = visit_pixel_type(
        type, []<class T>(T) { return fmt::format("{}", make_pixel_rule<T>({}).plausible.high); });
    values += (values.empty() ? "" : " and ") + ("values above " + limit);
    flags += (flags.empty() ? "" : " ") + ("--invalid-above " + limit);
  }
  return fmt::format("{} were taken as counts in {}; if they mark bad pixels, drop them with {}",
                     values, where, flags);
}

}  // namespace ringfold

#include "input/input_watch.hpp"

#include "platform/fail.hpp"

namespace ringfold {

void InputWatch::add(const Links& links) {
  for (const auto& [path, holds_pixels] : links.files) {
    if (const auto stamp = holds_pixels ? stamp_of(path) : std::nullopt)
      files_.push_back({&path, *stamp, links.growing.contains(path)});
  }
}

void InputWatch::check_unchanged(bool all_may_grow) const {
  for (const auto& [path, before, may_grow] : files_) {
    const std::optional<FileStamp> now = stamp_of(*path);
    if (!now || now == before) continue;
    if ((may_grow || all_may_grow) && now->identity == before.identity &&
        now->size_bytes >= before.size_bytes)
      continue;
    fail(
        "{}: has changed while it was being read; run the job again once it is complete, or with "
        "--follow",
        *path);
  }
}

}  // namespace ringfold

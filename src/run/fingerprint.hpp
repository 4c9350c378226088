// Tells whether two runs are the same job.
//
// A fingerprint is lines of "key=value". Options that are unset have no line, so a later release
// with more options still recognises the job.
#pragma once

#include <optional>
#include <string>

#include "source/row_source.hpp"

namespace ringfold {

/// An input's name, wherever it was named from.
std::string full_name(const FrameSet::Input& input);

/// `device_flags` are those of Device. That of growing inputs leaves out all that grows.
std::string make_fingerprint(const Settings& settings, const RowSource& source,
                             const std::string& device_flags);

/// That of the job which a shard is a part of.
std::string whole_fingerprint(const std::string& fingerprint);

/// Whether it is of growing inputs.
bool is_provisional(const std::string& fingerprint);

/// Whether it is from a release in which the same job gives other numbers.
bool has_other_meanings(const std::string& fingerprint);
std::string with_present_meanings(const std::string& fingerprint);
/// Whether the two differ only in what late data or another release can change.
bool is_same_request(const std::string& earlier, const std::string& now);

/// What differs between two fingerprints, in words, or nothing if they are the same job.
/// The device counts only if rows are still to be added.
std::optional<std::string> difference(const std::string& earlier, const std::string& now,
                                      bool compare_device);

}  // namespace ringfold

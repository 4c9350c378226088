// Tells when what an earlier run of the same job left has to be made again.
#pragma once

#include <optional>
#include <string>

#include "source/row_source.hpp"

namespace ringfold {

/// Why the result or the partial file at `path` is outdated, as a note for the user: frames have
/// arrived since, or it is unfinished work of a release whose numbers have other meanings. Nothing
/// if it is up to date, unreadable or another job's. With `is_piece`, it is a part of the job that
/// `fingerprint` and `source` describe.
std::optional<std::string> why_outdated(const std::string& path, const std::string& fingerprint,
                                        RowSource& source, bool is_piece = false);

}  // namespace ringfold

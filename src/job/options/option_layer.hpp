// Options from one source, and how one source overrides another.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ringfold/options.hpp"

namespace ringfold {

struct OptionLayer {
  JobOptions options;
  /// Says where each option was given, such as "job.toml, line 12". Flags have no entry. A switch
  /// that has an entry and is unset was turned off there.
  std::map<std::string_view, std::string> places;
};

/// Returns `upper`, with whatever of `lower` it neither sets nor rules out.
OptionLayer overlay(OptionLayer upper, OptionLayer lower);

}  // namespace ringfold

// What a result records about the job that made it.
#pragma once

#include <string>

#include "output/result_description.hpp"
#include "pipeline/crew.hpp"
#include "pipeline/row_source.hpp"
#include "pipeline/settings.hpp"

namespace ringfold {

struct JobFacts {
  const Settings& settings;
  const RowSource& source;
  const Plans& plans;
  const Device& device;
  const std::string& command;
};

ResultDescription describe_result(const JobFacts& job);

}  // namespace ringfold

// What a result records about the job that made it.
#pragma once

#include <string>

#include "job/settings.hpp"
#include "result/result_description.hpp"
#include "run/crew.hpp"
#include "source/row_source.hpp"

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

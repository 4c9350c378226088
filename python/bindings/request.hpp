// Python's keywords as a job's options.
#pragma once

#include "job/attachments.hpp"
#include "ringfold/options.hpp"

namespace ringfold::python {

struct Request {
  JobOptions options;
  Attachments attachments;
};

}  // namespace ringfold::python

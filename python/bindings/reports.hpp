// Reports as dictionaries, which dask can send.
#pragma once

#include "binding.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold::python {

nb::dict to_dict(const ScanReport& scan);
/// With its description in words, too.
nb::dict to_dict(const JobReport& report);

ScanReport scan_report_of(const nb::dict& facts);
JobReport job_report_of(const nb::dict& facts);

}  // namespace ringfold::python

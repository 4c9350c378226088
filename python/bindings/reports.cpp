// Reports, with the fields of run/report.hpp.
#include <nanobind/stl/map.h>

#include "binding.hpp"
#include "run/report_json.hpp"
#include "run/summary.hpp"

namespace ringfold::python {
namespace {

template <class Of>
nb::class_<Of> bind_fields(nb::module_& module, const char* class_name) {
  nb::class_<Of> bound(module, class_name);
  for_each_field<Of>(
      [&]<class Field, class Base>(const char* name, Field Base::* member, Joining /*joining*/) {
        if constexpr (std::is_same_v<Field, ScanState>) {
          bound.def_prop_ro(name,
                            [member](const Of& own) { return std::string(name_of(own.*member)); });
        } else if constexpr (!std::is_same_v<Base, Report>) {
          // Notices and energy are for the Dealer and the report file alone.
          bound.def_prop_ro(name, [member](const Of& own) { return own.*member; });
        }
      });
  return bound;
}

}  // namespace

void bind_reports(nb::module_& module) {
  bind_fields<ScanReport>(module, "ScanReport");
  nb::class_<Report> report = bind_fields<Report>(module, "Report");
  make_picklable(report);
  report.def_prop_ro("problems", [](const Report& own) { return describe_problems(own); })
      .def_prop_ro(
          "has_failed",
          [](const Report& own) { return outcome_of(own, false, true).exit_code == kFailure; })
      .def("outcome", [](const Report& own, bool dry_run, bool quiet) {
        const Outcome outcome = outcome_of(own, dry_run, quiet);
        return std::tuple(outcome.listing, outcome.messages, outcome.exit_code);
      });
}

}  // namespace ringfold::python

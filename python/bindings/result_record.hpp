// A Result holds, as plain Python values, all that it needs to be exported or to be a background.
#pragma once

#include <nanobind/ndarray.h>

#include "binding.hpp"
#include "export/exported_output.hpp"

namespace ringfold::python {

template <class T>
using Numbers = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
std::vector<T> vector_of(const Numbers<T>& numbers) {
  return {numbers.data(), numbers.data() + numbers.size()};
}

/// Returns what the outputs of a result share, apart from the public fields.
nb::dict shared_record(const ResultDescription& description);
nb::dict own_record(const OutputDescription& output);

/// Takes the wavelength and the provenance from a record.
void take_provenance(const nb::dict& record, ResultDescription& description);
/// `fields` has the public fields and those records. An item of the records may be absent.
ExportedResult result_of(const std::string& name, const nb::dict& fields);

}  // namespace ringfold::python

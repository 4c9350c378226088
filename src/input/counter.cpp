#include "input/counter.hpp"

#include <algorithm>
#include <limits>

#include "hdf5/read_only_driver.hpp"
#include "input/hdf5/all_values.hpp"
#include "input/hdf5/array.hpp"
#include "input/hdf5/source_cache.hpp"
#include "input/image.hpp"
#include "input/input_names.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// A relative path is looked for beside the frames, and then in each group above them and in its
/// `measurement`, where BLISS keeps a scan's counters.
std::string locate(hid_t file, std::string stack_path, const std::string& path) {
  while (!path.starts_with('/') && stack_path.find('/') != std::string::npos) {
    stack_path.resize(stack_path.rfind('/'));
    for (const char* between : {"/", "/measurement/"}) {
      std::string candidate = fmt::format("{}{}{}", stack_path, between, path);
      if (H5Iget_type(hdf5::try_open(file, candidate)) == H5I_DATASET) return candidate;
    }
  }
  return path;
}

void append_dataset(const std::string& file_name, const std::string& stack_path,
                    const std::string& path, std::size_t frames, bool growing, Counter& counter,
                    Links& links) {
  const hdf5::Handle file = hdf5::open_input(file_name);
  const std::string located = locate(file, stack_path, path);
  const std::string name = file_name + "::" + located;
  hdf5::Handle dataset = open_dataset(file, file_name, located);
  const H5T_class_t kind = H5Tget_class(hdf5::Handle(H5Dget_type(dataset)));
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) fail("{}: does not hold numbers", name);
  const hdf5::Handle space = hdf5::own(H5Dget_space(dataset), name);
  const auto count = static_cast<std::size_t>(H5Sget_simple_extent_npoints(space));
  const bool constant = H5Sget_simple_extent_type(space) == H5S_SCALAR;
  if (!constant && (growing ? count > limits::kFrames : count != frames)) {
    fail("{}: holds {}, but there {} {}", name, count_of(count, "value"),
         frames == 1 ? "is" : "are", count_of(frames, "frame"));
  }
  for (const std::string& units : hdf5::read_text_attribute(dataset, "units"))
    counter.units = units;
  links.add(file_name, false);
  std::vector<double> values(count);
  if (constant || count == 0 || growing) {
    hdf5::check(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
                name);
  } else {
    // HDF5 would answer with the fill value for whatever is absent.
    const auto array = Array::open(std::move(dataset), {file_name, located});
    SourceCache sources;
    if (const auto fault = fault_of([&] { values = read_all_values(*array, {sources}); }))
      fail("{}: is incomplete: {}", name, fault->reason);
    array->list_links({sources}, links);
  }
  values.resize(frames, constant ? values.front() : std::numeric_limits<double>::quiet_NaN());
  counter.values.insert(counter.values.end(), values.begin(), values.end());
}

void append_header_values(const Input& input, const std::string& key, Counter& counter) {
  const auto stack = open_images(input.name(), {});
  for (std::size_t index = 0; index < input.frames(); ++index) {
    const std::optional<std::string> text = stack->header_value(index, key);
    if (!text) fail("{}: has no header item '{}'", input.title(), key);
    const std::optional<double> value = parse_number<double>(*text);
    if (!value)
      fail("{}: its {} is '{}', which is not a number", input.title(), key, excerpt(*text));
    counter.values.push_back(*value);
  }
}

}  // namespace

Counter read_counter(const std::string& path, const FrameSet& frames, Links& links) {
  const InputName elsewhere = parse_input_name(path);
  const std::string& last = elsewhere.dataset ? *elsewhere.dataset : path;
  Counter counter{hdf5::name_in(last), {}, {}};
  if (elsewhere.dataset) {
    append_dataset(elsewhere.path, "", *elsewhere.dataset, frames.size(), frames.growing(), counter,
                   links);
    return counter;
  }
  for (const Input& input : frames.inputs()) {
    const std::string dataset = input.dataset();
    if (input.facts->fault) {
      counter.values.insert(counter.values.end(), input.frames(),
                            std::numeric_limits<double>::quiet_NaN());
    } else if (dataset.empty()) {
      append_header_values(input, path, counter);
    } else {
      append_dataset(input.path, dataset, path, input.frames(), frames.growing(), counter, links);
    }
  }
  return counter;
}

}  // namespace ringfold

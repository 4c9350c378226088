#include "input/counters/counter.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "hdf5/read_only_driver.hpp"
#include "input/counters/header_counter.hpp"
#include "input/counters/log_table.hpp"
#include "input/hdf5/all_values.hpp"
#include "input/hdf5/array.hpp"
#include "input/hdf5/source_cache.hpp"
#include "input/input_names.hpp"
#include "input/suffixes.hpp"
#include "platform/interruption.hpp"
#include "platform/limits.hpp"
#include "platform/nearest_name.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();

/// A relative path is looked for beside the frames, and then in each group above them and where
/// BLISS keeps a scan's counters and the motors that stood still.
std::string locate(hid_t file, const std::string& file_name, std::string stack_path,
                   const std::string& path) {
  if (path.starts_with('/')) return path;
  std::vector<std::string> groups;
  while (stack_path.find('/') != std::string::npos) {
    stack_path.resize(stack_path.rfind('/'));
    for (const char* between : {"/", "/measurement/", "/instrument/positioners/"}) {
      groups.push_back(stack_path + between);
      std::string candidate = groups.back() + path;
      if (H5Iget_type(hdf5::try_open(file, candidate)) == H5I_DATASET) return candidate;
    }
  }
  std::vector<std::string> names;
  for (const std::string& group : groups) {
    const hdf5::Handle opened = hdf5::try_open(file, group);
    if (H5Iget_type(opened) != H5I_GROUP) continue;
    for (std::string& name : hdf5::link_names(opened)) {
      // Opening it says why it is no dataset.
      if (name == path) return group + name;
      names.push_back(std::move(name));
    }
  }
  if (const std::string hint = suggestion(path, names); !hint.empty())
    fail("{}: has no counter '{}' near its frames{}", file_name, path, hint);
  return path;
}

void append_dataset(const std::string& file_name, const std::string& stack_path,
                    const std::string& path, std::size_t frames, bool growing, Counter& counter,
                    Links& links) {
  const hdf5::Handle file = hdf5::open_input(file_name);
  const std::string located = locate(file, file_name, stack_path, path);
  const std::string name = file_name + "::" + located;
  hdf5::Handle dataset = open_dataset(file, file_name, located);
  const H5T_class_t kind = H5Tget_class(hdf5::Handle(H5Dget_type(dataset)));
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) fail("{}: does not hold numbers", name);
  const hdf5::Handle space = hdf5::own(H5Dget_space(dataset), name);
  const auto count = static_cast<std::size_t>(H5Sget_simple_extent_npoints(space));
  const bool constant = H5Sget_simple_extent_type(space) == H5S_SCALAR;
  if (!constant) check_length(name, count, frames, growing);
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
  values.resize(frames, constant ? values.front() : kAbsent);
  counter.values.insert(counter.values.end(), values.begin(), values.end());
}

/// Lists each input under its file's name, with and without the suffix. There is no list if two
/// would share a name.
std::map<std::string, std::size_t, std::less<>> number_inputs(const FrameSet& frames) {
  std::map<std::string, std::size_t, std::less<>> numbers;
  for (std::size_t number = 0; number < frames.inputs().size(); ++number) {
    const std::filesystem::path path = frames.inputs()[number].path;
    const std::filesystem::path plain = without_packing(path);
    for (const std::string name : {path.filename(), plain.filename(), plain.stem()}) {
      // A bare number could as well be a count of the rows.
      if (parse_number<double>(name)) continue;
      if (numbers.try_emplace(name, number).first->second != number) return {};
    }
  }
  return numbers;
}

Counter read_logged(const File& file, const std::string& column, const FrameSet& frames) {
  if (file.size_bytes() > limits::kLogTableBytes)
    fail("{}: is beyond the limit of {} bytes for a log", file.path(), limits::kLogTableBytes);
  const std::string text = decode_text(file.read_text(0, file.size_bytes()));
  const LogColumn log = read_log_column(text, file.path(), column, number_inputs(frames));
  const std::string name = file.path() + "::" + column;
  Counter counter{log.name, log.unit, {}};
  if (log.rows_of_inputs.empty()) {
    check_length(name, log.values.size(), frames.size(), frames.growing());
    counter.values = log.values;
  }
  counter.values.resize(frames.size(), kAbsent);
  for (const auto& [number, rows] : log.rows_of_inputs) {
    const Input& input = frames.inputs()[number];
    // With as many rows as frames, a lone row that names a file is more likely a coincidence.
    if (rows.size() != 1 || log.values.size() == frames.size())
      check_length(name + " for " + input.path, rows.size(), input.frames(), frames.growing());
    for (std::size_t i = 0; i < input.frames() && (i < rows.size() || rows.size() == 1); ++i)
      counter.values[input.first_frame + i] = log.values[rows[i % rows.size()]];
  }
  return counter;
}

}  // namespace

void check_length(const std::string& name, std::size_t count, std::size_t frames, bool growing) {
  if (growing ? count <= limits::kFrames : count == frames) return;
  fail("{}: holds {}, but there {} {}", name, count_of(count, "value"), frames == 1 ? "is" : "are",
       count_of(frames, "frame"));
}

Counter read_counter(const std::string& path, const FrameSet& frames, Links& links) {
  const InputName elsewhere = parse_input_name(path);
  Counter counter{hdf5::name_in(elsewhere.dataset.value_or(path)), {}, {}};
  if (elsewhere.dataset) {
    links.add(elsewhere.path, false);
    if (const File file = File::open_input(elsewhere.path); !is_hdf5(file))
      return read_logged(file, *elsewhere.dataset, frames);
    append_dataset(elsewhere.path, "", *elsewhere.dataset, frames.size(), frames.growing(), counter,
                   links);
    return counter;
  }
  HeaderCounter headers(path);
  for (const Input& input : frames.inputs()) {
    check_interruption();
    const std::string dataset = input.dataset();
    if (input.facts->fault) {
      counter.values.insert(counter.values.end(), input.frames(), kAbsent);
    } else if (dataset.empty()) {
      headers.append(input, counter, links);
    } else {
      append_dataset(input.path, dataset, path, input.frames(), frames.growing(), counter, links);
    }
  }
  headers.check_found();
  return counter;
}

}  // namespace ringfold

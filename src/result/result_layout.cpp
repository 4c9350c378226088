#include "result/result_layout.hpp"

#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "hdf5/stored_value.hpp"
#include "result/nxazint.hpp"
#include "result/part_file.hpp"

namespace ringfold {

hdf5::Handle open_result_file(const std::string& path) {
  hdf5::Handle file = hdf5::open_input(path);
  const auto format = hdf5::read_count_attribute(file, "ringfold_format");
  if (!format) fail("{}: is not a result of ringfold", path);
  if (*format != kResultFormat)
    fail("{}: has result format {}, which this release does not know", path, *format);
  return file;
}

std::string read_fingerprint(const std::string& path) {
  const hdf5::Handle file = open_result_file(path);
  const std::vector<std::string> texts = hdf5::read_texts(file, "/entry/reduction/fingerprint");
  if (texts.size() != 1) fail("{}: is not a whole result of ringfold", path);
  return texts.front();
}

std::vector<FrameStatus> read_stored_status(const std::string& path) {
  const hdf5::Handle file = open_result_file(path);
  const auto first = hdf5::read_text_attribute(hdf5::try_open(file, "/entry"), "default");
  const bool named = !first.empty() && !hdf5::try_open(file, "/entry/data/frame_status").valid();
  std::vector<FrameStatus> status;
  try {
    for (const std::int64_t number : hdf5::read_value_as<std::vector<std::int64_t>>(
             file, (named ? "/entry/" + first.front() : "/entry") + "/data/frame_status")) {
      if (number < 0 || number > static_cast<int>(FrameStatus::damaged))
        fail("its frame_status has been altered");
      status.push_back(static_cast<FrameStatus>(number));
    }
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
  return status;
}

std::vector<std::string> read_input_names(const std::string& path) {
  return hdf5::read_texts(open_result_file(path), "/entry/reduction/input_files");
}

ResultLayout locate_arrays(const std::string& path, const ResultDescription& description) {
  const hdf5::Handle file = hdf5::open_input(path);
  const auto offset_of = [&](const std::string& name, hsize_t due_bytes) -> std::uint64_t {
    const hdf5::Handle array = hdf5::try_open(file, name);
    // A shard may have no rows.
    if (due_bytes == 0 && array.valid()) return 0;
    const haddr_t offset = H5Dget_offset(array);
    if (offset == HADDR_UNDEF || H5Dget_storage_size(array) != due_bytes)
      fail("{}: {} has been altered", path, name);
    return offset;
  };

  ResultLayout layout;
  for (std::size_t i = 0; i < description.outputs.size(); ++i) {
    const OutputDescription& output = description.outputs[i];
    const hsize_t bytes = description.rows * output.grid.bins() * sizeof(float);
    for (const bool in_map : {false, true}) {
      if (in_map && !description.scan.zigzag) continue;
      const std::string group = output.entry_path() + (in_map ? "/map/" : "/data/");
      layout.rows.push_back({i, in_map, offset_of(group + "I", bytes), std::nullopt,
                             offset_of(group + "frame_status", description.rows)});
      if (output.grid.has_errors) layout.rows.back().errors = offset_of(group + "I_errors", bytes);
    }
  }
  if (description.stack_shape) {
    const hsize_t pixels = description.stack_shape->pixels();
    layout.stack = {offset_of("/entry/stack/sum", pixels * sizeof(double)),
                    offset_of("/entry/stack/max", pixels * sizeof(double)),
                    offset_of("/entry/stack/variance", pixels * sizeof(double)),
                    offset_of("/entry/stack/count", pixels * sizeof(std::uint32_t)), std::nullopt};
    if (description.part) {
      layout.stack->exact_sums =
          offset_of("/entry/shard/stack_sums", pixels * kStoredSumsPerPixel * sizeof(double));
    }
  }
  return layout;
}

}  // namespace ringfold

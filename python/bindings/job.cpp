// The options, and the main job.
#include "run/job.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>

#include <algorithm>

#include "binding.hpp"
#include "job/calibration.hpp"
#include "job/options/expanded_globs.hpp"
#include "job/options/geometry_files.hpp"
#include "job/options/option_table.hpp"
#include "job/side_images.hpp"
#include "platform/nearest_name.hpp"
#include "platform/text.hpp"
#include "request.hpp"
#include "result_record.hpp"
#include "source/counted_pixels.hpp"
#include "source/rehearsals.hpp"

namespace ringfold::python {
namespace {

template <class T>
constexpr const char* kKind = nullptr;
template <>
constexpr const char* kKind<bool> = "flag";
template <>
constexpr const char* kKind<std::optional<int>> = "integer";
template <>
constexpr const char* kKind<std::optional<double>> = "number";
template <>
constexpr const char* kKind<std::optional<std::string>> = "text";
template <>
constexpr const char* kKind<std::optional<std::array<int, 2>>> = "two integers";
template <>
constexpr const char* kKind<std::optional<std::array<double, 2>>> = "two numbers";
template <>
constexpr const char* kKind<std::vector<double>> = "numbers";
template <>
constexpr const char* kKind<std::vector<std::string>> = "texts";

bool is_per_geometry(std::string_view name) {
  return std::ranges::count(kGeometryOptions, name, &GeometryOption::name) > 0;
}

/// Each row has an option's name and kind, whether each geometry has its own, its help, its
/// default, the name of its value and its group.
auto list_options() {
  using Text = std::string;
  const JobOptions defaults = default_options();
  std::vector<std::tuple<Text, Text, bool, Text, std::optional<Text>, Text, Text>> rows;
  for (const Option& option : option_table()) {
    const char* kind = std::visit([]<class T>(T JobOptions::*) { return kKind<T>; }, option.member);
    if (option.more != nullptr) kind = kKind<std::vector<std::string>>;
    rows.emplace_back(option.name, kind, is_per_geometry(option.name), option.help,
                      option.text_in(defaults), option.value_name, option.group);
  }
  return rows;
}

/// The package has given each value its option's kind, and a list if it is one for each geometry.
JobOptions options_of(std::vector<std::string> inputs, const nb::dict& keywords) {
  JobOptions options;
  options.inputs = std::move(inputs);
  GeometryFiles files;
  for (const Option& option : option_table()) {
    const std::string name(option.name);
    if (!keywords.contains(name)) continue;
    const nb::object value = keywords[name.c_str()];
    if (is_per_geometry(name)) {
      files[option.name] = nb::cast<std::vector<std::string>>(value);
    } else if (option.more != nullptr) {
      option.set_values(nb::cast<std::vector<std::string>>(value), options);
    } else if (option.automatic != nullptr && nb::isinstance<nb::str>(value)) {
      options.*option.automatic = true;
    } else {
      std::visit([&]<class T>(T JobOptions::* member) { options.*member = nb::cast<T>(value); },
                 option.member);
    }
  }
  distribute(std::move(files), options);
  return options;
}

/// With `for_result`, refuses a job that does not make exactly one. Also returns whether the result
/// is only the working copy behind a text output.
std::pair<Report, bool> run(const Request& request, bool for_result,
                            const std::function<void(std::size_t, std::size_t)>& on_progress,
                            const std::function<void(const std::string&)>& on_warning) {
  NativeCall call;
  Stopwatch since_shown;
  Observer observer(
      {.on_warning = [&](const std::string& text) { call.call_back([&] { on_warning(text); }); },
       .on_progress =
           [&](const Progress& progress) {
             // It is called for every batch, and the GIL may be busy.
             constexpr double kIntervalSeconds = 0.1;
             if (since_shown.seconds() < kIntervalSeconds) return;
             call.call_back([&] { on_progress(progress.finished, progress.frames); });
             since_shown = {};
           },
       .should_stop = [&] { return call.should_stop(); },
       .command = "ringfold.integrate"});
  Report report;
  bool is_working_result = false;
  call.run([&] {
    const hdf5::Turn turn;
    rehearse_job(request.options, request.attachments);
    Settings settings = read_settings(request.options, request.attachments);
    settings.attachments.keeps_working_result = for_result;
    is_working_result = for_result && settings.text_output;
    ScanList list(settings);
    if (for_result && (list.to_folder() || settings.options.dry_run)) {
      fail<UsageError>(
          "{}: integrate() returns one result; integrate_scans() is for a folder of them, and for "
          "a dry run",
          settings.output);
    }
    report = run_job(list, observer);
  });
  return {report, is_working_result};
}

void attach_feed(Request& request, const std::string& name, std::vector<std::size_t> scan_shape,
                 bool is_open_ended,
                 std::function<std::optional<FrameArray>(std::size_t)> describe) {
  const FrameArray first = describe(0).value_or(FrameArray());
  const auto read = [describe = std::move(describe)](std::size_t index) {
    const hdf5::OutsideLibrary outside;
    const std::optional<FrameArray> frame = describe(index);
    return frame ? std::make_shared<const Image>(copy_image(*frame)) : nullptr;
  };
  request.attachments.feeds[name] = std::make_shared<const FrameFeed>(
      FrameFeed{first.shape(), first.type, std::move(scan_shape), read, is_open_ended});
}

/// Returns a value for each frame that the inputs have so far, and the unit.
std::pair<NumpyArray, std::string> read_growing_counter(const std::string& path,
                                                        const std::vector<std::string>& inputs,
                                                        std::optional<std::size_t> channel) {
  const Counter counter = in_hdf5_turn([&] {
    GrowingInputs growing;
    Links links;
    return read_counter(path, FrameSet(expand_inputs(inputs), {channel, false}, &growing), links);
  });
  return {numpy_array(counter.values), counter.units};
}

template <class Read>
NumpyArray read_pixels(Read read) {
  return numpy_array(in_hdf5_turn(read));
}

}  // namespace

void bind_job(nb::module_& module) {
  nb::class_<Request>(module, "Request")
      .def("__init__",
           [](Request* self, std::vector<std::string> inputs, const Facts& keywords,
              std::string spare_output) {
             new (self) Request{options_of(std::move(inputs), keywords),
                                {{}, {}, std::move(spare_output)}};
           })
      .def("attach_image",
           [](Request& request, const std::string& name, const FrameArray& image) {
             request.attachments.images[name] = std::make_shared<const Image>(copy_image(image));
           })
      .def("attach_feed", attach_feed)
      .def("attach_counter",
           [](Request& request, const std::string& name, const std::string& label,
              const Numbers<double>& values) {
             request.attachments.counters[name] = {label, "", vector_of(values)};
           })
      .def("attach_result",
           [](Request& request, const std::string& name, const Facts& fields) {
             request.attachments.results[name] = result_of(name, fields);
           })
      .def("attach_geometry",
           [](Request& request, const std::string& name, const PoniFile& poni) {
             request.attachments.geometries[name] = poni;
           })
      .def("stand_in_for_pyfai",
           [](Request& request, bool spans_masked_pixels, bool counts_markers) {
             request.attachments.as_pyfai = true;
             request.attachments.spans_masked_pixels = spans_masked_pixels;
             request.attachments.counts_markers = counts_markers;
           })
      .def("describe_mask",
           [](Request& request, const std::string& name, bool is_inverted, bool is_from_dioptas,
              bool may_be_flipped) {
             request.attachments.mask_conventions[name] = {is_inverted, is_from_dioptas,
                                                           may_be_flipped};
           })
      .def("run", run)
      .def("counted_pixels", [](const Request& request) {
        CountedFrame counted = in_hdf5_turn([&] {
          rehearse_job(request.options, request.attachments);
          return counted_pixels(read_settings(request.options, request.attachments));
        });
        return std::pair(numpy_array(std::move(counted.image)), counted.mask_checksum);
      });
  module.def("read_growing_counter", read_growing_counter, nb::arg(), nb::arg(), nb::arg().none());
  module.def("list_options", list_options);
  module.def("read_edges", [](const std::string& path) { return numpy_array(read_edges(path)); });
  module.def("read_lines", [](const std::string& path, const std::string& kind) {
    const std::string text = decode_text(read_text_file(path, kind));
    const std::vector<std::string_view> lines = split_lines(text);
    return std::vector<std::string>(lines.begin(), lines.end());
  });
  module.def("read_image", [](const std::string& name, const std::string& role) {
    Links links;
    const bool is_mean = role != "mask" && role != "variance";
    return read_pixels([&] {
      rehearse_inputs({name});
      return is_mean ? read_mean_image(expand_inputs({name}), role, false, links)
                     : read_single_image(parse_input_name(name), role, links);
    });
  });
  module.def("conventions_of_mask", [](const std::string& name) {
    const MaskConventions mask =
        in_hdf5_turn([&] { return conventions_of_mask(parse_input_name(name)); });
    return std::tuple(mask.is_inverted, mask.is_from_dioptas, mask.may_be_flipped);
  });
  module.def("suggestion", [](const std::string& typed, const std::vector<std::string>& known) {
    return suggestion(typed, known);
  });
  module.def("check_expanded_globs", check_expanded_globs);
}

}  // namespace ringfold::python

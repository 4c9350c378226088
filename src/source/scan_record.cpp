#include "source/scan_record.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "platform/text.hpp"
#include "result/products/pattern_group.hpp"
#include "result/products/scan_motors.hpp"

namespace ringfold {
namespace {

/// Replaces the values by each row's sum over `divisor`.
void sum_by_row(Counter& counter, const FrameSelection& selection, std::size_t frames_per_row,
                double divisor) {
  std::vector<double> rows(selection.count() / frames_per_row, 0);
  for (std::size_t i = 0; i < selection.count(); ++i)
    rows[i / frames_per_row] += counter.values[selection.frame_of(i)];
  for (double& value : rows) value /= divisor;
  counter.values = std::move(rows);
}

std::vector<std::size_t> shape_of(const Settings& settings, const FrameSet& frames,
                                  const FrameSelection& selection) {
  const std::size_t rows = selection.count() / settings.frames_per_row;
  const Input& first = frames.inputs().front();
  if (const auto& map = settings.options.map) {
    const std::vector shape{static_cast<std::size_t>((*map)[0]),
                            static_cast<std::size_t>((*map)[1])};
    if (shape[0] * shape[1] == rows) return shape;
    fail("{}: --map {} {} has {} points, but the result has {}; --frames chooses which to take",
         first.title(), shape[0], shape[1], shape[0] * shape[1], count_of(rows, "row"));
  }
  const bool one_whole_scan =
      frames.inputs().size() == 1 && rows == frames.size() && selection.step();
  return one_whole_scan ? first.facts->info.scan_shape : std::vector<std::size_t>{};
}

void check_motors(const ScanRecord& scan, const JobOptions& options, const std::string& name) {
  const std::optional<ScanRecord> map = map_of_motors(scan, options.map.has_value());
  if (!map) return;
  if (map->shape == scan.shape) {
    fail("{}: its motors contradict the map, for they run every second line {}; {} --zigzag", name,
         map->zigzag ? "backwards" : "forwards too", map->zigzag ? "add" : "leave out");
  }
  fail("{}: its motors contradict the map, for they move as in --map {} {} {} --zigzag", name,
       map->shape[0], map->shape[1], map->zigzag ? "with" : "without");
}

/// Returns a name that NeXus allows, and that differs from every name in `taken`.
std::string field_name(std::string name, std::set<std::string>& taken) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '_');
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front())) != 0)
    name.insert(0, "_");
  std::string unique = name;
  for (int number = 2; !taken.insert(unique).second; ++number)
    unique = fmt::format("{}_{}", name, number);
  return unique;
}

}  // namespace

ScanRecord read_scan(const Settings& settings, const FrameSet& frames,
                     const FrameSelection& selection, Links& links) {
  const JobOptions& options = settings.options;
  const std::size_t frames_per_row = settings.frames_per_row;
  ScanRecord scan;
  // The map and the copied counters wait until all frames are there.
  const bool whole = !frames.growing();
  if (whole) scan.shape = shape_of(settings, frames, selection);
  scan.zigzag = whole && options.zigzag;
  if (scan.zigzag && !scan.has_map())
    fail<UsageError>("--zigzag needs --map, or one input that has several scan axes");

  if (options.monitor) {
    Counter& monitor = scan.monitor.emplace(read_counter(*options.monitor, frames, links));
    if (frames_per_row > 1) {
      std::ranges::replace_if(monitor.values, std::not_fn(usable_monitor),
                              std::numeric_limits<double>::quiet_NaN());
    }
    sum_by_row(monitor, selection, frames_per_row, 1);
    if (whole && std::ranges::none_of(monitor.values, usable_monitor)) {
      fail("{}: the monitor {} is zero, negative or not a number for every frame",
           frames.inputs().front().title(), *options.monitor);
    }
  }
  if (!whole) return scan;
  // The counters stand beside these in a map.
  std::set<std::string> taken{"I",           "I_errors",       "frame_status",
                              "radial_axis", "azimuthal_axis", kPlotGroup};
  for (const std::string& path : options.copy) {
    Counter& counter = scan.copied.emplace_back(read_counter(path, frames, links));
    counter.name = field_name(counter.name, taken);
    sum_by_row(counter, selection, frames_per_row, static_cast<double>(frames_per_row));
  }
  check_motors(scan, options, frames.inputs().front().title());
  return scan;
}

}  // namespace ringfold
